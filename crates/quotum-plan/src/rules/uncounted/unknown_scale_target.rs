//! The rule `unknown-scale-target`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "unknown-scale-target",
    severity: Severity::Warning,
    summary: "An autoscaler scales a workload that is not known",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
The workload that `scaleTargetRef` names is in neither the input nor the state, so the autoscaler's
maximum is not checked. If the name is a slip, the autoscaler scales nothing.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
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
-  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: webapp}
+  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
   maxReplicas: 5
```

**To mend it,** correct the name, or bring the workload with the input, `--state` or `--live`.
"#;
