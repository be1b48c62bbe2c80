//! A fix's edits as requests to a cluster.

use indexmap::IndexMap;
use quotum_engine::{Body, Catalog, Name, Object};
use serde_json::{Value, json};

use crate::{Edit, Fix, Scenario};

/// A fix as it can be made in a cluster.
#[derive(Debug)]
pub struct Remedy<'a> {
    pub summary: String,
    pub changes: Vec<Change<'a>>,
}

/// One request.
#[derive(Debug)]
pub enum Change<'a> {
    /// `style` is as `kubectl patch --type` takes it.
    Patch {
        object: &'a Object,
        style: &'static str,
        body: Value,
    },
    Create(Value),
    /// Objects of one kind in one namespace.
    Delete(Vec<&'a Object>),
}

type Setting<'e> = (&'e [Name], &'e Value);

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
    let edits_containers = settings.iter().any(|(path, _)| path.iter().any(|step| is_container_list(step)));
    let (style, body) = match &object.body {
        Body::LimitRange(_) => ("json", settings.iter().map(|(path, value)| add(path, value)).collect()),
        // A Job's template cannot change.
        _ if edits_containers && object.kind == "Job" => return None,
        _ if edits_containers && Catalog::is_built_in_group(object.group()) => ("strategic", nest(object, settings)?),
        _ if edits_containers => ("json", replace_resources(object, settings)?),
        _ => ("merge", nest(object, settings)?),
    };
    Some(Change::Patch { object, style, body })
}

fn is_container_list(step: &str) -> bool {
    matches!(step, "containers" | "initContainers")
}

fn container<'a>(object: &'a Object, list: &str, index: &str) -> Option<&'a quotum_engine::model::Container> {
    let spec = object.pod_spec()?;
    (if list == "containers" { &spec.containers } else { &spec.init_containers }).get(index.parse::<usize>().ok()?)
}

/// A partial object, in which containers go by their names.
fn nest(object: &Object, settings: &[Setting]) -> Option<Value> {
    let mut body = Value::Null;
    for (path, value) in settings {
        let (mut place, mut steps) = (&mut body, path.iter());
        while let Some(step) = steps.next() {
            place = &mut place[step.as_str()];
            if is_container_list(step) {
                let name = container(object, step, steps.next()?)?.name.as_str();
                let mut list = place.as_array().cloned().unwrap_or_default();
                let position = list.iter().position(|known| known["name"] == name).unwrap_or_else(|| {
                    list.push(json!({"name": name}));
                    list.len() - 1
                });
                *place = list.into();
                place = &mut place[position];
            }
        }
        *place = (*value).clone();
    }
    Some(body)
}

fn add(path: &[Name], value: &Value) -> Value {
    let pointer =
        path.iter().fold(String::new(), |text, step| text + "/" + &step.replace('~', "~0").replace('/', "~1"));
    json!({"op": "add", "path": pointer, "value": value})
}

/// A custom resource takes no strategic patch, and a JSON patch makes no missing parent, so `resources` goes whole.
fn replace_resources(object: &Object, settings: &[Setting]) -> Option<Value> {
    let mut whole: IndexMap<&[Name], Value> = IndexMap::new();
    for (path, value) in settings {
        let [.., list, index, _, side, resource] = path else { return None };
        let stated = &container(object, list, index)?.resources;
        whole.entry(&path[..path.len() - 2]).or_insert_with(|| json!(stated))[side.as_str()][resource.as_str()] =
            (*value).clone();
    }
    Some(whole.iter().map(|(path, value)| add(path, value)).collect())
}
