//! One replica's time as the leader. Every term starts from nothing but the escrow in the Lease.
//!
//! ```text
//! watches ──► State (ledger, directory) ◄── reviews
//!               ├─► registrar: webhook configurations, probes
//!               ├─► status ──► applied copies, metrics
//!               └─► renewals of the Lease
//! ```

mod applied;
mod registrar;
mod renewal;
pub mod report;
mod status;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;

pub use crate::webhook::configuration::NAMESPACE_ANNOTATION;
pub use crate::webhook::secret::{is_among, random_token};

use crate::cache::directory::Directory;
use crate::cache::state::State;
use crate::cache::{counting, watches};
use crate::clock;
use crate::home::Home;
use crate::lease::Holder;
use crate::ledger::{Bounds, Ledger, SyncState, Wait};
use crate::metrics::Gauges;
use crate::replica::Replica;
use crate::review::{self, Answer, Hook, Refusal, Review};
use crate::webhook::secret::Secrets;

/// How often the tasks behind the admission path look for work.
pub const TICK: Duration = Duration::from_millis(50);
pub const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Term {
    pub replica: Arc<Replica>,
    pub state: Mutex<State>,
    /// `None` until the last leader's have been read.
    secrets: Mutex<Option<Secrets>>,
    /// Wakes the reviews that wait.
    progress: Notify,
    escrow_wanted: Notify,
    pub definition_wanted: Notify,
}

impl Term {
    pub fn new(replica: Arc<Replica>, inherited: Bounds) -> Self {
        let state = State::new(Ledger::new(inherited, clock::now()), Directory::new(replica.home.never_enforced()));
        let (secrets, progress, escrow_wanted, definition_wanted) = Default::default();
        Self { replica, state: Mutex::new(state), secrets, progress, escrow_wanted, definition_wanted }
    }

    /// Leads until the Lease, now at `version`, is lost or handed over.
    pub async fn run(self: Arc<Self>, holder: &Holder, version: String) {
        let mut tasks = JoinSet::new();
        tasks.spawn(watches::follow_directory(self.clone()));
        tasks.spawn(counting::follow_counted(self.clone()));
        tasks.spawn(counting::expire_reservations(self.clone()));
        tasks.spawn(registrar::keep_registered(self.clone()));
        tasks.spawn(status::keep_written(self.clone()));
        tasks.spawn(applied::keep_written(self.clone()));
        tokio::select! {
            () = renewal::hold(&self, holder, version) => {}
            // With a task gone the ledger would go stale. A new term starts clean.
            failed = tasks.join_next() => tracing::error!(?failed, "a task of the leader has failed"),
        }
        self.state.lock().ledger.resign(clock::now());
    }

    pub fn home(&self) -> &Home {
        &self.replica.home
    }

    fn holds_lease(&self) -> bool {
        self.state.lock().ledger.in_tenure(clock::now())
    }

    /// Asks again after each bit of progress.
    async fn wait_for<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> T {
        loop {
            let progress = self.progress.notified();
            if let Some(outcome) = attempt() {
                return outcome;
            }
            progress.await;
        }
    }

    async fn wait_for_directory(&self) {
        self.wait_for(|| self.state.lock().directory.is_listed().then_some(())).await;
    }

    /// Changes the state, and wakes whoever waits on it.
    pub fn advance<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state.lock());
        self.progress.notify_waiters();
        outcome
    }

    pub async fn accepts(&self, secret: &str) -> bool {
        self.wait_for(|| self.secrets.lock().as_ref().map(|secrets| secrets.accepts(secret))).await
    }

    /// A follower has started. Returns whether it may send reviews.
    pub fn greet(&self) -> bool {
        let ready = self.replica.ready.load(Ordering::Relaxed);
        self.secrets.lock().as_mut().filter(|_| ready).map(Secrets::rotate_soon).is_some()
    }

    pub async fn answer(&self, hook: Hook<'_>, review: &Review<'_>) -> Answer {
        let answer = match hook {
            Hook::Enforce => self.enforce(review).await,
            Hook::Requester => review::requester::answer(&self.home().cluster, review).await,
            Hook::Advise => Ok(Answer::warn(review::advice::warnings(self, review).await)),
            Hook::Validate => review::validation::answer(&self.state.lock().directory, review, self.home().release),
            Hook::Probe(nonce) => Err(Refusal::Malformed(format!("quotum was reached by probe {nonce}"))),
        };
        answer.unwrap_or_else(Answer::from)
    }

    async fn enforce(&self, review: &Review<'_>) -> Result<Answer, Refusal> {
        let attributes = review::enforcement::read(review)?;
        let decide = || review::enforcement::decide(&mut self.state.lock(), review, &attributes, clock::now());
        let answer = self.wait_for(|| {
            let decided = decide().inspect_err(|wait| match wait {
                Wait::Escrow => self.escrow_wanted.notify_one(),
                Wait::Definition => self.definition_wanted.notify_waiters(),
                Wait::Lease | Wait::List => {}
            });
            decided.ok()
        });
        Ok(answer.await)
    }

    pub fn gauges(&self) -> Gauges {
        let state = self.state.lock();
        Gauges {
            leading: state.ledger.in_tenure(clock::now()),
            reachable: state.confirmed.is_some() && !state.unreachable,
            reservations: state.ledger.unsettled(),
            objects: state.ledger.objects(),
            unreadable: state
                .ledger
                .counted()
                .filter(|(_, sync_state)| matches!(sync_state, SyncState::Unreadable(_)))
                .count(),
            reports: state.reports.values().cloned().collect(),
        }
    }
}

pub async fn pause_after(action: &str, error: &quotum_cluster::Error) {
    tracing::warn!(%error, "cannot {action}");
    sleep(RETRY_AFTER).await;
}
