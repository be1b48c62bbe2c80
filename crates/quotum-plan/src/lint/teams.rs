//! Cluster quotas and the namespaces that share them.

use std::cell::LazyCell;

use indexmap::IndexMap;
use quotum_engine::{FieldPath, Labels, Meta, NamespaceSelector};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Context, Quota};
use crate::scenario::NamespaceId;
use crate::settings::silences;
use crate::{Edit, Finding, Fix, Place, Rule, list_of, title};

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = empty_selectors(context);
    let mut unbounded: IndexMap<_, (Quota, Vec<NamespaceId>)> = IndexMap::new();
    for namespace in context.namespaces().filter(|namespace| context.own_quotas(*namespace).next().is_none()) {
        let declared = context.scenario.namespaces[namespace].declared.as_ref().map(|(id, _)| *id);
        let is_new = declared.is_some_and(|id| context.is_input(id));
        if let Some(quota) = context.governing(namespace).find(|quota| is_new || context.changes(quota.id)) {
            let is_silenced = declared.is_some_and(|id| silences(&context.scenario[id], Rule::NoOwnQuota));
            unbounded.entry((quota.id, is_silenced)).or_insert((quota, Vec::new())).1.push(namespace);
        }
    }
    findings.extend(unbounded.values().map(|(quota, namespaces)| without_own_quota(context, *quota, namespaces)));
    findings
}

fn selector_place(quota: Quota, label: &str) -> Place {
    Place::new(quota.id, FieldPath::of("spec.selector"), label)
}

fn without_own_quota(context: &Context, quota: Quota, namespaces: &[NamespaceId]) -> Finding {
    let scenario = context.scenario;
    let names = list_of(namespaces.iter().map(|namespace| scenario.namespace_name(*namespace)), 3);
    let message = match namespaces {
        [_] => format!("{names} has no ResourceQuota of its own, so it can take all of {}", title(quota.object)),
        _ => format!("{names} have no ResourceQuota of their own, so each can take all of {}", title(quota.object)),
    };
    let declared: Vec<_> =
        namespaces.iter().filter_map(|it| Some(scenario.namespaces[*it].declared.as_ref()?.0)).collect();
    let mut finding = Finding::new(Rule::NoOwnQuota, selector_place(quota, "shares one budget"), message);
    if let Some(first) = declared.first() {
        finding.places.insert(0, Place::new(*first, FieldPath::ROOT, "has no quota of its own"));
        finding.affected = declared;
    }
    finding.with_note("`quotum size` works out a quota from a namespace's workloads")
}

/// The labels or the annotations of a namespace, by their field in a selector.
type Marks<'a> = (&'static str, &'a Labels);

/// Equal for entries that differ only in case and punctuation.
fn loosely((key, value): (&str, &str)) -> (String, String) {
    let loose = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    (loose(key), loose(value))
}

/// Without any Namespace, or with one whose labels are unknown, there is no telling what a selector finds.
fn empty_selectors(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let metas: Option<Vec<&Meta>> = context.namespaces().map(|namespace| scenario.namespace_meta(namespace)).collect();
    let Some(metas) = metas.filter(|metas| !metas.is_empty()) else { return Vec::new() };
    let similar = LazyCell::new(|| {
        let marks = metas
            .iter()
            .flat_map(|meta| -> [Marks; 2] { [("annotations", &meta.annotations), ("labels", &meta.labels)] });
        let entries = marks.flat_map(|(field, marks)| marks.iter().map(move |entry| (loosely(entry), (field, entry))));
        entries.collect::<FxHashMap<_, _>>()
    });
    let is_empty = |quota: &Quota| {
        quota.account.is_cluster_wide
            && quota.account.members.is_empty()
            && quota.account.unexplained.iter().all(|(namespace, _)| namespace.is_empty())
    };
    let finding = |quota: Quota| {
        let known = if metas.len() == 1 {
            "does not select the one".into()
        } else {
            format!("selects none of the {}", metas.len())
        };
        let plural = if metas.len() == 1 { "" } else { "s" };
        let message = format!("{} {known} known namespace{plural}, so it enforces nothing", title(quota.object));
        let mut finding = Finding::new(Rule::SelectsNothing, selector_place(quota, "matches no namespace"), message);
        let wanted = quota.object.quota().and_then(|quota| only_entry(quota.selector.as_ref()?));
        let Some(&(field, (key, value))) = wanted.and_then(|entry| similar.get(&loosely(entry))) else {
            return finding.with_note("a namespace needs all of the labels and all of the annotations");
        };
        let entry = if field == "labels" { json!({"matchLabels": {key: value}}) } else { json!({key: value}) };
        finding.fixes.push(Fix {
            summary: format!("select by `{key}: {value}` under `{field}`, which a namespace has"),
            edits: vec![Edit::set(quota.id, FieldPath::of("spec.selector"), json!({field: entry}))],
        });
        finding
    };
    context.input_quotas().filter(is_empty).map(finding).collect()
}

fn only_entry(selector: &NamespaceSelector) -> Option<(&str, &str)> {
    let labels = selector.labels.iter();
    let mut entries = labels.clone().flat_map(|labels| labels.match_labels.iter()).chain(selector.annotations.iter());
    let has_expressions = labels.flat_map(|labels| &labels.match_expressions).next().is_some();
    entries.next().filter(|_| entries.next().is_none() && !has_expressions)
}
