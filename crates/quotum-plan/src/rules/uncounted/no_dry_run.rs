//! The rule `no-dry-run`.

use crate::rules::dry_runs::{FailedDryRun, Shows};
use crate::rules::gaps::Gaps;
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "no-dry-run",
    severity: Severity::Note,
    summary: "No dry run shows what webhooks add to a pod",
    page: PAGE,
    check: Check::Gap(findings),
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

fn findings(resting: &RestingState) -> Vec<Finding> {
    let mut gaps = Gaps::new(Rule::NoDryRun, resting.scenario());
    for (id, dry_run) in FailedDryRun::all(resting) {
        if dry_run.shows == Shows::Nothing {
            gaps.add(dry_run.note, id);
        }
    }
    gaps.into_findings(|note, gap| {
        let workloads = gap.titles();
        let message =
            format!("no dry run shows what webhooks add to the pods of {workloads}, so only known ones are counted");
        gap.finding("was not tried in the cluster", message).with_note(note)
    })
}
