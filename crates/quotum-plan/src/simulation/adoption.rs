//! A new workload takes over what its selector matches, as after `kubectl delete --cascade=orphan`.

use std::mem;
use std::sync::Arc;

use quotum_engine::model::{PodSet, RevisionMark};
use quotum_engine::{Body, Object};

use super::Simulation;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::controller::{Age, Controller, split_ordinal};
use crate::simulation::injection::Learned;
use crate::simulation::lots::{Bundle, Lots};

#[derive(Default)]
pub(super) struct Adopted {
    /// Lowest ordinal first, since pods are deleted from the end of their lots.
    pods: Vec<ObjectId>,
    /// ReplicaSets or ControllerRevisions.
    revisions: Vec<ObjectId>,
}

impl Adopted {
    pub(super) fn is_empty(&self) -> bool {
        self.pods.is_empty() && self.revisions.is_empty()
    }
}

/// Whether the controller of a workload's set takes an orphan that its selector matches.
fn adopts(workload: &Object, set: &PodSet, orphan: &Object) -> bool {
    if orphan.pod().is_none() {
        return set.revisions.is_some_and(|revisions| revisions.kind.as_str() == orphan.kind);
    }
    if set.ordinals.is_some() {
        return split_ordinal(&orphan.meta.name).is_some_and(|(stem, _)| stem == workload.meta.name);
    }
    // A Deployment's pods belong to its ReplicaSets.
    set.revision_mark() != Some(RevisionMark::Owner)
}

/// Without the revision that it was `made_from`, a pod is taken to be replaced.
fn age_of(pod: &Object, made_from: Option<&PodSet>, set: &PodSet) -> Age {
    // A DaemonSet also goes by a number, and a new one starts again from 1.
    let has_its_number = set.revision_mark() == Some(RevisionMark::Generation)
        && pod.meta.labels.get("pod-template-generation") == Some("1");
    let is_current = has_its_number || made_from.is_some_and(|revision| revision.is_revision_of(set));
    if is_current { Age::Current } else { Age::Outdated }
}

/// A pod cannot be given a volume, so the StatefulSet waits until someone deletes it, and then makes it with its claims.
fn lacks_a_claim(pod: &Object, set: &PodSet) -> bool {
    let volumes = pod.pod().map_or(&[][..], |pod| &pod.spec.volumes);
    set.claim_templates.iter().any(|claim| volumes.iter().all(|volume| volume.name != claim.name()))
}

/// The template that a ReplicaSet or a ControllerRevision holds.
fn recorded_in(revision: &Object) -> Option<&PodSet> {
    if let Body::Revision(recorded) = &revision.body { Some(recorded) } else { revision.first_pod_set() }
}

impl<'a> Simulation<'a> {
    pub(super) fn orphans_for(&self, workload: &Object, set: &PodSet, namespace: NamespaceId) -> Adopted {
        let (scenario, mut adopted) = (self.scenario, Adopted::default());
        for id in set.selector.iter().flat_map(|selector| scenario.orphans(namespace, selector)) {
            let is_there = self.records[id].lots().next().is_some();
            if !is_there || !adopts(workload, set, &scenario[id]) {
                continue;
            }
            if scenario[id].pod().is_some() {
                adopted.pods.push(id);
            } else {
                adopted.revisions.push(id);
            }
        }
        adopted.pods.sort_by_key(|id| split_ordinal(&scenario[*id].meta.name).map(|(_, ordinal)| ordinal));
        adopted
    }

    /// A StatefulSet's pod has its revision's name, and a DaemonSet's the end of it.
    fn revision_of_orphan(&self, pod: &Object, revisions: &[ObjectId]) -> Option<&'a PodSet> {
        let hash = pod.meta.revision_hash()?;
        let revisions = revisions.iter().map(|id| &self.scenario[*id]);
        revisions.filter(|revision| revision.meta.name.ends_with(hash)).find_map(recorded_in)
    }

    /// Only a pod that a controller made shows what webhooks do to the others.
    pub(super) fn learn_from_orphans(&self, adopted: &Adopted, set: &PodSet) -> Option<Arc<Learned>> {
        let from_pod = |id: &ObjectId| {
            let pod = &self.scenario[*id];
            pod.meta.revision_hash()?;
            match self.revision_of_orphan(pod, &adopted.revisions) {
                Some(revision) => self.learn_from(*id, revision),
                None => self.learn_from(*id, set).map(Learned::only_containers),
            }
        };
        let from_replica_set =
            || adopted.revisions.iter().find_map(|id| self.records[*id].controllers.first()?.learned.clone());
        adopted.pods.iter().find_map(from_pod).map(Arc::new).or_else(from_replica_set)
    }

    /// What is charged only changes hands.
    pub(super) fn adopt(&mut self, id: ObjectId, controller: &mut Controller, adopted: &Adopted) {
        let Some(set) = controller.set else { return };
        for &orphan in &adopted.pods {
            let (pod, bundle) = (&self.scenario[orphan], self.give_up_pod(orphan));
            if lacks_a_claim(pod, set) {
                self.books.release(controller.namespace, &Lots::of(&bundle, 1));
            } else {
                let made_from = self.revision_of_orphan(pod, &adopted.revisions);
                controller.receive(orphan, pod, &bundle, age_of(pod, made_from, set));
            }
        }
        for &orphan in &adopted.revisions {
            let mut record = mem::take(&mut self.records[orphan]);
            controller.revisions.append(&record.own);
            self.records[id].dependents.append(&record.dependents);
            let is_current = recorded_in(&self.scenario[orphan]).is_some_and(|recorded| recorded.is_revision_of(set));
            controller.needs_revision &= !is_current;
            match record.controllers.pop() {
                Some(replica_set) if is_current => controller.pods.append(&replica_set.pods),
                Some(replica_set) => self.adopt_old_replica_set(controller, replica_set),
                None => {}
            }
        }
        self.delete_claims_of_removed_pods(controller, adopted.pods.len() as u64);
        controller.resume_rollout();
    }

    /// The record stays, for the verdict on a pod of the input.
    fn give_up_pod(&mut self, pod: ObjectId) -> Bundle {
        let record = &mut self.records[pod];
        let bundle = record.lots().flat_map(|lot| lot.bundle.iter().cloned()).collect();
        (record.own, record.dependents) = Default::default();
        for controller in &mut record.controllers {
            (controller.wanted, controller.pods, controller.claims) = Default::default();
        }
        bundle
    }

    fn adopt_old_replica_set(&mut self, controller: &mut Controller, mut replica_set: Controller) {
        // As in an update, the Deployment is first scaled on its old template.
        if ![0, controller.wanted].contains(&replica_set.wanted)
            && controller.pods.count() + controller.old_pods.count() == 0
        {
            replica_set.wanted = controller.wanted;
            replica_set.settle(&mut self.books);
        }
        controller.old_pods.append(&replica_set.pods);
        controller.old_size += replica_set.wanted;
    }
}
