//! ResourceQuotas and ClusterResourceQuotas, as the server stores them.

use serde::{Deserialize, Deserializer};

use super::{Condition, Meta};
use crate::{LabelSelector, Labels, Name, ResourceList, ScopeSelector};

/// A ResourceQuota, a ClusterResourceQuota or an AppliedClusterResourceQuota.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quota {
    /// What it allows, which a cluster quota has under `spec.quota`.
    pub spec: QuotaSpec,
    /// Only a cluster quota has one.
    pub selector: Option<NamespaceSelector>,
    /// For a cluster quota, the total.
    pub status: QuotaStatus,
    /// What each namespace uses, according to a cluster quota's status.
    pub shares: Vec<(Name, ResourceList)>,
    /// What quotum's enforcer says of a cluster quota. OpenShift writes none.
    pub conditions: Vec<Condition>,
}

wire_struct! {
    /// What a quota allows, and of which objects.
    pub struct QuotaSpec {
        /// The most that may be used, by quota key.
        pub hard: ResourceList,
        /// An object must be in all of them to count.
        pub scopes: Vec<Name>,
        /// Further terms that it must meet.
        pub scope_selector: Option<ScopeSelector>,
    }

    /// What the quota controller last wrote.
    pub struct QuotaStatus {
        /// Its copy of the spec's `hard`.
        pub hard: ResourceList,
        /// What is in use, by quota key.
        pub used: ResourceList,
    }

    /// Which namespaces a cluster quota governs.
    pub struct NamespaceSelector {
        /// A namespace's labels must match it.
        pub labels: Option<LabelSelector>,
        /// A namespace must have all of them.
        pub annotations: Labels,
    }

    struct Namespaced {
        spec: QuotaSpec,
        status: QuotaStatus,
    }

    struct ClusterWide {
        spec: ClusterWideSpec,
        status: ClusterWideStatus,
    }

    struct ClusterWideSpec {
        selector: NamespaceSelector,
        quota: QuotaSpec,
    }

    struct ClusterWideStatus {
        total: QuotaStatus,
        namespaces: Vec<NamespaceEntry>,
        conditions: Vec<Condition>,
    }

    struct NamespaceEntry {
        namespace: Name,
        status: NamespaceStatus,
    }

    struct NamespaceStatus {
        used: ResourceList,
    }
}

impl Quota {
    pub(crate) fn read_namespaced<'de, D: Deserializer<'de>>(document: D) -> Result<Quota, D::Error> {
        let Namespaced { mut spec, status } = Namespaced::deserialize(document)?;
        spec.hard.store();
        Ok(Quota { spec, status, ..Quota::default() })
    }

    pub(crate) fn read_cluster_wide<'de, D: Deserializer<'de>>(document: D) -> Result<Quota, D::Error> {
        let ClusterWide { mut spec, status } = ClusterWide::deserialize(document)?;
        spec.quota.hard.store();
        let shares = status.namespaces.into_iter().map(|entry| (entry.namespace, entry.status.used)).collect();
        let conditions = status.conditions;
        Ok(Quota { spec: spec.quota, selector: Some(spec.selector), status: status.total, shares, conditions })
    }
}

impl NamespaceSelector {
    /// A selector with neither part is invalid, and selects nothing.
    pub fn is_empty(&self) -> bool {
        self.labels.as_ref().is_none_or(|labels| *labels == LabelSelector::default()) && self.annotations.is_empty()
    }

    /// Whether a namespace of this name is selected, or `None` when that depends on more than its name.
    pub fn selects_by_name(&self, name: &str) -> Option<bool> {
        let known: Labels = [(Meta::NAME_LABEL, name)].into_iter().collect();
        let labels = self.labels.iter();
        let equalities =
            labels.clone().flat_map(|labels| labels.match_labels.iter()).map(|(key, value)| (key, value == name));
        let expressions =
            labels.flat_map(|labels| &labels.match_expressions).map(|e| (e.key.as_str(), e.matches(&known)));
        let mut verdict = self.annotations.is_empty().then(|| !self.is_empty());
        for (key, holds) in equalities.chain(expressions) {
            match (key == Meta::NAME_LABEL, holds) {
                (true, false) => return Some(false),
                (true, true) => {}
                (false, _) => verdict = None,
            }
        }
        verdict
    }

    /// Whether it selects every namespace that `narrower` does, because that has all of its terms.
    pub fn covers(&self, narrower: &NamespaceSelector) -> bool {
        let none = LabelSelector::default();
        let [own, other] = [self, narrower].map(|selector| selector.labels.as_ref().unwrap_or(&none));
        narrower.annotations.includes(&self.annotations)
            && other.match_labels.includes(&own.match_labels)
            && own.match_expressions.iter().all(|expression| other.match_expressions.contains(expression))
    }

    /// The label keys that it goes by, each with whether a namespace can also leave by gaining that label.
    pub fn label_keys(&self) -> impl Iterator<Item = (&str, bool)> {
        self.labels.iter().flat_map(|labels| {
            let is_negative = |operator: &str| matches!(operator, "NotIn" | "DoesNotExist");
            let expressions = labels.match_expressions.iter().map(move |e| (e.key.as_str(), is_negative(&e.operator)));
            labels.match_labels.iter().map(|(key, _)| (key, false)).chain(expressions)
        })
    }

    /// Whether a namespace with this metadata is governed.
    pub fn selects(&self, labels: &Labels, annotations: &Labels) -> bool {
        !self.is_empty()
            && self.labels.as_ref().is_none_or(|selector| selector.matches(labels))
            && annotations.includes(&self.annotations)
    }
}
