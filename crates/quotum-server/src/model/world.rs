//! A cluster in miniature around the real [`Ledger`](crate::ledger::Ledger) and [`Candidate`].
//!
//! Only storage, the network and time are modelled. A replica that is paused or has crashed is one that takes no
//! steps, so every interleaving includes those.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use quotum_engine::Request;

use super::cache::{Cache, LANDS_WITHIN, usage};
use super::scenario::{Action, Flaw, Operation, RESOURCE, Scenario, Step};
use super::storage::Storage;
use crate::clock::Moment;
use crate::election::{Candidate, Record};
use crate::ledger::{Attributes, Bounds, Handover, Proposal, Uid, Verdict, Write};

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Progress {
    Unasked,
    Allowed { write: Write, at: Moment },
    Over,
}

#[derive(Clone, Debug, PartialEq, Hash)]
struct Leader {
    lease_version: String,
    unheard: Option<Proposal>,
    /// Only kept for [`Flaw::ClockStopsInAPause`].
    renewed: Moment,
}

#[derive(Clone, Debug, PartialEq, Hash)]
enum Role {
    Candidate(Candidate),
    Leader(Leader),
}

/// One state of everything.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct World {
    now: Moment,
    ticks: usize,
    pub terms: usize,
    lease: Option<Record>,
    pub storage: Storage,
    operations: Vec<Progress>,
    roles: [Role; 2],
    caches: [Arc<Cache>; 2],
    /// A create was allowed under a name that existed, and that its leader had seen.
    pub duplicate_holds_room: bool,
}

impl World {
    /// Replica 0 leads, and the scenario's opening has been played.
    pub fn start(scenario: &Scenario) -> Self {
        let mut world = Self {
            now: Duration::from_secs(1),
            ticks: 0,
            terms: 0,
            lease: None,
            storage: Storage::default(),
            operations: vec![Progress::Unasked; scenario.operations.len()],
            roles: [0, 1].map(|_| Role::Candidate(Candidate::default())),
            caches: [0, 1].map(|_| Arc::new(Cache::new(scenario))),
            duplicate_holds_room: false,
        };
        for (name, size) in scenario.existing {
            world.storage.put(name, Uid::of(name), *size);
        }
        let first_term = [Action::Campaign, Action::Renew, Action::List].map(|action| Step::Replica(0, action));
        for step in first_term.iter().chain(scenario.opening) {
            world.take(scenario, *step);
        }
        world
    }

    /// Whether each replica that has caught up and holds no reservation charges exactly what exists.
    pub fn is_exact_at_rest(&self) -> bool {
        self.caches.iter().all(|cache| cache.is_exact_at_rest(&self.storage))
    }

    /// The sizes of the writes that were allowed and may still land.
    pub fn in_flight(&self, scenario: &Scenario) -> Vec<u64> {
        let operations = scenario.operations.iter().zip(&self.operations);
        let allowed = operations.filter(|(_, progress)| matches!(progress, Progress::Allowed { .. }));
        allowed.map(|(operation, _)| operation.name_and_size().1).collect()
    }

    /// Adds every step that can come next.
    pub fn steps(&self, scenario: &Scenario, steps: &mut Vec<Step>) {
        if self.ticks < scenario.ticks.len() {
            steps.push(Step::Tick);
        }
        for (name, _) in scenario.existing {
            if self.storage.get(name).is_some_and(|pod| pod.revision.uid == Uid::of(name)) {
                steps.push(Step::Delete(name));
            }
        }
        for (index, progress) in self.operations.iter().enumerate() {
            if let Progress::Allowed { .. } = progress {
                steps.push(Step::Land(index));
            }
        }
        for (index, role) in self.roles.iter().enumerate() {
            let mut actions = Vec::from_iter(self.caches[index].next_delivery(&self.storage));
            if let Role::Leader(leader) = role {
                // Operations are reviewed in order, and land in any.
                actions.extend(self.operations.iter().position(|it| *it == Progress::Unasked).map(Action::Review));
                actions.extend([Action::Renew, Action::ReadBack].iter().chain(scenario.actions));
                if leader.unheard.is_some() {
                    actions.push(Action::Hear);
                }
            } else if self.terms < scenario.terms {
                actions.push(Action::Campaign);
            }
            steps.extend(actions.into_iter().map(|action| Step::Replica(index, action)));
        }
    }

