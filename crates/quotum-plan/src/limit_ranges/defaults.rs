//! A LimitRange for a namespace whose containers lack values.

use quotum_engine::model::PodSpec;
use quotum_engine::namespace_defaults::OBJECT_NAME;
use quotum_engine::{Limit, LimitRange, Quantity, Side, Usage, names};
use serde_json::{Value, json};

use crate::cluster::NamespaceId;
use crate::simulation::RestingState;
use crate::{Edit, Fix, Scenario, list_of};

const RANGE_NAME: &str = "container-defaults";

/// What one more LimitRange is charged.
pub fn usage() -> Usage {
    Usage::of_counted("limitranges")
}

/// A modest request and limit, for a container that says nothing about itself.
pub fn starter(resource: &str, side: Side) -> Option<Quantity> {
    let text = match (resource, side) {
        ("cpu", Side::Requests) => "100m",
        ("cpu", Side::Limits) => "500m",
        ("memory", Side::Requests) => "128Mi",
        ("memory", Side::Limits) => "512Mi",
        _ => return None,
    };
    text.parse().ok()
}

/// Whether one of the namespace's quotas makes containers give this value.
pub fn is_compulsory(resting: &RestingState, namespace: NamespaceId, side: Side, resource: &str) -> bool {
    let books = resting.books();
    let mut keys = books.governing(namespace).flat_map(|id| books.accounts[id].spec.hard.names());
    keys.any(|key| names::split_key(key) == (side, resource))
}

/// Defaults for each value that `is_needed` and that some container lacks. No default limit is below a request.
pub fn suggest(
    resting: &RestingState,
    namespace: NamespaceId,
    is_needed: impl Fn(Side, &str) -> bool,
) -> Option<LimitRange> {
    let records = resting.scenario().objects_in(namespace).iter().map(|id| resting.record(*id));
    let specs = records
        .flat_map(|record| &record.controllers)
        .flat_map(|controller| std::iter::once(&*controller.blueprint).chain(controller.blueprint.deployer.as_deref()))
        .map(|blueprint| &blueprint.spec)
        .filter(|spec| !spec.has_pod_level_values());
    let containers: Vec<_> = specs.flat_map(PodSpec::all_containers).map(|container| &container.resources).collect();
    let present: Vec<_> =
        resting.limit_ranges(namespace).named.iter().filter_map(|(_, range)| range.for_containers()).collect();
    let mut limit = Limit { r#type: Limit::CONTAINER.into(), ..Limit::default() };
    for resource in ["cpu", "memory"] {
        let is_needed = &is_needed;
        let lacking = |side| {
            containers.iter().filter(move |values| is_needed(side, resource) && !values.side(side).contains(resource))
        };
        let request = present
            .iter()
            .find_map(|limit| limit.default_request.get(resource).cloned())
            .or_else(|| starter(resource, Side::Requests))?;
        if let Some(largest) = lacking(Side::Limits).map(|values| values.requests.amount(resource)).max() {
            limit.default.insert(resource, largest.max(&request).clone().max(starter(resource, Side::Limits)?));
        }
        if limit.default.contains(resource) || lacking(Side::Requests).next().is_some() {
            limit.default_request.insert(resource, request);
        }
    }
    (!limit.default_request.is_empty()).then(|| LimitRange { limits: vec![limit] }.filled_in())
}

/// The fix that adds this LimitRange to a namespace. `None` if it has nothing for containers.
pub fn fix(scenario: &Scenario, namespace: NamespaceId, range: &LimitRange) -> Option<Fix> {
    let limit = range.for_containers()?;
    let fields = [("defaultRequest", &limit.default_request), ("default", &limit.default)];
    let values = fields
        .into_iter()
        .filter(|(_, values)| !values.is_empty())
        .map(|(field, values)| format!("`{field}` {values}"));
    Some(Fix {
        summary: format!("add a LimitRange to {} with {}", scenario.namespace_name(namespace), list_of(values, 2)),
        edits: vec![Edit::Add(manifest(scenario, namespace, range))],
    })
}

/// The wanted name, or else that with a number, so that a new object replaces none.
pub fn unused_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (wanted.to_string(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

pub fn manifest(scenario: &Scenario, namespace: NamespaceId, range: &LimitRange) -> Value {
    let name = unused_name(RANGE_NAME, |name| scenario.versions("", "LimitRange", namespace, name).next().is_some());
    let mut limits = displaced_limits(scenario, namespace);
    for limit in &range.limits {
        let position = limits.iter().position(|item| item["type"] == limit.r#type.as_str()).unwrap_or(limits.len());
        if position == limits.len() {
            limits.push(json!({"type": limit.r#type}));
        }
        for (field, values) in [("defaultRequest", &limit.default_request), ("default", &limit.default)] {
            for (resource, value) in values.iter() {
                limits[position][field][resource.as_str()] = json!(value);
            }
        }
    }
    json!({
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": name, "namespace": scenario.namespace_name(namespace)},
        "spec": {"limits": limits},
    })
}

/// The LimitRange of a NamespaceDefaults gives way to a new one, which therefore has to take over its bounds.
fn displaced_limits(scenario: &Scenario, namespace: NamespaceId) -> Vec<Value> {
    let latest = scenario.versions("", "LimitRange", namespace, OBJECT_NAME).next();
    let written = latest.and_then(|id| scenario[id].unedited_defaults()).unwrap_or_default();
    written["limits"].as_array().cloned().unwrap_or_default()
}
