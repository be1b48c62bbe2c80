//! What lets a leader answer without writing: a bound in the Lease on what it may have reserved.
//!
//! The invariant: whichever of this leader's writes to the Lease is the last to land, it covers every reservation that
//! was answered and has not settled.

use std::collections::BTreeMap;
use std::time::Duration;

use quotum_engine::{Name, ResourceList};

use crate::clock::Moment;
use crate::election::TENURE;

/// The server gives a write 34 s. The rest is for one that storage commits late.
pub const WRITE_LIFETIME: Duration = Duration::from_secs(40);
/// A peak of need is remembered for one to two of these.
const WINDOW: Duration = Duration::from_secs(10);

pub type ByQuota = BTreeMap<Name, ResourceList>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    Known(ByQuota),
    /// Any amount may be reserved.
    Unknown,
}

impl Default for Bounds {
    fn default() -> Self {
        Self::Known(ByQuota::new())
    }
}

/// One write to the Lease.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Proposal {
    /// What to store: the leader's own bound plus the inherited one.
    pub bounds: Bounds,
    own: ByQuota,
    made: Moment,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Escrow {
    granted: ByQuota,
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
        Self {
            granted: ByQuota::new(),
            peaks: Default::default(),
            window_ends: now + WINDOW,
            tenure_ends: Moment::ZERO,
            inherited,
            inherited_until,
        }
    }

    /// Whether no other replica can have taken the Lease yet.
    pub fn in_tenure(&self, now: Moment) -> bool {
        now < self.tenure_ends
    }

    pub fn inherited_until(&self) -> Moment {
        self.inherited_until
    }

    /// What may be missing from a list that began at `since`.
    pub fn unseen_by_list(&self, since: Moment) -> Option<&Bounds> {
        (since < self.inherited_until).then_some(&self.inherited)
    }

    /// Whether the Lease covers reservations of `need` in all. The next proposal will, either way.
    pub fn cover(&mut self, quota: &Name, need: &ResourceList) -> bool {
        self.peaks[0].entry(quota.clone()).or_default().raise_to(need);
        let granted = self.granted.get(quota);
        need.iter().all(|(key, amount)| granted.is_some_and(|granted| amount <= granted.amount(key)))
    }

    /// The next renewal: twice the recent peak, and no less than is `reserved`.
    pub fn propose(&mut self, mut reserved: ByQuota, now: Moment) -> Proposal {
        if now >= self.window_ends {
            self.peaks = [ByQuota::new(), std::mem::take(&mut self.peaks[0])];
            self.window_ends = now + WINDOW;
        }
        for (quota, peak) in self.peaks.iter().flatten() {
            reserved.entry(quota.clone()).or_default().raise_to(&peak.times(2));
        }
        self.propose_exactly(reserved, now)
    }

    /// Ends the tenure, and gives what to leave in the released Lease.
    pub fn resign(&mut self, reserved: ByQuota, now: Moment) -> Bounds {
        self.tenure_ends = Moment::ZERO;
        self.propose_exactly(reserved, now).bounds
    }

    fn propose_exactly(&mut self, own: ByQuota, now: Moment) -> Proposal {
        // The write can land without this leader hearing of it, so a lower bound binds from now on.
        self.granted.retain(|quota, granted| {
            let Some(proposed) = own.get(quota) else { return false };
            *granted =
                granted.iter().map(|(key, amount)| (key.clone(), amount.min(proposed.amount(key)).clone())).collect();
            true
        });
        // A successor's first list begins after `now`.
        let mut bounds = self.unseen_by_list(now).cloned().unwrap_or_default();
        if let Bounds::Known(bounds) = &mut bounds {
            for (quota, bound) in &own {
                bounds.entry(quota.clone()).or_default().add(bound);
            }
        }
        Proposal { bounds, own, made: now }
    }

    /// The newest proposal has been stored.
    pub fn confirm(&mut self, proposal: Proposal) {
        self.granted = proposal.own;
        self.tenure_ends = proposal.made + TENURE;
    }
}
