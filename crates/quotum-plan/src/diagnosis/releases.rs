//! The quota that is given back without anyone's help, and when.

use quotum_engine::model::{PodSet, Strategy};
use quotum_engine::{Body, Object, ResourceList};

use super::State;
use super::subject::{Cluster, OwnedPod, Subject, Time, time};
use super::symptoms::{self, STEP_SECONDS};
use crate::ObjectId;
use crate::simulation::controller::split_ordinal;
use crate::simulation::history::Limits;

/// An object that will stop being charged.
#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    pub(super) id: ObjectId,
    /// A pod, or a finished Job.
    pub object: &'a Object,
    /// What ends its charge.
    pub reason: ReleaseReason<'a>,
    pub(super) at: Time,
}

/// What ends an object's charge.
#[derive(Clone, Copy, Debug)]
pub enum ReleaseReason<'a> {
    /// A pod is in its grace period.
    Terminating,
    /// This Job reaches its `activeDeadlineSeconds`, and deletes its running pods.
    JobDeadline(&'a Object),
    /// A pod of this workload fails by its own `activeDeadlineSeconds`.
    PodDeadline(&'a Object),
    /// This finished Job is deleted with its pods, by its TTL or its CronJob's history limit.
    Cleanup(&'a Object),
    /// This workload no longer needs the pod once its other pods are ready.
    Surplus(&'a Object),
}

impl Release<'_> {
    /// A pod that ends by its own deadline stays, and `count/pods` goes on counting it.
    pub(super) fn is_deletion(&self) -> bool {
        !matches!(self.reason, ReleaseReason::PodDeadline(_))
    }

    /// What it gives back to a quota over its namespace.
    pub(super) fn frees(&self, cluster: &Cluster, quota: &Object) -> ResourceList {
        let mut freed = cluster.charge(self.id, quota);
        if !self.is_deletion() {
            freed.retain(|key, _| key != "count/pods");
        }
        freed
    }
}

impl Cluster<'_> {
    /// What a quota over its namespace charges an object now.
    pub fn charge(&self, id: ObjectId, quota: &Object) -> ResourceList {
        let resource = &self.scenario.kind(id).resource.name;
        let usage = self.survey.evaluator().usage(&self.scenario[id], resource, self.options.now);
        let mut charged = ResourceList::new();
        if let Some(quota) = quota.quota() {
            quota.spec.charge(&mut charged, &usage, 1);
        }
        charged
    }
}

/// Soonest first. `wanted` says how many pods a workload asks for.
pub(super) fn all<'a>(cluster: &Cluster<'a>, wanted: impl Fn(&Subject) -> Option<u64>) -> Vec<Release<'a>> {
    let mut releases = Vec::new();
    for subject in cluster.subjects.values() {
        if let Some(at) = cleanup_time(cluster, subject) {
            let reason = ReleaseReason::Cleanup(subject.object);
            releases.push(Release { id: subject.id, object: subject.object, reason, at });
            releases.extend(subject.pods.iter().map(|own| Release { id: own.id, object: own.object, reason, at }));
            continue;
        }
        let wanted = wanted(subject);
        let settles_at = wanted.and_then(|wanted| time_of_settling(cluster, subject, wanted));
        for own in &subject.pods {
            let grace = i64::try_from(own.pod.spec.grace_period_seconds()).unwrap_or(i64::MAX);
            let end = if own.is_terminating() {
                end_of_termination(cluster, own).map(|at| (at, ReleaseReason::Terminating))
            } else if !own.is_active() {
                None
            } else if wanted.is_some_and(|wanted| is_surplus(subject, own, wanted)) {
                settles_at.map(|at| (at.saturating_add(grace), ReleaseReason::Surplus(subject.object)))
            } else {
                deadline(subject, own).map(|(at, reason)| (at.saturating_add(grace), reason))
            };
            releases.extend(end.map(|(at, reason)| Release { id: own.id, object: own.object, reason, at }));
        }
    }
    releases.sort_by_key(|release| release.at);
    releases
}

