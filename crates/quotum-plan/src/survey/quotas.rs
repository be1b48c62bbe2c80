//! How full a quota is, and who holds it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use quotum_engine::{
    Body, Name, NamespaceSelector, Object, Quantity, Quota, QuotaSpec, ResourceList, resources_counted_by,
};
use serde::Serialize;

use super::notices::binds_by_status;
use super::{Notice, ObjectRef, Survey};
use crate::Gauge;

/// One namespace's share of a cluster quota.
#[derive(Clone, Debug, Serialize)]
pub struct NamespaceUse<'a> {
    /// Its name.
    pub namespace: &'a str,
    /// By key.
    pub used: ResourceList,
}

/// A workload or another object that holds some of a quota.
#[derive(Clone, Debug, Serialize)]
pub struct Consumer<'a> {
    /// Where it is.
    pub namespace: &'a str,
    /// Its kind and name.
    #[serde(flatten)]
    pub holder: ObjectRef<'a>,
    /// By key, with all that it has made.
    pub used: ResourceList,
}

/// The NamespaceDefaults that a policy was made from.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FromDefaults<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether somebody has changed the policy, so that it no longer follows the template.
    pub edited: bool,
}

impl<'a> FromDefaults<'a> {
    pub(super) fn of(policy: &'a Object) -> Option<Self> {
        Some(FromDefaults { name: policy.defaults_source()?, edited: policy.unedited_defaults().is_none() })
    }
}

impl fmt::Display for FromDefaults<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "NamespaceDefaults {}{}", self.name, if self.edited { ", and edited since" } else { "" })
    }
}

/// A quota as it is shown.
#[derive(Clone, Debug, Serialize)]
pub struct QuotaView<'a> {
    /// `ResourceQuota` or `ClusterResourceQuota`.
    pub kind: &'static str,
    /// Of a ResourceQuota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<&'a str>,
    /// Its name.
    pub name: &'a str,
    /// Of a cluster quota, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// Set if it was made from a template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaults: Option<FromDefaults<'a>>,
    /// In words.
    pub scopes: Vec<String>,
    /// One for each key.
    pub resources: Vec<Gauge<'a>>,
    /// What its figures alone would hide.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// A cluster quota's namespaces, largest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<NamespaceUse<'a>>,
    /// What a cluster quota's total has beyond the listed namespaces, as in a tenant's view.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub elsewhere: ResourceList,
    /// Largest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub consumers: Vec<Consumer<'a>>,
}

impl<'a> QuotaView<'a> {
    /// Its keys in that order.
    pub fn fullest_first(&self) -> Vec<&Gauge<'a>> {
        let mut gauges: Vec<_> = self.resources.iter().collect();
        gauges.sort_by_key(|gauge| Reverse(gauge.fullness()));
        gauges
    }

    /// The key of which the largest part is used.
    pub fn fullest(&self) -> Option<&Gauge<'a>> {
        self.resources.iter().min_by_key(|gauge| Reverse(gauge.fullness()))
    }

    /// That of the fullest key.
    pub fn fullness(&self) -> Option<u64> {
        self.fullest()?.fullness()
    }

    /// Sorts by the amount of the fullest resource, then of the next.
    fn sort_largest_first<T>(&self, parts: &mut [T], used: impl Fn(&T) -> &ResourceList) {
        let keys: Vec<_> = self.fullest_first().iter().map(|gauge| gauge.resource).collect();
        parts.sort_by(|a, b| {
            let (a, b) = (used(a), used(b));
            keys.iter().map(|key| b.amount(key)).cmp(keys.iter().map(|key| a.amount(key)))
        });
    }
}

