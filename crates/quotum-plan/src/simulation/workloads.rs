//! Setting controllers to work: when a workload or its autoscaler is applied.

use std::sync::Arc;

use quotum_engine::Body;
use quotum_engine::model::{Autoscaler, Controller, Workload, WorkloadStatus};

use super::Simulation;
use super::adoption::Adopted;
use crate::ObjectId;
use crate::controller::Run;
use crate::history::Limits;
use crate::scenario::NamespaceId;

/// A manifest that leaves out the mark of `kubectl rollout restart` keeps it.
fn changes_template(workload: &Workload, before: &Workload) -> bool {
    workload.revision != before.revision
        || workload.restarted_at().is_some_and(|time| Some(time) != before.restarted_at())
}

impl<'a> Simulation<'a> {
    /// How many pods the workload asks for. `stored` is its version in the cluster.
    pub(super) fn size_of(&self, workload: &Workload, stored: Option<&Workload>) -> u64 {
        match workload.controller {
            Controller::CronJob => 0,
            Controller::Job => workload.job_pods(stored.map_or(&WorkloadStatus::default(), |stored| &stored.status)),
            Controller::DaemonSet => self.daemon_nodes(workload, stored).unwrap_or(0),
            _ => workload.replicas.or(stored.and_then(|stored| stored.replicas)).unwrap_or(1).try_into().unwrap_or(0),
        }
    }

    /// `None` when there is nothing to go by.
    pub fn daemon_nodes(&self, workload: &Workload, stored: Option<&Workload>) -> Option<u64> {
        if self.nodes.is_empty() {
            return self.options.nodes.or_else(|| stored?.status.desired_number_scheduled).map(u64::from);
        }
        let nodes = self.nodes.iter().map(|id| &self.scenario[*id]);
        let runs_on = |node: &&quotum_engine::Object| matches!(&node.body, Body::Node(body) if workload.template.spec.daemon_runs_on(&node.meta, body));
        Some(nodes.filter(runs_on).count() as u64)
    }

    pub fn autoscaler_of(&self, id: ObjectId) -> Option<(ObjectId, &'a Autoscaler)> {
        let autoscaler = self.records[id].autoscaler?;
        if let Body::Autoscaler(body) = &self.scenario[autoscaler].body { Some((autoscaler, body)) } else { None }
    }

    /// An autoscaler keeps its target within its bounds even with no metrics. Only KEDA wakes one that is at zero.
    pub(super) fn autoscaled(&self, id: ObjectId, size: u64) -> u64 {
        match self.autoscaler_of(id) {
            Some((autoscaler, bounds)) if size > 0 || self.scenario[autoscaler].group() != "autoscaling" => {
                size.min(bounds.max.into()).max(bounds.min.into())
            }
            _ => size,
        }
    }

    pub(super) fn start_workload(
        &mut self,
        id: ObjectId,
        namespace: NamespaceId,
        workload: &'a Workload,
        before: Option<ObjectId>,
    ) {
        let object = &self.scenario[id];
        let stored = before.and_then(|before| self.scenario[before].workload());
        let orphans = if before.is_none() { self.orphans_for(id, namespace, workload) } else { Adopted::default() };
        if let Some(learned) = self.learn_from_orphans(&orphans, workload) {
            self.records[id].learned = Some(learned);
        }
        let blueprint = self.blueprint(object, &workload.template.spec, namespace, self.records[id].learned.as_deref());
        let mut run = Run::new(object, namespace, blueprint);
        if let Some(autoscaler) = self.early_autoscalers.remove(&id) {
            self.records[id].autoscaler = Some(autoscaler);
        }
        run.wanted = self.autoscaled(id, self.size_of(workload, stored));
        run.needs_revision &= workload.controller != Controller::CronJob;
        if let Some((mut previous, stored)) = self.records[id].run.take().zip(stored) {
            let changes = changes_template(workload, stored) && workload.controller != Controller::CronJob;
            // A Deployment that has pods is first scaled on its old template.
            if changes
                && workload.controller == Controller::Deployment
                && ![0, run.wanted].contains(&previous.wanted)
                && previous.old_pods.count() == 0
            {
                previous.wanted = run.wanted;
                previous.settle(&mut self.books);
            }
            self.delete_claims_of_removed_pods(&run, previous.wanted);
            run.succeed(*previous, changes);
            if changes {
                run.needs_revision &=
                    workload.restarted_at().is_some() || !self.records[id].known_revisions.contains(&workload.revision);
            }
        }
        let used_before = (!orphans.is_empty()).then(|| self.books.snapshot(namespace));
        self.adopt(id, &mut run, &orphans);
        self.find_claims(&mut run);
        self.records[id].run = Some(Box::new(run));
        self.records[id].prompted_by = Some(id);
        self.delete_jobs_beyond_history(id, namespace, workload);
        self.settle(id);
        used_before.inspect(|used| self.retry_if_freed(namespace, used));
    }

