//! The cluster as it will be once all has happened that needs nobody's help.

use std::collections::BTreeSet;

use quotum_engine::{Body, Object, Quantity, ResourceList, Usage};
use rustc_hash::FxHashSet;

use super::releases::{self, Release, ReleaseReason};
use super::reported::ReportedRefusal;
use super::subject::{Cluster, Subject};
use super::what_if::WhatIf;
use super::{Headcount, Shortage, State, edits, symptoms};
use crate::survey::Notice;
use crate::{Finding, ObjectId, Outcome};

pub(super) struct Outlook<'c, 'a> {
    pub cluster: &'c Cluster<'a>,
    /// The plan for the cluster as it is.
    pub present: &'c Outcome<'c>,
    /// The workload that the question names.
    pub named: Option<ObjectId>,
    /// Soonest first.
    pub releases: Vec<Release<'a>>,
    pub later: WhatIf<'c, 'a>,
    /// Of the plan for `later`.
    pub findings: Vec<Finding>,
}

impl<'c, 'a> Outlook<'c, 'a> {
    pub fn new(
        cluster: &'c Cluster<'a>,
        present: &'c Outcome<'c>,
        chosen: &[&Subject<'a>],
        named: Option<ObjectId>,
    ) -> Self {
        let releases = releases::all(cluster, |subject| present.verdict(subject.id).replicas.map(|it| it.wanted));
        let later = WhatIf::new(cluster);
        let mut outlook = Outlook { cluster, present, named, releases, later, findings: Vec::new() };
        let namespaces = outlook.namespaces_in_doubt(chosen);
        outlook.release(&namespaces);
        outlook.recount(&namespaces);
        for subject in cluster.subjects.values().filter(|subject| namespaces.contains(subject.namespace())) {
            outlook.leave_out_of_the_plan(subject);
            outlook.forget_released_pods(subject);
            outlook.start_refused_update(subject);
        }
        outlook.findings = if outlook.later.is_unchanged() {
            present.findings.iter().chain(&present.silenced).cloned().collect()
        } else {
            outlook.later.findings(&namespaces, named.as_slice())
        };
        outlook
    }

    pub fn headcount(&self, subject: &Subject<'a>) -> Headcount<'a> {
        Headcount::of(subject, self.present)
    }

    /// Those in which one of the chosen workloads is refused, or lacks pods.
    fn namespaces_in_doubt(&self, chosen: &[&Subject<'a>]) -> BTreeSet<&'a str> {
        let findings = self.present.findings.iter().chain(&self.present.silenced);
        let affected: FxHashSet<ObjectId> = findings.flat_map(|finding| &finding.affected).copied().collect();
        let is_in_doubt = |subject: &Subject<'a>| {
            affected.contains(&subject.id)
                || self.headcount(subject).is_short()
                || ReportedRefusal::of(self.cluster, subject).is_some()
        };
        chosen.iter().filter(|subject| is_in_doubt(subject)).map(|subject| subject.namespace()).collect()
    }

    fn release(&mut self, namespaces: &BTreeSet<&str>) {
        let cluster = self.cluster;
        for release in &self.releases {
            let namespace = release.object.meta.namespace.as_str();
            if !namespaces.contains(namespace) && cluster.survey.cluster_quotas_over(namespace).next().is_none() {
                continue;
            }
            if release.is_deletion() {
                self.later.delete(release.id);
            } else {
                for quota in cluster.quotas_over(namespace) {
                    self.later.give_back(quota, namespace, &release.frees(cluster, quota));
                }
            }
            if let ReleaseReason::JobDeadline(workload) | ReleaseReason::PodDeadline(workload) = release.reason {
                for id in [release.id, cluster.id_of(workload)] {
                    if let Some(object) = self.later.get_mut(id) {
                        releases::finish(object);
                    }
                }
            }
        }
    }

    fn recount(&mut self, namespaces: &BTreeSet<&str>) {
        for namespace in namespaces {
            for quota in self.cluster.survey.quotas_in(namespace) {
                let stale = self.cleared_by_recount(quota);
                self.later.give_back(quota, namespace, &stale);
            }
        }
    }

    /// What the quota controller's next count takes off `status.used`. Any other notice shows that it is not counting.
    pub fn cleared_by_recount(&self, quota: &'a Object) -> ResourceList {
        match self.cluster.survey.notices(quota).as_slice() {
            [Notice::StaleUsed(stale)] => stale.clone(),
            _ => ResourceList::new(),
        }
    }

    fn leave_out_of_the_plan(&mut self, subject: &Subject<'a>) {
        // A CronJob's next Job stands for all those that it has made in vain, so that one fix serves them.
        if subject.is_cron_job() {
            for job in self.cluster.starved_jobs_of(subject) {
                self.later.delete(job.id);
            }
        }
        // A plan takes new pods to become ready, and would give away the room of old pods that are going to stay.
        if self.is_rollout_halted(subject) {
            for id in subject.children.iter().chain([&subject.id]) {
                if let Some(object) = self.later.get_mut(*id) {
                    object.body = Body::Other;
                }
            }
        }
    }

    /// A plan goes by the status of a workload that it is given no pods of, and that status counts the released ones.
    fn forget_released_pods(&mut self, subject: &Subject<'a>) {
        if !subject.pods.is_empty()
            && subject.pods.iter().all(|own| self.later.get(own.id).is_none())
            && let Some(Body::Workload(workload)) = self.later.get_mut(subject.id).map(|object| &mut object.body)
        {
            let status = &mut workload.status;
            (status.replicas, status.active, status.current_number_scheduled) = (0, 0, 0);
        }
    }

    /// A StatefulSet or DaemonSet whose ControllerRevision is refused shows no sign of its update, but for a status
    /// that stays behind.
    fn start_refused_update(&mut self, subject: &Subject<'a>) {
        if !subject.is_unobserved() || !matches!(subject.object.kind.as_str(), "StatefulSet" | "DaemonSet") {
            return;
        }
        let revision = Usage::of_counted("controllerrevisions.apps").amounts;
        let mut quotas = self.cluster.quotas_over(subject.namespace());
        if quotas.any(|quota| !Shortage::by_status(quota, &revision).is_empty())
            && let Some(Body::Workload(workload)) = self.later.update(subject.id).map(|object| &mut object.body)
        {
            workload.pod_sets.iter_mut().for_each(edits::mark_template_as_changed);
        }
    }

    fn is_rollout_halted(&self, subject: &Subject<'a>) -> bool {
        let is_paused = subject.workload().is_some_and(|workload| workload.paused);
        self.headcount(subject).old_pods > 0
            && (is_paused || symptoms::of(self.cluster, subject).iter().any(|found| found.state == State::Blocked))
    }

    /// The releases that give back some of what is lacking, each with the amounts. Soonest first.
    pub fn releases_for(&self, quota: &Object, shortages: &[Shortage]) -> Vec<(Release<'a>, ResourceList)> {
        let mut found = Vec::new();
        for release in self.releases.iter().filter(|it| self.cluster.governs(quota, &it.object.meta.namespace)) {
            let freed = release.frees(self.cluster, quota);
            if shortages.iter().any(|shortage| freed.contains(&shortage.resource)) {
                found.push((*release, freed));
            }
        }
        found
    }

    /// What a quota would charge the workload's next pod, as the plan sees it.
    pub fn pod_charge(&self, subject: &Subject, quota: &Object) -> ResourceList {
        let mut charged = ResourceList::new();
        if let Some((spec, quota)) = self.present.verdict(subject.id).pod.zip(quota.quota()) {
            quota.spec.charge(&mut charged, &self.cluster.survey.evaluator().pod_usage(spec), 1);
        }
        charged
    }

    /// The Jobs with no deadline that hold some of what is lacking, or are about to.
    pub fn running_jobs_in(&self, quota: &'a Object, shortages: &[Shortage]) -> Vec<&'a Object> {
        let is_lacking = |held: ResourceList| shortages.iter().any(|shortage| held.contains(&shortage.resource));
        let mut jobs = Vec::new();
        for job in self.cluster.unfinished_jobs.iter().map(|id| &self.cluster.subjects[id]) {
            if self.cluster.governs(quota, job.namespace())
                && job.job_deadline().is_none()
                && self.gets_a_pod(job)
                && (is_lacking(self.cluster.charge(job.id, quota)) || is_lacking(self.pod_charge(job, quota)))
            {
                jobs.push(job.object);
            }
        }
        jobs
    }

    fn gets_a_pod(&self, job: &Subject<'a>) -> bool {
        if job.active_pods().next().is_some() {
            return true;
        }
        let wanted = Quantity::from(self.headcount(job).wanted.unwrap_or(0));
        let mut measures = self.findings.iter().flat_map(|finding| &finding.measures);
        let lacks_all = measures.any(|it| it.object == job.id && it.key.is_none() && it.amount >= wanted);
        self.later.get(job.id).is_some() && !lacks_all
    }
}
