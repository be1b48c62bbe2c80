//! The rule `operator-pods`.

use std::cell::LazyCell;

use quotum_engine::{Body, Object, Usage};
use rustc_hash::FxHashSet;

use crate::cluster::operators::makes_pods;
use crate::rules::gaps::{Gap, Gaps};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Scenario, Severity};

pub const DEFINITION: Definition = Definition {
    id: "operator-pods",
    severity: Severity::Warning,
    summary: "The pods that an operator makes are not counted",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
A custom resource has an operator that makes pods, and no manifest shows them. They count against
the quota all the same, so the verdict leaves them out and says so. The same goes for a well-known
operator or injector when something that it goes by is unknown, such as the Task of a TaskRun.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: rabbitmq.com/v1beta1
 kind: RabbitmqCluster
 metadata: {name: main}
 spec:
   replicas: 2
   resources: {requests: {memory: 1Gi}}
```

```diff
 # quotum.toml
+[[operators]]
+group = "rabbitmq.com"
+kind = "RabbitmqCluster"
+replicas-from = "spec.replicas"
+containers = [{ name = "rabbitmq", resources-from = "spec.resources" }]
```

**To mend it,** declare the pods under `[[operators]]` in quotum.toml, or add what is unknown to the
input.
"#;

/// What is not counted.
#[derive(PartialEq, Eq, Hash)]
enum Uncounted<'a> {
    /// The operator of this kind is not known.
    AllPods {
        kind: &'a str,
    },
    SomePods {
        kind: &'a str,
        reason: &'a str,
    },
    Objects {
        resource: &'static str,
    },
    Injection {
        reason: &'a str,
    },
}

fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let owning_kinds = LazyCell::new(|| kinds_that_own_pods(scenario));
    let mut gaps = Gaps::new(Rule::OperatorPods, scenario);
    for id in scenario.input() {
        let (object, record) = (&scenario[id], resting.record(id));
        if let Some(namespace) = scenario.namespace_of(id)
            && record.is_live
        {
            let kind = object.kind.as_str();
            if makes_pods(object) || (is_unknown_custom(object) && owning_kinds.contains(&(object.group(), kind))) {
                gaps.add(Uncounted::AllPods { kind }, id);
            }
            if let Some(own) = scenario.operated.gaps.get(&id) {
                for unknown in &own.unknown {
                    gaps.add(Uncounted::SomePods { kind, reason: &unknown.0 }, id);
                }
                for &resource in own.uncounted {
                    if resting.books().counts(namespace, &[Usage::of_counted(resource)]) {
                        gaps.add(Uncounted::Objects { resource }, id);
                    }
                }
            }
        }
        for reason in record.controllers.iter().flat_map(|controller| &controller.blueprint.injected.unknown) {
            gaps.add(Uncounted::Injection { reason }, id);
        }
    }
    gaps.into_findings(|uncounted, gap| finding(&uncounted, gap))
}

/// Whether it is a custom resource of which nothing was read.
fn is_unknown_custom(object: &Object) -> bool {
    object.body == Body::Other && object.api_version.contains('.') && object.meta.document.is_none()
}

/// The group and kind of whatever controls a pod or a workload in the cluster.
fn kinds_that_own_pods(scenario: &Scenario) -> FxHashSet<(&str, &str)> {
    let with_pods = scenario.existing().map(|id| &scenario[id]).filter(|object| object.pod_spec().is_some());
    with_pods.filter_map(|object| object.meta.controller()).map(|owner| (owner.group(), owner.kind.as_str())).collect()
}

fn finding(uncounted: &Uncounted, gap: &Gap) -> Finding {
    const MAKES_PODS: &str = "its operator makes pods";
    const DECLARE: &str = "declare them in quotum.toml";
    let titles = gap.titles();
    match uncounted {
        Uncounted::AllPods { kind } => {
            let message = format!("the pods that an operator makes for {titles} are not counted");
            let left_out = format!("the pods of {}", gap.title_or_count(&format!("{kind} object")));
            gap.finding(MAKES_PODS, message).with_note(DECLARE).leaving_out(left_out)
        }
        Uncounted::SomePods { kind, reason } => {
            let message = format!("pods that an operator makes for {titles} are not counted: {reason}");
            let lacks_an_object = reason.contains(" unknown");
            let advice = if lacks_an_object { "add that to the input, or pass it with `--state`" } else { DECLARE };
            let left_out = format!("some pods of {}", gap.title_or_count(&format!("{kind} object")));
            gap.finding(MAKES_PODS, message).with_note(advice).leaving_out(left_out)
        }
        Uncounted::Objects { resource } => {
            let message =
                format!("a quota counts {resource}, and those that an operator makes for {titles} are not counted");
            gap.finding("its operator makes more objects", message)
                .with_note("leave room for them")
                .leaving_out(format!("the {resource} of {}", gap.title_or_count("resource")))
        }
        Uncounted::Injection { reason } => {
            let message = format!("a webhook may add more to the pods of {titles}: {reason}");
            gap.finding("asks for an injection", message)
                .with_note("add that to the input, or pass `--live`")
                .leaving_out(format!("what is injected into {}", gap.title_or_count("workload")))
        }
    }
}
