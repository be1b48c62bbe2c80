//! The rule `dry-run-refused`.

use crate::rules::dry_runs::{FailedDryRun, Shows};
use crate::rules::gaps::Gaps;
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "dry-run-refused",
    severity: Severity::Warning,
    summary: "The cluster refuses a pod's dry run, and shows that not all is known of it",
    page: PAGE,
    check: Check::Gap(findings),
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

fn findings(resting: &RestingState) -> Vec<Finding> {
    let mut gaps = Gaps::new(Rule::DryRunRefused, resting.scenario());
    for (id, dry_run) in FailedDryRun::all(resting) {
        if dry_run.shows != Shows::Nothing {
            gaps.add(dry_run, id);
        }
    }
    gaps.into_findings(|FailedDryRun { shows, note }, gap| {
        let workloads = gap.titles();
        let message = if shows == Shows::More {
            format!("the refusal of a dry run shows only some of what webhooks add to the pods of {workloads}")
        } else {
            format!("the cluster refuses a dry run of the pods of {workloads}, for a reason that is not foreseen")
        };
        gap.finding("has its pod refused in a dry run", message)
            .with_note(note)
            .leaving_out(format!("what webhooks do to {}", gap.title_or_count("workload")))
    })
}
