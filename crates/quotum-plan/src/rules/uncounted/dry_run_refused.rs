//! The rule `dry-run-refused`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "dry-run-refused",
    severity: Severity::Warning,
    summary: "The cluster refuses a pod's dry run, and shows that not all is known of it",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r"
With `--live`, each distinct pod template is sent to the cluster as a dry run. This one was refused,
and the refusal shows that a webhook adds more than is known, or that a policy objects to the pod.
What the refusal names is counted, and the verdict leaves out the rest.

```text
quotum check --live app/    # reported, if the quota is full and a webhook adds an unknown container
```

**To mend it,** read the cluster's answer in the finding. Declare the injector under `[[injectors]]`
in quotum.toml, or change the pod so that the policy admits it.
";
