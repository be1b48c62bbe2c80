//! The rule `skipped-file`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "skipped-file",
    severity: Severity::Warning,
    summary: "A template or patch in a folder was not checked",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
A file in a folder is a template or a patch, and not a whole object. What it would become is not
counted.

```diff
 # quota.yaml
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
```

```diff
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
-  replicas: {{ .Values.replicas }}
+  replicas: 3
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** pass the chart or the kustomization that the file belongs to, or pipe in what it
renders to.
"#;
