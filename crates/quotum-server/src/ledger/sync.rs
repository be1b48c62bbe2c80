//! What the lists and watches show, and how far that can be trusted.
//!
//! A follower watches too, but its watch may lag behind the leader's. So when a term begins, each resource is
//! [`SyncState::Behind`] until its watch has got to the version that the last leader stored, or it has been listed
//! again. Whatever was admitted and lies beyond that version is covered by the escrow.

use std::collections::BTreeMap;
use std::sync::Arc;

use quotum_engine::{Name, Usage};

use super::slot::{Slot, Watched};
use super::{Key, Ledger, Revision};
use crate::clock::Moment;

/// How far the objects of a resource are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SyncState {
    /// The first list has not ended.
    #[default]
    Pending,
    /// Listed and watched, but perhaps without what an earlier leader admitted.
    Behind,
    /// All that was admitted and stored before this moment is known, but for what the inherited escrow covers.
    Synced(Moment),
    /// The cluster does not serve it.
    Absent,
}

/// A resource that some cluster quota counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counted {
    pub sync_state: SyncState,
    /// Why its list or watch keeps failing.
    pub failure: Option<String>,
    /// The resourceVersion up to which every change has been seen.
    watched_version: u64,
    /// Changes whenever the resource must be listed afresh.
    pub generation: u64,
    /// How many cluster quotas count it.
    pub(super) quotas: usize,
    /// The highest resourceVersion of any object seen. Unlike that of a list, every watch comes to it.
    pub(super) newest_version: u64,
    /// The state that the list under way will lead to.
    after_list: Option<SyncState>,
    /// Once the watch is at this version, the resource is synced as of this moment.
    target: Option<(u64, Moment)>,
}

impl Counted {
    /// Distrusts what is known, until the watch is at the last leader's `version`, if that left one.
    pub(super) fn begin_term(&mut self, version: Option<u64>, now: Moment) {
        if let SyncState::Synced(_) = self.sync_state {
            self.sync_state = SyncState::Behind;
        }
        if self.after_list.is_some() {
            self.after_list = Some(SyncState::Behind);
        }
        self.target = version.map(|version| (version, now));
        self.reach(self.watched_version);
    }

    /// Whether it is behind, and will not be once its watch has got to a known version.
    pub fn is_catching_up(&self) -> bool {
        self.sync_state == SyncState::Behind && self.target.is_some()
    }

    fn reach(&mut self, version: u64) {
        self.watched_version = version;
        if let (SyncState::Behind, Some((target, since))) = (self.sync_state, self.target)
            && version >= target
        {
            self.sync_state = SyncState::Synced(since);
            self.target = None;
        }
    }
}

impl Ledger {
    /// The resources that some cluster quota counts.
    pub fn counted(&self) -> &BTreeMap<Name, Counted> {
        &self.counted
    }

    /// How many names of a resource are in use or reserved.
    pub fn objects(&self, resource: &str) -> usize {
        self.namespaces.values().filter_map(|namespace| namespace.slots.get(resource)).map(BTreeMap::len).sum()
    }

    /// Whether the watch has shown an object of this name.
    pub fn exists(&self, key: &Key) -> bool {
        self.slot(key).is_some_and(|slot| slot.watched.is_some())
    }

    /// Asks for a new list of the resource. What is known stays good meanwhile.
    pub fn relist(&mut self, resource: &str) {
        if let Some(counted) = self.counted.get_mut(resource) {
            self.generations += 1;
            counted.generation = self.generations;
        }
    }

    /// A consistent list is *about to* be asked for.
    pub fn list_started(&mut self, resource: &str, now: Moment) {
        let Some(counted) = self.counted.get_mut(resource) else { return };
        counted.after_list = Some(SyncState::Synced(now));
        for slots in self.namespaces.values_mut().filter_map(|namespace| namespace.slots.get_mut(resource)) {
            for watched in slots.values_mut().filter_map(|slot| slot.watched.as_mut()) {
                watched.unlisted = true;
            }
        }
    }

    /// The list has ended, and was of this resourceVersion.
    pub fn list_done(&mut self, resource: &str, version: u64) {
        let Some(counted) = self.counted.get_mut(resource) else { return };
        let Some(sync_state) = counted.after_list.take() else { return };
        // A list that began before this term is no older than the watch before it, which may have caught up.
        if sync_state != SyncState::Behind || !matches!(counted.sync_state, SyncState::Synced(_)) {
            counted.sync_state = sync_state;
        }
        counted.reach(version);
        let unlisted = |slot: &Slot| slot.watched.as_ref().is_some_and(|watched| watched.unlisted);
        self.change_all(resource, unlisted, |slot| slot.watched = None);
    }

    /// The cluster does not serve the resource. Its reservations stay, since that may not last.
    pub fn set_absent(&mut self, resource: &str) {
        if let Some(counted) = self.counted.get_mut(resource) {
            counted.sync_state = SyncState::Absent;
            self.change_all(resource, |_| true, |slot| slot.watched = None);
        }
    }

    /// Notes that the resource cannot be followed, or can again. Returns whether that is news.
    pub fn set_failure(&mut self, resource: &str, failure: Option<String>) -> bool {
        let Some(counted) = self.counted.get_mut(resource) else { return false };
        let is_news = counted.failure != failure;
        counted.failure = failure;
        is_news
    }

    /// An object is at `revision`, and uses `usage` there; `None` if that is its deletion.
    pub fn observe(&mut self, key: &Key, revision: Revision, usage: Option<Arc<Usage>>) {
        let Some(counted) = self.counted.get_mut(&key.resource) else { return };
        // An aggregated API may have versions that are no numbers. No successor can then catch up by them.
        let ordered = if revision.version == 0 { u64::MAX } else { revision.version };
        counted.newest_version = counted.newest_version.max(ordered);
        // The items of a list come in no order of versions.
        if counted.after_list.is_none() {
            counted.reach(revision.version);
        }
        self.change(key, |slot| {
            slot.watched = usage.map(|usage| Watched { revision, usage, unlisted: false });
            slot.settle(revision);
        });
    }

    /// The usage of an object has changed with no write to it.
    pub fn recount(&mut self, key: &Key, usage: Arc<Usage>) {
        self.change(key, |slot| {
            if let Some(watched) = &mut slot.watched {
                watched.usage = usage;
            }
        });
    }
}
