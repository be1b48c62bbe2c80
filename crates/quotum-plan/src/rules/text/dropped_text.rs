//! The rule `dropped-text`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "dropped-text",
    severity: Severity::Warning,
    summary: "Text after the end of a document is ignored",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
A YAML document ends at `...`, and at a line that is indented less than its first. kubectl ignores
the text from there to the next `---`, so the objects in it are never applied.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
-...
+---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
```

**To mend it,** begin each document with `---`.
"#;