    pub fn take(&mut self, scenario: &Scenario, step: Step) {
        match step {
            Step::Tick => self.tick(scenario),
            Step::Land(operation) => self.land(scenario, operation),
            Step::Delete(name) => self.storage.delete(name),
            Step::Replica(index, action) => self.act(scenario, index, action),
        }
    }

    fn tick(&mut self, scenario: &Scenario) {
        self.now += Duration::from_secs(scenario.ticks[self.ticks]);
        self.ticks += 1;
        if scenario.has(Flaw::WritesLandAtAnyTime) {
            return;
        }
        for progress in &mut self.operations {
            if matches!(progress, Progress::Allowed { at, .. } if *at + LANDS_WITHIN <= self.now) {
                *progress = Progress::Over;
            }
        }
    }

    fn land(&mut self, scenario: &Scenario, operation: usize) {
        let (name, size) = scenario.operations[operation].name_and_size();
        let progress = std::mem::replace(&mut self.operations[operation], Progress::Over);
        let Progress::Allowed { write, .. } = progress else { return };
        match (write, self.storage.get(name).map(|pod| pod.revision)) {
            (Write::Create(uid), None) => self.storage.put(name, uid, size),
            (Write::Update { of_version }, Some(old)) if old.version == of_version => {
                self.storage.put(name, old.uid, size);
            }
            _ => {}
        }
    }

    fn act(&mut self, scenario: &Scenario, index: usize, action: Action) {
        let (storage, now) = (&self.storage, self.now);
        let clock = match &self.roles[index] {
            Role::Leader(leader) if scenario.has(Flaw::ClockStopsInAPause) => leader.renewed,
            _ => now,
        };
        let cache = Arc::make_mut(&mut self.caches[index]);
        match action {
            Action::List => {
                cache.begin_list(scenario, storage, now);
                cache.end_list(scenario, storage, now);
            }
            Action::BeginList => cache.begin_list(scenario, storage, now),
            Action::EndList => cache.end_list(scenario, storage, now),
            Action::Watch => {
                cache.watch(scenario, storage);
                if scenario.has(Flaw::EscrowForgetsSettledWrites) && self.ticks == 0 && cache.ledger.in_tenure(now) {
                    let never_stored = cache.ledger.propose(now);
                    cache.ledger.confirm(never_stored);
                }
            }
            Action::ReadBack => cache.read_back(scenario, storage, clock),
            Action::Review(operation) => self.review(scenario, index, operation, clock),
            Action::Campaign => self.campaign(scenario, index),
            Action::Hear => self.hear(index),
            Action::Renew | Action::RenewUnheard | Action::Release => self.write_as_leader(scenario, index, action),
        }
    }

    /// Writing the same thing at the same moment gives the same version, which keeps the states finite.
    fn write_lease(&mut self, scenario: &Scenario, holder: Option<usize>, mut handover: Handover) -> String {
        if scenario.has(Flaw::EscrowIsNotStored) {
            handover.escrow = Bounds::default();
        }
        if !scenario.followers_watch {
            handover.versions.clear();
        }
        let mut version = std::hash::DefaultHasher::new();
        (self.terms, holder, self.now, &handover).hash(&mut version);
        let version = version.finish().to_string();
        self.lease = Some(Record { version: version.clone(), holder: holder.map(|it| it.to_string()), handover });
        version
    }

    fn campaign(&mut self, scenario: &Scenario, index: usize) {
        let Role::Candidate(candidate) = &mut self.roles[index] else { return };
        let clock = if scenario.has(Flaw::CandidateIsImpatient) { self.now * 5 } else { self.now };
        let Some(mut handover) = candidate.observe(self.lease.as_ref(), clock) else { return };
        self.terms += 1;
        let passed_on =
            if scenario.has(Flaw::InheritanceIsNotPassedOn) { Handover::default() } else { handover.clone() };
        let lease_version = self.write_lease(scenario, Some(index), passed_on);
        if scenario.has(Flaw::FollowersWatchIsTrusted) {
            handover.versions.insert(RESOURCE.into(), 0);
        }
        Arc::make_mut(&mut self.caches[index]).ledger.begin_term(handover, self.now);
        self.roles[index] = Role::Leader(Leader { lease_version, unheard: None, renewed: Moment::ZERO });
    }

