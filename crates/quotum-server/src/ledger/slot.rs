//! One name of one kind in one namespace: the object that has it, and the writes that may yet change that.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use quotum_engine::{Name, QuotaSpec, ResourceList, Usage};

use crate::clock::Moment;

/// Beyond this many, a name's reservations are merged, so that a client's retries cannot slow the ledger down.
const MAX_SEPARATE: usize = 8;

/// Names an object of any resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Name,
    /// The plural with its group.
    pub resource: Name,
    pub name: Name,
}

/// A digest of an object's UID, to save memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uid(u64);

impl Uid {
    /// Digests a UID.
    pub fn of(uid: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        uid.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// One revision of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision {
    pub uid: Uid,
    pub version: u64,
}

/// A write, as far as it takes to recognise its outcome in the watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    Create(Uid),
    /// Storage takes it only while the object is still at this version.
    Update {
        of_version: u64,
    },
    /// Merged writes, which no single event settles.
    Several,
}

impl Write {
    /// Whether the write has landed, or never can, by the time its name is at `seen`.
    pub fn is_settled_by(self, seen: Revision) -> bool {
        match self {
            Self::Create(uid) => uid == seen.uid,
            Self::Update { of_version } => seen.version > of_version,
            Self::Several => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Watched {
    pub revision: Revision,
    pub usage: Arc<Usage>,
    /// Not yet seen in the list that is under way.
    pub unlisted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reservation {
    pub write: Write,
    /// All that the object would use, not the difference: the revision it replaces may be one the watch has not shown.
    pub usage: Usage,
    /// From here on the write cannot land.
    pub deadline: Moment,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    pub watched: Option<Watched>,
    pub reserved: Vec<Reservation>,
}

/// What a slot means to one quota.
#[derive(Default)]
pub struct SlotUsage {
    pub watched: ResourceList,
    /// The largest of its reservations.
    pub reserved: ResourceList,
    /// The larger of the two, since only one object can have the name.
    pub charged: ResourceList,
}

impl SlotUsage {
    /// What is charged for reservations alone.
    pub fn held(&self) -> ResourceList {
        if self.reserved.is_empty() {
            return ResourceList::new();
        }
        let mut held = self.charged.clone();
        held.subtract(&self.watched);
        held.retain(|_, amount| amount.is_positive());
        held
    }
}

/// The amounts of `usage` that count in a quota.
pub fn charges(spec: &QuotaSpec, usage: &Usage) -> ResourceList {
    spec.charges(usage).map(|(key, amount)| (key.clone(), amount.clone())).collect()
}

impl Slot {
    /// What the name uses and holds of one quota.
    pub fn usage_in(&self, spec: &QuotaSpec) -> SlotUsage {
        let watched = self.watched.as_ref().map(|watched| charges(spec, &watched.usage)).unwrap_or_default();
        let mut reserved = ResourceList::new();
        self.reserved.iter().for_each(|reservation| reserved.raise_to(&charges(spec, &reservation.usage)));
        let mut charged = watched.clone();
        charged.raise_to(&reserved);
        SlotUsage { watched, reserved, charged }
    }

    /// Whether the watch has shown the outcome of a write already.
    pub fn shows(&self, write: Write) -> bool {
        self.watched.as_ref().is_some_and(|watched| write.is_settled_by(watched.revision))
    }

    /// Whether `write` creates an object under a name that another has, or has reserved.
    pub fn is_used_by_other_than(&self, write: Write) -> bool {
        let is_reserved = self.reserved.iter().any(|reservation| reservation.write != write);
        matches!(write, Write::Create(_)) && (self.watched.is_some() || is_reserved)
    }

    /// Adds a reservation, or merges it into one for the same write.
    pub fn reserve(&mut self, new: Reservation) {
        let crowded = self.reserved.len() >= MAX_SEPARATE;
        let mut alike = self.reserved.iter_mut().filter(|old| old.usage.traits == new.usage.traits);
        let Some(old) = alike.find(|old| crowded || old.write == new.write) else { return self.reserved.push(new) };
        if old.write != new.write {
            old.write = Write::Several;
        }
        old.usage.amounts.raise_to(&new.usage.amounts);
        old.deadline = new.deadline;
    }

    /// Drops the reservations whose writes have landed or never can, now that the name is at `seen`.
    pub fn settle(&mut self, seen: Revision) {
        self.release(|reservation| reservation.write.is_settled_by(seen));
    }

    /// Returns how many reservations were dropped.
    pub fn release(&mut self, over: impl Fn(&Reservation) -> bool) -> usize {
        let released = self.reserved.extract_if(.., |reservation| over(reservation)).count();
        self.reserved.shrink_to_fit();
        released
    }
}
