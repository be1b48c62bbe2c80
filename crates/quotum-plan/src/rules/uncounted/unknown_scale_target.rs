//! The rule `unknown-scale-target`.

use quotum_engine::Body;

use crate::rules::gaps::{Gaps, applied_objects};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "unknown-scale-target",
    severity: Severity::Warning,
    summary: "An autoscaler scales a workload that is not known",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
The workload that `scaleTargetRef` names is in neither the input nor the state, so the autoscaler's
maximum is not checked. If the name is a slip, the autoscaler scales nothing.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
 ---
 apiVersion: autoscaling/v2
 kind: HorizontalPodAutoscaler
 metadata: {name: web}
 spec:
-  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: webapp}
+  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
   maxReplicas: 5
```

**To mend it,** correct the name, or bring the workload with the input, `--state` or `--live`.
"#;

fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let mut gaps = Gaps::new(Rule::UnknownScaleTarget, scenario);
    for (id, _) in applied_objects(resting) {
        if matches!(scenario[id].body, Body::Autoscaler(_)) && scenario.scale_targets(id).is_empty() {
            gaps.add((), id);
        }
    }
    gaps.into_findings(|(), gap| {
        let autoscalers = gap.titles();
        let message = format!("the workload that is scaled by {autoscalers} is unknown, so its maximum is not checked");
        gap.finding("scales an unknown workload", message)
            .with_note("add the workload to the input, or pass it with `--state`")
            .leaving_out(format!("the target of {}", gap.count("autoscaler")))
    })
}
