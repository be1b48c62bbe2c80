//! What lets a leader answer without writing: a bound in the Lease on what a successor may not know of.
//!
//! The invariant: whichever of this leader's writes to the Lease is the last to land, it covers every reservation that
//! was unsettled when that write was made, and every one that was answered since.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use quotum_engine::{Name, ResourceList};

use super::slot::Key;
use crate::clock::Moment;

/// How long a leader answers after *sending* a renewal that succeeded. A candidate waits a quarter longer, for the drift
/// between their clocks.
const TENURE: Duration = Duration::from_secs(4);
/// The server gives a write 34 s. The rest is for one that storage commits late.
pub const WRITE_LIFETIME: Duration = Duration::from_secs(40);
/// A peak of need is remembered for one to two of these.
const WINDOW: Duration = Duration::from_secs(10);

/// Amounts by the name of a cluster quota.
pub type ByQuota = BTreeMap<Name, ResourceList>;

/// The most that may be reserved in each cluster quota.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    Known(ByQuota),
    /// Any amount may be reserved.
    Unknown,
}

impl Bounds {
    /// Whether anything may be reserved in this quota.
    pub fn covers(&self, quota: &str) -> bool {
        match self {
            Self::Known(bounds) => bounds.contains_key(quota),
            Self::Unknown => true,
        }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self::Known(ByQuota::new())
    }
}

/// What one leader leaves to the next in the Lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handover {
    /// Covers the admitted writes that a watch at `versions` may not have shown.
    pub escrow: Bounds,
    /// By resource, the newest resourceVersion that the leader had seen. A resource that has none must be listed.
    pub versions: BTreeMap<Name, u64>,
}

impl From<Bounds> for Handover {
    fn from(escrow: Bounds) -> Self {
        Self { escrow, versions: BTreeMap::new() }
    }
}

/// One write to the Lease.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Proposal {
    /// What to store. Its escrow is the leader's own bound plus the inherited one.
    pub handover: Handover,
    own: ByQuota,
    made: Moment,
}

/// What the ledger has at the moment of a write to the Lease.
pub struct Snapshot {
    pub reserved: ByQuota,
    pub versions: BTreeMap<Name, u64>,
    /// The oldest moment as of which one of `versions` holds, or now.
    pub synced_since: Moment,
}

/// The default is a follower's, which covers nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Escrow {
    granted: ByQuota,
    /// What the last confirmed write to the Lease must cover.
    spent: ByQuota,
    /// What the newest proposal must cover, once it is confirmed.
    spent_since_proposal: ByQuota,
    /// The names that have waited for a larger bound since the last confirmed write, and the sum of what they want.
    waiting: BTreeSet<Key>,
    wanted: ByQuota,
    /// Of this window and the last.
    peaks: [ByQuota; 2],
    window_ends: Moment,
    tenure_ends: Moment,
    inherited: Bounds,
    /// When the last write that an earlier leader allowed has landed or died.
    inherited_until: Moment,
}

impl Escrow {
    /// For a leader whose write that took the Lease *ended* at `now`. It may answer after its first renewal.
    pub fn new(inherited: Bounds, now: Moment) -> Self {
        let inherited_until = if inherited == Bounds::default() { Moment::ZERO } else { now + WRITE_LIFETIME };
        Self { window_ends: now + WINDOW, inherited, inherited_until, ..Self::default() }
    }

    /// Whether no other replica can have taken the Lease yet.
    pub fn in_tenure(&self, now: Moment) -> bool {
        now < self.tenure_ends
    }

    /// Zero if nothing was inherited.
    pub fn inherited_until(&self) -> Moment {
        self.inherited_until
    }

    /// What may be missing from a resource that was synced at `since`.
    pub fn unseen_since(&self, since: Moment) -> Option<&Bounds> {
        (since < self.inherited_until).then_some(&self.inherited)
    }

    /// Takes these amounts out of the escrow of each quota, if the Lease covers them all. If not, the next proposal will.
    pub fn try_spend(&mut self, name: &Key, amounts: &[(Name, ResourceList)]) -> bool {
        let is_covered = amounts.iter().all(|(quota, amount)| self.covers(quota, amount));
        // All who wait are added up, so that one renewal is enough for a whole burst.
        if !is_covered && !self.waiting.insert(name.clone()) {
            return false;
        }
        for (quota, amount) in amounts {
            if is_covered {
                self.spent.entry(quota.clone()).or_default().add(amount);
                self.spent_since_proposal.entry(quota.clone()).or_default().add(amount);
            } else {
                self.wanted.entry(quota.clone()).or_default().add(amount);
            }
            let mut need = self.spent.get(quota).cloned().unwrap_or_default();
            if let Some(wanted) = self.wanted.get(quota) {
                need.add(wanted);
            }
            self.peaks[0].entry(quota.clone()).or_default().raise_to(&need);
        }
        is_covered
    }

    fn covers(&self, quota: &Name, amount: &ResourceList) -> bool {
        let Some(granted) = self.granted.get(quota) else { return false };
        let mut need = self.spent.get(quota).cloned().unwrap_or_default();
        need.add(amount);
        need.iter().all(|(key, need)| need <= granted.amount(key))
    }

    /// The next renewal: twice the recent peak, and no less than is reserved.
    pub fn propose(&mut self, snapshot: Snapshot, now: Moment) -> Proposal {
        if now >= self.window_ends {
            self.peaks = [ByQuota::new(), std::mem::take(&mut self.peaks[0])];
            self.window_ends = now + WINDOW;
        }
        let mut own = snapshot.reserved.clone();
        for (quota, peak) in self.peaks.iter().flatten() {
            own.entry(quota.clone()).or_default().raise_to(&peak.times(2));
        }
        self.propose_exactly(own, snapshot, now)
    }

    /// Ends the tenure, and gives what to leave in the released Lease.
    pub fn resign(&mut self, snapshot: Snapshot, now: Moment) -> Handover {
        self.tenure_ends = Moment::ZERO;
        self.propose_exactly(snapshot.reserved.clone(), snapshot, now).handover
    }

    fn propose_exactly(&mut self, own: ByQuota, snapshot: Snapshot, now: Moment) -> Proposal {
        // The write can land without this leader hearing of it, so a lower bound binds from now on.
        self.granted.retain(|quota, _| own.contains_key(quota));
        for (quota, granted) in &mut self.granted {
            let proposed = &own[quota];
            *granted =
                granted.iter().map(|(key, amount)| (key.clone(), amount.min(proposed.amount(key)).clone())).collect();
        }
        for (quota, reserved) in &snapshot.reserved {
            self.spent.entry(quota.clone()).or_default().raise_to(reserved);
        }
        self.spent_since_proposal = snapshot.reserved;
        // The versions vouch for an earlier leader's writes only once this leader has listed after the last could land.
        let mut escrow = self.unseen_since(snapshot.synced_since).cloned().unwrap_or_default();
        if let Bounds::Known(bounds) = &mut escrow {
            for (quota, bound) in &own {
                bounds.entry(quota.clone()).or_default().add(bound);
            }
        }
        Proposal { handover: Handover { escrow, versions: snapshot.versions }, own, made: now }
    }

    /// The newest proposal has been stored.
    pub fn confirm(&mut self, proposal: Proposal) {
        self.granted = proposal.own;
        self.waiting.clear();
        self.wanted.clear();
        self.spent.clone_from(&self.spent_since_proposal);
        self.tenure_ends = proposal.made + TENURE;
    }
}
