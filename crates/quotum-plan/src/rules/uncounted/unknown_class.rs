//! The rule `unknown-class`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "unknown-class",
    severity: Severity::Warning,
    summary: "A pod names a PriorityClass, RuntimeClass or ResourceClaimTemplate that is not known",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
The class is in neither the input nor the state, and is taken to exist. If it does not, the pods are
refused. A RuntimeClass may also add overhead, which quotas count. The devices of an unknown
ResourceClaimTemplate are not counted, and without it the pods cannot start.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
   priorityClassName: high
+---
+apiVersion: scheduling.k8s.io/v1
+kind: PriorityClass
+metadata: {name: high}
+value: 1000
```

**To mend it,** add the class to the input, or bring it with `--state` or `--live`.
"#;
