//! What Jobs and CronJobs say beyond their pod template.

use super::{Condition, WorkloadStatus};
use crate::Name;

wire_struct! {
    /// Of a Job, or of a CronJob's Jobs.
    pub struct JobSettings {
        /// How many pods run at once, by default one.
        pub parallelism: Option<i32>,
        /// How many pods have to succeed.
        pub completions: Option<i32>,
        /// Whether the Job, or its CronJob, makes no pods for now.
        #[serde(rename = "suspend")]
        pub suspended: bool,
        /// How often a failed pod is made again, by default six times.
        pub backoff_limit: Option<i32>,
        /// How long the Job may run before it is failed.
        pub active_deadline_seconds: Option<i64>,
        /// How long a finished Job stays.
        pub ttl_seconds_after_finished: Option<i32>,
    }

    /// When a CronJob fires, and which of its Jobs it keeps.
    pub struct CronSettings {
        /// In cron's syntax.
        pub schedule: Name,
        /// Empty for the controller manager's own zone.
        pub time_zone: Name,
        /// `Forbid` or `Replace`. Anything else is `Allow`.
        pub concurrency_policy: Name,
        /// How late a Job that could not be made on time may still start.
        pub starting_deadline_seconds: Option<i64>,
        /// By default three.
        pub successful_jobs_history_limit: Option<u32>,
        /// By default one.
        pub failed_jobs_history_limit: Option<u32>,
        pub(super) job_template: JobTemplate,
    }

    pub(super) struct JobTemplate {
        pub spec: JobSettings,
    }
}

impl JobSettings {
    /// How many pods a Job with this status runs at once.
    pub fn pods(&self, status: &WorkloadStatus) -> u64 {
        let has_ended = |condition: &Condition| {
            matches!(condition.r#type.as_str(), "Complete" | "Failed" | "SuccessCriteriaMet" | "FailureTarget")
                && condition.status == "True"
        };
        if self.suspended || status.conditions.iter().any(has_ended) {
            return 0;
        }
        let remaining = self.completions.map(|completions| completions.saturating_sub_unsigned(status.succeeded));
        self.parallelism.unwrap_or(1).min(remaining.unwrap_or(i32::MAX)).try_into().unwrap_or(0)
    }
}

impl CronSettings {
    /// Whether a new Job starts beside one that is still running.
    pub fn allows_concurrency(&self) -> bool {
        !matches!(self.concurrency_policy.as_str(), "Forbid" | "Replace")
    }
}
