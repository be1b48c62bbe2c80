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
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quotum_engine::{Name, QuotaSpec, ResourceList, Usage};

pub use account::{Account, QuotaId, countable_by};
pub use admit::{Attributes, Verdict, Wait};
pub use escrow::{Bounds, Proposal};
pub use slot::{Key, Revision, Uid, Write};

use crate::clock::Moment;
use escrow::{ByQuota, Escrow};
use slot::{Slot, SlotUsage, Watched};

/// How far the objects of a resource are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum SyncState {
    #[default]
    Pending,
    /// By a list that began at this moment, and the watch after it.
    Listed(Moment),
    /// The cluster does not serve it.
    Absent,
    Unreadable(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Counted {
    sync_state: SyncState,
    /// How many cluster quotas count it.
    quotas: usize,
    /// `None` if no list began in this generation, so that the end of an earlier one means nothing.
    listing_since: Option<Moment>,
    generation: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Namespace {
    /// By resource and name.
    slots: BTreeMap<Name, BTreeMap<Name, Slot>>,
    /// Its own quotas come first.
    quotas: BTreeSet<QuotaId>,
}

#[derive(Clone, Debug)]
#[cfg_attr(test, derive(PartialEq, Hash))]
pub struct Ledger {
    counted: BTreeMap<Name, Counted>,
    namespaces: BTreeMap<Name, Namespace>,
    accounts: BTreeMap<QuotaId, Account>,
    /// The slots that hold a reservation.
    unsettled: BTreeSet<Key>,
    escrow: Escrow,
    draining: bool,
    generations: u64,
}

/// Quotas, and the namespaces that they bind.
impl Ledger {
    pub fn new(inherited: Bounds, now: Moment) -> Self {
        Self {
            counted: BTreeMap::new(),
            namespaces: BTreeMap::new(),
            accounts: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            escrow: Escrow::new(inherited, now),
            draining: false,
            generations: 0,
        }
    }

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
        let account = Account { reported, ..Account::new(spec) };
        for resource in account.resources.iter().filter(|_| id.is_cluster()) {
            self.generations += 1;
            let fresh = Counted { generation: self.generations, ..Counted::default() };
            self.counted.entry(resource.clone()).or_insert(fresh).quotas += 1;
        }
        let namespaces = self.remove_quota(id);
        self.accounts.insert(id.clone(), account);
        for namespace in namespaces {
            self.bind(id, &namespace, true);
        }
    }

    /// Returns the namespaces that it bound.
    pub fn remove_quota(&mut self, id: &QuotaId) -> Vec<Name> {
        let Some(account) = self.accounts.remove(id) else { return Vec::new() };
        for name in account.watched.keys() {
            self.namespaces.get_mut(name).map(|namespace| namespace.quotas.remove(id));
            self.prune(name);
        }
        for resource in account.resources.iter().filter(|_| id.is_cluster()) {
            let counted = self.counted.get_mut(resource).expect("counted since the quota was set");
            counted.quotas -= 1;
            if counted.quotas == 0 {
                self.change_all(resource, |_| true, |slot| *slot = Slot::default());
                self.counted.remove(resource);
            }
        }
        account.watched.into_keys().collect()
    }

    /// Puts a namespace under a quota, or takes it out. Returns whether that changed anything.
    pub fn bind(&mut self, id: &QuotaId, name: &Name, bound: bool) -> bool {
        let account = self.accounts.get_mut(id);
        let Some(account) = account.filter(|account| account.watched.contains_key(name) != bound) else { return false };
        let namespace = self.namespaces.entry(name.clone()).or_default();
        account.watched.entry(name.clone()).or_default();
        for slot in namespace.slots.values().flat_map(BTreeMap::values) {
            let (nothing, share) = (SlotUsage::default(), slot.usage_in(&account.spec));
            let (before, after) = if bound { (nothing, share) } else { (share, nothing) };
            account.exchange(name, &before, &after);
        }
        account.revision += 1;
        if bound {
            namespace.quotas.insert(id.clone());
        } else {
            namespace.quotas.remove(id);
            account.watched.remove(name);
            self.prune(name);
        }
        true
    }

    fn prune(&mut self, name: &str) {
        if self.namespaces.get(name).is_some_and(|namespace| *namespace == Namespace::default()) {
            self.namespaces.remove(name);
        }
    }
}

/// What the lists and watches show.
impl Ledger {
    /// The resources that some cluster quota counts.
    pub fn counted(&self) -> impl Iterator<Item = (&Name, &SyncState)> {
        self.counted.iter().map(|(resource, counted)| (resource, &counted.sync_state))
    }

    /// The counted resources, by a number that is new each time one starts to be counted and so needs a list.
    pub fn generations(&self) -> BTreeMap<u64, Name> {
        self.counted.iter().map(|(resource, counted)| (counted.generation, resource.clone())).collect()
    }

    pub fn sync_state(&self, resource: &str) -> Option<&SyncState> {
        self.counted.get(resource).map(|counted| &counted.sync_state)
    }

    pub fn objects(&self) -> usize {
        self.namespaces.values().flat_map(|namespace| namespace.slots.values()).map(BTreeMap::len).sum()
    }

    /// A consistent list is *about to* be asked for.
    pub fn list_started(&mut self, resource: &str, now: Moment) {
        let Some(counted) = self.counted.get_mut(resource) else { return };
        counted.listing_since = Some(now);
        let slots = self.namespaces.values_mut().filter_map(|namespace| namespace.slots.get_mut(resource));
        let watched = slots.flat_map(BTreeMap::values_mut).filter_map(|slot| slot.watched.as_mut());
        watched.for_each(|watched| watched.unlisted = true);
    }

    pub fn list_done(&mut self, resource: &str) {
        let Some(counted) = self.counted.get_mut(resource) else { return };
        let Some(since) = counted.listing_since.take() else { return };
        counted.sync_state = SyncState::Listed(since);
        let unlisted = |slot: &Slot| slot.watched.as_ref().is_some_and(|watched| watched.unlisted);
        self.change_all(resource, unlisted, |slot| slot.watched = None);
    }

    /// The resource is absent or unreadable. Its reservations stay, since that may not last.
    pub fn set_unavailable(&mut self, resource: &str, sync_state: SyncState) {
        if let Some(counted) = self.counted.get_mut(resource) {
            counted.sync_state = sync_state;
            self.change_all(resource, |_| true, |slot| slot.watched = None);
        }
    }

    /// An object is at `revision`, and uses `usage` there; `None` if that is its deletion.
    pub fn observe(&mut self, key: &Key, revision: Revision, usage: Option<Arc<Usage>>) {
        if self.counted.contains_key(&key.resource) {
            self.change(key, |slot| {
                slot.watched = usage.map(|usage| Watched { revision, usage, unlisted: false });
                slot.settle(revision);
            });
        }
    }

    /// The names with a reservation whose write can no longer land.
    pub fn overdue(&self, now: Moment) -> Vec<Key> {
        let is_overdue = |slot: &Slot| slot.reserved.iter().any(|reservation| reservation.deadline <= now);
        self.unsettled.iter().filter(|key| self.slot(key).is_some_and(is_overdue)).cloned().collect()
    }

    /// A consistent read that began at `since` found the name at `version`, or free. Unless the watch is behind that,
    /// whatever was overdue by then did not land. Returns how many reservations that ends.
    pub fn read_back(&mut self, key: &Key, since: Moment, version: Option<u64>) -> usize {
        self.change(key, |slot| {
            let watched = slot.watched.as_ref().map(|watched| watched.revision.version);
            slot.release(|reservation| reservation.deadline <= since && watched >= version)
        })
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

/// The Lease.
impl Ledger {
    pub fn in_tenure(&self, now: Moment) -> bool {
        self.escrow.in_tenure(now)
    }

    /// A list that begins from here on shows all that earlier leaders allowed.
    pub fn inherited_until(&self) -> Moment {
        self.escrow.inherited_until()
    }

    /// How many names hold a reservation.
    pub fn unsettled(&self) -> usize {
        self.unsettled.len()
    }

    /// What the renewal that is *about to* be sent must store.
    pub fn propose(&mut self, now: Moment) -> Proposal {
        self.escrow.propose(self.reserved(), now)
    }

    pub fn confirm(&mut self, proposal: Proposal) {
        self.escrow.confirm(proposal);
    }

    /// Stops admitting, so that reservations can settle before a hand-over.
    pub fn drain(&mut self) {
        self.draining = true;
    }

    /// Stops answering, and gives what the released Lease must store.
    pub fn resign(&mut self, now: Moment) -> Bounds {
        self.escrow.resign(self.reserved(), now)
    }

    fn reserved(&self) -> ByQuota {
        let holding = self.accounts.iter().filter(|(id, account)| id.is_cluster() && !account.reserved.is_empty());
        holding.map(|(id, account)| (id.name().clone(), account.reserved.clone())).collect()
    }
}
