//! How many pods a workload wants, has and has ready.

use serde::Serialize;

use super::subject::Subject;
use crate::Outcome;
use crate::survey::ObjectRef;

/// A workload or a bare pod. A bare pod and a CronJob have no counts.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Headcount<'a> {
    /// Where the workload is.
    pub namespace: &'a str,
    /// Its kind and name.
    #[serde(flatten)]
    pub workload: ObjectRef<'a>,
    /// Admitted pods of its current template.
    pub pods: Option<u64>,
    /// How many pods it asks for, if that is known.
    pub wanted: Option<u64>,
    /// Admitted pods that a rollout has yet to replace.
    pub old_pods: u64,
    /// Of the current and the old ones.
    pub ready: Option<u64>,
    /// Set when it asks for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<Idle>,
}

/// Why a workload asks for no pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Idle {
    /// A Job or CronJob with `suspend`.
    Suspended,
    /// It has no replicas.
    ScaledToZero,
    /// A Job that has succeeded.
    Completed,
    /// A Job that has given up.
    Failed,
    /// It is being deleted.
    Terminating,
}

impl<'a> Headcount<'a> {
    pub(super) fn of(subject: &Subject<'a>, present: &Outcome) -> Self {
        let verdict = present.verdict(subject.id);
        let wanted = verdict.replicas.map(|replicas| replicas.wanted);
        let pods = verdict.existing_pods;
        let ready = match subject.workload() {
            // A dump may hold a workload without its pods, and a manifest has neither pods nor a status.
            Some(workload) if subject.pods.is_empty() => {
                let has_figure = !subject.object.meta.uid.is_empty() && !subject.is_job();
                if has_figure { workload.status.ready_replicas.max(workload.status.number_ready).into() } else { pods }
            }
            _ => subject.active_pods().filter(|own| own.is_ready()).count() as u64,
        };
        let is_counted = wanted.is_some();
        Headcount {
            namespace: subject.namespace(),
            workload: ObjectRef::to(subject.object),
            pods: is_counted.then_some(pods),
            wanted,
            old_pods: if is_counted { (subject.active_pods().count() as u64).saturating_sub(pods) } else { 0 },
            ready: is_counted.then_some(ready),
            idle: Idle::of(subject, wanted),
        }
    }

    /// Whether pods of its current template have yet to be admitted.
    pub(super) fn is_short(&self) -> bool {
        self.pods < self.wanted
    }
}

impl Idle {
    fn of(subject: &Subject, wanted: Option<u64>) -> Option<Idle> {
        if subject.object.meta.deletion_timestamp.is_some() {
            return Some(Idle::Terminating);
        }
        let Some(set) = subject.object.first_pod_set() else {
            return match subject.object.pod()?.status.phase.as_str() {
                "Succeeded" => Some(Idle::Completed),
                "Failed" => Some(Idle::Failed),
                _ => None,
            };
        };
        let is_job = set.is_job();
        if is_job && subject.job_failure().is_some() {
            Some(Idle::Failed)
        } else if set.is_suspended() {
            Some(Idle::Suspended)
        } else if wanted != Some(0) {
            None
        } else if is_job && set.job().is_some_and(|job| job.parallelism != Some(0)) {
            Some(Idle::Completed)
        } else {
            Some(Idle::ScaledToZero)
        }
    }
}
