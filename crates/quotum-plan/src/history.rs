//! What a workload keeps of its past: old ReplicaSets and revisions, and finished Jobs with their pods.

use quotum_engine::model::{Controller, CronSettings, Workload, WorkloadStatus};

use crate::cron::CronSchedule;

const REVISION_LIMIT: &str = "revisionHistoryLimit";
const SUCCESSFUL_LIMIT: &str = "successfulJobsHistoryLimit";
const FAILED_LIMIT: &str = "failedJobsHistoryLimit";

/// How many old objects a workload's spec says to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limits {
    /// Beside the current one.
    Revisions(u32),
    /// Of a CronJob.
    Jobs {
        /// Those that completed.
        successful: u32,
        /// Those that failed.
        failed: u32,
    },
}

impl Limits {
    /// `None` for a kind that keeps nothing.
    pub fn of(workload: &Workload) -> Option<Limits> {
        if let Some(cron) = &workload.cron {
            return Some(Limits::Jobs {
                successful: cron.successful_jobs_history_limit.unwrap_or(3),
                failed: cron.failed_jobs_history_limit.unwrap_or(1),
            });
        }
        kept_resource(workload.controller)?;
        Some(Limits::Revisions(workload.revision_history_limit.unwrap_or(10)))
    }

    /// How many old objects that is in all.
    pub fn total(self) -> u32 {
        match self {
            Limits::Revisions(limit) => limit,
            Limits::Jobs { successful, failed } => successful.saturating_add(failed),
        }
    }

    /// Lowered to `most` objects in all. Failed Jobs go last, since they are the ones that people look into.
    pub fn at_most(self, most: u32) -> Limits {
        match self {
            Limits::Revisions(limit) => Limits::Revisions(limit.min(most)),
            Limits::Jobs { successful, failed } => {
                let failed = failed.min(most);
                Limits::Jobs { successful: successful.min(most - failed), failed }
            }
        }
    }

    /// Each field under `spec`, with its value.
    pub fn fields(self) -> Vec<(&'static str, u32)> {
        match self {
            Limits::Revisions(limit) => vec![(REVISION_LIMIT, limit)],
            Limits::Jobs { successful, failed } => vec![(SUCCESSFUL_LIMIT, successful), (FAILED_LIMIT, failed)],
        }
    }
}

fn kept_resource(controller: Controller) -> Option<&'static str> {
    match controller {
        Controller::Deployment | Controller::Rollout => Some("replicasets.apps"),
        Controller::StatefulSet | Controller::DaemonSet => Some("controllerrevisions.apps"),
        Controller::DeploymentConfig => Some("replicationcontrollers"),
        Controller::CronJob => Some("jobs.batch"),
        Controller::ReplicaSet | Controller::Job | Controller::Custom => None,
    }
}

/// What a workload holds once its history is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    /// Such as `replicasets.apps` or `jobs.batch`.
    pub resource: &'static str,
    /// How many of those are there between updates or firings, the current revision included.
    pub kept: u64,
    /// How many more an update or a firing makes before any old one is deleted.
    pub added: u64,
    /// The pods of the kept Jobs, which only `count/pods` counts. Their ephemeral volumes keep their claims.
    pub finished_pods: u64,
}

impl History {
    /// `None` for a kind that keeps nothing.
    pub fn of(workload: &Workload) -> Option<History> {
        History::under(workload, Limits::of(workload)?)
    }

    /// What the workload would hold with other limits.
    pub fn under(workload: &Workload, limits: Limits) -> Option<History> {
        let resource = kept_resource(workload.controller)?;
        match limits {
            Limits::Revisions(limit) => {
                Some(History { resource, kept: u64::from(limit) + 1, added: 1, finished_pods: 0 })
            }
            Limits::Jobs { successful, failed } => {
                Some(History::of_jobs(workload, workload.cron.as_ref()?, successful.into(), failed.into()))
            }
        }
    }

    fn of_jobs(workload: &Workload, cron: &CronSettings, mut successful: u64, mut failed: u64) -> History {
        let (job, schedule) = (&workload.job, CronSchedule::of(cron, &workload.job));
        if let Some(seconds) = job.ttl_seconds_after_finished
            && let Some(most) = schedule.most_earlier_jobs(seconds.unsigned_abs().into())
        {
            failed = failed.min(most);
            successful = successful.min(most - failed);
        }
        let running = job.pods(&WorkloadStatus::default());
        let completions = job.completions.map_or(running, |count| count.unsigned_abs().into());
        // Under `OnFailure` a container restarts within its pod, and a Job that fails deletes that pod.
        let failures = match workload.template.spec.restart_policy.as_str() {
            "OnFailure" => 0,
            _ => u64::from(job.backoff_limit.unwrap_or(6).unsigned_abs()) + running,
        };
        History {
            resource: "jobs.batch",
            kept: successful + failed,
            added: schedule.most_running(),
            finished_pods: successful.saturating_mul(completions).saturating_add(failed.saturating_mul(failures)),
        }
    }

    /// The most objects of [`History::resource`] that it ever has.
    pub fn peak(self) -> u64 {
        self.kept + self.added
    }
}
