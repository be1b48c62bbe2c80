//! The rule `no-own-quota`.

use quotum_engine::FieldPath;

use crate::cluster::NamespaceId;
use crate::rules::context::{Context, Quota};
use crate::rules::silencing::Groups;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "no-own-quota",
    severity: Severity::Note,
    summary: "A namespace with no quota of its own can take its team's whole budget",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A cluster quota is first come, first served. A member without a ResourceQuota of its own can use all
of it, so a runaway job in a test namespace stops the rollouts in production.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {team: shop}}
+---
+apiVersion: v1
+kind: ResourceQuota
+metadata: {name: team}
+spec:
+  hard: {pods: "10"}
```

**To mend it,** give each member a quota. They may add up to more than the team's. `quotum size`
works one out.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut by_quota = Groups::new(scenario);
    for namespace in context.read_namespaces() {
        if context.governing(namespace).any(|quota| !quota.account.is_cluster_wide) {
            continue;
        }
        let declared = scenario.namespace_object(namespace);
        let is_new = declared.is_some_and(|id| context.is_input(id));
        if let Some(quota) = context.governing(namespace).find(|quota| is_new || context.changes(quota.id)) {
            by_quota.of(Rule::NoOwnQuota, quota.id, declared).push((quota, namespace));
        }
    }
    let mut findings = Vec::new();
    for (_, members) in by_quota.into_groups() {
        let namespaces: Vec<NamespaceId> = members.iter().map(|(_, namespace)| *namespace).collect();
        findings.push(finding(context, members[0].0, &namespaces));
    }
    findings
}

fn finding(context: &Context, quota: Quota, namespaces: &[NamespaceId]) -> Finding {
    let scenario = context.scenario;
    let names = list_of(namespaces.iter().map(|namespace| scenario.namespace_name(*namespace)), 3);
    let message = match namespaces {
        [_] => format!("{names} has no ResourceQuota of its own, so it can take all of {}", title(quota.object)),
        _ => format!("{names} have no ResourceQuota of their own, so each can take all of {}", title(quota.object)),
    };
    let place = Place::new(quota.id, FieldPath::of("spec.selector"), "shares one budget");
    let mut finding = Finding::new(Rule::NoOwnQuota, place, message);
    let declared: Vec<_> = namespaces.iter().filter_map(|namespace| scenario.namespace_object(*namespace)).collect();
    if let Some(first) = declared.first() {
        finding.places.insert(0, Place::new(*first, FieldPath::ROOT, "has no quota of its own"));
        finding.affected = declared;
    }
    finding.with_note("`quotum size` works out a quota from a namespace's workloads")
}
