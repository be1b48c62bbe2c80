//! Checks the first promise, no overshoot, and the bounds on held room, in every reachable state of a few small worlds.
//! Then takes each safeguard away in turn, to show that the check would notice.

mod cache;
mod scenario;
mod storage;
mod world;

use stateright::{Checker, HasDiscoveries, Model, Property};

use scenario::Action::{BeginList, List, Release, Renew, RenewUnheard, Review, Watch};
use scenario::Operation::{Create, Resize};
use scenario::Step::{Land, Replica, Tick};
use scenario::{Flaw, Scenario, Step};
use world::World;

const NO_OVERSHOOT: &str = "no overshoot";
const AT_MOST_HALF: &str = "a lone namespace holds at most half of the free room, or one request";
const NO_DUPLICATE: &str = "a create under a name that is known to exist holds nothing";

/// Two creates for one place. The second tick outlasts the Lease and the third every write.
const TAKE_OVER: Scenario = Scenario {
    hard: 1,
    existing: &[],
    operations: &[Create("a", 1), Create("b", 1)],
    ticks: &[1, 4, 40],
    opening: &[],
    terms: 2,
    actions: &[List],
    followers_watch: false,
    flaw: None,
};

/// A resize, a delete and a new pod of the same name, under a watch that lags and reservations that expire.
const ONE_LEADER: Scenario = Scenario {
    hard: 3,
    existing: &[("a", 1)],
    operations: &[Resize("a", 2), Create("a", 2), Create("b", 2), Create("c", 1)],
    ticks: &[40],
    terms: 1,
    ..TAKE_OVER
};

/// One namespace asks for more than the quota, and any of its writes may fail.
const ONE_NAMESPACE: Scenario = Scenario {
    hard: 4,
    existing: &[],
    operations: &[Create("a1", 1), Create("a2", 1), Create("a3", 1), Create("a4", 1), Create("a5", 1)],
    ..ONE_LEADER
};

/// An update is in flight while the Lease changes hands.
const RESIZE_IN_FLIGHT: Scenario = Scenario {
    hard: 2,
    existing: &[("a", 1)],
    operations: &[Resize("a", 2), Create("b", 1)],
    ticks: &[5],
    ..TAKE_OVER
};

/// The Lease goes from one replica to the other and back, by release or by expiry.
const THERE_AND_BACK: Scenario = Scenario { ticks: &[5], terms: 3, actions: &[List, Release], ..TAKE_OVER };

/// The escrow is lowered after an idle time, by a renewal whose answer is late or lost.
const LOWERING: Scenario = Scenario {
    opening: &[Replica(0, Review(0)), Replica(0, Renew), Tick, Replica(0, Renew), Tick, Replica(0, Renew)],
    ticks: &[10, 9, 1, 5],
    actions: &[List, RenewUnheard],
    ..TAKE_OVER
};

/// The leader misses renewals, but for less than the Lease at first.
const BRIEF_PAUSE: Scenario = Scenario { ticks: &[1, 1, 39], ..TAKE_OVER };

/// The successor has been watching, with any lag, and need not list again.
const WARM_TAKE_OVER: Scenario =
    Scenario { opening: &[Replica(1, List)], ticks: &[5, 40], followers_watch: true, ..TAKE_OVER };

/// The leader admits one write after another has settled, perhaps with no renewal in between.
const SETTLED_SINCE_A_RENEWAL: Scenario = Scenario {
    hard: 3,
    operations: &[Create("a", 1), Create("b", 2), Create("c", 1)],
    opening: &[Replica(1, List), Replica(0, Review(0)), Replica(0, Renew), Replica(0, Review(0)), Land(0)],
    ticks: &[5],
    actions: &[RenewUnheard],
    ..WARM_TAKE_OVER
};

/// The first pod has settled and left the escrow, so that only the version in the Lease tells of it.
const SETTLED_LONG_AGO: Scenario = Scenario {
    opening: &[
        Replica(1, List),
        Replica(0, Review(0)),
        Replica(0, Renew),
        Replica(0, Review(0)),
        Land(0),
        Replica(0, Watch),
        Tick,
        Replica(0, Renew),
        Tick,
    ],
    ticks: &[10, 10, 5],
    ..WARM_TAKE_OVER
};

/// The Lease is released there and back between replicas that watch, before or after an inherited escrow has run out.
const WARM_HAND_OVERS: Scenario = Scenario { ticks: &[40], terms: 3, actions: &[Release], ..WARM_TAKE_OVER };

/// A resize and a delete are in flight during such a hand-over.
const WARM_RESIZE: Scenario = Scenario {
    opening: &[Replica(1, List)],
    ticks: &[],
    actions: &[Release],
    followers_watch: true,
    ..RESIZE_IN_FLIGHT
};

/// The successor takes the Lease in the middle of its first list.
const STILL_LISTING: Scenario =
    Scenario { opening: &[Replica(1, BeginList)], ticks: &[5], actions: &[Release], ..WARM_TAKE_OVER };