impl<'a> Survey<'a> {
    /// Of a ResourceQuota, or of one of [`Survey::cluster_quotas`].
    pub fn quota(&self, object: &'a Object) -> QuotaView<'a> {
        let quota = object.quota().expect("a quota");
        let is_local = matches!(object.body, Body::Quota(_));
        let (mut total, shares) = self.usage_of(object, quota);
        let gauge = |(key, hard)| Gauge::new(key, total.get(key).cloned(), hard, self.is_ignored(quota, key));
        let mut view = QuotaView {
            kind: if is_local { "ResourceQuota" } else { "ClusterResourceQuota" },
            namespace: is_local.then_some(&object.meta.namespace),
            name: &object.meta.name,
            selector: quota.selector.as_ref().map(selector_text),
            defaults: FromDefaults::of(object),
            scopes: scope_texts(&quota.spec),
            resources: limits_in_force(quota).into_iter().map(gauge).collect(),
            notices: [self.notices(object), self.unreachable(object)].concat(),
            namespaces: Vec::new(),
            elsewhere: ResourceList::new(),
            consumers: Vec::new(),
        };
        if !is_local {
            for share in shares.values() {
                total.subtract(share);
            }
            total.retain(|_, rest| rest.is_positive());
            let mut shares: Vec<_> =
                shares.into_iter().map(|(namespace, used)| NamespaceUse { namespace, used }).collect();
            view.sort_largest_first(&mut shares, |share| &share.used);
            (view.namespaces, view.elsewhere) = (shares, total);
        }
        view
    }

    /// What is used in all and by each namespace: from the status, and from the objects for the keys that it lacks.
    fn usage_of(&self, object: &'a Object, quota: &'a Quota) -> (ResourceList, BTreeMap<&'a str, ResourceList>) {
        let members = self.members(object);
        let mut shares: BTreeMap<&str, ResourceList> =
            members.iter().map(|name| (*name, ResourceList::new())).collect();
        shares.extend(quota.shares.iter().map(|(namespace, used)| (namespace.as_str(), used.clone())));
        let mut total = quota.status.used.clone();

        let knows_members = matches!(object.body, Body::Quota(_)) || self.coverage.has("namespaces", None);
        let is_to_count = |key: &&Name| knows_members && !total.contains(key) && self.can_count(key, &members);
        let to_count: Vec<&Name> = quota.spec.hard.names().filter(is_to_count).collect();
        if to_count.is_empty() {
            return (total, shares);
        }
        for key in &to_count {
            total.insert(key, Quantity::ZERO);
        }
        for (namespace, share) in &mut shares {
            let counted = self.count(&quota.spec, namespace);
            for key in &to_count {
                *total.entry(key) += counted.amount(key);
                share.insert(key, counted.amount(key).clone());
            }
        }
        (total, shares)
    }

    /// Whether all that a key counts was read in these namespaces.
    pub(super) fn can_count(&self, key: &str, namespaces: &[&str]) -> bool {
        let release = self.evaluator.release();
        let is_read = |kind| namespaces.iter().all(|namespace| self.coverage.has(kind, Some(namespace)));
        self.index.catalog().counts(key, release) && resources_counted_by(key, release).all(is_read)
    }

    /// What a quota charges for the objects that were read in a namespace.
    pub(super) fn count(&self, spec: &QuotaSpec, namespace: &str) -> ResourceList {
        let mut counted = ResourceList::new();
        for group in self.usage_groups(namespace) {
            spec.charge(&mut counted, &group.usage, group.count);
        }
        counted
    }

    /// Whether the server accepts this key and counts nothing for it.
    fn is_ignored(&self, quota: &Quota, key: &str) -> bool {
        let is_passed_over = quota.selector.is_none()
            && quota.status.hard.contains(key)
            && !quota.status.used.contains(key)
            && !self.is_status_unknown(quota, key);
        resources_counted_by(key, self.evaluator.release()).next().is_none() || is_passed_over
    }

    /// The same, with the workloads and objects that hold it, among those that were read.
    pub fn quota_with_consumers(&self, object: &'a Object) -> QuotaView<'a> {
        let mut view = self.quota(object);
        let spec = &object.quota().expect("a quota").spec;
        let mut held: BTreeMap<_, ResourceList> = BTreeMap::new();
        for namespace in self.members(object) {
            let holdings = self.holdings(namespace);
            let charged = self.usage_groups(namespace).iter().filter(|it| spec.charges(&it.usage).next().is_some());
            for holding in charged.flat_map(|group| &group.holdings).map(|position| &holdings[*position]) {
                spec.charge(held.entry((namespace, holding.holder)).or_default(), &holding.usage, holding.count);
            }
        }
        let mut consumers: Vec<_> =
            held.into_iter().map(|((namespace, holder), used)| Consumer { namespace, holder, used }).collect();
        view.sort_largest_first(&mut consumers, |consumer| &consumer.used);
        view.consumers = consumers;
        view
    }

    /// The known namespaces that a quota governs.
    pub fn members(&self, quota: &'a Object) -> Vec<&'a str> {
        match quota.body {
            Body::Quota(_) => vec![&quota.meta.namespace],
            _ => self.cluster_quotas[quota.meta.name.as_str()].members.clone(),
        }
    }
}

/// The limits of the spec, overruled by those of a status that the server goes by.
fn limits_in_force(quota: &Quota) -> BTreeMap<&str, &Quantity> {
    let mut limits: BTreeMap<_, _> = quota.spec.hard.iter().map(|(key, hard)| (key.as_str(), hard)).collect();
    if binds_by_status(quota) {
        limits.extend(quota.status.hard.iter().map(|(key, hard)| (key.as_str(), hard)));
    }
    limits
}

pub(crate) fn scope_texts(spec: &QuotaSpec) -> Vec<String> {
    let text = |(scope, operator, values): (&str, &str, &[Name])| match operator {
        "Exists" => scope.to_owned(),
        _ if values.is_empty() => format!("{scope} {operator}"),
        _ => format!("{scope} {operator} ({})", values.join(",")),
    };
    spec.scope_terms().map(text).collect()
}

fn selector_text(selector: &NamespaceSelector) -> String {
    let mut terms = Vec::new();
    if let Some(labels) = &selector.labels {
        terms.extend(labels.match_labels.iter().map(|(key, value)| format!("{key}={value}")));
        terms.extend(labels.match_expressions.iter().map(|term| match term.operator.as_str() {
            "Exists" => term.key.to_string(),
            "DoesNotExist" => format!("!{}", term.key),
            operator => format!("{} {} ({})", term.key, operator.to_lowercase(), term.values.join(",")),
        }));
    }
    terms.extend(selector.annotations.iter().map(|(key, value)| format!("annotation {key}={value}")));
    if terms.is_empty() { "no namespace".into() } else { terms.join(", ") }
}
