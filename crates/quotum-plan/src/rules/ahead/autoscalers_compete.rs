//! The rule `autoscalers-compete`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "autoscalers-compete",
    severity: Severity::Warning,
    summary: "Each autoscaler can reach its maximum, but not all at once",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
Several autoscalers share a quota that has room for any one of them at its maximum, but not for all.
Services under one peak of traffic tend to scale together, and whichever comes last is refused.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "8"}
+  hard: {pods: "12"}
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
   maxReplicas: 5
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: api}
 spec:
   selector: {matchLabels: {app: api}}
   template:
     metadata: {labels: {app: api}}
     spec: {containers: [{name: app, image: app}]}
 ---
 apiVersion: autoscaling/v2
 kind: HorizontalPodAutoscaler
 metadata: {name: api}
 spec:
   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
   maxReplicas: 5
```

**To mend it,** raise the quota to the sum of the maximums, or lower them. Silence it if their peaks
never meet.
"#;
