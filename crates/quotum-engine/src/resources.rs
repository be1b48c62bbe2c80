//! Amounts by resource name.

use std::cell::RefCell;
use std::fmt;
use std::hash::BuildHasher;

use ecow::EcoVec;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Name, Quantity, sorted, wire};

/// Amounts by resource name, sorted by name. Reading one rounds each amount up to a thousandth, as the server does.
///
/// Copies share their memory until one changes: most pods keep the amounts of their template or their LimitRange.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceList(EcoVec<(Name, Quantity)>);

static ZERO: Quantity = Quantity::ZERO;

impl ResourceList {
    /// An empty list.
    pub const fn new() -> ResourceList {
        ResourceList(EcoVec::new())
    }

    /// The number of resources.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it names no resource.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Names with their amounts, in the order of the names.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Name, &Quantity)> + Clone {
        self.0.iter().map(|(name, amount)| (name, amount))
    }

    /// The resources, in order.
    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.0.iter().map(|(name, _)| name)
    }

    /// The amount, if the resource is named.
    pub fn get(&self, name: &str) -> Option<&Quantity> {
        sorted::position(&self.0, name).map(|index| &self.0[index].1)
    }

    /// The same, to be changed.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Quantity> {
        sorted::position(&self.0, name).map(|index| &mut self.0.make_mut()[index].1)
    }

    /// The amount, or zero when there is none.
    pub fn amount(&self, name: &str) -> &Quantity {
        self.get(name).unwrap_or(&ZERO)
    }

    /// Whether the resource is named, if only with zero.
    pub fn contains(&self, name: &str) -> bool {
        sorted::position(&self.0, name).is_some()
    }

    /// The amount, set to zero first when there is none.
    pub fn entry(&mut self, name: &str) -> &mut Quantity {
        let index = sorted::place(&self.0, name).unwrap_or_else(|index| {
            self.0.insert(index, (name.into(), Quantity::ZERO));
            index
        });
        &mut self.0.make_mut()[index].1
    }

    /// Sets an amount, in place of any that was there.
    pub fn insert(&mut self, name: &str, amount: Quantity) {
        *self.entry(name) = amount;
    }

    /// Removes the entries for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&Name, &Quantity) -> bool) {
        self.0.retain(|(name, amount)| keep(name, amount));
    }

    /// Takes over the amounts that this list lacks, and combines the others unless that gives `None`.
    fn merge(&mut self, other: &ResourceList, combine: impl Fn(&Quantity, &Quantity) -> Option<Quantity>) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        for (name, amount) in &other.0 {
            match sorted::place(&self.0, name) {
                Ok(index) => {
                    if let Some(combined) = combine(&self.0[index].1, amount) {
                        self.0.make_mut()[index].1 = combined;
                    }
                }
                Err(index) => self.0.insert(index, (name.clone(), amount.clone())),
            }
        }
    }

    /// Adds each amount of `other`.
    pub fn add(&mut self, other: &ResourceList) {
        self.merge(other, |ours, theirs| Some(ours + theirs));
    }

    /// Subtracts each amount of `other`. The result may be negative.
    pub fn subtract(&mut self, other: &ResourceList) {
        for (name, amount) in other.iter() {
            *self.entry(name) -= amount;
        }
    }

    /// Keeps the larger amount of each resource.
    pub fn raise_to(&mut self, other: &ResourceList) {
        self.merge(other, |ours, theirs| (theirs > ours).then(|| theirs.clone()));
    }

    /// Takes the resources that this list lacks from `defaults`.
    pub fn fill_from(&mut self, defaults: &ResourceList) {
        self.merge(defaults, |_, _| None);
    }

    /// Each amount `count` times.
    pub fn times(&self, count: u64) -> ResourceList {
        ResourceList(self.iter().map(|(name, amount)| (name.clone(), amount.times(count))).collect())
    }

    /// Shares its memory with an identical list that this thread has seen lately, if there is one. Most of a cluster's
    /// pods have the amounts of the pod before them.
    pub(crate) fn share(&mut self) {
        const SLOTS: usize = 256;
        thread_local! {
            static RECENT: RefCell<[ResourceList; SLOTS]> = const { RefCell::new([const { ResourceList::new() }; SLOTS]) };
        }
        if self.is_empty() {
            return;
        }
        let slot = usize::from(FxBuildHasher.hash_one(&*self).to_le_bytes()[0]);
        RECENT.with_borrow_mut(|recent| {
            let known = &mut recent[slot];
            if known == self && known.iter().zip(self.iter()).all(|((_, a), (_, b))| a.is_written_like(b)) {
                self.clone_from(known);
            } else {
                known.clone_from(self);
            }
        });
    }

    /// See [`Quantity::store`].
    pub fn store(&mut self) {
        for (_, amount) in self.0.make_mut() {
            amount.store();
        }
    }
}

impl<N: Into<Name>> FromIterator<(N, Quantity)> for ResourceList {
    /// Of a repeated name the first stays.
    fn from_iter<I: IntoIterator<Item = (N, Quantity)>>(entries: I) -> ResourceList {
        let mut entries: Vec<(Name, Quantity)> =
            entries.into_iter().map(|(name, amount)| (name.into(), amount)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        ResourceList(entries.into())
    }
}

/// `cpu=1,memory=2Gi`, as in the server's messages.
impl fmt::Display for ResourceList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (name, amount)) in self.iter().enumerate() {
            write!(f, "{}{name}={amount}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<ResourceList, D::Error> {
        let mut entries: Vec<(Name, Quantity)> = wire::sorted_entries(from, |_| true)?;
        for (_, amount) in &mut entries {
            *amount = std::mem::take(amount).rounded_up_to_milli();
        }
        Ok(ResourceList(entries.into()))
    }
}

/// One of the two lists in `resources`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    /// What is set aside.
    Requests,
    /// What may be used at most.
    Limits,
}

impl Side {
    /// Requests, then limits.
    pub const BOTH: [Side; 2] = [Side::Requests, Side::Limits];

    /// Its field in `resources`, and its prefix in a quota key.
    pub fn as_str(self) -> &'static str {
        match self {
            Side::Requests => "requests",
            Side::Limits => "limits",
        }
    }
}

wire_struct! {
    /// The `resources` of a container, a pod or a claim.
    #[derive(Serialize)]
    pub struct Requirements {
        /// What is set aside.
        pub requests: ResourceList,
        /// What may be used at most.
        pub limits: ResourceList,
    }
}

impl Requirements {
    /// Sets each value that `written` has, and keeps the others.
    pub fn overlay(&mut self, written: &Requirements) {
        let mut merged = written.clone();
        merged.requests.fill_from(&self.requests);
        merged.limits.fill_from(&self.limits);
        *self = merged;
    }

    /// One of the two lists.
    pub fn side(&self, side: Side) -> &ResourceList {
        match side {
            Side::Requests => &self.requests,
            Side::Limits => &self.limits,
        }
    }

    /// The same, to be changed.
    pub fn side_mut(&mut self, side: Side) -> &mut ResourceList {
        match side {
            Side::Requests => &mut self.requests,
            Side::Limits => &mut self.limits,
        }
    }

    /// Whether neither list names a resource.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.limits.is_empty()
    }

    /// See [`Quantity::store`].
    pub fn store(&mut self) {
        self.requests.store();
        self.limits.store();
    }
}
