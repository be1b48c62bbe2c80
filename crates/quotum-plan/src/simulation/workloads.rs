//! Setting controllers to work when a workload is applied.

use std::sync::Arc;

use quotum_engine::model::{Count, Lifetime, PodSet, RevisionMark, WorkloadStatus};
use quotum_engine::{Body, Object};

use super::Simulation;
use super::adoption::Adopted;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::controller::Controller;
use crate::simulation::history::Limits;
use crate::simulation::lots::Lots;

/// A manifest that leaves out the mark of `kubectl rollout restart` keeps it. A CronJob's template is only its next Job's.
fn changes_template(set: &PodSet, before: &PodSet) -> bool {
    let is_restarted = set.restarted_at().is_some_and(|time| Some(time) != before.restarted_at());
    (is_restarted || !set.has_template_of(before)) && set.cron().is_none()
}

impl<'a> Simulation<'a> {
    /// How many pods a set asks for. `stored` is its workload's version in the cluster.
    pub(super) fn size_of(&self, set: &PodSet, stored: Option<&Object>) -> u64 {
        if set.later.is_some() { 0 } else { self.size_when_running(set, stored) }
    }

    /// The same, but for a set that comes later once it has come.
    pub fn size_when_running(&self, set: &PodSet, stored: Option<&Object>) -> u64 {
        match (set.count, &set.lifetime) {
            (_, Lifetime::Scheduled(_)) => 0,
            (Count::Parallelism, Lifetime::UntilComplete(job)) => {
                job.pods(stored.and_then(Object::workload).map_or(&WorkloadStatus::default(), |stored| &stored.status))
            }
            (Count::Parallelism, _) => 1,
            (Count::PerNode, _) => self.suitable_nodes(set, stored).unwrap_or(0),
            (Count::Replicas(replicas), _) => {
                let stored = stored.and_then(|stored| stored.pod_sets().iter().find(|old| old.name == set.name));
                replicas.or(stored.and_then(PodSet::replicas)).unwrap_or(1).try_into().unwrap_or(0)
            }
        }
    }

    /// On how many nodes a set has a pod. `None` when there is nothing to go by.
    pub fn suitable_nodes(&self, set: &PodSet, stored: Option<&Object>) -> Option<u64> {
        if self.nodes.is_empty() {
            let reported = || stored?.workload()?.status.desired_number_scheduled;
            return self.options.nodes.or_else(reported).map(u64::from);
        }
        let is_suitable = |node: &Object| match &node.body {
            Body::Node(body) => set.template.spec.daemon_runs_on(&node.meta, body),
            _ => false,
        };
        Some(self.nodes.iter().filter(|id| is_suitable(&self.scenario[**id])).count() as u64)
    }

