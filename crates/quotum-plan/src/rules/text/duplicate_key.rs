//! The rule `duplicate-key`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "duplicate-key",
    severity: Severity::Warning,
    summary: "A key is set twice, and the first value is lost",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
kubectl keeps the later of two equal keys in a mapping, and says nothing. The two are not merged: a
second `resources` or `hard` drops all that the first one set. A forgotten `---` between two objects
loses the first of them in the same way.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "10"}
-  hard: {services: "5"}
+  hard: {pods: "10", services: "5"}
```

**To mend it,** keep one, or merge them.
"#;
