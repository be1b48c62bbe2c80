//! How long a container says that it may take to become ready.

use jiff::SignedDuration;

const DEFAULT_PERIOD_SECONDS: i32 = 10;
const DEFAULT_FAILURE_THRESHOLD: i32 = 3;

wire_struct! {
    /// The timing of a probe. Zero stands for the default, as in the API.
    pub struct Probe {
        initial_delay_seconds: i32,
        period_seconds: i32,
        success_threshold: i32,
        failure_threshold: i32,
    }
}

impl Probe {
    /// The time until it has run this often.
    fn time_for(&self, runs: i32) -> SignedDuration {
        let period = if self.period_seconds > 0 { self.period_seconds } else { DEFAULT_PERIOD_SECONDS };
        SignedDuration::from_secs(i64::from(self.initial_delay_seconds) + i64::from(period) * i64::from(runs))
    }

    /// The longest that it lets a container take, as its startup probe.
    pub(super) fn time_to_fail(&self) -> SignedDuration {
        self.time_for(if self.failure_threshold > 0 { self.failure_threshold } else { DEFAULT_FAILURE_THRESHOLD })
    }

    /// The longest that it takes to find a healthy container ready, as its readiness probe.
    pub(super) fn time_to_succeed(&self) -> SignedDuration {
        self.time_for(self.success_threshold.max(1))
    }
}
