//! The rule `next-rollout-stuck`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "next-rollout-stuck",
    severity: Severity::Warning,
    summary: "A workload fits now, but its next update cannot finish",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
Every replica fits today, but the next change of the template needs one pod more than the quota
allows, and may remove none first. That change could be the fix for an outage. `kubectl rollout
restart` is stuck in the same way.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "3"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 3
+  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** leave room for the surge, or let an old pod go first.
"#;
