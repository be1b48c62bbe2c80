//! One replica's time as the leader. A term starts from the replica's cache, and from what the Lease handed over.
//!
//! ```text
//! Cache (ledger, directory) ◄── reviews, catch_up, reservations
//!   ├─► registrar: webhook configurations, probes ◄── followers
//!   ├─► status ──► applied copies, metrics
//!   ├─► defaults: each namespace's LimitRange and ResourceQuota
//!   └─► renewals of the Lease
//! ```

mod applied;
mod catch_up;
mod defaults;
mod events;
mod followers;
mod registrar;
mod renewal;
mod report;
mod reservations;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use quotum_engine::Name;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

pub use followers::{Heartbeat, HeartbeatReply, Standby};
pub use report::Report;

use crate::cache::Cache;
use crate::context::Context;
use crate::home::Home;
use crate::lease::Holder;
use crate::ledger::Wait;
use crate::review::enforcement::{self, Decision, Parsed};
use crate::review::{self, Answer, Hook, Refusal, Review};
use crate::settings::Mode;
use crate::webhook::probe;
use crate::webhook::secret::Secrets;
use crate::{clock, install};
use events::Events;
use followers::Followers;

/// What a replica has only while it leads.
pub struct Term {
    context: Arc<Context>,
    /// The latest of each cluster quota.
    pub reports: Mutex<BTreeMap<Name, Arc<Report>>>,
    followers: Mutex<Followers>,
    events: Mutex<Events>,
    /// `None` until the last leader's have been read.
    secrets: Mutex<Option<Secrets>>,
    escrow_wanted: Notify,
    /// Cancelled once the Lease is no longer this term's.
    ended: CancellationToken,
}

impl Term {
    /// The cache must have begun the term.
    pub fn new(context: Arc<Context>) -> Self {
        let (reports, followers, events, secrets, escrow_wanted, ended) = Default::default();
        Self { context, reports, followers, events, secrets, escrow_wanted, ended }
    }

    /// Leads until the Lease, now at `version`, is lost or handed over.
    pub async fn run(self: Arc<Self>, holder: &Holder, version: String) {
        let mut tasks = JoinSet::new();
        tasks.spawn(catch_up::run(self.clone()));
        tasks.spawn(reservations::expire(self.clone()));
        tasks.spawn(registrar::keep_registered(self.clone()));
        tasks.spawn(status::keep_written(self.clone()));
        tasks.spawn(applied::keep_written(self.clone()));
        tasks.spawn(defaults::keep_applied(self.clone()));
        tasks.spawn(events::keep_written(self.clone()));
        tasks.spawn(install::keep_definitions(self.home().clone()));
        tokio::select! {
            () = renewal::hold(&self, holder, version) => {}
            // A new term starts its tasks afresh.
            failed = tasks.join_next() => tracing::error!(?failed, "a task of the leader has failed"),
        }
        self.cache().state.lock().ledger.end_term();
        self.ended.cancel();
        // The cache outlives the term, so no task of this term may touch it in the next.
        tasks.shutdown().await;
    }

    fn home(&self) -> &Home {
        &self.context.home
    }

    fn cache(&self) -> &Cache {
        &self.context.cache
    }

    fn holds_lease(&self) -> bool {
        self.cache().state.lock().ledger.in_tenure(clock::now())
    }

    async fn wait_for_directory(&self) {
        self.cache().wait_until(|state| state.directory.is_listed()).await;
    }

    /// Whether a review that came with this secret in its path is the API server's.
    pub async fn accepts(&self, secret: &str) -> bool {
        loop {
            let progress = self.cache().progress.notified();
            if let Some(secrets) = &*self.secrets.lock() {
                return secrets.accepts(secret);
            }
            progress.await;
        }
    }

    /// A follower has started. Returns whether it may send reviews.
    pub fn greet(&self) -> bool {
        let mut secrets = self.secrets.lock();
        let (Some(secrets), true) = (&mut *secrets, self.context.ready.load(Ordering::Relaxed)) else { return false };
        secrets.rotate_soon();
        true
    }

    /// Answers a review, which may have to wait for the cache or the Lease.
    pub async fn answer(&self, hook: Hook<'_>, review: &Review<'_>) -> Answer {
        let (cache, home) = (self.cache(), self.home());
        let answer = match hook {
            Hook::Enforce if review.kind.kind == "Binding" => review::pods::check_binding(cache, review).await,
            Hook::Enforce => self.enforce(review).await,
            // What cannot be read is no reason for a trial to refuse it.
            Hook::Trial => Ok(self.enforce(review).await.unwrap_or_default()),
            Hook::Membership => review::membership::answer(cache, review).await,
            Hook::NodeName => review::pods::add_pool_tolerations(cache, review).await,
            Hook::Requester => review::requester::answer(&home.cluster, review).await,
            Hook::Advise => Ok(Answer::warn(review::advice::warnings(cache, review).await)),
            Hook::Validate => review::validation::answer(&cache.state.lock().directory, review, home.release),
            Hook::Probe(nonce) => Err(Refusal::Malformed(probe::reached_by(nonce))),
        };
        answer.unwrap_or_else(Answer::from)
    }

    async fn enforce(&self, review: &Review<'_>) -> Result<Answer, Refusal> {
        let (cache, parsed) = (self.cache(), Parsed::read(review)?);
        cache.wait_until(|state| parsed.is_known_to(state, review)).await;
        let mut attributes = parsed.attributes(&cache.state.lock(), review);
        let mut provisional_since = None;
        loop {
            let (progress, usage_changed) = (cache.progress.notified(), cache.usage_changed.notified());
            let decision = enforcement::decide(&mut cache.state.lock(), review, &parsed, &attributes, clock::now());
            match decision {
                Decision::Final(answer) => {
                    for refusal in if review.dry_run { &[][..] } else { &answer.would_refuse } {
                        self.context.metrics.count_trial(&refusal.quota, &review.namespace);
                        self.events.lock().add(review, &parsed.object.meta, refusal);
                    }
                    return Ok(answer);
                }
                // A warning is not worth a delay.
                Decision::Provisional(answer, _) if self.context.mode == Mode::Warn => return Ok(answer),
                Decision::Provisional(answer, wait) => {
                    let deadline = *provisional_since.get_or_insert_with(Instant::now) + wait;
                    if Instant::now() >= deadline || timeout_at(deadline, usage_changed).await.is_err() {
                        return Ok(answer);
                    }
                }
                Decision::ReadName => {
                    enforcement::check_name(cache, &attributes).await?;
                    attributes.name_is_free = true;
                }
                Decision::Wait(wait) => {
                    match wait {
                        Wait::Escrow => self.escrow_wanted.notify_one(),
                        Wait::Definition => cache.definition_wanted.notify_waiters(),
                        Wait::Lease | Wait::Sync => {}
                    }
                    progress.await;
                }
            }
        }
    }
}
