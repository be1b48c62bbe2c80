//! The rule `unknown-namespace`.

use quotum_engine::NamespaceSelector;

use crate::cluster::NamespaceId;
use crate::rules::gaps::{Gaps, applied_objects};
use crate::rules::{Check, Definition, Rule};
use crate::simulation::RestingState;
use crate::simulation::books::Account;
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "unknown-namespace",
    severity: Severity::Warning,
    summary: "A cluster quota may select a namespace whose labels are not known",
    page: PAGE,
    check: Check::Gap(findings),
};

const PAGE: &str = r#"
Cluster quotas select namespaces by their labels and annotations. Without the Namespace object there
is no telling whether one applies, so the objects in it are checked against none.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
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
+---
+apiVersion: v1
+kind: Namespace
+metadata: {name: default, labels: {team: shop}}
```

**To mend it,** add the Namespace to the input, or bring it with `--state` or `--live`.
"#;

fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let defaults: Vec<&NamespaceSelector> =
        scenario.all().filter_map(|id| Some(&scenario[id].namespace_defaults()?.selector)).collect();
    let mut gaps = Gaps::new(Rule::UnknownNamespace, scenario);
    let mut is_seen = vec![false; scenario.namespace_count()];
    for (id, namespace) in applied_objects(resting) {
        if !is_seen[namespace] && has_unknown_labels(resting, namespace, &defaults) {
            gaps.add((), id);
        }
        is_seen[namespace] = true;
    }
    let (selecting, left_out) = if defaults.is_empty() {
        ("a cluster quota", "cluster quotas")
    } else {
        ("NamespaceDefaults or a cluster quota", "defaults and cluster quotas")
    };
    gaps.into_findings(|(), gap| {
        let message = format!("{selecting} may select {}, whose labels are unknown", gap.namespaces());
        gap.finding("is in a namespace whose labels are unknown", message)
            .with_note("add the Namespace to the input, or pass it with `--state`")
            .leaving_out(format!("{left_out} on {}", gap.namespaces()))
    })
}

fn has_unknown_labels(resting: &RestingState, namespace: NamespaceId, defaults: &[&NamespaceSelector]) -> bool {
    let scenario = resting.scenario();
    // Cluster quotas are opened first.
    let mut cluster_quotas = resting.books().accounts.iter().take_while(|account| account.is_cluster_wide);
    let name = scenario.namespace_name(namespace);
    let depends_on_labels = |selector: &NamespaceSelector| selector.selects_by_name(name).is_none();
    let may_select = |account: &Account| {
        account.object.and_then(|id| scenario[id].quota()?.selector.as_ref()).is_some_and(depends_on_labels)
            && account.members.binary_search(&namespace).is_err()
    };
    scenario.namespace_meta(namespace).is_none()
        && (cluster_quotas.any(may_select) || defaults.iter().copied().any(depends_on_labels))
}
