//! The rule `injected-sidecar`.

use indexmap::IndexSet;

use crate::rules::gaps::{Gap, Gaps, input_pods};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::simulation::injection::Source;
use crate::{Finding, Severity, list_of};

pub const DEFINITION: Definition = Definition {
    id: "injected-sidecar",
    severity: Severity::Note,
    summary: "Pods are counted with a container that a webhook adds",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
The pods are counted with what a webhook does to them: a well-known injector or vertical autoscaler,
one that quotum.toml declares, or one that shows in a dry run or in the existing pods. Istio's
default proxy has limits of 2 CPUs and 1Gi, which is often more than the application's.

```diff
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {istio-injection: enabled}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata:
   name: web
+  labels: {sidecar.istio.io/inject: "false"}
 spec:
   containers:
     - name: app
       image: app
```

**To mend it,** do nothing if the assumption holds. Otherwise size the proxy by its annotations or
under `[installed]`, or opt the pod out.
"#;

fn findings(resting: &RestingState) -> Vec<Finding> {
    let mut gaps = Gaps::new(Rule::InjectedSidecar, resting.scenario());
    for (id, controller) in input_pods(resting) {
        for source in &controller.blueprint.injected.sources {
            gaps.add(*source, id);
        }
    }
    gaps.into_findings(|source, gap| finding(resting, source, gap))
}

fn finding(resting: &RestingState, source: Source, gap: &Gap) -> Finding {
    const GETS_MORE: &str = "gets more than its template says";
    let workloads = gap.titles();
    match source {
        Source::Known(software) => {
            let controllers = gap.objects.iter().flat_map(|id| &resting.record(*id).controllers);
            let injected = controllers.flat_map(|controller| &controller.blueprint.injected.containers);
            let names: IndexSet<_> =
                injected.filter(|it| it.added_by == Some(software)).map(|it| &it.container).collect();
            let message =
                format!("what {software} does to {} is counted in the pods of {workloads}", list_of(names, 3));
            gap.finding(GETS_MORE, message).with_note(
                "a default installation is assumed; `[installed]` in quotum.toml says otherwise, and `--live` asks the cluster",
            )
        }
        Source::DryRun => {
            let message = format!("what webhooks added to a dry run is counted in the pods of {workloads}");
            gap.finding(GETS_MORE, message)
                .with_note("that is the injected containers, and values that differ from the template's")
        }
        Source::Declared(position) => {
            let container = &resting.options().injectors[position].added.container.name;
            let message = format!("{container} is counted in the pods of {workloads}");
            gap.finding("gets a container from an injector", message).with_note("it is declared in quotum.toml")
        }
        Source::ExistingPods => {
            let message = format!("what webhooks added to the existing pods of {workloads} is counted in the new ones");
            gap.finding(GETS_MORE, message)
                .with_note("that is their injected containers, and values that differ from the template's")
        }
    }
}
