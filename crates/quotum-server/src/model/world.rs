//! A cluster in miniature around the real [`Ledger`] and [`Candidate`].
//!
//! Only storage, the network and time are modelled. A replica that is paused or has crashed is one that takes no
//! steps, so every interleaving includes those.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use quotum_engine::{Quantity, QuotaSpec, Request, ResourceList, Usage};

use super::{Flaw, Scenario};
use crate::clock::Moment;
use crate::election::{Candidate, Record};
use crate::ledger::{Account, Attributes, Bounds, Key, Ledger, Proposal, QuotaId, Revision, Uid, Verdict, Write};

const RESOURCE: &str = "pods";
const KEY: &str = "requests.cpu";
/// What the promise assumes of storage.
const LANDS_WITHIN: Duration = Duration::from_secs(40);

/// The counter is left out, since it would tell equal states apart.
impl Hash for Account {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.charged, &self.reserved, &self.watched).hash(state);
    }
}

/// What a client wants: to create a pod of this name and size, or to resize it.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Create(&'static str, u64),
    Resize(&'static str, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Tick,
    /// The API server asks a replica about an operation.
    Review(usize, usize),
    /// Storage commits an operation that was allowed. It may never.
    Land(usize),
    Delete(&'static str),
    /// A candidate reads the Lease, and takes it if it may.
    Campaign(usize),
    Renew(usize),
    /// A renewal lands, and the leader has not heard so yet.
    RenewUnheard(usize),
    Hear(usize),
    Release(usize),
    List(usize),
    /// The watch delivers its next event.
    Watch(usize),
    ReadBack(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
struct Pod {
    revision: Revision,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Progress {
    Unasked,
    Allowed { write: Write, at: Moment },
    Over,
}

#[derive(Clone, Debug, PartialEq, Hash)]
struct Leader {
    ledger: Ledger,
    lease_version: String,
    unheard: Option<Proposal>,
    /// How many events it has seen, once it has listed.
    watched: Option<usize>,
    /// Only kept for [`Flaw::ClockStopsInAPause`].
    renewed: Moment,
}

#[derive(Clone, Debug, PartialEq, Hash)]
enum Replica {
    Candidate(Candidate),
    Leader(Arc<Leader>),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct World {
    now: Moment,
    ticks: usize,
    terms: usize,
    lease: Option<Record>,
    pods: BTreeMap<&'static str, Pod>,
    /// Each change, and whether it is a deletion.
    events: Vec<(&'static str, Pod, bool)>,
    operations: Vec<Progress>,
    replicas: [Replica; 2],
}

fn quota() -> QuotaId {
    QuotaId::Cluster("team".into())
}

fn amounts(size: u64) -> ResourceList {
    [(KEY, Quantity::from(size))].into_iter().collect()
}

fn usage(size: u64) -> Usage {
    Usage { amounts: amounts(size), ..Usage::default() }
}

/// Each pod has a namespace to itself.
fn key(name: &str) -> Key {
    Key { namespace: name.into(), resource: RESOURCE.into(), name: name.into() }
}

impl Operation {
    fn parts(self) -> (&'static str, u64) {
        let (Self::Create(name, size) | Self::Resize(name, size)) = self;
        (name, size)
    }
}

impl World {
    /// Replica 0 leads.
    pub fn start(scenario: &Scenario) -> Self {
        let mut world = Self {
            now: Duration::from_secs(1),
            ticks: 0,
            terms: 0,
            lease: None,
            pods: BTreeMap::new(),
            events: Vec::new(),
            operations: vec![Progress::Unasked; scenario.operations.len()],
            replicas: [0, 1].map(|_| Replica::Candidate(Candidate::default())),
        };
        for (name, size) in scenario.existing {
            world.store(name, Uid::of(name), *size);
        }
        for step in [Step::Campaign(0), Step::Renew(0), Step::List(0)].iter().chain(scenario.opening) {
            world.take(scenario, *step);
        }
        world
    }

    pub fn used(&self) -> u64 {
        self.pods.values().map(|pod| pod.size).sum()
    }

    pub fn terms(&self) -> usize {
        self.terms
    }

    /// Whether each leader that has caught up and holds no reservation charges exactly what exists.
    pub fn is_exact_at_rest(&self) -> bool {
        self.replicas.iter().all(|replica| match replica {
            Replica::Leader(leader) if leader.watched == Some(self.events.len()) && leader.ledger.unsettled() == 0 => {
                *leader.ledger.account(&quota()).unwrap().charged.amount(KEY) == self.used().into()
            }
            _ => true,
        })
    }

    pub fn steps(&self, scenario: &Scenario, steps: &mut Vec<Step>) {
        steps.extend((self.ticks < scenario.ticks.len()).then_some(Step::Tick));
        let deletable = scenario.existing.iter().map(|(name, _)| *name);
        let is_original = |name: &&str| self.pods.get(name).is_some_and(|pod| pod.revision.uid == Uid::of(name));
        steps.extend(deletable.filter(is_original).map(Step::Delete));
        let operations = |wanted: fn(&Progress) -> bool| {
            (0..self.operations.len()).filter(move |&operation| wanted(&self.operations[operation]))
        };
        steps.extend(operations(|operation| matches!(operation, Progress::Allowed { .. })).map(Step::Land));
        for (index, replica) in self.replicas.iter().enumerate() {
            let Replica::Leader(leader) = replica else {
                steps.extend((self.terms < scenario.terms).then_some(Step::Campaign(index)));
                continue;
            };
            // Operations are reviewed in order, and land in any.
            steps.extend(
                operations(|operation| matches!(operation, Progress::Unasked))
                    .take(1)
                    .map(|operation| Step::Review(index, operation)),
            );
            steps.extend([Step::Renew(index), Step::List(index), Step::ReadBack(index)]);
            steps.extend(leader.watched.filter(|seen| *seen < self.events.len()).map(|_| Step::Watch(index)));
            steps.extend(leader.unheard.as_ref().map(|_| Step::Hear(index)));
            steps.extend(scenario.unheard_renewals.then_some(Step::RenewUnheard(index)));
            steps.extend(scenario.releases.then_some(Step::Release(index)));
        }
    }

    pub fn take(&mut self, scenario: &Scenario, step: Step) {
        match step {
            Step::Tick => self.tick(scenario),
            Step::Land(operation) => self.land(scenario, operation),
            Step::Delete(name) => {
                let mut pod = self.pods.remove(name).unwrap();
                pod.revision.version = self.events.len() as u64 + 1;
                self.events.push((name, pod, true));
            }
            Step::Campaign(index) => self.campaign(scenario, index),
            Step::Review(index, _)
            | Step::Renew(index)
            | Step::RenewUnheard(index)
            | Step::Hear(index)
            | Step::Release(index)
            | Step::List(index)
            | Step::Watch(index)
            | Step::ReadBack(index) => {
                let deposed = Replica::Candidate(Candidate::default());
                let Replica::Leader(mut leader) = std::mem::replace(&mut self.replicas[index], deposed) else { return };
                if self.lead(scenario, Arc::make_mut(&mut leader), step) {
                    self.replicas[index] = Replica::Leader(leader);
                }
            }
        }
    }

    fn tick(&mut self, scenario: &Scenario) {
        self.now += Duration::from_secs(scenario.ticks[self.ticks]);
        self.ticks += 1;
        for operation in self.operations.iter_mut().filter(|_| !scenario.has(Flaw::WritesLandAtAnyTime)) {
            if matches!(operation, Progress::Allowed { at, .. } if *at + LANDS_WITHIN <= self.now) {
                *operation = Progress::Over;
            }
        }
    }

    fn store(&mut self, name: &'static str, uid: Uid, size: u64) {
        let pod = Pod { revision: Revision { uid, version: self.events.len() as u64 + 1 }, size };
        self.pods.insert(name, pod);
        self.events.push((name, pod, false));
    }

    fn land(&mut self, scenario: &Scenario, operation: usize) {
        let (name, size) = scenario.operations[operation].parts();
        let Progress::Allowed { write, .. } = std::mem::replace(&mut self.operations[operation], Progress::Over) else {
            return;
        };
        match (write, self.pods.get(name).map(|pod| pod.revision)) {
            (Write::Create(uid), None) => self.store(name, uid, size),
            (Write::Update { of_version }, Some(old)) if old.version == of_version => self.store(name, old.uid, size),
            _ => {}
        }
    }

    /// Writing the same thing at the same moment gives the same version, which keeps the states finite.
    fn write_lease(&mut self, scenario: &Scenario, held: bool, escrow: Bounds) -> String {
        let escrow = if scenario.has(Flaw::EscrowIsNotStored) { Bounds::default() } else { escrow };
        let mut version = std::hash::DefaultHasher::new();
        (self.terms, held, self.now, &escrow).hash(&mut version);
        let version = version.finish().to_string();
        self.lease = Some(Record { version: version.clone(), holder: held.then(|| self.terms.to_string()), escrow });
        version
    }

    fn campaign(&mut self, scenario: &Scenario, index: usize) {
        let Replica::Candidate(candidate) = &mut self.replicas[index] else { return };
        let clock = if scenario.has(Flaw::CandidateIsImpatient) { self.now * 5 } else { self.now };
        let Some(inherited) = candidate.observe(self.lease.as_ref(), clock) else { return };
        self.terms += 1;
        let passed_on =
            if scenario.has(Flaw::InheritanceIsNotPassedOn) { Bounds::default() } else { inherited.clone() };
        let lease_version = self.write_lease(scenario, true, passed_on);

        let mut ledger = Ledger::new(inherited, self.now);
        ledger.set_quota(
            &quota(),
            QuotaSpec { hard: amounts(scenario.hard), ..QuotaSpec::default() },
            ResourceList::new(),
        );
        for operation in scenario.operations {
            ledger.bind(&quota(), &operation.parts().0.into(), true);
        }
        let leader = Leader { ledger, lease_version, unheard: None, watched: None, renewed: Moment::ZERO };
        self.replicas[index] = Replica::Leader(Arc::new(leader));
    }

    /// Returns whether the replica still thinks that it leads.
    fn lead(&mut self, scenario: &Scenario, leader: &mut Leader, step: Step) -> bool {
        let stopped = scenario.has(Flaw::ClockStopsInAPause) && matches!(step, Step::Review(..) | Step::ReadBack(_));
        let now = if stopped { leader.renewed } else { self.now };
        let holds_lease = self.lease.as_ref().is_some_and(|lease| lease.version == leader.lease_version)
            || scenario.has(Flaw::RenewalIsUnconditional);
        match step {
            Step::Renew(_) | Step::RenewUnheard(_) | Step::Release(_) if !holds_lease => return false,
            Step::Renew(_) | Step::RenewUnheard(_) => {
                let unnoticed = scenario.has(Flaw::LowerBoundBindsOnlyOnceHeard);
                let proposal = if unnoticed && matches!(step, Step::RenewUnheard(_)) {
                    leader.ledger.clone().propose(now)
                } else {
                    leader.ledger.propose(now)
                };
                leader.lease_version = self.write_lease(scenario, true, proposal.bounds.clone());
                leader.unheard = Some(proposal);
                if scenario.has(Flaw::ClockStopsInAPause) {
                    leader.renewed = now;
                }
                if let Step::Renew(index) = step {
                    self.lead(scenario, leader, Step::Hear(index));
                }
            }
            Step::Hear(_) => leader.ledger.confirm(leader.unheard.take().unwrap()),
            Step::Release(_) => {
                self.write_lease(scenario, false, leader.ledger.resign(now));
                return false;
            }
            Step::Review(_, operation) => self.review(scenario, leader, operation, now),
            Step::List(_) => {
                let since = if scenario.has(Flaw::FirstListEndsTheHold) { now + LANDS_WITHIN } else { now };
                leader.ledger.list_started(RESOURCE, since);
                for (name, pod) in &self.pods {
                    leader.ledger.observe(&key(name), pod.revision, Some(Arc::new(usage(pod.size))));
                }
                leader.ledger.list_done(RESOURCE);
                leader.watched = Some(self.events.len());
            }
            Step::Watch(_) => {
                let (name, pod, deleted) = self.events[leader.watched.unwrap()];
                leader.ledger.observe(&key(name), pod.revision, (!deleted).then(|| Arc::new(usage(pod.size))));
                leader.watched = leader.watched.map(|seen| seen + 1);
            }
            Step::ReadBack(_) => {
                for key in leader.ledger.overdue(now) {
                    let found = self.pods.get(key.name.as_str()).filter(|_| !scenario.has(Flaw::ExpiryNeedsNoRead));
                    leader.ledger.read_back(&key, now, found.map(|pod| pod.revision.version));
                }
            }
            Step::Tick | Step::Land(_) | Step::Delete(_) | Step::Campaign(_) => unreachable!("not a leader's step"),
        }
        true
    }

    fn review(&mut self, scenario: &Scenario, leader: &mut Leader, index: usize, clock: Moment) {
        let operation = scenario.operations[index];
        let (name, size) = operation.parts();
        let (write, before) = match (operation, self.pods.get(name)) {
            (Operation::Create(..), _) => (Write::Create(Uid::of(&index.to_string())), None),
            (Operation::Resize(..), Some(old)) => {
                (Write::Update { of_version: old.revision.version }, Some(usage(old.size)))
            }
            (Operation::Resize(..), None) => return self.operations[index] = Progress::Over,
        };
        let request = Request { before, ..usage(size).into() };
        let attributes = Attributes { key: key(name), write, request, dry_run: scenario.has(Flaw::NothingIsReserved) };
        match leader.ledger.admit(&attributes, clock) {
            Verdict::Allow => self.operations[index] = Progress::Allowed { write, at: self.now },
            Verdict::Deny { .. } => self.operations[index] = Progress::Over,
            Verdict::Inherited { .. } | Verdict::Wait(_) => {}
        }
    }
}
