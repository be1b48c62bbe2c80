//! The rule `quotas-exceed-nodes`.

use std::cmp::Reverse;

use quotum_engine::{Quantity, names};

use crate::rules::context::Context;
use crate::rules::silencing::Groups;
use crate::rules::{Check, Definition, Rule};
use crate::survey::promises::{self, Promise};
use crate::{Finding, Place, Severity, count_of, title, units};

pub const DEFINITION: Definition = Definition {
    id: "quotas-exceed-nodes",
    severity: Severity::Note,
    summary: "Quotas promise more than the nodes have",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The requests that all quotas allow add up to more cpu, memory or devices than the Nodes can
allocate. A quota reserves nothing, so a team within its quota can find its pods Pending. A cluster
quota counts once, in place of its namespaces' own. If you overcommit on purpose, or the cluster
grows on demand, set `promised` under `[thresholds]`.

```diff
 # state.yaml
 apiVersion: v1
 kind: Node
 metadata: {name: worker}
 status: {allocatable: {nvidia.com/gpu: "4"}}
```

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {requests.nvidia.com/gpu: "8"}
+  hard: {requests.nvidia.com/gpu: "4"}
```

**To mend it,** lower the quotas, or add nodes.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let nodes = context.resting.nodes().iter().map(|id| &context.scenario[*id]);
    let mut findings = Vec::new();
    for (resource, allocatable) in promises::allocatable(nodes).iter() {
        if matches!(resource.as_str(), "cpu" | "memory") || names::is_extended(resource) {
            findings.extend(finding(context, resource, allocatable));
        }
    }
    findings
}

fn finding(context: &Context, resource: &str, allocatable: &Quantity) -> Option<Finding> {
    let scenario = context.scenario;
    let governing = context.namespaces().map(|namespace| context.governing(namespace).map(|quota| quota.object));
    let promised = promises::of(governing, resource);
    let total = promises::total(&promised);
    if total.times(100) <= allocatable.times(context.resting.options().settings.thresholds.promised) {
        return None;
    }
    let mut changed = Groups::new(scenario);
    for promise in &promised {
        let id = scenario.id_of(promise.quota);
        if context.changes(id) {
            changed.of(Rule::QuotasExceedNodes, (), id).push((id, promise));
        }
    }
    let largest = changed.into_first_shown()?.into_iter().min_by_key(|(_, promise)| Reverse(promise.hard));
    let (id, Promise { quota, key, .. }) = largest?;
    let who = match promised.len() {
        1 => format!("{} promises", title(quota)),
        count => format!("{count} quotas together promise"),
    };
    let [total, allocatable] = [&total, allocatable].map(|amount| units::readable(resource, amount));
    let nodes = count_of(context.resting.nodes().len(), "node");
    let message = format!("{who} {total} of {resource}, but there is {allocatable} on {nodes}");
    let place = Place::new(id, quota.hard_path(key), "the largest promise in the input");
    let finding = Finding::new(Rule::QuotasExceedNodes, place, message);
    Some(finding.with_note("a quota reserves nothing: pods that it admits stay Pending once the nodes are full"))
}
