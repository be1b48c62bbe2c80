//! Delays between the attempts at something that keeps failing.

use std::time::Duration;

/// Doubles up to a limit. Each delay is drawn from the upper half of its range, so that replicas do not keep in step.
#[derive(Clone, Debug)]
pub struct Backoff {
    first: Duration,
    limit: Duration,
    next: Duration,
}

impl Backoff {
    /// The first delay is at most `first`, and none is over `limit`.
    pub const fn new(first: Duration, limit: Duration) -> Self {
        Self { first, limit, next: first }
    }

    /// The time to leave before the next attempt.
    pub fn next_delay(&mut self) -> Duration {
        let delay = self.next.mul_f64(1.0 - fastrand::f64() / 2.0);
        self.next = self.limit.min(self.next * 2);
        delay
    }

    /// Sleeps for the next delay.
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next_delay()).await;
    }

    /// Starts over, after a success.
    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

#[test]
fn delays_double_up_to_the_limit_and_differ() {
    let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(8));
    let mut delays = Vec::new();
    for most in [1, 2, 4, 8, 8, 8].map(Duration::from_secs) {
        let delay = backoff.next_delay();
        assert!(most / 2 <= delay && delay <= most, "{delay:?} of {most:?}");
        delays.push(delay);
    }
    assert!(delays[3] != delays[4] || delays[4] != delays[5]);
    backoff.reset();
    assert!(backoff.next_delay() <= Duration::from_secs(1));
}
