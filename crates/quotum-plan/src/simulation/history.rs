//! What a workload keeps of its past: old ReplicaSets and revisions, and finished Jobs with their pods.

use quotum_engine::model::{PodSet, WorkloadStatus};

use crate::simulation::cron::CronSchedule;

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
    pub fn of(set: &PodSet) -> Option<Limits> {
        if let Some(cron) = set.cron() {
            return Some(Limits::Jobs {
                successful: cron.successful_jobs_history_limit.unwrap_or(3),
                failed: cron.failed_jobs_history_limit.unwrap_or(1),
            });
        }
        Some(Limits::Revisions(set.revisions?.history_limit.unwrap_or(10)))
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

/// What a pod set holds once its history is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    /// How many revisions or Jobs are there between updates or firings, the current revision included.
    pub kept: u64,
    /// The pods of the kept Jobs, which only `count/pods` counts. Their ephemeral volumes keep their claims.
    pub finished_pods: u64,
}

impl History {
    /// What the set would hold with these limits.
    pub fn under(set: &PodSet, limits: Limits) -> Option<History> {
        match limits {
            Limits::Revisions(limit) => Some(History { kept: u64::from(limit) + 1, finished_pods: 0 }),
            Limits::Jobs { successful, failed } => History::of_jobs(set, successful.into(), failed.into()),
        }
    }

    fn of_jobs(set: &PodSet, mut successful: u64, mut failed: u64) -> Option<History> {
        let job = set.job()?;
        let schedule = CronSchedule::of(set.cron()?, job);
        if let Some(seconds) = job.ttl_seconds_after_finished
            && let Some(most) = schedule.most_earlier_jobs(seconds.unsigned_abs().into())
        {
            failed = failed.min(most);
            successful = successful.min(most - failed);
        }
        let running = job.pods(&WorkloadStatus::default());
        let completions = job.completions.map_or(running, |count| count.unsigned_abs().into());
        // Under `OnFailure` a container restarts within its pod, and a Job that fails deletes that pod.
        let failures = match set.template.spec.restart_policy.as_str() {
            "OnFailure" => 0,
            _ => u64::from(job.backoff_limit.unwrap_or(6).unsigned_abs()) + running,
        };
        let finished_pods = successful.saturating_mul(completions).saturating_add(failed.saturating_mul(failures));
        Some(History { kept: successful + failed, finished_pods })
    }
}
