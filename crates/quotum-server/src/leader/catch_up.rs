//! Has a resource listed again where a new leader's watch cannot be shown to have what earlier leaders admitted.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use quotum_engine::Name;
use tokio::time::{sleep, timeout};

use super::Term;
use crate::cache::Cache;
use crate::cache::state::State;
use crate::clock;
use crate::ledger::{Counted, SyncState};
use crate::timing::TICK;

/// For a watch to get to the version in the Lease. It is usually there already.
const WAIT_FOR_WATCH: Duration = Duration::from_secs(3);

/// Never returns.
pub async fn run(term: Arc<Term>) {
    let cache = term.cache();
    let resources: Vec<_> = cache.state.lock().ledger.counted().keys().cloned().collect();
    let caught_up = join_all(resources.iter().map(|resource| catch_up(cache, resource)));
    tokio::join!(caught_up, end_inherited_hold(cache), std::future::pending::<()>());
}

async fn catch_up(cache: &Cache, resource: &Name) {
    let is =
        |state: &State, condition: fn(&Counted) -> bool| state.ledger.counted().get(resource).is_some_and(condition);
    cache.wait_until(|state| !is(state, |counted| counted.sync_state == SyncState::Pending)).await;
    timeout(WAIT_FOR_WATCH, cache.wait_until(|state| !is(state, Counted::is_catching_up))).await.ok();
    let mut state = cache.state.lock();
    if is(&state, |counted| counted.sync_state == SyncState::Behind) {
        tracing::info!(%resource, "listing again, since the watch may lack what the last leader admitted");
        state.ledger.relist(resource);
    }
}

/// A list that begins once the last leader's writes have landed or died shows them all. Reviews go on meanwhile.
async fn end_inherited_hold(cache: &Cache) {
    let until = cache.state.lock().ledger.inherited_until();
    if until.is_zero() {
        return;
    }
    sleep(until.saturating_sub(clock::now()) + TICK).await;
    let mut state = cache.state.lock();
    for resource in state.ledger.counted().clone().keys() {
        state.ledger.relist(resource);
    }
}
