//! Who uses what, and what has been promised. Events and time go in and decisions come out; nothing here does I/O.
//!
//! ```text
//! watch events ──► Slot (one name: watched usage, reservations) ──► Account (one quota's totals)
//!      reviews ──► admit: judge by the accounts, check the Escrow, reserve in the slot
//! ```
//!
//! Slots are kept by namespace, so that usage follows a namespace from quota to quota.

mod account;
mod admit;
mod escrow;
mod slot;
mod sync;
mod term;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Name, QuotaSpec, Release, ResourceList, Traits};

pub use account::{Account, QuotaId, resources_of};
pub use admit::{Attributes, Verdict, Wait};
pub use escrow::{Bounds, Handover, Proposal};
pub use slot::{Key, Revision, Uid, Write};
pub use sync::{Counted, SyncState};
pub use term::Holders;

use escrow::Escrow;
use slot::{Slot, SlotUsage};

use crate::settings::Mode;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Namespace {
    /// By resource and name.
    slots: BTreeMap<Name, BTreeMap<Name, Slot>>,
    /// Its own quotas come first.
    quotas: BTreeSet<QuotaId>,
}

/// Every replica keeps one. It answers only between [`Ledger::begin_term`] and the end of that term.
#[derive(Clone, Debug, Default)]
#[cfg_attr(test, derive(PartialEq))]
pub struct Ledger {
    release: Release,
    counted: BTreeMap<Name, Counted>,
    namespaces: BTreeMap<Name, Namespace>,
    accounts: BTreeMap<QuotaId, Account>,
    /// The slots that hold a reservation.
    unsettled: BTreeSet<Key>,
    escrow: Escrow,
    draining: bool,
    generations: u64,
}

/// For the model checker, whose worlds all have one release.
#[cfg(test)]
impl std::hash::Hash for Ledger {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let Self { release: _, counted, namespaces, accounts, unsettled, escrow, draining, generations } = self;
        (counted, namespaces, accounts, unsettled, escrow, draining, generations).hash(state);
    }
}

impl Ledger {
    /// The release decides which resources a quota's keys count.
    pub fn new(release: Release) -> Self {
        Self { release, ..Self::default() }
    }

    /// The running totals of a quota.
    pub fn account(&self, id: &QuotaId) -> Option<&Account> {
        self.accounts.get(id)
    }

    /// The quotas that bind a namespace, its own first.
    pub fn accounts_of(&self, namespace: &str) -> impl Iterator<Item = (&QuotaId, &Account)> + Clone {
        let ids = self.namespaces.get(namespace).into_iter().flat_map(|namespace| &namespace.quotas);
        ids.map(|id| (id, &self.accounts[id]))
    }

    /// Adds or changes a quota, which keeps its namespaces.
    pub fn set_quota(&mut self, id: &QuotaId, spec: QuotaSpec, reported: ResourceList) {
        if let Some(account) = self.accounts.get_mut(id).filter(|account| *account.spec == spec) {
            account.reported = reported;
            return;
        }
        let account = Account { reported, ..Account::new(spec, self.release) };
        if id.is_cluster() {
            account.resources.iter().for_each(|resource| self.start_counting(resource));
        }
        let namespaces = self.remove_quota(id);
        self.accounts.insert(id.clone(), account);
        for namespace in namespaces {
            self.bind(id, &namespace);
        }
    }

    /// Puts a cluster quota on trial, or ends that.
    pub fn set_mode(&mut self, id: &QuotaId, mode: Mode) {
        if let Some(account) = self.accounts.get_mut(id) {
            account.mode = mode;
        }
    }

    /// What scopes see of the object that has a name, and of each write that may yet change it.
    pub fn traits_of(&self, key: &Key) -> impl Iterator<Item = &Traits> {
        self.slot(key).into_iter().flat_map(|slot| {
            let reserved = slot.reserved.iter().map(|reservation| &reservation.usage.traits);
            slot.watched.iter().map(|watched| &watched.usage.traits).chain(reserved)
        })
    }