impl Scenario {
    fn verify(self) {
        let checker = self.checker().spawn_dfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_properties();
    }

    fn breaks(self, property: &'static str, flaw: Flaw) {
        let flawed = Self { flaw: Some(flaw), ..self }.checker();
        let checker = flawed.finish_when(HasDiscoveries::AnyOf([property].into())).spawn_dfs().join();
        let steps = checker.discovery(property).unwrap_or_else(|| panic!("{flaw:?} went unnoticed")).into_actions();
        println!("{flaw:?}, {} states: {steps:?}", checker.unique_state_count());
    }

    fn overshoots_with(self, flaw: Flaw) {
        self.breaks(NO_OVERSHOOT, flaw);
    }

    /// Where others use the quota too, their writes can shrink the free room after a namespace was given its half.
    fn holds_at_most_half(&self, world: &World) -> bool {
        let is_lone = self.operations.iter().all(|operation| operation.name_and_size().0.starts_with('a'));
        let held = world.in_flight(self);
        !is_lone || held.len() <= 1 || 2 * held.iter().sum::<u64>() + world.storage.used() <= self.hard
    }
}

impl Model for Scenario {
    type State = World;
    type Action = Step;

    fn init_states(&self) -> Vec<World> {
        vec![World::start(self)]
    }

    fn actions(&self, world: &World, steps: &mut Vec<Step>) {
        world.steps(self, steps);
    }

    fn next_state(&self, world: &World, step: Step) -> Option<World> {
        let mut next = world.clone();
        next.take(self, step);
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(NO_OVERSHOOT, |scenario: &Self, world: &World| world.storage.used() <= scenario.hard),
            Property::always(AT_MOST_HALF, Self::holds_at_most_half),
            Property::always(NO_DUPLICATE, |_, world: &World| !world.duplicate_holds_room),
            Property::always("nothing leaks", |_, world: &World| world.is_exact_at_rest()),
            Property::sometimes("the quota is full in the last term", |scenario: &Self, world: &World| {
                world.storage.used() == scenario.hard && world.terms == scenario.terms
            }),
        ]
    }
}

#[test]
fn one_leader_never_overshoots() {
    ONE_LEADER.verify();
}

#[test]
fn one_namespace_holds_at_most_half_and_still_fills_the_quota() {
    ONE_NAMESPACE.verify();
}

#[test]
fn a_take_over_never_overshoots() {
    TAKE_OVER.verify();
    BRIEF_PAUSE.verify();
}

#[test]
fn a_resize_across_a_take_over_never_overshoots() {
    RESIZE_IN_FLIGHT.verify();
}

#[test]
fn a_chain_of_hand_overs_never_overshoots() {
    THERE_AND_BACK.verify();
}

#[test]
fn lowering_the_escrow_never_overshoots() {
    LOWERING.verify();
}

#[test]
fn a_successor_that_has_been_watching_never_overshoots() {
    WARM_TAKE_OVER.verify();
    SETTLED_SINCE_A_RENEWAL.verify();
    SETTLED_LONG_AGO.verify();
    WARM_HAND_OVERS.verify();
    WARM_RESIZE.verify();
    STILL_LISTING.verify();
}

#[test]
fn every_safeguard_is_needed() {
    ONE_LEADER.overshoots_with(Flaw::NothingIsReserved);
    ONE_LEADER.overshoots_with(Flaw::ExpiryNeedsNoRead);
    ONE_LEADER.overshoots_with(Flaw::WritesLandAtAnyTime);
    TAKE_OVER.overshoots_with(Flaw::EscrowIsNotStored);
    TAKE_OVER.overshoots_with(Flaw::FirstListEndsTheHold);
    TAKE_OVER.overshoots_with(Flaw::ClockStopsInAPause);
    BRIEF_PAUSE.overshoots_with(Flaw::CandidateIsImpatient);
    TAKE_OVER.overshoots_with(Flaw::RenewalIsUnconditional);
    THERE_AND_BACK.overshoots_with(Flaw::InheritanceIsNotPassedOn);
    LOWERING.overshoots_with(Flaw::LowerBoundBindsOnlyOnceHeard);
    ONE_NAMESPACE.breaks(AT_MOST_HALF, Flaw::NamespacesAreMixedUp);
    ONE_LEADER.breaks(NO_DUPLICATE, Flaw::NamesAreNotRead);
}

#[test]
fn every_safeguard_of_a_warm_successor_is_needed() {
    STILL_LISTING.overshoots_with(Flaw::ListFromBeforeTheTermIsTrusted);
    SETTLED_LONG_AGO.overshoots_with(Flaw::FollowersWatchIsTrusted);
    SETTLED_SINCE_A_RENEWAL.overshoots_with(Flaw::EscrowForgetsSettledWrites);
    WARM_HAND_OVERS.overshoots_with(Flaw::ReleaseUnderstatesVersions);
    WARM_HAND_OVERS.overshoots_with(Flaw::ReleaseVouchesForUnseenWrites);
}
