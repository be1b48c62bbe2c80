//! The rule `unknown-release`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "unknown-release",
    severity: Severity::Warning,
    summary: "The Kubernetes release is newer than quotum knows",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The cluster, `--kube-version` or quotum.toml names a Kubernetes release that is newer than any whose
rules quotum knows. The newest known release is followed, and what changed since is left out of the
verdict.

```diff
 # quotum.toml
-kube-version = "1.99"
+kube-version = "1.37"
```

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
```

**To mend it,** upgrade quotum.
"#;