    /// Returns the namespaces that it bound.
    pub fn remove_quota(&mut self, id: &QuotaId) -> Vec<Name> {
        let Some(account) = self.accounts.remove(id) else { return Vec::new() };
        for name in account.watched.keys() {
            if let Some(namespace) = self.namespaces.get_mut(name) {
                namespace.quotas.remove(id);
            }
            self.prune(name);
        }
        if id.is_cluster() {
            account.resources.iter().for_each(|resource| self.stop_counting(resource));
        }
        account.watched.into_keys().collect()
    }

    /// Puts a namespace under a quota, with all that it uses.
    pub fn bind(&mut self, id: &QuotaId, name: &Name) {
        let Some(account) = self.accounts.get_mut(id) else { return };
        let namespace = self.namespaces.entry(name.clone()).or_default();
        if namespace.quotas.insert(id.clone()) {
            account.watched.insert(name.clone(), ResourceList::new());
            for slot in namespace.slots.values().flat_map(BTreeMap::values) {
                account.exchange(name, &SlotUsage::default(), &slot.usage_in(&account.spec));
            }
            account.revision += 1;
        }
    }

    /// Takes a namespace out of a quota.
    pub fn unbind(&mut self, id: &QuotaId, name: &Name) {
        let (Some(account), Some(namespace)) = (self.accounts.get_mut(id), self.namespaces.get_mut(name)) else {
            return;
        };
        if namespace.quotas.remove(id) {
            for slot in namespace.slots.values().flat_map(BTreeMap::values) {
                account.exchange(name, &slot.usage_in(&account.spec), &SlotUsage::default());
            }
            account.watched.remove(name);
            account.revision += 1;
            self.prune(name);
        }
    }

    fn start_counting(&mut self, resource: &Name) {
        let counted = self.counted.entry(resource.clone()).or_default();
        counted.quotas += 1;
        if counted.quotas == 1 {
            self.relist(resource);
        }
    }

    fn stop_counting(&mut self, resource: &Name) {
        let counted = self.counted.get_mut(resource).expect("counted since the quota was set");
        counted.quotas -= 1;
        if counted.quotas == 0 {
            self.change_all(resource, |_| true, |slot| *slot = Slot::default());
            self.counted.remove(resource);
        }
    }

    fn prune(&mut self, name: &str) {
        if self.namespaces.get(name).is_some_and(|namespace| *namespace == Namespace::default()) {
            self.namespaces.remove(name);
        }
    }

    fn slot(&self, key: &Key) -> Option<&Slot> {
        self.namespaces.get(&key.namespace)?.slots.get(&key.resource)?.get(&key.name)
    }

    /// The one way in which a slot changes, so that every account follows.
    fn change<T>(&mut self, key: &Key, edit: impl FnOnce(&mut Slot) -> T) -> T {
        let namespace = self.namespaces.entry(key.namespace.clone()).or_default();
        let slots = namespace.slots.entry(key.resource.clone()).or_default();
        let slot = slots.entry(key.name.clone()).or_default();
        let before: Vec<_> = namespace.quotas.iter().map(|id| slot.usage_in(&self.accounts[id].spec)).collect();
        let outcome = edit(slot);
        for (id, before) in namespace.quotas.iter().zip(before) {
            let account = self.accounts.get_mut(id).expect("a bound quota has an account");
            account.exchange(&key.namespace, &before, &slot.usage_in(&account.spec));
        }
        if slot.reserved.is_empty() {
            self.unsettled.remove(key);
        } else {
            self.unsettled.insert(key.clone());
        }
        if *slot == Slot::default() {
            slots.remove(&key.name);
            namespace.slots.retain(|_, slots| !slots.is_empty());
            self.prune(&key.namespace);
        }
        outcome
    }

    fn change_all(&mut self, resource: &str, wanted: impl Fn(&Slot) -> bool, edit: impl Fn(&mut Slot)) {
        let mut keys = Vec::new();
        for (namespace, contents) in &self.namespaces {
            let slots = contents.slots.get(resource).into_iter().flatten().filter(|(_, slot)| wanted(slot));
            let key = |name: &Name| Key { namespace: namespace.clone(), resource: resource.into(), name: name.clone() };
            keys.extend(slots.map(|(name, _)| key(name)));
        }
        for key in keys {
            self.change(&key, &edit);
        }
    }
}
