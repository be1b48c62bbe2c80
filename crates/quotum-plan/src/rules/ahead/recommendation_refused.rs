//! The rule `recommendation-refused`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "recommendation-refused",
    severity: Severity::Warning,
    summary: "Pods will be refused at an end of their vertical autoscaler's range",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
A VerticalPodAutoscaler writes its recommendation into each new pod, and scales the limits with the
requests. It heeds no quota, and its `minAllowed` goes before a LimitRange's `max`. A pod that it
evicts is then not replaced.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {limits.memory: 4Gi}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec:
       containers:
         - {name: app, image: app, resources: {requests: {memory: 64Mi}, limits: {memory: 1Gi}}}
 ---
 apiVersion: autoscaling.k8s.io/v1
 kind: VerticalPodAutoscaler
 metadata: {name: web}
 spec:
   targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
   resourcePolicy:
     containerPolicies:
       - containerName: app
         minAllowed: {memory: 768Mi}
+        controlledValues: RequestsOnly
```

**To mend it,** narrow `minAllowed` and `maxAllowed`, keep the limits as they are with
`controlledValues: RequestsOnly`, or make room in the policy.
";
