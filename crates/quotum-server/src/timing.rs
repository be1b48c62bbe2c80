//! The pace of the work behind the admission path.

use std::time::Duration;

use quotum_cluster::{Backoff, Error};

/// How often a background task looks for work.
pub const TICK: Duration = Duration::from_millis(50);
/// Between the attempts at a request to the API server that keeps failing.
pub const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(10));

/// Logs that `action` failed, and waits until it may be tried again.
pub async fn pause_after(action: &str, error: &Error, backoff: &mut Backoff) {
    tracing::warn!(%error, "cannot {action}");
    backoff.wait().await;
}
