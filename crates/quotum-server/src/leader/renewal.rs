//! Holding the Lease, and handing it over.

use std::time::{Duration, Instant};

use quotum_cluster::Error;
use tokio::time::{sleep, timeout};

use super::Term;
use crate::lease::{self, Holder};
use crate::ledger::Handover;
use crate::timing::TICK;
use crate::{clock, home};

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How long a stopping leader waits for its reservations to settle, while every request waits. The rest go into the
/// escrow.
const DRAIN: Duration = Duration::from_millis(400);

/// Returns once another replica holds the Lease, or this one has released it.
pub async fn hold(term: &Term, holder: &Holder, mut version: String) {
    while !term.context.stopping.is_cancelled() {
        let proposal = term.cache().state.lock().ledger.propose(clock::now());
        match write(term, holder, &mut version, Some(holder), &proposal.handover).await {
            Ok(Outcome::Stored) => term.cache().change(|state| state.ledger.confirm(proposal)),
            Ok(Outcome::Lost) => return,
            Err(error) => {
                tracing::warn!(%error, "cannot renew the lease");
                sleep(RENEW_EVERY / 4).await;
                continue;
            }
        }
        let wanted = term.context.stopping.run_until_cancelled(term.escrow_wanted.notified());
        timeout(RENEW_EVERY, wanted).await.ok();
    }

    term.cache().state.lock().ledger.drain();
    let draining = Instant::now();
    while term.cache().state.lock().ledger.unsettled() > 0 && draining.elapsed() < DRAIN {
        sleep(TICK / 5).await;
    }
    let handover = term.cache().state.lock().ledger.resign(clock::now());
    if let Err(error) = write(term, holder, &mut version, None, &handover).await {
        tracing::warn!(%error, "could not release the lease");
    }
}

enum Outcome {
    Stored,
    Lost,
}

async fn write(
    term: &Term,
    holder: &Holder,
    version: &mut String,
    next: Option<&Holder>,
    handover: &Handover,
) -> Result<Outcome, Error> {
    loop {
        match lease::write(term.home(), Some(version), next, handover).await {
            Ok(stored) => {
                *version = stored;
                return Ok(Outcome::Stored);
            }
            Err(error) if home::is_conflict(&error) || matches!(error, Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        // If the Lease is still this term's, the other write was one of its own that seemed to have failed.
        match lease::read(term.home()).await? {
            Some(lease) if lease.record.holder.as_ref() == Some(&holder.identity) => *version = lease.record.version,
            _ => return Ok(Outcome::Lost),
        }
    }
}
