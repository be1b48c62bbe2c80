//! Each quota's use and limit, before and after a change.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Name, Quantity};
use quotum_plan::{At, ObjectId, Outcome, QuotaUse};
use rustc_hash::FxHashSet;
use serde::Serialize;

/// One key of a quota.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Amounts {
    pub used: Option<Quantity>,
    pub hard: Quantity,
}

/// A quota's namespace and name, and one of its resources. A cluster quota has no namespace.
type Key = (Name, Name, Name);

pub(super) type Quotas = BTreeMap<Key, Amounts>;

/// One key that a change affects. A quota or key that is added has nothing before, and one that is removed nothing after.
#[derive(Serialize)]
pub(crate) struct QuotaChange {
    #[serde(skip_serializing_if = "str::is_empty")]
    pub namespace: Name,
    pub name: Name,
    pub resource: Name,
    pub before: Option<Amounts>,
    pub after: Option<Amounts>,
}

fn key_of(outcome: &Outcome, quota: QuotaUse, resource: &str) -> Key {
    let meta = &outcome.scenario[quota.object].meta;
    let namespace = if quota.is_cluster_wide() { Name::default() } else { meta.namespace.clone() };
    (namespace, meta.name.clone(), resource.into())
}

pub(super) fn at_rest(outcome: &Outcome) -> Quotas {
    let mut quotas = Quotas::new();
    for quota in outcome.quotas() {
        for gauge in quota.gauges() {
            quotas
                .insert(key_of(outcome, quota, gauge.resource), Amounts { used: gauge.used, hard: gauge.hard.clone() });
        }
    }
    quotas
}

/// The keys that differ from `before`, that a `changed` object is charged to, or that a finding points at.
///
/// `changed` is sorted.
pub(super) fn affected(before: &Quotas, outcome: &Outcome, changed: &[ObjectId]) -> Vec<QuotaChange> {
    let after = at_rest(outcome);
    let differing = before.keys().chain(after.keys()).filter(|key| before.get(key) != after.get(key));
    let mut keys: BTreeSet<Key> = differing.cloned().collect();
    let mut blamed = FxHashSet::default();
    for place in outcome.findings.iter().flat_map(|finding| &finding.places) {
        if let At::Field(id, path) = &place.at {
            blamed.extend(path.last_key().map(|key| (*id, key)));
        }
    }
    for quota in outcome.quotas() {
        for (_, charged) in quota.consumers().filter(|(id, _)| changed.binary_search(id).is_ok()) {
            keys.extend(charged.names().map(|resource| key_of(outcome, quota, resource)));
        }
        let resources =
            quota.spec().hard.names().filter(|resource| blamed.contains(&(quota.object, resource.as_str())));
        keys.extend(resources.map(|resource| key_of(outcome, quota, resource)));
    }
    let change = |key: Key| {
        let (before, after) = (before.get(&key).cloned(), after.get(&key).cloned());
        QuotaChange { namespace: key.0, name: key.1, resource: key.2, before, after }
    };
    keys.into_iter().map(change).collect()
}
