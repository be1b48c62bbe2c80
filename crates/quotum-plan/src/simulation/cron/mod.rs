//! When the Jobs of CronJobs can run at the same time.

mod expression;
mod overlap;

use quotum_engine::Name;
use quotum_engine::model::{CronSettings, JobSettings};

use self::expression::Expression;
pub use self::overlap::Overlaps;

/// A Job that may run for longer than this many minutes is taken to end then.
const LONGEST_RUN: u32 = 31 * 24 * 60;

/// When one CronJob has Jobs running.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CronSchedule {
    /// `None` when it may fire in any minute, as an interval does.
    expression: Option<Expression>,
    /// Empty for UTC, which is what controller managers run in.
    time_zone: Name,
    /// For how many minutes each Job is there, from the one in which it starts.
    minutes: u32,
    allows_concurrency: bool,
}

fn in_minutes(seconds: u64) -> u32 {
    u32::try_from(seconds.div_ceil(60)).unwrap_or(u32::MAX).clamp(1, LONGEST_RUN)
}

impl CronSchedule {
    /// A Job runs until its `activeDeadlineSeconds`. Without one, nothing says that it outlasts the minute that it starts in.
    pub fn of(cron: &CronSettings, job: &JobSettings) -> CronSchedule {
        let written = cron.schedule.trim();
        // Old CronJobs may name their zone in the schedule itself.
        let with_zone = written.strip_prefix("CRON_TZ=").or(written.strip_prefix("TZ="));
        let (zone, expression) = with_zone.and_then(|rest| rest.split_once(' ')).unwrap_or((&cron.time_zone, written));
        CronSchedule {
            expression: Expression::parse(expression),
            time_zone: if matches!(zone, "UTC" | "Etc/UTC") { "" } else { zone }.into(),
            minutes: in_minutes(job.active_deadline_seconds.map_or(0, i64::unsigned_abs)),
            allows_concurrency: cron.allows_concurrency(),
        }
    }

    /// How many of its own Jobs can run at once.
    pub fn most_running(&self) -> u64 {
        if self.minutes == 1 || !self.allows_concurrency || self.expression.is_none() {
            return 1;
        }
        Overlaps::of([self]).busiest(&[1])[0].max(1)
    }

    /// How many Jobs it has made in so many seconds before it fires again, or `None` if there is no telling.
    pub fn most_earlier_jobs(&self, seconds: u64) -> Option<u64> {
        let minutes = in_minutes(seconds + 1);
        if seconds > 0 && (self.expression.is_none() || minutes == LONGEST_RUN) {
            return None;
        }
        Some(CronSchedule { minutes, allows_concurrency: true, ..self.clone() }.most_running() - 1)
    }
}
