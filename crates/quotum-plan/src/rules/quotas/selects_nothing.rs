//! The rule `selects-nothing`.

use quotum_engine::{FieldPath, Meta, NamespaceSelector};
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Edit, Finding, Fix, Place, Severity, title};

pub const DEFINITION: Definition = Definition {
    id: "selects-nothing",
    severity: Severity::Warning,
    summary: "A cluster quota selects no namespace",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A ClusterResourceQuota applies to the namespaces that have all of its labels and all of its
annotations. This one matches none of those that are known, so it limits nothing. It is not reported
when the input and the state have no Namespace to try it on.

```diff
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {team: shop}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
-  selector: {annotations: {team: shop}}
+  selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
```

**To mend it,** correct the selector, or label the namespaces. If they are kept elsewhere, bring
them with `--state` or `--live`.
"#;

/// A label or an annotation that some namespace has.
#[derive(Clone, Copy)]
struct Entry<'a> {
    /// `labels` or `annotations`, as in a selector.
    field: &'static str,
    key: &'a str,
    value: &'a str,
}

fn findings(context: &Context) -> Vec<Finding> {
    let empty: Vec<Quota> = context.input_quotas().filter(has_no_namespace).collect();
    if empty.is_empty() {
        return Vec::new();
    }
    // Without any Namespace, or with one whose labels are unknown, there is no telling what a selector finds.
    let known: Option<Vec<&Meta>> = context.namespaces().map(|id| context.scenario.namespace_meta(id)).collect();
    let Some(namespaces) = known.filter(|namespaces| !namespaces.is_empty()) else { return Vec::new() };
    let mut entries = FxHashMap::default();
    for meta in &namespaces {
        for (field, map) in [("annotations", &meta.annotations), ("labels", &meta.labels)] {
            for (key, value) in map.iter() {
                entries.insert(letters_and_digits(key, value), Entry { field, key, value });
            }
        }
    }
    let mut findings = Vec::new();
    for quota in empty {
        let wanted = quota.object.quota().and_then(|quota| only_entry(quota.selector.as_ref()?));
        let similar = wanted.and_then(|(key, value)| entries.get(&letters_and_digits(key, value)));
        findings.push(finding(quota, namespaces.len(), similar.copied()));
    }
    findings
}

fn has_no_namespace(quota: &Quota) -> bool {
    let account = quota.account;
    account.is_cluster_wide
        && account.members.is_empty()
        && account.unexplained.iter().all(|(namespace, _)| namespace.is_empty())
}

/// Equal for entries that differ only in case and punctuation.
fn letters_and_digits(key: &str, value: &str) -> [String; 2] {
    [key, value].map(|text| text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect())
}

/// The label or annotation of a selector that asks for nothing else.
fn only_entry(selector: &NamespaceSelector) -> Option<(&str, &str)> {
    let mut entries: Vec<_> = selector.annotations.iter().collect();
    if let Some(labels) = &selector.labels {
        if !labels.match_expressions.is_empty() {
            return None;
        }
        entries.extend(labels.match_labels.iter());
    }
    if let [only] = entries[..] { Some(only) } else { None }
}

fn finding(quota: Quota, known_namespaces: usize, similar: Option<Entry>) -> Finding {
    let selects = match known_namespaces {
        1 => "does not select the one known namespace".to_string(),
        count => format!("selects none of the {count} known namespaces"),
    };
    let message = format!("{} {selects}, so it enforces nothing", title(quota.object));
    let path = FieldPath::of("spec.selector");
    let place = Place::new(quota.id, path.clone(), "matches no namespace");
    let mut finding = Finding::new(Rule::SelectsNothing, place, message);
    let Some(Entry { field, key, value }) = similar else {
        return finding.with_note("a namespace needs all of the labels and all of the annotations");
    };
    let entry = if field == "labels" { json!({"matchLabels": {key: value}}) } else { json!({key: value}) };
    finding.fixes.push(Fix {
        summary: format!("select by `{key}: {value}` under `{field}`, which a namespace has"),
        edits: vec![Edit::set(quota.id, path, json!({field: entry}))],
    });
    finding
}
