//! The rule `rollout-slowed`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "rollout-slowed",
    severity: Severity::Warning,
    summary: "A rollout finishes, but waits for quota on the way",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The quota has no room for all the extra pods that the strategy asks for, but old pods may go first,
so the rollout gets through. It takes longer, runs below its replica count meanwhile, and fills the
events with refusals.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "4"}
+  hard: {pods: "5"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 4
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** leave room for the surge, or lower `maxSurge` to what fits.
"#;
