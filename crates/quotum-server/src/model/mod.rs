//! Checks the first promise, no overshoot, in every reachable state of a few small worlds. Then takes each safeguard
//! away in turn, to show that the check would notice.

mod world;

use stateright::{Checker, HasDiscoveries, Model, Property};

use world::Operation::{Create, Resize};
use world::{Operation, Step, World};

const NO_OVERSHOOT: &str = "no overshoot";

/// A way of defeating one safeguard from outside, by lying to the code or ignoring what it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flaw {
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
}

#[derive(Clone, Copy)]
struct Scenario {
    hard: u64,
    /// Pods that may be deleted, with their sizes.
    existing: &'static [(&'static str, u64)],
    operations: &'static [Operation],
    /// The seconds by which time jumps, in order.
    ticks: &'static [u64],
    /// Steps that are taken before the search begins.
    opening: &'static [Step],
    /// How many times the Lease may be taken.
    terms: usize,
    releases: bool,
    unheard_renewals: bool,
    flaw: Option<Flaw>,
}

/// Two creates for one place. The second tick outlasts the Lease and the third every write.
const TAKE_OVER: Scenario = Scenario {
    hard: 1,
    existing: &[],
    operations: &[Create("a", 1), Create("b", 1)],
    ticks: &[1, 4, 40],
    opening: &[],
    terms: 2,
    releases: false,
    unheard_renewals: false,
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

/// An update is in flight while the Lease changes hands.
const RESIZE_IN_FLIGHT: Scenario = Scenario {
    hard: 2,
    existing: &[("a", 1)],
    operations: &[Resize("a", 2), Create("b", 1)],
    ticks: &[5],
    ..TAKE_OVER
};

/// The Lease goes from one replica to the other and back, by release or by expiry.
const THERE_AND_BACK: Scenario = Scenario { ticks: &[5], terms: 3, releases: true, ..TAKE_OVER };

/// The escrow is lowered after an idle time, by a renewal whose answer is late or lost.
const LOWERING: Scenario = Scenario {
    opening: &[Step::Review(0, 0), Step::Renew(0), Step::Tick, Step::Renew(0), Step::Tick, Step::Renew(0)],
    ticks: &[10, 9, 1, 5],
    unheard_renewals: true,
    ..TAKE_OVER
};

/// The leader misses renewals, but for less than the Lease at first.
const BRIEF_PAUSE: Scenario = Scenario { ticks: &[1, 1, 39], ..TAKE_OVER };

impl Scenario {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn verify(self) {
        let checker = self.checker().spawn_dfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_properties();
    }

    fn overshoots_with(self, flaw: Flaw) {
        let flawed = Self { flaw: Some(flaw), ..self }.checker();
        let checker = flawed.finish_when(HasDiscoveries::AnyFailures).spawn_dfs().join();
        let steps = checker.discovery(NO_OVERSHOOT).unwrap_or_else(|| panic!("{flaw:?} went unnoticed")).into_actions();
        println!("{flaw:?}, {} states: {steps:?}", checker.unique_state_count());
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
            Property::always(NO_OVERSHOOT, |scenario: &Self, world: &World| world.used() <= scenario.hard),
            Property::always("nothing leaks", |_, world: &World| world.is_exact_at_rest()),
            Property::sometimes("the quota is full in the last term", |scenario: &Self, world: &World| {
                world.used() == scenario.hard && world.terms() == scenario.terms
            }),
        ]
    }
}

#[test]
fn one_leader_never_overshoots() {
    ONE_LEADER.verify();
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
}
