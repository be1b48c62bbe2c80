//! The rule `unknown-nodes`.

use crate::rules::gaps::{Gaps, input_pods};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "unknown-nodes",
    severity: Severity::Warning,
    summary: "A DaemonSet is not counted, for want of nodes",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
A DaemonSet has one pod for each node that it may run on. With no Node objects and no count, its
pods are left out of the verdict.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: apps/v1
 kind: DaemonSet
 metadata: {name: logs}
 spec:
   selector: {matchLabels: {app: logs}}
   template:
     metadata: {labels: {app: logs}}
     spec: {containers: [{name: app, image: app}]}
```

```diff
 # quotum.toml
+nodes = 5
```

**To mend it,** pass `--nodes N`, set `nodes` in quotum.toml, or bring the Nodes with `--state` or
`--live`.
"#;

fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let mut gaps = Gaps::new(Rule::UnknownNodes, scenario);
    for (id, controller) in input_pods(resting).filter(|(_, controller)| controller.is_per_node()) {
        let stored = scenario.before(id).map(|before| &scenario[before]);
        if controller.set.is_some_and(|set| resting.suitable_nodes(set, stored).is_none()) {
            gaps.add((), id);
        }
    }
    gaps.into_findings(|(), gap| {
        let message = format!("the pods of {} are not counted, since there are no nodes to go by", gap.titles());
        gap.finding("runs on an unknown number of nodes", message)
            .with_note("pass `--nodes N`, or the Node objects")
            .leaving_out(format!("the pods of {}", gap.count("DaemonSet")))
    })
}
