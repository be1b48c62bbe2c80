//! A fix's edits as requests to a cluster.

use indexmap::IndexMap;
use quotum_engine::PathStep::{self, Index, Key};
use quotum_engine::model::Container;
use quotum_engine::{Body, Catalog, FieldPath, Object};
use serde_json::{Value, json};

use crate::{Edit, Fix, Scenario};

/// A fix as it can be made in a cluster.
#[derive(Debug)]
pub struct Remedy<'a> {
    /// An imperative phrase.
    pub summary: String,
    /// The requests that carry it out, in order.
    pub changes: Vec<Change<'a>>,
}

/// One request.
#[derive(Debug)]
pub enum Change<'a> {
    /// `style` is as `kubectl patch --type` takes it.
    Patch {
        /// What is patched.
        object: &'a Object,
        /// Such as `merge`.
        style: &'static str,
        /// The patch.
        body: Value,
    },
    /// A new object, as its manifest.
    Create(Value),
    /// Objects of one kind in one namespace.
    Delete(Vec<&'a Object>),
}

type Setting<'e> = (&'e FieldPath, &'e Value);

impl<'a> Remedy<'a> {
    /// Nothing if the cluster would not take it.
    pub(super) fn of(scenario: &'a Scenario, fix: &Fix) -> Option<Self> {
        let (mut changes, mut settings) = (Vec::new(), IndexMap::<_, Vec<Setting>>::new());
        for edit in &fix.edits {
            match edit {
                Edit::Set { object, path, value } => settings.entry(*object).or_default().push((path, value)),
                // A merge patch removes what it sets to null.
                Edit::Remove { object, path } => settings.entry(*object).or_default().push((path, &Value::Null)),
                Edit::Add(manifest) => changes.push(Change::Create(manifest.clone())),
            }
        }
        // Policies first, so that a changed workload finds room at its first try.
        settings.sort_by_key(|id, _| scenario[*id].workload().is_some());
        for (id, settings) in settings {
            changes.push(patch(&scenario[id], &settings)?);
        }
        Some(Remedy { summary: fix.summary.clone(), changes })
    }
}

fn patch<'a>(object: &'a Object, settings: &[Setting]) -> Option<Change<'a>> {
    let edits_containers =
        settings.iter().any(|(path, _)| path.has_key("containers") || path.has_key("initContainers"));
    let (style, body) = match &object.body {
        Body::LimitRange(_) => ("json", settings.iter().map(|(path, value)| add(&path.pointer(), value)).collect()),
        _ if object.meta.document.is_some()
            && settings.iter().all(|(path, _)| path.starts_with(&FieldPath::of("spec"))) =>
        {
            ("json", add_to_document(object.meta.document.as_deref()?.clone(), settings)?)
        }
        // A Job's template cannot change.
        _ if edits_containers && object.kind == "Job" => return None,
        _ if edits_containers && Catalog::is_built_in_group(object.group()) => ("strategic", nest(object, settings)?),
        _ if edits_containers => ("json", replace_resources(object, settings)?),
        _ => ("merge", nest(object, settings)?),
    };
    Some(Change::Patch { object, style, body })
}

/// The container that a path leads into.
fn container<'a>(object: &'a Object, path: &FieldPath, list: &str, index: usize) -> Option<&'a Container> {
    let spec = object.pod_specs().nth(object.workload().map_or(0, |workload| workload.position_at(path)))?;
    (if list == "containers" { &spec.containers } else { &spec.init_containers }).get(index)
}

/// A partial object, in which containers go by their names.
fn nest(object: &Object, settings: &[Setting]) -> Option<Value> {
    let mut body = Value::Null;
    for (path, value) in settings {
        let (mut place, mut field) = (&mut body, "");
        for step in path.steps() {
            match step {
                Key(key) => (place, field) = (&mut place[key], key),
                // A merge patch would replace any other list whole.
                Index(_) if !matches!(field, "containers" | "initContainers") => return None,
                Index(index) => {
                    let name = container(object, path, field, index)?.name.as_str();
                    let mut list = place.as_array().cloned().unwrap_or_default();
                    let position = list.iter().position(|known| known["name"] == name).unwrap_or(list.len());
                    if position == list.len() {
                        list.push(json!({"name": name}));
                    }
                    *place = list.into();
                    place = &mut place[position];
                }
            }
        }
        *place = (*value).clone();
    }
    Some(body)
}

fn add(pointer: &str, value: &Value) -> Value {
    json!({"op": "add", "path": pointer, "value": value})
}

/// A JSON patch makes no missing parent, so each value is added together with those of its parents that are missing.
fn add_to_document(mut document: Value, settings: &[Setting]) -> Option<Value> {
    let mut operations = Vec::new();
    for (path, value) in settings {
        let mut starts =
            (1..=path.steps().count()).map(|length| path.steps().take(length).collect::<FieldPath>().pointer());
        let missing = starts.find(|start| document.pointer(start).is_none_or(Value::is_null));
        let pointer = missing.unwrap_or_else(|| path.pointer());
        path.set_in(&mut document, (*value).clone())?;
        operations.push(add(&pointer, document.pointer(&pointer)?));
    }
    Some(operations.into())
}

/// A custom resource takes no strategic patch, and a JSON patch makes no missing parent, so `resources` goes whole.
fn replace_resources(object: &Object, settings: &[Setting]) -> Option<Value> {
    let mut whole: IndexMap<String, Value> = IndexMap::new();
    for (path, value) in settings {
        let steps: Vec<PathStep> = path.steps().collect();
        let [.., Key(list), Index(index), _, Key(side), Key(resource)] = steps[..] else { return None };
        let stated = &container(object, path, list, index)?.resources;
        let resources: FieldPath = steps[..steps.len() - 2].iter().copied().collect();
        whole.entry(resources.pointer()).or_insert_with(|| json!(stated))[side][resource] = (*value).clone();
    }
    Some(whole.iter().map(|(pointer, value)| add(pointer, value)).collect())
}
