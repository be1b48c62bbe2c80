//! Fixes that set values on containers, which a tenant can make without an administrator.

use std::collections::BTreeSet;

use quotum_engine::model::PodSpec;
use quotum_engine::operators::Setting;
use quotum_engine::{Cause, Name, Quantity, Side, names};

use super::{MOST_LISTED, added, raise_quotas, together};
use crate::explain::needs::{Needs, Shortages};
use crate::explain::refused::RefusedObject;
use crate::simulation::RestingState;
use crate::simulation::controller::{Blueprint, Controller};
use crate::simulation::repair;
use crate::{Edit, Fix, ObjectId, list_of, title};

/// The pod that is refused, after defaults.
pub fn refused_pod<'s>(refused: &RefusedObject<'s>) -> Option<&'s PodSpec> {
    if refused.refusal.answer.subject.kind == "Pod" { Some(&refused.blueprint()?.spec) } else { None }
}

/// Writes the values in which `mended` differs from a blueprint's pod. `None` if the object has no place for one.
fn set_values(id: ObjectId, controller: &Controller, blueprint: &Blueprint, mended: &PodSpec) -> Option<Fix> {
    let (mut by_container, mut edits) = (Vec::new(), Vec::new());
    for (old, new) in blueprint.spec.all_containers().zip(mended.all_containers()).filter(|(old, new)| old != new) {
        let (path, source) = (controller.resources_path(&new.name), blueprint.source_of(&new.name));
        if let Some(source) = source
            && (path.is_none() || !matches!(source.setting, Setting::Annotations(_)))
        {
            for (edit, words) in added::write_values(id, controller, source, new)? {
                if added::join(&mut edits, edit) {
                    by_container.push(words);
                }
            }
            continue;
        }
        let resources = path?;
        let mut phrases = Vec::new();
        for resource in new.resources.requests.names() {
            let is_changed = |side| old.resources.side(side).get(resource) != new.resources.side(side).get(resource);
            if !Side::BOTH.into_iter().any(is_changed) {
                continue;
            }
            // Both sides are written, since a limit that is set would become a request that is not.
            for side in Side::BOTH {
                let Some(value) = new.resources.side(side).get(resource) else { continue };
                edits.push(Edit::set(id, resources.key(side.as_str()).key(resource), value));
                phrases.push(format!("`{}.{resource}: {value}`", side.as_str()));
            }
        }
        if !phrases.is_empty() {
            by_container.push(format!("{} for container {}", list_of(phrases, MOST_LISTED), new.name));
        }
    }
    Some(Fix {
        summary: format!(
            "set {} in {}",
            list_of(by_container, if blueprint.sources.is_empty() { 3 } else { MOST_LISTED }),
            title(controller.object)
        ),
        edits,
    })
}

/// Moves a refused pod's values within the bounds of its LimitRanges.
pub fn move_within_bounds(resting: &RestingState, refused: &RefusedObject) -> Option<Fix> {
    let mended = repair::within_bounds(refused_pod(refused)?, resting.admission(refused.namespace?))?;
    set_values(refused.object, refused.controller?, refused.blueprint()?, &mended)
}

/// Gives a refused pod's containers the values that the suggested LimitRange would.
pub fn specify(needs: &Needs, refused: &RefusedObject) -> Option<Fix> {
    let controller = refused.controller?;
    let with_defaults =
        needs.unbounded.record(refused.object).controllers.get(controller.position)?.blueprint_of(refused.refusal);
    if refused_pod(refused).is_none() || with_defaults.pod.is_refused_before_quota() {
        return None;
    }
    set_values(refused.object, controller, refused.blueprint()?, &with_defaults.spec)
}

/// The pod with no init container's default above what its containers take together, if that makes it smaller.
fn with_small_init_containers(resting: &RestingState, controller: &Controller, keys: &[&Name]) -> Option<PodSpec> {
    let (template, mut pod) = (controller.template()?, controller.blueprint.spec.clone());
    for (side, resource) in keys.iter().map(|key| names::split_key(key)) {
        let mut together = Quantity::ZERO;
        for container in &pod.containers {
            together += container.resources.side(side).amount(resource);
        }
        for container in pod.init_containers.iter_mut().filter(|container| !container.is_sidecar()) {
            let Some(stated) = template.init_containers.iter().find(|own| own.name == container.name) else { continue };
            let (stated, values) = (&stated.resources, &mut container.resources);
            let is_default = !stated.side(side).contains(resource) && !stated.limits.contains(resource);
            let value = (&together).max(stated.requests.amount(resource));
            if is_default && together.is_positive() && values.side(side).amount(resource) > value {
                values.side_mut(side).insert(resource, value.clone());
                values.requests.insert(resource, values.requests.amount(resource).min(value).clone());
            }
        }
    }
    let is_changed = pod != controller.blueprint.spec;
    (is_changed && resting.admission(controller.namespace).admit_pod(&mut pod).is_ok()).then_some(pod)
}

