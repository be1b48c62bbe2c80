//! ResourceQuota and ClusterResourceQuota, which share all their arithmetic.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};

use crate::model::Condition;
use crate::{
    Catalog, Cause, LabelSelector, Labels, Meta, Name, Overrun, Quantity, Release, Request, ResourceList,
    ScopeSelector, Traits, Usage, counted_by, names,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quota {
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
    pub struct QuotaSpec {
        pub hard: ResourceList,
        pub scopes: Vec<Name>,
        pub scope_selector: Option<ScopeSelector>,
    }

    pub struct QuotaStatus {
        pub hard: ResourceList,
        pub used: ResourceList,
    }

    pub struct NamespaceSelector {
        pub labels: Option<LabelSelector>,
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
        namespaces: Vec<Share>,
        conditions: Vec<Condition>,
    }

    struct Share {
        namespace: Name,
        status: ShareStatus,
    }

    struct ShareStatus {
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
        let shares = status.namespaces.into_iter().map(|share| (share.namespace, share.status.used)).collect();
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

    pub fn selects(&self, labels: &Labels, annotations: &Labels) -> bool {
        !self.is_empty()
            && self.labels.as_ref().is_none_or(|selector| selector.matches(labels))
            && annotations.includes(&self.annotations)
    }
}

impl QuotaSpec {
    /// `scopes` and `scopeSelector` as one list of scope, operator and values.
    pub fn scope_terms(&self) -> impl Iterator<Item = (&str, &str, &[Name])> {
        let expressions = self.scope_selector.iter().flat_map(|selector| &selector.match_expressions);
        let listed = self.scopes.iter().map(|scope| (scope.as_str(), "Exists", &[][..]));
        listed.chain(
            expressions.map(|e| (e.scope_name.as_str(), e.operator.as_str(), e.values.as_deref().unwrap_or_default())),
        )
    }

    /// Whether the quota looks at an object with these traits.
    pub fn covers(&self, traits: &Traits) -> bool {
        if let Traits::DeviceClaim { request_keys } = traits {
            let is_about_claims =
                |key: &Name| counted_by(key) == Some(names::RESOURCE_CLAIMS) || request_keys.contains(key);
            if !self.hard.names().any(is_about_claims) {
                return false;
            }
        }
        self.scope_terms().all(|(scope, operator, values)| traits.are_in(scope, operator, values))
    }

    /// The `used` of a quota over nothing: zero for each key that the server counts.
    pub fn nothing_used(&self, catalog: &Catalog, release: Release) -> ResourceList {
        self.hard.names().filter(|key| catalog.counts(key, release)).map(|key| (key.clone(), Quantity::ZERO)).collect()
    }

    /// The amounts of an object that count here, without zeros.
    pub fn charges<'a>(&'a self, usage: &'a Usage) -> impl Iterator<Item = (&'a Name, &'a Quantity)> {
        self.capped(usage).map(|(key, amount, _)| (key, amount))
    }

    /// The same, each with its cap.
    fn capped<'a>(&'a self, usage: &'a Usage) -> impl Iterator<Item = (&'a Name, &'a Quantity, &'a Quantity)> {
        let covered = self.covers(&usage.traits);
        let counted = usage.amounts.iter().filter(move |(_, amount)| covered && amount.is_positive());
        counted.filter_map(|(key, amount)| Some((key, amount, self.hard.get(key)?)))
    }

    /// What a request adds here: the growth of an update, but all of it when it moves into this quota's scope.
    pub fn demand<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = (&'a Name, Cow<'a, Quantity>)> {
        let before = request.before.as_ref().filter(|before| self.covers(&before.traits));
        self.charges(&request.usage).filter_map(move |(key, amount)| {
            match before.and_then(|before| before.amounts.get(key)) {
                Some(held) => (amount > held).then(|| (key, Cow::Owned(amount - held))),
                None => Some((key, Cow::Borrowed(amount))),
            }
        })
    }

    /// Adds `count` objects to `used`.
    pub fn charge(&self, used: &mut ResourceList, usage: &Usage, count: u64) {
        self.charges(usage).for_each(|(key, amount)| used.entry(key).accumulate(amount, count));
    }

    /// Takes `count` objects off `used`.
    pub fn release(&self, used: &mut ResourceList, usage: &Usage, count: u64) {
        for (key, amount) in self.charges(usage) {
            let total = used.entry(key);
            *total -= &amount.times(count);
            total.store();
        }
    }
}

/// A quota with what is used of it.
#[derive(Clone, Copy, Debug)]
pub struct Standing<'a> {
    pub name: &'a str,
    pub spec: &'a QuotaSpec,
    pub used: &'a ResourceList,
}

impl Standing<'_> {
    /// `must specify`, if the request lacks values that this quota needs.
    pub fn check_specified(&self, request: &Request) -> Result<(), Cause> {
        if request.unspecified.is_empty() || !self.spec.covers(&request.usage.traits) {
            return Ok(());
        }
        let missing: Vec<_> =
            request.unspecified.iter().filter(|(key, _)| self.spec.hard.contains(key)).cloned().collect();
        if missing.is_empty() { Ok(()) } else { Err(Cause::MustSpecify { quota: self.name.into(), missing }) }
    }

    /// `exceeded quota`, if the request adds more than is left.
    pub fn check_room(&self, request: &Request) -> Result<(), Cause> {
        let overrun = |(key, requested): (&Name, Cow<Quantity>)| {
            let (used, hard) = (self.used.amount(key), self.spec.hard.amount(key));
            let over = &(used + &requested) > hard;
            over.then(|| Overrun {
                key: key.clone(),
                requested: requested.into_owned(),
                used: used.clone(),
                hard: hard.clone(),
            })
        };
        let overruns: Vec<_> = self.spec.demand(request).filter_map(overrun).collect();
        if overruns.is_empty() { Ok(()) } else { Err(Cause::Exceeded { quota: self.name.into(), overruns }) }
    }

    /// How often the quota has room for one of each of these objects.
    pub fn room_for(&self, together: &[Usage]) -> u64 {
        let times = |key: &Name, amount: &Quantity, hard: &Quantity| (hard - self.used.amount(key)).holds(amount);
        let room = if let [usage] = together {
            self.spec.capped(usage).map(|(key, amount, hard)| times(key, amount, hard)).min()
        } else {
            let mut total = ResourceList::new();
            together
                .iter()
                .flat_map(|usage| self.spec.charges(usage))
                .for_each(|(key, amount)| *total.entry(key) += amount);
            total.iter().map(|(key, amount)| times(key, amount, self.spec.hard.amount(key))).min()
        };
        room.unwrap_or(u64::MAX)
    }
}

/// Judges a request by one layer: a namespace's own quotas, or the cluster quotas that select it. A refusal comes with
/// the position of its quota.
pub fn judge<'a>(layer: impl Iterator<Item = Standing<'a>> + Clone, request: &Request) -> Result<(), (usize, Cause)> {
    for (check, quotas) in [Standing::check_specified, Standing::check_room].into_iter().zip([layer.clone(), layer]) {
        for (position, quota) in quotas.enumerate() {
            check(&quota, request).map_err(|cause| (position, cause))?;
        }
    }
    Ok(())
}