    /// A controller for each of the workload's pod sets, which has made nothing yet.
    pub(super) fn idle_controllers(
        &self,
        id: ObjectId,
        namespace: NamespaceId,
        stored: Option<&Object>,
    ) -> Vec<Controller<'a>> {
        let object = &self.scenario[id];
        let mut controllers = Vec::with_capacity(object.pod_sets().len());
        for (position, set) in object.pod_sets().iter().enumerate() {
            let mut controller =
                Controller::new(object, position, namespace, self.blueprint(object, Some(set), namespace, None));
            controller.wanted = self.size_of(set, stored);
            controllers.push(controller);
        }
        controllers
    }

    /// `before` is the version that this one updates, whose controllers the record holds.
    pub(super) fn start_workload(&mut self, id: ObjectId, namespace: NamespaceId, before: Option<ObjectId>) {
        let (object, stored) = (&self.scenario[id], before.map(|before| &self.scenario[before]));
        if let Some(autoscaler) = self.early_autoscalers.remove(&id) {
            self.records[id].autoscaler = Some(autoscaler);
        }
        let mut earlier = std::mem::take(&mut self.records[id].controllers);
        let mut controllers = Vec::with_capacity(object.pod_sets().len());
        let mut used_before_adoption = None;
        for (position, set) in object.pod_sets().iter().enumerate() {
            let namesake = earlier.iter().position(|controller| controller.set.is_some_and(|old| old.name == set.name));
            let previous = namesake.map(|index| earlier.remove(index));
            let orphans = if before.is_none() { self.orphans_for(object, set, namespace) } else { Adopted::default() };
            let answered = self.dry_runs.get(&(id, position)).cloned();
            let learned = answered
                .or_else(|| self.learn_from_orphans(&orphans, set))
                .or_else(|| previous.as_ref()?.learned.clone());
            let blueprint = self.blueprint(object, Some(set), namespace, learned.as_deref());
            let mut controller = Controller::new(object, position, namespace, blueprint);
            controller.learned = learned;
            controller.wanted = self.autoscaled(id, position, self.size_of(set, stored));
            controller.needs_revision &= set.cron().is_none();
            if let Some(previous) = previous {
                self.take_over(&mut controller, previous);
            }
            if !orphans.is_empty() {
                used_before_adoption.get_or_insert_with(|| self.books.snapshot(namespace));
                self.adopt(id, &mut controller, &orphans);
            }
            self.find_claims(&mut controller);
            controllers.push(controller);
        }
        for dropped in earlier {
            self.delete_pod_set(id, &dropped);
        }
        self.records[id].controllers = controllers;
        self.records[id].prompted_by = Some(id);
        self.delete_jobs_beyond_history(id, namespace);
        self.settle(id);
        if let Some(used) = used_before_adoption {
            self.retry_if_freed(namespace, &used);
        }
    }

    /// Hands a set's pods and revisions from the controller of its previous version to that of the new one.
    fn take_over(&mut self, controller: &mut Controller<'a>, mut previous: Controller<'a>) {
        let (Some(set), Some(before)) = (controller.set, previous.set) else { return };
        let is_changed = changes_template(set, before);
        // A Deployment that has pods is first scaled on its old template.
        if is_changed
            && set.revision_mark() == Some(RevisionMark::Owner)
            && ![0, controller.wanted].contains(&previous.wanted)
            && previous.old_pods.count() == 0
        {
            previous.wanted = controller.wanted;
            previous.settle(&mut self.books);
        }
        self.delete_claims_of_removed_pods(controller, previous.wanted);
        let previous_blueprint = previous.blueprint.clone();
        controller.succeed(previous);
        if is_changed {
            controller.change_template_from(previous_blueprint);
            controller.needs_revision &=
                set.restarted_at().is_some() || !controller.recorded_templates.contains(&set.template_hash);
        }
    }

    /// An update has no set of this name any more. Its pods and revisions go, and its claims stay.
    fn delete_pod_set(&mut self, id: ObjectId, dropped: &Controller) {
        let mut freed = Lots::default();
        for lots in [&dropped.revisions, &dropped.pods, &dropped.old_pods] {
            freed.append(lots);
        }
        self.books.release(dropped.namespace, &freed);
        self.records[id].dependents.append(&dropped.claims);
    }

    /// The Jobs that a CronJob has.
    pub fn jobs_of(&self, cron_job: ObjectId) -> impl Iterator<Item = ObjectId> {
        let jobs = self.records[cron_job].jobs.iter().map(|job| self.scenario.latest_of(*job));
        jobs.filter(|job| self.records[*job].is_live)
    }

    /// A CronJob whose history limits are lowered deletes its oldest finished Jobs at once.
    fn delete_jobs_beyond_history(&mut self, id: ObjectId, namespace: NamespaceId) {
        let scenario = self.scenario;
        let Some(Limits::Jobs { successful, failed }) = scenario[id].first_pod_set().and_then(Limits::of) else {
            return;
        };
        for (outcome, limit) in [("Complete", successful), ("Failed", failed)] {
            let mut jobs: Vec<_> =
                self.jobs_of(id).filter(|job| scenario[*job].job_outcome() == Some(outcome)).collect();
            jobs.sort_by_key(|job| scenario[*job].meta.creation_timestamp);
            for job in jobs.into_iter().rev().skip(limit as usize) {
                self.delete(job, namespace);
            }
        }
    }

    /// The claims whose names say that they were made from this template, each with its pod's position in the set.
    fn claims_named_after(&self, controller: &Controller, template: &str) -> Vec<(u64, ObjectId)> {
        let first = u64::from(controller.first_ordinal());
        let stem = format!("{template}-{}", controller.name());
        let claims = self.claims_by_stem.get(&(controller.namespace, stem.as_str())).into_iter().flatten();
        claims.filter_map(|(ordinal, id)| Some((ordinal.checked_sub(first)?, *id))).collect()
    }

    /// A StatefulSet uses the claims that already have the right names.
    pub(super) fn find_claims(&self, controller: &mut Controller) {
        if controller.is_numbered_by_operator() {
            return self.count_claims_of_operator(controller);
        }
        for template in &controller.blueprint.clone().claims {
            for (position, claim) in self.claims_named_after(controller, &template.name) {
                if self.records[claim].refusal.is_none() {
                    controller.ordinals.claims_of(&template.name).insert(position);
                }
            }
        }
    }

    pub(super) fn delete_claims_of_removed_pods(&mut self, controller: &Controller, size_before: u64) {
        if !controller.set.and_then(|set| set.ordinals).is_some_and(|ordinals| ordinals.deletes_claims_when_scaled) {
            return;
        }
        for template in &controller.blueprint.claims {
            for (position, claim) in self.claims_named_after(controller, &template.name) {
                if (controller.wanted..size_before).contains(&position) && self.scenario.exists(claim) {
                    self.delete(claim, controller.namespace);
                }
            }
        }
    }

    /// New pods of existing workloads meet the policies that the input brings.
    pub(super) fn refresh_existing_workloads(&mut self) {
        for (id, namespace) in self.namespaced(self.scenario.existing()) {
            for position in 0..self.records[id].controllers.len() {
                let controller = &self.records[id].controllers[position];
                let blueprint =
                    self.blueprint(controller.object, controller.set, namespace, controller.learned.as_deref());
                self.records[id].controllers[position].blueprint = Arc::new(blueprint);
            }
        }
    }

    /// Rolls each workload whose pods are not what it would make today, as sooner or later it will.
    pub fn renew_pods(&mut self) {
        for controller in self.records.controllers_mut() {
            if controller.set.is_some() && controller.has_unlike(&controller.pods) {
                controller.change_template();
                controller.settle(&mut self.books);
            }
        }
    }
}
