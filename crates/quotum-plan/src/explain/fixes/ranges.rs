//! Fixes that add a LimitRange, or widen one.

use std::collections::BTreeSet;

use quotum_engine::model::PodSpec;
use quotum_engine::{Admission, Cause};

use super::containers::refused_pod;
use super::together;
use crate::explain::needs::Needs;
use crate::explain::refused::RefusedObject;
use crate::limit_ranges::defaults;
use crate::limit_ranges::edit::{Item, RangeEdit, widened};
use crate::simulation::RestingState;
use crate::{Fix, ObjectId};

/// Offered only if the defaults mend these pods and break no other.
pub fn add_defaults(resting: &RestingState, needs: &Needs, group: &[&RefusedObject]) -> Option<Fix> {
    let scenario = resting.scenario();
    let is_sound = |resting: &RestingState, id: ObjectId| {
        let controllers = &resting.record(id).controllers;
        !controllers.is_empty()
            && controllers.iter().all(|controller| !controller.blueprint.pod.is_refused_before_quota())
    };
    let namespaces: BTreeSet<_> = group.iter().filter_map(|refused| refused.namespace).collect();
    let objects = namespaces.iter().flat_map(|namespace| scenario.objects_in(*namespace)).copied();
    let mut wanted = group.iter().map(|refused| refused.object).chain(objects.filter(|id| is_sound(resting, *id)));
    if !wanted.all(|id| is_sound(&needs.unbounded, id)) {
        return None;
    }
    let add = |namespace: &_| defaults::fix(scenario, *namespace, needs.ranges.get(namespace)?);
    together(namespaces.iter().map(add).collect::<Option<_>>()?)
}

/// Offered only if the group's pods and claims then pass all of the namespace's ranges, in whichever order.
pub fn widen(resting: &RestingState, group: &[&RefusedObject]) -> Option<Fix> {
    let (scenario, range, namespace) = (resting.scenario(), group[0].refusal.by?, group[0].namespace?);
    let items: Vec<Item> = Item::all_in(resting, namespace).into_iter().filter(|item| item.id == range).collect();
    let (mut edit, mut defaulted) = (RangeEdit::new(resting, namespace), BTreeSet::new());
    for refused in group {
        let Cause::OutOfBounds { violations, .. } = &refused.refusal.answer.cause else { return None };
        for violation in violations {
            let resource = &violation.resource;
            edit.widen(*items.get(violation.item)?, violation.bound, resource, &widened(violation)?);
            let mut containers = scenario[refused.object].pod_specs().flat_map(PodSpec::all_containers);
            if containers.any(|container| !container.resources.limits.contains(resource)) {
                defaulted.insert(resource);
            }
        }
    }
    for resource in defaulted {
        edit.agree_on_defaults(resource);
    }
    let is_admitted = |admission: Admission, refused: &RefusedObject| {
        if let Some(claim) = scenario[refused.object].claim() {
            let before = scenario.before(refused.object).and_then(|id| scenario[id].claim());
            return admission.admit_claim(&mut claim.clone(), before).is_ok();
        }
        refused_pod(refused).is_none_or(|pod| admission.admit_pod(&mut pod.clone()).is_ok())
    };
    let works = edit.admits(|admission| group.iter().all(|refused| is_admitted(admission, refused)));
    works.then(|| Fix { summary: edit.summary(), edits: edit.edits() })
}
