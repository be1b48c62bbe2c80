//! The rule `rollout-stuck`. `explain` reports it, for what the simulation refuses.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "rollout-stuck",
    severity: Severity::Error,
    summary: "The update in the input cannot finish",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The input changes the template of a workload that exists, and its new pods are refused while the old
ones may not go. The old version keeps running, and the pipeline waits until it times out. With up
to three replicas the default strategy removes no pod before a new one is ready.

```diff
 # state.yaml
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 3
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "3"}
+  hard: {pods: "4"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 3
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app:2}]}
```

**To mend it,** leave room in the quota for the surge, or set `maxUnavailable: 1` so that an old pod
goes first.
"#;
