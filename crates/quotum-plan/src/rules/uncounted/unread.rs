//! The rule `unread`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "unread",
    severity: Severity::Warning,
    summary: "Some objects could not be read from the cluster",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
With `--live`, the cluster refused or failed to list some kind, or a namespace does not exist yet.
Whatever depends on those objects is left out of the verdict. A tenant commonly may not read Nodes
or cluster quotas.

```text
quotum check --live --as intern app/     # reported, if intern may not list Nodes
quotum check --live --as auditor app/    # complete, if auditor may
```

**To mend it,** use an identity that may list the kind that the finding names.
";
