//! The rule `ungoverned`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "ungoverned",
    severity: Severity::Warning,
    summary: "A workload is checked against no quota and no LimitRange",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
No quota and no LimitRange is known in the workload's namespace, so "fits" would say nothing.
Usually the policies were not passed, or they name a namespace and the workloads do not.

```diff
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
+---
+apiVersion: v1
+kind: ResourceQuota
+metadata: {name: team}
+spec:
+  hard: {pods: "10"}
```

**To mend it,** bring the policies with the input, `--state` or `--live`, and check `-n`. Turn it
off if the namespace really has none.
"#;
