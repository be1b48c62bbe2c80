//! What an operator has made already goes before what it is assumed to make.

use quotum_engine::model::{Owner, PodSet, Template, Workload};
use quotum_engine::operators::{Dependent, Operation, Setting};
use quotum_engine::{Name, Object};
use rustc_hash::FxHashMap;

use crate::cluster::NamespaceId;
use crate::{ObjectId, Scenario};

/// Corrects each workload by its stored version. Returns the existing objects that are part of one, with their owner.
pub(super) fn reconcile(scenario: &Scenario, made: &mut [(ObjectId, Operation, Workload)]) -> Vec<(ObjectId, Owner)> {
    let mut owners = Vec::new();
    // The sets of each stored resource, as assumed and as they are.
    let mut stored: FxHashMap<ObjectId, Vec<(PodSet, PodSet)>> = FxHashMap::default();
    let mut bare_sets = FxHashMap::default();
    for (id, operation, workload) in made {
        let (id, Some(namespace)) = (*id, scenario.namespace_of(*id)) else { continue };
        let earlier = scenario.back_from(scenario.before(id)).find_map(|before| stored.get(&before));
        let mut pairs = Vec::new();
        for set in workload.pod_sets.iter_mut().filter(|set| set.later.is_none()) {
            if let Some((assumed, actual)) = earlier.into_iter().flatten().find(|(old, _)| old.name == set.name) {
                carry_over(set, assumed, actual);
                if operation.grows_claims {
                    grow_claims(set, assumed);
                }
            } else if scenario.exists(id) {
                let assumed = set.clone();
                match controller_of(scenario, namespace, set) {
                    Some(controller) => {
                        take_after(set, &scenario[controller]);
                        let pods = scenario[controller].workload().map_or(0, |it| it.status.replicas);
                        workload.status.replicas = workload.status.replicas.saturating_add(pods);
                        owners.push((controller, reference_to(&scenario[id])));
                    }
                    None => drop(bare_sets.insert((namespace, set.name.clone()), id)),
                }
                pairs.push((assumed, set.clone()));
            }
            set.dependents.retain(|dependent| !is_there(scenario, namespace, dependent));
        }
        if scenario.exists(id) {
            stored.insert(id, pairs);
        }
    }
    if !bare_sets.is_empty() {
        for id in scenario.existing() {
            owners.extend(resource_of_pod(scenario, id, &bare_sets).map(|owner| (id, reference_to(&scenario[owner]))));
        }
    }
    owners
}

fn reference_to(owner: &Object) -> Owner {
    let (api_version, kind) = (owner.api_version.clone(), owner.kind.clone());
    Owner { api_version, kind, name: owner.meta.name.clone(), uid: owner.meta.uid.clone(), controller: true }
}

/// The StatefulSet or Deployment that exists for a set.
fn controller_of(scenario: &Scenario, namespace: NamespaceId, set: &PodSet) -> Option<ObjectId> {
    let kind = set.dependents.iter().find(|dependent| dependent.is_controller())?.kind;
    let found = scenario.versions("apps", kind, namespace, &set.name).find(|id| scenario.exists(*id))?;
    scenario[found].meta.controller().and(Some(found))
}

/// An object of the same name is counted by itself.
fn is_there(scenario: &Scenario, namespace: NamespaceId, dependent: &Dependent) -> bool {
    let object = &dependent.object;
    !dependent.is_per_revision
        && dependent.grown_from.is_none()
        && scenario.versions(object.group(), &object.kind, namespace, &object.meta.name).next().is_some()
}

/// A pod whose owner is of the resource's own project, as a StrimziPodSet is, belongs to the set that its name is of.
fn resource_of_pod(
    scenario: &Scenario,
    id: ObjectId,
    sets: &FxHashMap<(NamespaceId, Name), ObjectId>,
) -> Option<ObjectId> {
    let object = &scenario[id];
    object.pod()?;
    let (owner, namespace) = (object.meta.controller()?, scenario.namespace_of(id)?);
    let project = |group: &str| group.rsplit('.').take(2).collect::<String>();
    if !owner.group().contains('.') {
        return None;
    }
    // A machine that a set of machines makes has a made-up end to its name, with no dash before it.
    let name = &object.meta.name;
    let mut starts = (1..=name.len()).rev().filter_map(|end| name.get(..end));
    let (start, resource) = starts.find_map(|start| Some((start, *sets.get(&(namespace, start.into()))?)))?;
    let is_its_own = if scenario[resource].kind == "VirtualMachine" {
        owner.name == scenario[resource].meta.name
    } else if owner.kind == "VirtualMachineInstance" {
        scenario[resource].kind != owner.kind
    } else {
        owner.name == start
    };
    (is_its_own && project(owner.group()) == project(scenario[resource].group())).then_some(resource)
}

/// The controller that exists shows the installation's own defaults, and what the operator has got to so far.
fn take_after(set: &mut PodSet, controller: &Object) {
    let Some(actual) = controller.first_pod_set() else { return };
    (set.template, set.template_hash) = (actual.template.clone(), actual.template_hash);
    (set.count, set.revisions) = (actual.count, actual.revisions);
    set.claim_templates.clone_from(&actual.claim_templates);
}

/// Gives the set of an update what its stored version has beyond the assumed, wherever the update does not change that.
fn carry_over(set: &mut PodSet, assumed: &PodSet, actual: &PodSet) {
    if set.claim_templates == assumed.claim_templates {
        set.claim_templates.clone_from(&actual.claim_templates);
    }
    if set.template == assumed.template {
        if assumed.template != actual.template {
            (set.template, set.template_hash) = (actual.template.clone(), actual.template_hash);
        }
        return;
    }
    let values_in = |template: &Template, name: &str| {
        template.spec.all_containers().find(|container| container.name == name).map(|found| found.resources.clone())
    };
    let PodSet { template, source, .. } = set;
    for container in template.spec.all_containers_mut() {
        let is_written = |it: &quotum_engine::operators::ContainerSource| {
            it.container == container.name && matches!(it.setting, Setting::Field(_))
        };
        let is_unchanged = values_in(&assumed.template, &container.name).as_ref() == Some(&container.resources);
        if is_unchanged
            && !source.containers.iter().any(is_written)
            && let Some(values) = values_in(&actual.template, &container.name)
        {
            container.resources = values;
        }
    }
    let (spec, known) = (&mut template.spec, &assumed.template.spec);
    for (list, actual) in [
        (&mut spec.init_containers, &actual.template.spec.init_containers),
        (&mut spec.containers, &actual.template.spec.containers),
    ] {
        for container in actual.iter().filter(|container| !known.has_container(&container.name)) {
            if list.iter().all(|own| own.name != container.name) {
                list.push(container.clone());
            }
        }
    }
}

/// The claims of the pods that stay are resized, and a quota charges the difference.
fn grow_claims(set: &mut PodSet, before: &PodSet) {
    let kept = u64::try_from(set.replicas().min(before.replicas()).unwrap_or(0)).unwrap_or(0);
    for (new, old) in set.claim_templates.iter().zip(&before.claim_templates) {
        if new.name() == old.name() && new.size() > old.size() {
            set.dependents.push(Dependent::growth(&format!("{}-{}-*", new.name(), set.name), old, new, kept));
        }
    }
}
