//! The rule `unknown-field`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "unknown-field",
    severity: Severity::Error,
    summary: "A field is misspelt or in the wrong place, so kubectl refuses its object",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
A field is misspelt, or indented to the wrong level. `kubectl apply` refuses the object. Helm and
`kubectl apply --validate=warn` drop the field instead, so that a bound or a request is silently
missing; in Helm's output this is a warning. Every field of a ResourceQuota, ClusterResourceQuota
and LimitRange is checked. In workloads, claims and autoscalers only those that bear on quota are.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
-scopes: [NotTerminating]
+  scopes: [NotTerminating]
```

**To mend it,** move or rename the field as the finding says.
"#;
