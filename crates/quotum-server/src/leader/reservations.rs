//! Ends the reservations of writes that failed, and notes who holds room meanwhile.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::sleep;

use super::Term;
use crate::clock::{self, Moment};
use crate::home::{self, Stored};
use crate::ledger::Key;

/// Never returns.
pub async fn expire(term: Arc<Term>) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let now = clock::now();
        let overdue = term.cache().state.lock().ledger.overdue(now);
        futures::stream::iter(overdue).for_each_concurrent(8, |key| read_back(&term, key, now)).await;

        let mut state = term.cache().state.lock();
        let holders = state.ledger.holders(clock::now());
        if holders != state.holders {
            state.holders = holders;
            state.epoch += 1;
        }
    }
}

/// Reads a name whose write should have shown by `since`.
async fn read_back(term: &Term, key: Key, since: Moment) {
    match term.cache().read::<Stored>(&key).await {
        Ok(stored) => {
            let version = stored.map(|stored| home::version(&stored.metadata.resource_version));
            let expired = term.cache().change(|state| state.ledger.read_back(&key, since, version));
            term.context.metrics.expired.inc_by(expired as u64);
        }
        Err(error) => tracing::debug!(%error, "cannot read a reservation back"),
    }
}