/// A pod that outlasts its grace period, as on a lost node, is charged for a second one.
fn end_of_termination(cluster: &Cluster, own: &OwnedPod) -> Option<Time> {
    let meta = &own.object.meta;
    let deletion = time(meta.deletion_timestamp)?;
    if cluster.now < deletion.saturating_add(STEP_SECONDS) {
        return Some(deletion);
    }
    time(meta.charged_until()).filter(|until| *until > cluster.now)
}

fn deadline<'a>(subject: &Subject<'a>, own: &OwnedPod) -> Option<(Time, ReleaseReason<'a>)> {
    let of_job = subject.job_deadline().map(|at| (at, ReleaseReason::JobDeadline(subject.object)));
    let of_pod = time(own.pod.status.start_time).zip(own.pod.spec.active_deadline_seconds);
    let of_pod =
        of_pod.map(|(start, seconds)| (start.saturating_add(seconds), ReleaseReason::PodDeadline(subject.object)));
    of_job.into_iter().chain(of_pod).min_by_key(|(at, _)| *at)
}

/// When a finished Job is deleted.
fn cleanup_time(cluster: &Cluster, job: &Subject) -> Option<Time> {
    let end = job.condition("Complete", "True").or_else(|| job.condition("Failed", "True"))?;
    let ttl = job.job()?.ttl_seconds_after_finished;
    let by_ttl = time(end.last_transition_time).zip(ttl).map(|(end, ttl)| end.saturating_add(ttl.into()));
    by_ttl.into_iter().chain(time_of_displacement(cluster, job)).min()
}

/// The oldest Job of a full history goes when a running one completes.
fn time_of_displacement(cluster: &Cluster, job: &Subject) -> Option<Time> {
    let cron_job = &cluster.subjects[&job.cron_job?];
    let Limits::Jobs { successful, .. } = Limits::of(cron_job.object.first_pod_set()?)? else { return None };
    let mut complete = cluster.jobs_of(cron_job).filter(|other| other.condition("Complete", "True").is_some());
    if complete.next()?.id != job.id || complete.count() + 1 < successful as usize {
        return None;
    }
    let running = cluster.jobs_of(cron_job).filter(|other| other.active_pods().next().is_some());
    running.filter_map(Subject::job_deadline).min()
}

/// Whether a controller deletes this pod without making another in its place.
fn is_surplus(subject: &Subject, own: &OwnedPod, wanted: u64) -> bool {
    let Some(workload) = subject.workload() else { return false };
    let Some(set) = own.set else { return false };
    if set.ordinals.is_some() {
        let end = wanted + u64::from(set.first_ordinal());
        return split_ordinal(&own.object.meta.name).is_some_and(|(_, ordinal)| ordinal >= end);
    }
    own.is_outdated && set.strategy != Strategy::Never && !workload.paused
}

/// When the pods that a workload keeps will be ready, if it has all of them and some others. The plan itself follows
/// a workload that lacks some.
fn time_of_settling<'a>(cluster: &Cluster<'a>, subject: &Subject<'a>, wanted: u64) -> Option<Time> {
    let kept = subject.active_pods().filter(|own| !is_surplus(subject, own, wanted)).count();
    if (kept as u64) < wanted || kept == subject.active_pods().count() {
        return None;
    }
    let symptoms = symptoms::of(cluster, subject);
    if symptoms.iter().any(|found| found.state == State::Blocked) {
        return None;
    }
    Some(symptoms.iter().filter_map(|found| found.ready_at).max().unwrap_or(cluster.now))
}

/// Makes an object what its release leaves of it, unless that is nothing.
pub(super) fn finish(object: &mut Object) {
    match &mut object.body {
        Body::Pod(pod) => pod.status.phase = "Succeeded".into(),
        Body::Workload(workload) => {
            for job in workload.pod_sets.iter_mut().filter_map(PodSet::job_mut) {
                job.suspended = true;
            }
        }
        _ => {}
    }
}