pub fn overrun_keys<'t>(refused: &RefusedObject<'t>) -> Vec<&'t Name> {
    match &refused.refusal.answer.cause {
        Cause::Exceeded { overruns, .. } => overruns.iter().map(|overrun| &overrun.key).collect(),
        _ => Vec::new(),
    }
}

/// Says so when a LimitRange's default on an init container is what makes the refused pod as large as it is.
pub fn note_on_init_containers(resting: &RestingState, refused: &RefusedObject) -> Option<String> {
    let (controller, keys) = (refused.controller?, overrun_keys(refused));
    let smaller = with_small_init_containers(resting, controller, &keys)?;
    let (now, then) =
        (&controller.blueprint.pod.request.usage.amounts, resting.evaluator().pod_usage(&smaller).amounts);
    let key = keys.into_iter().find(|key| then.amount(key) < now.amount(key))?;
    let (now, then) = (now.amount(key), then.amount(key));
    let pairs = controller.blueprint.spec.init_containers.iter().zip(&smaller.init_containers);
    let names = list_of(pairs.filter(|(old, new)| old != new).map(|(old, _)| &old.name), 3);
    let times = if now.is_multiple_of(then) { format!(", {} times as much", now.holds(then)) } else { String::new() };
    Some(format!(
        "a LimitRange's default on init container {names} raises {key} of each pod from {then} to {now}{times}, \
         for as long as the pod lives"
    ))
}

/// Gives init containers values of their own, in each of the namespace's workloads that has no pod to replace.
pub fn shrink_init_containers(
    resting: &RestingState,
    needs: &Needs,
    group: &[&RefusedObject],
    shortages: &Shortages,
) -> Option<Fix> {
    note_on_init_containers(resting, group[0])?;
    let keys = overrun_keys(group[0]);
    let smaller = |controller: &Controller| with_small_init_containers(&needs.unbounded, controller, &keys);
    let (fix, left) = shrink(resting, needs, group, shortages, &smaller)?;
    Some(fix.and(raise_quotas(needs, &left)))
}

/// Gives `smaller` pods to the namespace's workloads that have no pod to replace, and says what is then still short.
pub fn shrink(
    resting: &RestingState,
    needs: &Needs,
    group: &[&RefusedObject],
    shortages: &Shortages,
    smaller: &dyn Fn(&Controller) -> Option<PodSpec>,
) -> Option<(Fix, Shortages)> {
    let (scenario, unbounded) = (resting.scenario(), &needs.unbounded);
    let namespaces: BTreeSet<_> = group.iter().filter_map(|refused| refused.namespace).collect();
    let (mut fixes, mut left) = (Vec::new(), shortages.clone());
    for (id, controller) in namespaces.into_iter().flat_map(|namespace| unbounded.controllers_in(namespace)) {
        let is_fresh = scenario.stored(id).is_none() && !scenario.exists(id);
        let has_no_pods = controller.set.is_some() && controller.pods_before == 0 && controller.rollout.is_none();
        if !(is_fresh || has_no_pods) || !resting.concerns(id) {
            continue;
        }
        let Some(smaller) = smaller(controller) else { continue };
        let Some(fix) = set_values(id, controller, &controller.blueprint, &smaller) else { continue };
        let mut saved = controller.blueprint.pod.request.usage.clone();
        saved.amounts.subtract(&unbounded.evaluator().pod_usage(&smaller).amounts);
        for account in unbounded.books().governing(controller.namespace) {
            let Some(needed) = left.get_mut(&account) else { continue };
            for (key, amount) in unbounded.books().accounts[account].spec.charges(&saved) {
                if let Some(need) = needed.get_mut(key) {
                    *need -= &amount.times(controller.pods.count());
                }
            }
        }
        fixes.push(fix);
    }
    if left == *shortages {
        return None;
    }
    Some((together(fixes)?, left))
}
