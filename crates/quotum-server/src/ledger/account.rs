//! The running totals of one quota.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quotum_engine::{Catalog, Name, QuotaSpec, Release, ResourceList, resources_counted_by};

use super::slot::SlotUsage;
use crate::settings::Mode;

/// Names a quota of either kind.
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
    /// The name that a refusal gives.
    pub fn name(&self) -> &Name {
        let (Self::Own { name, .. } | Self::Cluster(name)) = self;
        name
    }

    /// Whether it is a ClusterResourceQuota.
    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Cluster(_))
    }
}

/// What is used and reserved of one quota.
#[derive(Clone, Debug, Default)]
#[cfg_attr(test, derive(PartialEq))]
pub struct Account {
    pub spec: Arc<QuotaSpec>,
    pub mode: Mode,
    /// The resources that its keys count.
    pub resources: Arc<BTreeSet<Name>>,
    /// The keys that count more than one resource, as a GPU counts for pods and for ResourceClaims.
    pub shared_keys: Vec<Name>,
    /// What admission goes by.
    pub charged: ResourceList,
    /// What a successor would miss.
    pub reserved: ResourceList,
    /// What exists, in all and in each of its namespaces.
    pub existing: ResourceList,
    pub watched: BTreeMap<Name, ResourceList>,
    /// What each namespace is charged beyond what exists in it. Most have no entry.
    pub held: BTreeMap<Name, ResourceList>,
    /// A ResourceQuota's `status.used`.
    pub reported: ResourceList,
    /// Grows whenever `watched` changes.
    pub revision: u64,
}

/// The resources that a key counts, as far as a webhook rule could name them.
pub fn resources_of(key: &str, release: Release) -> impl Iterator<Item = &str> {
    let is_label = |part: &str| !part.is_empty() && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let in_named_group = move |resource: &str| resource.contains('.') && resource.split('.').all(is_label);
    let is_built_in = Catalog::built_in().counts(key, release);
    resources_counted_by(key, release).filter(move |resource| is_built_in || in_named_group(resource))
}

impl Account {
    /// Of a quota that binds no namespace yet.
    pub fn new(spec: QuotaSpec, release: Release) -> Self {
        let keys = spec.hard.names();
        Self {
            resources: Arc::new(keys.clone().flat_map(|key| resources_of(key, release)).map(Name::from).collect()),
            shared_keys: keys.filter(|key| resources_of(key, release).count() > 1).cloned().collect(),
            spec: Arc::new(spec),
            ..Self::default()
        }
    }

    /// Whether it only warns.
    pub fn is_on_trial(&self) -> bool {
        self.mode == Mode::Warn
    }

    /// Replaces one slot's share.
    pub fn exchange(&mut self, namespace: &str, before: &SlotUsage, after: &SlotUsage) {
        exchange(&mut self.charged, &before.charged, &after.charged);
        exchange(&mut self.reserved, &before.reserved, &after.reserved);
        let (held_before, held_after) = (before.held(), after.held());
        if held_before != held_after {
            let held = self.held.entry(namespace.into()).or_default();
            exchange(held, &held_before, &held_after);
            if held.is_empty() {
                self.held.remove(namespace);
            }
        }
        if before.watched != after.watched
            && let Some(watched) = self.watched.get_mut(namespace)
        {
            exchange(watched, &before.watched, &after.watched);
            exchange(&mut self.existing, &before.watched, &after.watched);
            self.revision += 1;
        }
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
