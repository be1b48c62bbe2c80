//! Fields that someone patched into a stored object. Applying a manifest that omits them leaves them there.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::managers::{self, Method};
use super::revision::RESTARTED_AT;
use crate::labels::LAST_APPLIED;

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Field(String),
    /// The item of a list that has these fields, and where it stands in the stored list.
    Item(Map<String, Value>, usize),
}

impl Step {
    /// Reads a key of `managedFields`, which is `f:name` or `k:{"name":"app"}`.
    fn read(key: &str, stored: &Value) -> Option<Step> {
        match key.split_once(':')? {
            ("f", name) => Some(Step::Field(name.into())),
            ("k", key) => {
                let key = serde_json::from_str(key).ok()?;
                let position = position_in(stored.as_array()?, &key)?;
                Some(Step::Item(key, position))
            }
            _ => None,
        }
    }

    fn take<'a>(&self, from: &'a Value) -> Option<&'a Value> {
        match self {
            Step::Field(name) => from.get(name),
            Step::Item(key, _) => from.get(position_in(from.as_array()?, key)?),
        }
    }

    fn is(&self, field: &str) -> bool {
        matches!(self, Step::Field(name) if name == field)
    }
}

/// A manifest may leave a part of the key to its default, as with a port's protocol.
fn position_in(items: &[Value], key: &Map<String, Value>) -> Option<usize> {
    items.iter().position(|item| key.iter().all(|(field, value)| item.get(field).is_none_or(|own| own == value)))
}

/// What the last manifest had at some place.
#[derive(Clone, Copy)]
enum Last<'a> {
    Had(&'a Value),
    Nothing,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
struct Patch {
    /// From `spec`.
    path: Vec<Step>,
    /// How many steps of the path the last manifest may have had. A manifest that drops one deletes all below it.
    applied: usize,
    value: Value,
}

/// The fields of a stored object's spec that someone other than its deployer has set.
#[derive(Clone, Debug, PartialEq)]
pub struct Patches {
    all: Vec<Patch>,
    is_server_side: bool,
}

impl Patches {
    /// Only those that are certain to stay.
    pub(crate) fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Option<Patches> {
        if !managers::share_the_spec(document) {
            return None;
        }
        let stored = Value::deserialize(document).ok()?;
        let (method, owned_by_others) = managers::patchers(&stored)?;
        let manifest: Value;
        let last = match method {
            Method::ClientSide => {
                manifest = serde_json::from_str(stored["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()?;
                Last::Had(&manifest["spec"])
            }
            Method::Helm => Last::Unknown,
            Method::ServerSide => Last::Nothing,
        };
        let mut patches = Patches { all: Vec::new(), is_server_side: method == Method::ServerSide };
        for owned in owned_by_others {
            patches.gather(&mut Vec::new(), 0, [owned, &stored["spec"]], last);
        }
        // Every update of a workload keeps these two, so the many objects that have no others need no merge.
        patches.all.retain(|patch| patch.path.last().is_some_and(|it| !it.is("replicas") && !it.is(RESTARTED_AT)));
        patches
            .all
            .sort_by_key(|patch| if let Some(Step::Item(_, position)) = patch.path.last() { *position } else { 0 });
        (!patches.all.is_empty()).then_some(patches)
    }

    /// In `owned`, an empty mapping is a value, and the key `.` says that the manager made the block or item itself.
    fn gather(&mut self, path: &mut Vec<Step>, applied: usize, [owned, stored]: [&Value; 2], last: Last) {
        let Some(owned) = owned.as_object() else { return };
        let is_whole = owned.is_empty() || (owned.contains_key(".") && matches!(path.last(), Some(Step::Item(..))));
        if is_whole && matches!(last, Last::Nothing) {
            self.all.push(Patch { path: path.clone(), applied, value: stored.clone() });
        }
        for (key, inner) in owned {
            let Some((value, step)) = Step::read(key, stored).and_then(|step| Some((step.take(stored)?, step))) else {
                continue;
            };
            let last = match last {
                Last::Had(block) => step.take(block).map_or(Last::Nothing, Last::Had),
                Last::Unknown if inner.get(".").is_none() => Last::Unknown,
                _ => Last::Nothing,
            };
            path.push(step);
            self.gather(path, if matches!(last, Last::Nothing) { applied } else { path.len() }, [inner, value], last);
            path.pop();
        }
    }

    /// Puts into a manifest's spec what it omits.
    pub(crate) fn keep_in(&self, spec: &mut Value) {
        // On the client's side, a stated strategy clears those of its own fields that it omits.
        let strategy =
            spec["strategy"].as_object().filter(|fields| !fields.is_empty() && !self.is_server_side).cloned();
        let is_cleared = |path: &[Step]| match (path, &strategy) {
            ([first, Step::Field(name), ..], Some(stated)) => first.is("strategy") && !stated.contains_key(name),
            _ => false,
        };
        for patch in self.all.iter().filter(|patch| !is_cleared(&patch.path)) {
            if patch.path[..patch.applied].iter().try_fold(&*spec, |block, step| step.take(block)).is_some() {
                keep(spec, &patch.path, &patch.value);
            }
        }
    }
}

/// An explicit `null` deletes a field, and a list's item that the manifest has dropped takes its fields along.
fn keep(target: &mut Value, path: &[Step], value: &Value) {
    match (path, target) {
        ([Step::Field(name), rest @ ..], Value::Object(fields)) => {
            let missing = || match rest.first() {
                None => value.clone(),
                Some(Step::Field(_)) => Value::Object(Map::new()),
                Some(Step::Item(..)) => Value::Array(Vec::new()),
            };
            keep(fields.entry(name).or_insert_with(missing), rest, value);
        }
        ([Step::Item(key, position), rest @ ..], Value::Array(items)) => match position_in(items, key) {
            Some(found) => keep(&mut items[found], rest, value),
            None if rest.is_empty() => items.insert(items.len().min(*position), value.clone()),
            None => {}
        },
        _ => {}
    }
}
