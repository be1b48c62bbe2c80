//! The rule `autoscaler-stalls`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "autoscaler-stalls",
    severity: Severity::Warning,
    summary: "An autoscaler cannot reach its maximum",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
A HorizontalPodAutoscaler or a KEDA ScaledObject may ask for more pods than the quota admits.
Nothing shows until the load comes.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "8"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
 ---
 apiVersion: autoscaling/v2
 kind: HorizontalPodAutoscaler
 metadata: {name: web}
 spec:
   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
-  maxReplicas: 20
+  maxReplicas: 8
```

**To mend it,** raise the quota to cover the maximum, or lower the maximum to what fits.
"#;
