//! A sized quota as an object to apply. One that is in place keeps its name, scopes, selector and keys.

use quotum_engine::namespace_defaults::is_mark;
use quotum_engine::{Body, Labels, Meta, NamespaceSelector, QuotaSpec};
use serde_json::{Value, json};

use super::Line;
use crate::Scenario;
use crate::limit_ranges::defaults;
use crate::simulation::books::Account;

const NEW_QUOTA_NAME: &str = "workloads";

/// Removes the fields that say nothing.
fn pruned(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !(field.is_null() || *field == json!([]) || *field == json!({})));
    }
    value
}

/// A quota that is sized for one namespace is no longer what a NamespaceDefaults made.
fn without_marks(labels: &Labels) -> Labels {
    labels.iter().filter(|(key, value)| !is_mark(key, value)).collect()
}

fn spec(old: &QuotaSpec, is_in_place: bool, lines: &[Line]) -> Value {
    let mut hard = if is_in_place { old.hard.clone() } else { quotum_engine::ResourceList::new() };
    for line in lines {
        hard.insert(&line.key, line.suggested.clone());
    }
    let selector = old.scope_selector.as_ref().map(|selector| {
        let expressions = selector
            .match_expressions
            .iter()
            .map(|e| pruned(json!({"scopeName": e.scope_name, "operator": e.operator, "values": e.values})));
        json!({"matchExpressions": expressions.collect::<Vec<_>>()})
    });
    pruned(json!({"hard": hard, "scopes": old.scopes, "scopeSelector": selector}))
}

fn selector(selector: &NamespaceSelector) -> Value {
    let labels = selector.labels.as_ref().map(|labels| {
        let expressions = labels
            .match_expressions
            .iter()
            .map(|e| pruned(json!({"key": e.key, "operator": e.operator, "values": e.values})));
        pruned(json!({"matchLabels": labels.match_labels, "matchExpressions": expressions.collect::<Vec<_>>()}))
    });
    pruned(json!({"labels": labels, "annotations": selector.annotations}))
}

pub fn quota(scenario: &Scenario, account: &Account, lines: &[Line], team: &str) -> Value {
    let old = account.object.map(|id| &scenario[id]);
    let spec = spec(account.spec, old.is_some(), lines);
    let mut namespaces = account.members.iter().map(|namespace| scenario.namespace_name(*namespace));
    let name = match old {
        Some(old) => old.meta.name.to_string(),
        None if account.is_cluster_wide => {
            let quotas = scenario.all().map(|id| &scenario[id]).filter(|object| object.quota().is_some());
            let taken: Vec<_> = quotas.filter(|quota| !matches!(quota.body, Body::Quota(_))).collect();
            defaults::unused_name(team, |name| taken.iter().any(|quota| quota.meta.name == name))
        }
        None => defaults::unused_name(NEW_QUOTA_NAME, |name| {
            scenario.versions("", "ResourceQuota", account.members[0], name).next().is_some()
        }),
    };
    let (labels, annotations) =
        (old.map(|old| without_marks(&old.meta.labels)), old.map(|old| without_marks(&old.meta.annotations)));
    let mut metadata = pruned(json!({"name": name, "labels": labels, "annotations": annotations}));
    if !account.is_cluster_wide {
        metadata["namespace"] = json!(namespaces.next());
        return json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec});
    }
    let by_name = || json!({"labels": {"matchExpressions": [{"key": Meta::NAME_LABEL, "operator": "In", "values": namespaces.collect::<Vec<_>>()}]}});
    let selector = old.and_then(|old| old.quota()?.selector.as_ref()).map_or_else(by_name, selector);
    json!({"apiVersion": "quota.openshift.io/v1", "kind": "ClusterResourceQuota", "metadata": metadata, "spec": {"selector": selector, "quota": spec}})
}
