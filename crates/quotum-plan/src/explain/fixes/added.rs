//! Containers that an operator or a webhook adds: who adds them, and the edits that set their values.

use indexmap::IndexMap;
use quotum_engine::model::{Container, PodSpec};
use quotum_engine::operators::amounts::Unit;
use quotum_engine::operators::{ContainerSource, Setting};
use quotum_engine::{FieldPath, Name, Side, names};
use serde_json::json;

use super::MOST_LISTED;
use super::containers::{overrun_keys, shrink};
use super::raise_quotas;
use crate::explain::needs::{Needs, Shortages};
use crate::explain::refused::RefusedObject;
use crate::simulation::RestingState;
use crate::simulation::controller::{Blueprint, Controller};
use crate::{Edit, Fix, ObjectId, list_of};

/// By how much the values of added containers are divided, in search of some that fit.
const DIVISORS: [u64; 4] = [2, 4, 8, 16];

/// Where the labels and annotations of a set's pods are written.
fn metadata_path(controller: &Controller) -> Option<FieldPath> {
    let Some(set) = controller.set else { return Some(FieldPath::of("metadata")) };
    set.source.metadata.clone().or_else(|| Some(set.source.template.as_ref()?.key("metadata")))
}

/// The edits that give an added container all of its values, each with its words. `None` if they are set elsewhere.
pub fn write_values(
    id: ObjectId,
    controller: &Controller,
    source: &ContainerSource,
    container: &Container,
) -> Option<Vec<(Edit, String)>> {
    let mut edits = Vec::new();
    let values =
        Side::BOTH.into_iter().flat_map(|side| container.resources.side(side).iter().map(move |value| (side, value)));
    match &source.setting {
        Setting::Elsewhere(_) => return None,
        Setting::Field(path) => {
            for (side, (resource, value)) in values {
                let path = path.key(side.as_str()).key(resource);
                edits.push((Edit::set(id, path.clone(), value), format!("`{path}: {value}`")));
            }
        }
        Setting::NewItem { list, length } => {
            let item = json!({"name": container.name, "resources": container.resources});
            let words = values.map(|(side, (resource, value))| format!("`{}.{resource}: {value}`", side.as_str()));
            let words = format!("{} for {} in `{list}`", list_of(words, MOST_LISTED), container.name);
            // A list that is missing is made whole.
            let edit = if *length == 0 {
                Edit::set(id, list.clone(), [item])
            } else {
                Edit::set(id, list.index(*length), item)
            };
            edits.push((edit, words));
        }
        Setting::Annotations(annotations) => {
            let path = metadata_path(controller)?.key("annotations");
            for (key, side, resource) in *annotations {
                if let Some(value) = container.resources.side(*side).get(resource) {
                    edits.push((Edit::set(id, path.key(key), value), format!("`{key}: \"{value}\"`")));
                }
            }
        }
    }
    Some(edits)
}

/// Adds an edit to others. Containers that share a setting repeat it, and several may join one list.
pub fn join(edits: &mut Vec<Edit>, edit: Edit) -> bool {
    let Edit::Set { path, value, .. } = &edit else { return false };
    let mut path = path.clone();
    loop {
        let is_same = |other: &&mut Edit| matches!(other, Edit::Set { path: own, .. } if *own == path);
        let Some(Edit::Set { value: earlier, .. }) = edits.iter_mut().find(is_same) else { break };
        if let (Some(items), Some(more)) = (earlier.as_array_mut(), value.as_array()) {
            items.extend(more.iter().cloned());
            return true;
        }
        let mut steps: Vec<_> = path.steps().collect();
        let Some(quotum_engine::PathStep::Index(index)) = steps.pop() else { return false };
        path = steps.into_iter().collect::<FieldPath>().index(index + 1);
    }
    let Edit::Set { object, value, .. } = edit else { return false };
    edits.push(Edit::Set { object, path, value });
    true
}

/// Names the containers of a refused pod that nobody wrote, with who adds them and where their values are set.
pub fn notes_on_added_containers(refused: &RefusedObject) -> Vec<String> {
    let Some(blueprint) = refused.blueprint() else { return Vec::new() };
    if !matches!(refused.refusal.answer.subject.kind.as_str(), "Pod" | "StatefulSet" | "Deployment") {
        return Vec::new();
    }

    let mut groups: IndexMap<(String, String), Vec<&Name>> = IndexMap::new();
    for container in blueprint.spec.all_containers() {
        let Some(source) = blueprint.source_of(&container.name) else { continue };
        let is_injected = blueprint.injected.containers.contains(source);
        let adder = match source.added_by {
            Some(software) if software.id == "vertical-pod-autoscaler" => format!("resized by {software}"),
            Some(software) => format!("added by {software}"),
            None if is_injected => "added by a webhook".into(),
            None => continue,
        };
        let place = match &source.setting {
            Setting::Field(path) => format!("in `{path}`"),
            Setting::NewItem { list, .. } => format!("by an item of that name in `{list}`"),
            Setting::Annotations(all) => {
                format!("by the pod's annotations {}", list_of(all.iter().map(|it| format!("`{}`", it.0)), MOST_LISTED))
            }
            Setting::Elsewhere(place) => format!("in {place}"),
        };
        groups.entry((adder, place)).or_default().push(&container.name);
    }
    let note = |((adder, place), containers): ((String, String), Vec<&Name>)| {
        let verb = if containers.len() == 1 { "is" } else { "are" };
        format!("{} {verb} {adder}, with values that are set {place}", list_of(containers, MOST_LISTED))
    };
    groups.into_iter().map(note).collect()
}

/// The pod with a fraction of the defaults that added containers have for these keys, if the user can set those.
fn with_smaller_defaults(
    resting: &RestingState,
    controller: &Controller,
    keys: &[&Name],
    divisor: u64,
) -> Option<PodSpec> {
    let blueprint: &Blueprint = &controller.blueprint;
    let mut pod = blueprint.spec.clone();
    for container in pod.all_containers_mut() {
        let setting = blueprint.source_of(&container.name).map(|source| &source.setting);
        if !matches!(setting, Some(Setting::Annotations(_))) || controller.resources_path(&container.name).is_some() {
            continue;
        }
        for (side, resource) in keys.iter().map(|key| names::split_key(key)) {
            let values = &mut container.resources;
            let Some(value) = values.side(side).get(resource) else { continue };
            let smaller = Unit::of(resource).scale(value, 1, divisor);
            // A limit is not taken below the request, which is what the container is known to need.
            let floor = if side == Side::Limits { values.requests.amount(resource) } else { &smaller };
            let smaller = floor.max(&smaller).clone();
            values.side_mut(side).insert(resource, smaller);
        }
    }
    (pod != blueprint.spec && resting.admission(controller.namespace).admit_pod(&mut pod).is_ok()).then_some(pod)
}

/// Lowers the values of injected containers through their annotations, if that alone makes the room that is lacking.
pub fn shrink_injected_containers(
    resting: &RestingState,
    needs: &Needs,
    group: &[&RefusedObject],
    shortages: &Shortages,
) -> Option<Fix> {
    let keys = overrun_keys(group[0]);
    with_smaller_defaults(resting, group[0].controller?, &keys, DIVISORS[0])?;
    DIVISORS.into_iter().find_map(|divisor| {
        let smaller = |controller: &Controller| with_smaller_defaults(&needs.unbounded, controller, &keys, divisor);
        let (fix, left) = shrink(resting, needs, group, shortages, &smaller)?;
        raise_quotas(needs, &left).edits.is_empty().then_some(fix)
    })
}
