//! The rule `quota-exceeded`. `explain` reports it, for what the simulation refuses.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "quota-exceeded",
    severity: Severity::Error,
    summary: "A quota has no room for an object, or for the pods of a workload",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
An object would take a ResourceQuota or a ClusterResourceQuota past one of its limits. For a
workload `kubectl apply` still says "created": it is the pods that are refused, later, and only an
event says so. A server-side dry run misses this too.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "2"}
+  hard: {pods: "5"}
 ---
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

**To mend it,** raise the quota to the amount in the finding, or ask for less: fewer replicas, or
smaller requests and limits. `quotum size` works out a whole quota.
"#;
