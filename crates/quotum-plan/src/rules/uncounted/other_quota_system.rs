//! The rule `other-quota-system`.

use quotum_engine::operators::quota_system;

use crate::rules::gaps::Gaps;
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "other-quota-system",
    severity: Severity::Warning,
    summary: "The input has quotas of another system, which are not judged",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r"
Capsule, hierarchical namespaces, Kueue and Rancher's projects set bounds of their own, and Kyverno
can generate quotas and LimitRanges. What they would refuse or hold back is left out of the verdict.

```diff
 apiVersion: kueue.x-k8s.io/v1beta2
 kind: LocalQueue
 metadata:
   name: batch
+  annotations: {quotum/ignore: other-quota-system}
 spec: {clusterQueue: shared}
```

**To mend it,** check with `--live` or `--state`, which judges the ResourceQuotas and LimitRanges
that such a system has made, and silence the rule for the rest.
";

fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let mut gaps = Gaps::new(Rule::OtherQuotaSystem, scenario);
    for id in scenario.input() {
        if let Some(system) = quota_system(&scenario[id]) {
            gaps.add(system, id);
        }
    }
    gaps.into_findings(|system, gap| {
        gap.finding("sets bounds of its own", format!("{system} are not judged, and the input has {}", gap.titles()))
            .with_note(
                "the ResourceQuotas and LimitRanges that such a system has made are judged with `--live` or `--state`",
            )
            .leaving_out(system)
    })
}
