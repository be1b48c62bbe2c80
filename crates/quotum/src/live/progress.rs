//! A line on the terminal while a read takes long.

use std::time::Duration;

use futures::future::{Either, select};
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::table::Inert;

const QUIET_START: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        Progress(
            ProgressBar::hidden().with_style(ProgressStyle::default_spinner()).with_message("waiting for the cluster"),
        )
    }

    pub fn advance(&self, what: &str, count: usize) {
        self.0.inc(count as u64);
        self.0.set_message(format!("reading {}: {} so far", Inert(what), HumanCount(self.0.position())));
    }

    /// Nothing is drawn unless standard error is a terminal.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let spin = async {
            tokio::time::sleep(QUIET_START).await;
            self.0.set_draw_target(ProgressDrawTarget::stderr());
            loop {
                self.0.tick();
                tokio::time::sleep(TICK).await;
            }
        };
        let outcome = match select(Box::pin(work), Box::pin(spin)).await {
            Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
        };
        self.0.finish_and_clear();
        outcome
    }
}
