//! The running totals of one quota.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quotum_engine::{Catalog, Name, QuotaSpec, ResourceList, counted_by};

use super::slot::SlotUsage;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QuotaId {
    /// A ResourceQuota. The server enforces it, but only after webhooks.
    Own {
        namespace: Name,
        name: Name,
    },
    Cluster(Name),
}

impl QuotaId {
    pub fn name(&self) -> &Name {
        let (Self::Own { name, .. } | Self::Cluster(name)) = self;
        name
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Cluster(_))
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(test, derive(PartialEq))]
pub struct Account {
    pub spec: Arc<QuotaSpec>,
    /// The resources that its keys count.
    pub resources: Arc<BTreeSet<Name>>,
    /// What admission goes by.
    pub charged: ResourceList,
    /// What a successor would miss.
    pub reserved: ResourceList,
    /// What exists, in all and in each of its namespaces.
    pub existing: ResourceList,
    pub watched: BTreeMap<Name, ResourceList>,
    /// A ResourceQuota's `status.used`.
    pub reported: ResourceList,
    /// Grows whenever `watched` changes.
    pub revision: u64,
}

/// The resource that a key counts, if a webhook rule could name it.
pub fn countable_by(key: &str) -> Option<&str> {
    let is_label = |part: &str| !part.is_empty() && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let in_named_group = |resource: &str| resource.contains('.') && resource.split('.').all(is_label);
    counted_by(key).filter(|resource| in_named_group(resource) || Catalog::built_in().tracks(key))
}

impl Account {
    pub fn new(spec: QuotaSpec) -> Self {
        Self {
            resources: Arc::new(spec.hard.names().filter_map(|key| countable_by(key)).map(Into::into).collect()),
            spec: Arc::new(spec),
            charged: ResourceList::new(),
            reserved: ResourceList::new(),
            existing: ResourceList::new(),
            watched: BTreeMap::new(),
            reported: ResourceList::new(),
            revision: 0,
        }
    }

    /// Replaces one slot's share.
    pub fn exchange(&mut self, namespace: &str, before: &SlotUsage, after: &SlotUsage) {
        exchange(&mut self.charged, &before.charged, &after.charged);
        exchange(&mut self.reserved, &before.reserved, &after.reserved);
        if before.watched != after.watched
            && let Some(watched) = self.watched.get_mut(namespace)
        {
            exchange(watched, &before.watched, &after.watched);
            exchange(&mut self.existing, &before.watched, &after.watched);
            self.revision += 1;
        }
    }

    /// The part of what is charged that no object accounts for.
    pub fn only_reserved(&self) -> ResourceList {
        let mut rest = self.charged.clone();
        rest.subtract(&self.existing);
        rest
    }
}

/// Keeps the notation that the server's `used` would have.
pub fn exchange(total: &mut ResourceList, before: &ResourceList, after: &ResourceList) {
    if before != after {
        total.subtract(before);
        after.iter().for_each(|(key, amount)| total.entry(key).accumulate(amount, 1));
        total.retain(|_, amount| !amount.is_zero());
        total.store();
    }
}
