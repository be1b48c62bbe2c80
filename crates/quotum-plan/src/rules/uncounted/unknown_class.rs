//! The rule `unknown-class`.

use crate::rules::gaps::{Gap, Gaps, input_pods};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "unknown-class",
    severity: Severity::Warning,
    summary: "A pod names a PriorityClass, RuntimeClass or ResourceClaimTemplate that is not known",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
The class is in neither the input nor the state, and is taken to exist. If it does not, the pods are
refused. A RuntimeClass may also add overhead, which quotas count. The devices of an unknown
ResourceClaimTemplate are not counted, and without it the pods cannot start.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
   priorityClassName: high
+---
+apiVersion: scheduling.k8s.io/v1
+kind: PriorityClass
+metadata: {name: high}
+value: 1000
```

**To mend it,** add the class to the input, or bring it with `--state` or `--live`.
"#;

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    PriorityClass,
    RuntimeClass,
    ResourceClaimTemplate,
}

fn findings(resting: &RestingState) -> Vec<Finding> {
    let classes = resting.classes();
    let mut gaps = Gaps::new(Rule::UnknownClass, resting.scenario());
    for (id, controller) in input_pods(resting) {
        let Some(spec) = controller.template() else { continue };
        let (priority, runtime) = (spec.priority_class_name.as_str(), spec.runtime_class_name.as_str());
        if !classes.complete && !priority.is_empty() && !classes.has_priority_class(priority) {
            gaps.add((Kind::PriorityClass, priority), id);
        }
        if !classes.complete && !runtime.is_empty() && !classes.has_runtime_class(runtime) {
            gaps.add((Kind::RuntimeClass, runtime), id);
        }
        for claim in &spec.resource_claims {
            let name = claim.resource_claim_template_name.as_str();
            if !name.is_empty() && resting.device_template(controller.namespace, name).is_none() {
                gaps.add((Kind::ResourceClaimTemplate, name), id);
            }
        }
    }
    gaps.into_findings(finding)
}

fn finding((kind, name): (Kind, &str), gap: &Gap) -> Finding {
    let (kind, noun, effect) = match kind {
        Kind::PriorityClass => ("PriorityClass", "class", "are refused"),
        Kind::RuntimeClass => ("RuntimeClass", "class", "are refused, and its overhead counts"),
        Kind::ResourceClaimTemplate => ("ResourceClaimTemplate", "template", "cannot start, and its devices count"),
    };
    let message = format!("{kind} {name} is unknown, and is named by {}", gap.titles());
    gap.finding(&format!("names an unknown {noun}"), message)
        .with_note(format!("pass it with `--state`: without it pods {effect}"))
        .leaving_out(format!("{kind} {name}"))
}
