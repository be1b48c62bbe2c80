//! How long a container says that it may take to become ready.

use jiff::SignedDuration;

use super::Container;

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
}

impl Container {
    /// The longest that its probes expect it to be unready after it has started.
    pub fn time_to_become_ready(&self) -> SignedDuration {
        let mut time = SignedDuration::ZERO;
        if let Some(probe) = &self.startup_probe {
            let runs = if probe.failure_threshold > 0 { probe.failure_threshold } else { DEFAULT_FAILURE_THRESHOLD };
            time += probe.time_for(runs);
        }
        if let Some(probe) = &self.readiness_probe {
            time += probe.time_for(probe.success_threshold.max(1));
        }
        time
    }
}
