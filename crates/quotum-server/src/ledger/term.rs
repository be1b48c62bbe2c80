//! What only a leader keeps: reservations, and the escrow in the Lease that covers them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use quotum_engine::Name;

use super::escrow::{Escrow, Snapshot, WRITE_LIFETIME};
use super::{Handover, Key, Ledger, Proposal, SyncState};
use crate::clock::Moment;

/// A write that has not shown after this long has probably failed.
const UNCONFIRMED_AFTER: Duration = Duration::from_secs(3);

/// Who holds room in a cluster quota that no object uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holders {
    /// Those with a write that was admitted some seconds ago, and has not shown.
    pub namespaces: BTreeSet<Name>,
    /// Whether the escrow of an earlier leader is still counted as used.
    pub earlier_leader: bool,
}

impl Ledger {
    /// This replica's write that took the Lease *ended* at `now`. It may answer after its first renewal.
    pub fn begin_term(&mut self, handover: Handover, now: Moment) {
        self.end_term();
        self.escrow = Escrow::new(handover.escrow, now);
        for (resource, counted) in &mut self.counted {
            counted.begin_term(handover.versions.get(resource).copied(), now);
        }
    }

    /// Stops answering, and forgets the reservations, which the Lease covers. What is watched stays.
    pub fn end_term(&mut self) {
        for key in self.unsettled.clone() {
            self.change(&key, |slot| slot.release(|_| true));
        }
        self.escrow = Escrow::default();
        self.draining = false;
    }

    /// Whether no other replica can have taken the Lease yet.
    pub fn in_tenure(&self, now: Moment) -> bool {
        self.escrow.in_tenure(now)
    }

    /// By this moment, every write that an earlier leader allowed has landed or died.
    pub fn inherited_until(&self) -> Moment {
        self.escrow.inherited_until()
    }

    /// How many names hold a reservation.
    pub fn unsettled(&self) -> usize {
        self.unsettled.len()
    }

    /// The names with a reservation whose write can no longer land.
    pub fn overdue(&self, now: Moment) -> Vec<Key> {
        self.unsettled.iter().filter(|key| self.has_deadline_by(key, now)).cloned().collect()
    }

    /// A consistent read that began at `since` found the name at `version`, or free. Unless the watch is behind that,
    /// whatever was overdue by then did not land. Returns how many reservations that ends.
    pub fn read_back(&mut self, key: &Key, since: Moment, version: Option<u64>) -> usize {
        self.change(key, |slot| {
            let watched = slot.watched.as_ref().map(|watched| watched.revision.version);
            slot.release(|reservation| reservation.deadline <= since && watched >= version)
        })
    }

    /// The cluster quotas in which room has been held for more than a moment.
    pub fn holders(&self, now: Moment) -> BTreeMap<Name, Holders> {
        let deadline = now + WRITE_LIFETIME.saturating_sub(UNCONFIRMED_AFTER);
        let mut slow = BTreeSet::new();
        for key in &self.unsettled {
            if !slow.contains(&key.namespace) && self.has_deadline_by(key, deadline) {
                slow.insert(&key.namespace);
            }
        }
        let mut by_quota = BTreeMap::new();
        for (id, account) in self.accounts.iter().filter(|(id, account)| id.is_cluster() && !account.is_on_trial()) {
            let namespaces = account.held.keys().filter(|namespace| slow.contains(namespace)).cloned().collect();
            let earlier_leader = self.escrow.unseen_since(now).is_some_and(|bounds| bounds.covers(id.name()));
            let holders = Holders { namespaces, earlier_leader };
            if holders != Holders::default() {
                by_quota.insert(id.name().clone(), holders);
            }
        }
        by_quota
    }

    /// What the renewal that is *about to* be sent must store.
    pub fn propose(&mut self, now: Moment) -> Proposal {
        self.escrow.propose(self.snapshot(now), now)
    }

    /// The newest proposal has been stored.
    pub fn confirm(&mut self, proposal: Proposal) {
        self.escrow.confirm(proposal);
    }

    /// Stops admitting, so that reservations can settle before a hand-over.
    pub fn drain(&mut self) {
        self.draining = true;
    }

    /// Stops answering, and gives what the released Lease must store.
    pub fn resign(&mut self, now: Moment) -> Handover {
        self.escrow.resign(self.snapshot(now), now)
    }

    fn has_deadline_by(&self, key: &Key, moment: Moment) -> bool {
        self.slot(key).is_some_and(|slot| slot.reserved.iter().any(|reservation| reservation.deadline <= moment))
    }

    fn snapshot(&self, now: Moment) -> Snapshot {
        let mut snapshot = Snapshot { reserved: BTreeMap::new(), versions: BTreeMap::new(), synced_since: now };
        for (id, account) in &self.accounts {
            if id.is_cluster() && !account.reserved.is_empty() {
                snapshot.reserved.insert(id.name().clone(), account.reserved.clone());
            }
        }
        for (resource, counted) in &self.counted {
            if let SyncState::Synced(since) = counted.sync_state {
                snapshot.versions.insert(resource.clone(), counted.newest_version);
                snapshot.synced_since = snapshot.synced_since.min(since);
            }
        }
        snapshot
    }
}
