//! What a replica knows of the cluster. Followers keep it too, so that they can take over without listing.
//!
//! ```text
//! watches:  namespaces and quotas ──► directory ──┐
//! counting: the objects that count ───────────────┴─► ledger
//!                     └─► devices, add_ons
//! watches:  LimitRanges, ResourceQuotas and NamespaceDefaults ──► policies
//! ```

pub mod add_ons;
mod counting;
pub mod devices;
pub mod directory;
pub mod mirror;
mod observed;
pub mod policies;
pub mod scope;
pub mod state;
mod watches;

use std::sync::Arc;

use parking_lot::Mutex;
use quotum_cluster::{Error, Query};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use crate::clock;
use crate::home::{self, Home};
use crate::ledger::{Handover, Key};
use crate::metrics::Metrics;
use state::State;

/// The state, and the signals by which its readers and writers wake each other.
pub struct Cache {
    pub home: Home,
    pub state: Mutex<State>,
    /// Wakes whoever waits for the state to change, but not for each object that a watch shows.
    pub progress: Notify,
    /// Wakes whoever waits for reservations to settle.
    pub usage_changed: Notify,
    /// A review is about a resource that discovery has not shown.
    pub definition_wanted: Notify,
    term_began: Notify,
    metrics: Arc<Metrics>,
}

impl Cache {
    /// It is empty until [`Cache::run`] fills it.
    pub fn new(home: Home, metrics: Arc<Metrics>) -> Self {
        let state = Mutex::new(State::new(home.release, &home.never_enforced));
        let (progress, usage_changed, definition_wanted, term_began) = Default::default();
        Self { home, state, progress, usage_changed, definition_wanted, term_began, metrics }
    }

    /// Follows the cluster for ever.
    pub async fn run(self: Arc<Self>) {
        tokio::join!(watches::follow_directory(&self), counting::follow_counted(&self));
    }

    /// This replica has taken the Lease. Nothing is admitted until what it knows is proven to be current.
    pub fn begin_term(&self, handover: Handover) {
        self.state.lock().begin_term(handover, clock::now());
        self.term_began.notify_waiters();
    }

    /// Changes the state, and wakes whoever waits on it.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state.lock());
        self.progress.notify_waiters();
        self.usage_changed.notify_waiters();
        outcome
    }

    /// Waits until the state satisfies `condition`.
    pub async fn wait_until(&self, condition: impl Fn(&State) -> bool) {
        loop {
            let progress = self.progress.notified();
            if condition(&self.state.lock()) {
                return;
            }
            progress.await;
        }
    }

    /// Reads the metadata of a counted object consistently.
    pub async fn read<T: DeserializeOwned + Send + 'static>(&self, key: &Key) -> Result<Option<T>, Error> {
        let Some(resource) = self.state.lock().located.get(&key.resource).cloned() else { return Ok(None) };
        let query = Query::new(resource).in_namespace(Some(&key.namespace)).metadata_only();
        Ok(home::none_if_missing(home::find_in_list(&self.home.cluster, query, &key.name).await)?.flatten())
    }
}