    fn write_as_leader(&mut self, scenario: &Scenario, index: usize, action: Action) {
        let Role::Leader(leader) = &self.roles[index] else { return };
        let holds_lease = self.lease.as_ref().is_some_and(|lease| lease.version == leader.lease_version);
        if !holds_lease && !scenario.has(Flaw::RenewalIsUnconditional) {
            return self.step_down(scenario, index);
        }
        let cache = Arc::make_mut(&mut self.caches[index]);
        if action == Action::Release {
            let mut handover = cache.ledger.resign(self.now);
            if scenario.has(Flaw::ReleaseUnderstatesVersions) {
                handover.versions.values_mut().for_each(|version| *version = version.saturating_sub(1));
            }
            if scenario.has(Flaw::ReleaseVouchesForUnseenWrites) && self.now >= cache.ledger.inherited_until() {
                handover.escrow = Bounds::default();
            }
            self.write_lease(scenario, None, handover);
            return self.step_down(scenario, index);
        }
        let proposal = if scenario.has(Flaw::LowerBoundBindsOnlyOnceHeard) && action == Action::RenewUnheard {
            cache.ledger.clone().propose(self.now)
        } else {
            cache.ledger.propose(self.now)
        };
        let lease_version = self.write_lease(scenario, Some(index), proposal.handover.clone());
        let renewed = if scenario.has(Flaw::ClockStopsInAPause) { self.now } else { Moment::ZERO };
        self.roles[index] = Role::Leader(Leader { lease_version, unheard: Some(proposal), renewed });
        if action == Action::Renew {
            self.hear(index);
        }
    }

    fn hear(&mut self, index: usize) {
        if let Role::Leader(leader) = &mut self.roles[index] {
            Arc::make_mut(&mut self.caches[index]).ledger.confirm(leader.unheard.take().unwrap());
        }
    }

    fn step_down(&mut self, scenario: &Scenario, index: usize) {
        self.roles[index] = Role::Candidate(Candidate::default());
        if scenario.followers_watch {
            Arc::make_mut(&mut self.caches[index]).ledger.end_term();
        } else {
            self.caches[index] = Arc::new(Cache::new(scenario));
        }
    }

    fn review(&mut self, scenario: &Scenario, replica: usize, index: usize, clock: Moment) {
        let operation = scenario.operations[index];
        let (name, size) = operation.name_and_size();
        let stored = self.storage.get(name);
        let (write, before) = match (operation, stored) {
            (Operation::Create(..), _) => (Write::Create(Uid::of(&index.to_string())), None),
            (Operation::Resize(..), Some(old)) => {
                (Write::Update { of_version: old.revision.version }, Some(usage(old.size)))
            }
            (Operation::Resize(..), None) => return self.operations[index] = Progress::Over,
        };
        let mut attributes = Attributes {
            key: scenario.key(name),
            write,
            request: Request { before, ..usage(size).into() },
            dry_run: scenario.has(Flaw::NothingIsReserved),
            name_is_free: scenario.has(Flaw::NamesAreNotRead),
        };
        let ledger = &mut Arc::make_mut(&mut self.caches[replica]).ledger;
        let mut verdict = ledger.admit(&attributes, clock);
        if verdict == Verdict::NameInUse && stored.is_none() {
            attributes.name_is_free = true;
            verdict = ledger.admit(&attributes, clock);
        }
        match verdict {
            Verdict::Allow => {
                let is_duplicate = matches!(write, Write::Create(_)) && stored.is_some();
                self.duplicate_holds_room |= is_duplicate && ledger.exists(&attributes.key);
                self.operations[index] = Progress::Allowed { write, at: self.now };
            }
            Verdict::Deny { .. } | Verdict::NameInUse => self.operations[index] = Progress::Over,
            Verdict::Inherited { .. } | Verdict::OverHalf { .. } | Verdict::Wait(_) => {}
        }
    }
}
