//! What may happen in one small world.

use crate::ledger::Key;

pub const RESOURCE: &str = "pods";

/// A way of defeating one safeguard from outside, by lying to the code or ignoring what it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NothingIsReserved,
    ExpiryNeedsNoRead,
    WritesLandAtAnyTime,
    EscrowIsNotStored,
    FirstListEndsTheHold,
    InheritanceIsNotPassedOn,
    LowerBoundBindsOnlyOnceHeard,
    ClockStopsInAPause,
    CandidateIsImpatient,
    RenewalIsUnconditional,
    FollowersWatchIsTrusted,
    ListFromBeforeTheTermIsTrusted,
    ReleaseUnderstatesVersions,
    ReleaseVouchesForUnseenWrites,
    EscrowForgetsSettledWrites,
    NamespacesAreMixedUp,
    NamesAreNotRead,
}

/// What a client wants: to create a pod of this name and size, or to resize it.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Create(&'static str, u64),
    Resize(&'static str, u64),
}

impl Operation {
    pub fn name_and_size(self) -> (&'static str, u64) {
        let (Self::Create(name, size) | Self::Resize(name, size)) = self;
        (name, size)
    }
}

/// One thing that can happen next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Tick,
    /// Storage commits an operation that was allowed. It may never.
    Land(usize),
    Delete(&'static str),
    /// The replica of this number acts.
    Replica(usize, Action),
}

/// One thing that a replica can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A candidate reads the Lease, and takes it if it may.
    Campaign,
    /// The API server asks about an operation.
    Review(usize),
    Renew,
    /// A renewal lands, and the leader has not heard so yet.
    RenewUnheard,
    Hear,
    Release,
    /// A list begins and ends.
    List,
    BeginList,
    EndList,
    /// The watch delivers its next event.
    Watch,
    ReadBack,
}

/// The quota, the clients and the faults of one world. Replica 0 leads at first.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub hard: u64,
    /// Pods that may be deleted, with their sizes.
    pub existing: &'static [(&'static str, u64)],
    pub operations: &'static [Operation],
    /// The seconds by which time jumps, in order.
    pub ticks: &'static [u64],
    /// Steps that are taken before the search begins.
    pub opening: &'static [Step],
    /// How many times the Lease may be taken.
    pub terms: usize,
    /// What a leader may do, besides answering, renewing, watching and reading back.
    pub actions: &'static [Action],
    /// Whether replicas watch while they follow. Otherwise each term starts from nothing.
    pub followers_watch: bool,
    pub flaw: Option<Flaw>,
}

impl Scenario {
    pub fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    /// The first letter of a pod's name is its namespace.
    pub fn key(&self, name: &str) -> Key {
        let namespace = if self.has(Flaw::NamespacesAreMixedUp) { name } else { &name[..1] };
        Key { namespace: namespace.into(), resource: RESOURCE.into(), name: name.into() }
    }
}
