//! The rule `no-dry-run`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "no-dry-run",
    severity: Severity::Note,
    summary: "No dry run shows what webhooks add to a pod",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r"
With `--live`, a pod could not be tried as a dry run: the user may not create pods, the quota is
full, or its namespace, ServiceAccount or class does not exist yet. Then only the injectors count
that are well known, declared, or seen in existing pods, as they do without `--live`.

```text
quotum check --live --as auditor app/                 # reported, if auditor may not create pods
quotum check --live --as auditor --no-dry-run app/    # none is sent
```

**To mend it,** use an identity that may create pods, or pass `--no-dry-run`.
";
