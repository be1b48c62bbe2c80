//! When a replica may take the Lease. Replicas compare no clocks: each times what it has seen by its own.

use std::time::Duration;

use crate::clock::Moment;
use crate::ledger::{Bounds, Handover};

/// How long a candidate must see the Lease unchanged.
pub const LEASE: Duration = Duration::from_secs(5);

/// One revision of the Lease.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub version: String,
    /// `None` once released. No two terms have the same holder.
    pub holder: Option<String>,
    pub handover: Handover,
}

/// What a replica that does not lead has seen of the Lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Candidate {
    lease_existed: bool,
    /// The revision last seen (`None` for a missing Lease), and since when.
    unchanged: Option<(Option<String>, Moment)>,
}

impl Candidate {
    /// Takes in a read that *ended* at `now`. If the Lease may be taken, returns what comes with it.
    pub fn observe(&mut self, lease: Option<&Record>, now: Moment) -> Option<Handover> {
        let version = lease.map(|lease| lease.version.clone());
        let since = match &self.unchanged {
            Some((seen, since)) if *seen == version => *since,
            _ => now,
        };
        self.unchanged = Some((version, since));
        self.lease_existed |= lease.is_some();
        let expired = now >= since + LEASE;
        match lease {
            Some(lease) => (lease.holder.is_none() || expired).then(|| lease.handover.clone()),
            // Deleted under its holder, and the escrow with it.
            None if self.lease_existed => expired.then(|| Bounds::Unknown.into()),
            None => Some(Handover::default()),
        }
    }

    /// Starts the wait afresh, so that a leader that was cut off like this replica gets the chance to renew.
    pub fn interrupt(&mut self) {
        self.unchanged = None;
    }

    /// This replica has taken the Lease.
    pub fn won(&mut self) {
        *self = Self { lease_existed: true, unchanged: None };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(version: &str) -> Record {
        Record { version: version.into(), holder: Some("other".into()), handover: Handover::default() }
    }

    #[test]
    fn every_renewal_and_interruption_restarts_the_wait() {
        let mut candidate = Candidate::default();
        assert_eq!(candidate.observe(Some(&held("1")), Moment::ZERO), None);
        assert_eq!(candidate.observe(Some(&held("2")), LEASE), None);
        candidate.interrupt();
        assert_eq!(candidate.observe(Some(&held("2")), LEASE * 2), None);
        assert_eq!(candidate.observe(Some(&held("2")), LEASE * 3), Some(Handover::default()));
    }

    #[test]
    fn a_deleted_lease_is_waited_out_and_leaves_an_unknown_escrow() {
        let mut candidate = Candidate::default();
        assert_eq!(candidate.observe(None, Moment::ZERO), Some(Handover::default()));
        candidate.won();
        assert_eq!(candidate.observe(None, LEASE), None);
        assert_eq!(candidate.observe(None, LEASE * 2), Some(Bounds::Unknown.into()));
    }
}
