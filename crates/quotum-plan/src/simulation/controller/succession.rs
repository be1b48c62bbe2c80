//! What a controller takes over: the pods and revisions that exist, and what an earlier version of its workload has made.

use std::sync::Arc;

use quotum_engine::Object;
use quotum_engine::model::{PodSet, RevisionMark, Strategy};

use super::{Age, Blueprint, Controller, Positions, Rollout, split_ordinal};
use crate::ObjectId;
use crate::simulation::lots::Bundle;

impl<'a> Controller<'a> {
    /// Counts a pod that is there, and charged, as a replica.
    pub fn receive(&mut self, id: ObjectId, pod: &Object, bundle: &Bundle, age: Age) {
        let position =
            split_ordinal(&pod.meta.name).and_then(|(_, ordinal)| ordinal.checked_sub(self.first_ordinal().into()));
        let stays = match self.strategy {
            Strategy::OneByOne { partition, .. } => position < Some(partition),
            strategy => strategy == Strategy::Never,
        };
        if age == Age::Outdated && !stays {
            self.old_pods.add(bundle, 1);
        } else {
            self.pods.add(bundle, 1);
        }
        if self.is_numbered_by_operator() {
            self.ordinals.pods.fill(0..self.pods.count() + self.old_pods.count());
        } else if self.has_ordinals() {
            self.ordinals.pods.insert(position.unwrap_or_else(|| Positions::stray(id)));
        }
    }

    /// Counts a revision that is there, and charged. A ReplicaSet shows the template that it `records`.
    pub fn receive_revision(&mut self, records: Option<&PodSet>, bundle: &Bundle) {
        self.revisions.add(bundle, 1);
        let (Some(recorded), Some(set)) = (records, self.set) else { return };
        self.needs_revision &= !recorded.is_revision_of(set);
        if recorded.restarted_at().is_none() {
            self.recorded_templates.push(recorded.template_hash);
        }
    }

    /// Outdated pods among those that it found mean that a rollout is under way.
    pub fn resume_rollout(&mut self) {
        self.old_size = self.old_size.max(self.old_pods.count());
        self.rollout = (self.old_size > 0).then(|| self.new_rollout());
    }

    pub(super) fn new_rollout(&self) -> Rollout {
        let pods_before = self.pods.count() + self.old_pods.count();
        Rollout { pods_before, grace_seconds: self.blueprint.spec.grace_period_seconds(), ..Rollout::default() }
    }

    /// How many of the pods that it had and still wants a stuck rollout has taken away.
    pub fn lost_pods(&self) -> u64 {
        let before = self.rollout.as_ref().map_or(0, |rollout| rollout.pods_before);
        before.min(self.wanted).saturating_sub(self.pods.count() + self.old_pods.count())
    }

    /// Takes over what the previous version of the workload has made.
    pub fn succeed(&mut self, previous: Controller<'a>) {
        Controller {
            pods: self.pods,
            old_pods: self.old_pods,
            revisions: self.revisions,
            claims: self.claims,
            ordinals: self.ordinals,
            condemned: self.condemned,
            pods_before: self.pods_before,
            ended_pods: self.ended_pods,
            recorded_templates: self.recorded_templates,
            made: self.made,
            needs_deployer: self.needs_deployer,
            ..
        } = previous;
        self.needs_revision &= previous.needs_revision;
        self.old_size = previous.old_size;
        self.rollout = if self.old_pods.count() > 0 { previous.rollout } else { None };
        self.follow_first_ordinal(previous.set.map_or(0, PodSet::first_ordinal));
    }

    /// Begins the rollout of an update, whose old pods were made from `previous`.
    pub fn change_template_from(&mut self, previous: Arc<Blueprint>) {
        self.change_template();
        if let Some(rollout) = &mut self.rollout {
            rollout.grace_seconds = previous.spec.grace_period_seconds();
        }
        self.stable = matches!(self.strategy, Strategy::OneByOne { partition: 1.., .. }).then_some(previous);
    }

    /// Makes the pods old, as a change of the template does.
    pub fn change_template(&mut self) {
        self.needs_revision = self.blueprint.revision.is_some();
        self.forget_dependents_of_revision();
        let kept = match self.strategy {
            Strategy::Never => return,
            Strategy::OneByOne { partition, .. } => partition,
            _ => 0,
        };
        self.old_pods.append(&self.pods.split_off(kept));
        // A Deployment's old ReplicaSet goes on asking for all its pods, also for those that it never got.
        let asked = if self.revision_mark() == Some(RevisionMark::Owner) { self.wanted } else { 0 };
        self.old_size = self.old_pods.count().max(asked);
        self.rollout = Some(self.new_rollout());
    }
}
