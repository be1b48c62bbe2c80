//! A replica's ledger, and the list and watch that feed it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use quotum_engine::{Quantity, QuotaSpec, ResourceList, Usage};

use super::scenario::{Action, Flaw, RESOURCE, Scenario};
use super::storage::Storage;
use crate::clock::Moment;
use crate::ledger::{Account, Ledger, QuotaId};

const KEY: &str = "requests.cpu";
/// What the promise assumes of storage.
pub const LANDS_WITHIN: Duration = Duration::from_secs(40);

/// The counter is left out, since it would tell equal states apart.
impl Hash for Account {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.charged, &self.reserved, &self.watched, &self.held).hash(state);
    }
}

/// What one replica knows.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Cache {
    pub ledger: Ledger,
    /// How many events it has seen, once it has listed.
    pub watched: Option<usize>,
    /// The version of the list that is under way.
    listing: Option<usize>,
}

fn quota() -> QuotaId {
    QuotaId::Cluster("team".into())
}

fn amounts(size: u64) -> ResourceList {
    [(KEY, Quantity::from(size))].into_iter().collect()
}

/// Of a pod of this size.
pub fn usage(size: u64) -> Usage {
    Usage { amounts: amounts(size), ..Usage::default() }
}

impl Cache {
    /// Knows the quota, and no pod.
    pub fn new(scenario: &Scenario) -> Self {
        let mut ledger = Ledger::default();
        let spec = QuotaSpec { hard: amounts(scenario.hard), ..QuotaSpec::default() };
        ledger.set_quota(&quota(), spec, ResourceList::new());
        for operation in scenario.operations {
            ledger.bind(&quota(), &scenario.key(operation.name_and_size().0).namespace);
        }
        Self { ledger, watched: None, listing: None }
    }

    /// Whether it charges exactly what exists, if it has caught up and holds no reservation.
    pub fn is_exact_at_rest(&self, storage: &Storage) -> bool {
        let account = self.ledger.account(&quota()).unwrap();
        let is_at_rest = self.watched == Some(storage.version()) && self.ledger.unsettled() == 0;
        !is_at_rest || (*account.charged.amount(KEY) == storage.used().into() && account.held.is_empty())
    }

    /// What the list or the watch may deliver next.
    pub fn next_delivery(&self, storage: &Storage) -> Option<Action> {
        if self.listing.is_some() {
            return Some(Action::EndList);
        }
        (self.watched? < storage.version()).then_some(Action::Watch)
    }

    pub fn begin_list(&mut self, scenario: &Scenario, storage: &Storage, now: Moment) {
        let since = if scenario.has(Flaw::FirstListEndsTheHold) { now + LANDS_WITHIN } else { now };
        self.ledger.list_started(RESOURCE, since);
        self.listing = Some(storage.version());
    }

    pub fn end_list(&mut self, scenario: &Scenario, storage: &Storage, now: Moment) {
        let version = self.listing.take().unwrap();
        if scenario.has(Flaw::ListFromBeforeTheTermIsTrusted) {
            self.ledger.list_started(RESOURCE, now);
        }
        for (name, pod) in storage.pods_at(version) {
            self.ledger.observe(&scenario.key(name), pod.revision, Some(Arc::new(usage(pod.size))));
        }
        self.ledger.list_done(RESOURCE, version as u64);
        self.watched = Some(version);
    }

    pub fn watch(&mut self, scenario: &Scenario, storage: &Storage) {
        let seen = self.watched.unwrap();
        let event = storage.events[seen];
        let usage = (!event.is_deletion).then(|| Arc::new(usage(event.pod.size)));
        self.ledger.observe(&scenario.key(event.name), event.pod.revision, usage);
        self.watched = Some(seen + 1);
    }

    pub fn read_back(&mut self, scenario: &Scenario, storage: &Storage, now: Moment) {
        for key in self.ledger.overdue(now) {
            let found = if scenario.has(Flaw::ExpiryNeedsNoRead) { None } else { storage.get(&key.name) };
            self.ledger.read_back(&key, now, found.map(|pod| pod.revision.version));
        }
    }
}
