//! The rule `ungoverned`.

use crate::rules::gaps::{Gaps, input_pods};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "ungoverned",
    severity: Severity::Warning,
    summary: "A workload is checked against no quota and no LimitRange",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
No quota and no LimitRange is known in the workload's namespace, so "fits" would say nothing.
Usually the policies were not passed, or they name a namespace and the workloads do not.

```diff
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
+---
+apiVersion: v1
+kind: ResourceQuota
+metadata: {name: team}
+spec:
+  hard: {pods: "10"}
```

**To mend it,** bring the policies with the input, `--state` or `--live`, and check `-n`. Turn it
off if the namespace really has none.
"#;

fn findings(resting: &RestingState) -> Vec<Finding> {
    let mut gaps = Gaps::new(Rule::Ungoverned, resting.scenario());
    for (id, controller) in input_pods(resting) {
        if resting.books().governing(controller.namespace).next().is_none()
            && resting.limit_ranges(controller.namespace).named.is_empty()
        {
            gaps.add((), id);
        }
    }
    gaps.into_findings(|(), gap| {
        let message = format!("no quota or LimitRange governs {}, in {}", gap.titles(), gap.namespaces());
        gap.finding("is checked against nothing", message)
            .with_note("if the cluster has some, pass them with the input, `--state` or `--live`; check `-n` too")
            .leaving_out(format!("{} under no policy", gap.count("workload")))
    })
}