    /// The Jobs that a CronJob has.
    pub fn jobs_of(&self, cron_job: ObjectId) -> impl Iterator<Item = ObjectId> {
        let jobs = self.records[cron_job].jobs.iter().map(|job| self.scenario.latest_of(*job));
        jobs.filter(|job| self.records[*job].is_live)
    }

    /// A CronJob whose history limits are lowered deletes its oldest finished Jobs at once.
    fn delete_jobs_beyond_history(&mut self, id: ObjectId, namespace: NamespaceId, workload: &Workload) {
        let Some(Limits::Jobs { successful, failed }) = Limits::of(workload) else { return };
        for (outcome, limit) in [("Complete", successful), ("Failed", failed)] {
            let scenario = self.scenario;
            let mut jobs: Vec<_> =
                self.jobs_of(id).filter(|job| scenario[*job].job_outcome() == Some(outcome)).collect();
            jobs.sort_by_key(|job| scenario[*job].meta.creation_timestamp);
            for job in jobs.into_iter().rev().skip(limit as usize) {
                self.delete(job, namespace);
            }
        }
    }

    fn claims_named_after(&self, run: &Run, template: &str) -> Vec<(u64, ObjectId)> {
        let first = u64::from(run.workload().map_or(0, |workload| workload.first_ordinal));
        let stem = format!("{template}-{}", run.object.meta.name);
        let claims = self.claims_by_stem.get(&(run.namespace, stem.as_str())).into_iter().flatten();
        claims.filter_map(|(ordinal, id)| Some((ordinal.checked_sub(first)?, *id))).collect()
    }

    /// A StatefulSet uses the claims that already have the right names.
    pub(super) fn find_claims(&self, run: &mut Run) {
        for template in &run.blueprint.clone().claims {
            for (position, claim) in self.claims_named_after(run, &template.name) {
                if self.records[claim].refusal.is_none() {
                    run.ordinals.claims_of(&template.name).insert(position);
                }
            }
        }
    }

    pub(super) fn delete_claims_of_removed_pods(&mut self, run: &Run, size_before: u64) {
        for template in run
            .blueprint
            .claims
            .iter()
            .filter(|_| run.workload().is_some_and(|workload| workload.deletes_claims_when_scaled))
        {
            for (position, claim) in self.claims_named_after(run, &template.name) {
                if (run.wanted..size_before).contains(&position) && self.scenario.exists(claim) {
                    self.delete(claim, run.namespace);
                }
            }
        }
    }

    /// KEDA's own HorizontalPodAutoscaler gives way to the ScaledObject that it was made from.
    pub(super) fn attach_autoscaler(&mut self, autoscaler: ObjectId) -> Option<ObjectId> {
        let targets = self.scenario.scale_targets(autoscaler);
        let Some(target) = targets.iter().copied().find(|target| self.records[*target].is_live) else {
            self.early_autoscalers.extend(targets.first().map(|target| (*target, autoscaler)));
            return None;
        };
        let record = &mut self.records[target];
        if record.autoscaler.is_none() || self.scenario[autoscaler].meta.controller().is_none() {
            record.autoscaler = Some(autoscaler);
        }
        Some(target)
    }

    pub(super) fn start_autoscaler(&mut self, autoscaler: ObjectId) {
        let Some(target) = self.attach_autoscaler(autoscaler) else { return };
        self.records[target].prompted_by.get_or_insert(autoscaler);
        let Some(size) = self.records[target].run.as_ref().map(|run| run.wanted) else { return };
        let wanted = self.autoscaled(target, size);
        if let Some(run) = self.records[target].run.as_mut().filter(|_| wanted != size) {
            run.wanted = wanted;
            self.settle(target);
        }
    }

    /// New pods of existing workloads meet the policies that the input brings.
    pub(super) fn refresh_existing_workloads(&mut self) {
        for (id, namespace) in self.namespaced(self.scenario.existing()) {
            let (object, record) = (&self.scenario[id], &self.records[id]);
            if let Some(workload) = object.workload().filter(|_| record.run.is_some()) {
                let blueprint =
                    Arc::new(self.blueprint(object, &workload.template.spec, namespace, record.learned.as_deref()));
                self.records[id].run.iter_mut().for_each(|run| run.blueprint = blueprint.clone());
            }
        }
    }

    /// Rolls each workload whose pods are not what it would make today, as sooner or later it will.
    pub fn renew_pods(&mut self) {
        for run in self.records.runs_mut() {
            if run.workload().is_some() && run.has_unlike(&run.pods) {
                run.change_template();
                run.settle(&mut self.books);
            }
        }
    }
}
