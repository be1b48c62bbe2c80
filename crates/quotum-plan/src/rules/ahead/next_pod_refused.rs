//! The rule `next-pod-refused`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "next-pod-refused",
    severity: Severity::Warning,
    summary: "A changed policy will refuse the next pod of a running workload",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
Quotas and LimitRanges are not retroactive. The input brings one that the pods of an existing
workload would not pass, and they keep running. The first to be evicted, or to lose its node, is not
replaced.

```diff
 # state.yaml
 apiVersion: apps/v1
 kind: ReplicaSet
 metadata: {name: web}
 spec:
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
   hard: {limits.memory: 4Gi}
+---
+apiVersion: v1
+kind: LimitRange
+metadata: {name: containers}
+spec:
+  limits:
+    - type: Container
+      default: {memory: 256Mi}
```

**To mend it,** change the workload before the policy, or add defaults together with the quota.
";
