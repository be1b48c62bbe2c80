//! What a rule gets to look at.

use std::sync::OnceLock;

use quotum_engine::{Cause, Object, Quantity, QuotaSpec, Side};
use rustc_hash::FxHashSet;

use super::defaults::Defaults;
use crate::cluster::NamespaceId;
use crate::simulation::RestingState;
use crate::simulation::books::Account;
use crate::survey::promises;
use crate::{Edit, ObjectId, Outcome, Place, Scenario, title};

/// The objects, the state in which they came to rest, and what has been reported of them already.
pub struct Context<'a> {
    pub scenario: &'a Scenario,
    pub resting: &'a RestingState<'a>,
    /// Each policy that refused something, with the key or resource that it refused it for.
    refusing_keys: FxHashSet<(ObjectId, &'a str)>,
    /// Where pods were refused for lacking values.
    lacking_values: FxHashSet<NamespaceId>,
    defaults: OnceLock<Vec<Defaults<'a>>>,
}

/// A ResourceQuota or a cluster quota that is in force.
#[derive(Clone, Copy)]
pub struct Quota<'a> {
    pub id: ObjectId,
    pub object: &'a Object,
    /// What the server enforces, which is not the object's own spec while its status is stale.
    pub spec: &'a QuotaSpec,
    /// Its namespaces, and what they use at rest.
    pub account: &'a Account<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn new(outcome: &'a Outcome) -> Context<'a> {
        let scenario = outcome.scenario;
        let (mut refusing_keys, mut lacking_values) = (FxHashSet::default(), FxHashSet::default());
        for finding in outcome.findings.iter().chain(&outcome.silenced) {
            let Some(refusal) = &finding.refusal else { continue };
            let Some(policy) = refusal.by else { continue };
            match &refusal.answer.cause {
                Cause::Exceeded { overruns, .. } => {
                    refusing_keys.extend(overruns.iter().map(|overrun| (policy, overrun.key.as_str())));
                }
                Cause::MustSpecify { missing, .. } => {
                    refusing_keys.insert((policy, missing[0].0));
                    lacking_values.extend(finding.affected.iter().filter_map(|id| scenario.namespace_of(*id)));
                }
                Cause::OutOfBounds { violations, .. } => {
                    refusing_keys.insert((policy, violations[0].resource.as_str()));
                }
                Cause::Invalid(_) | Cause::Rejected(_) => {}
            }
        }
        Context { scenario, resting: &outcome.resting, refusing_keys, lacking_values, defaults: OnceLock::new() }
    }

    /// Every namespace that some object is in, or declares.
    pub fn namespaces(&self) -> impl Iterator<Item = NamespaceId> + use<> {
        self.scenario.namespace_ids()
    }

    /// Those whose policies are known. A team's other namespaces are read only for what they use of its quota.
    pub fn read_namespaces(&self) -> impl Iterator<Item = NamespaceId> {
        let read = self.resting.options().read_namespaces.as_ref();
        let name = |id| self.scenario.namespace_name(id);
        self.namespaces().filter(move |id| read.is_none_or(|read| read.binary_search(name(*id)).is_ok()))
    }

    /// The objects of the input that someone wrote: not those that a controller makes from another's text.
    pub fn written(&self) -> impl Iterator<Item = ObjectId> {
        self.scenario.all().filter(|id| self.is_input(*id) && self.scenario[*id].meta.controller().is_none())
    }

    /// Where there is no input, what exists takes its place.
    pub fn is_input(&self, id: ObjectId) -> bool {
        self.resting.options().reviews_existing || !self.scenario.exists(id)
    }

    /// Whether the input brings this quota or LimitRange, or gives it another spec.
    pub fn changes(&self, policy: ObjectId) -> bool {
        self.resting.options().reviews_existing || self.scenario.changes(policy)
    }

    /// Whether a finding says already that this policy refuses something for this key or resource.
    pub fn has_refused(&self, policy: ObjectId, key: &str) -> bool {
        self.refusing_keys.contains(&(policy, key))
    }

    /// Whether a finding says already that pods of this namespace lack compulsory values.
    pub fn has_refused_missing_values(&self, namespace: NamespaceId) -> bool {
        self.lacking_values.contains(&namespace)
    }

    fn quota(&self, account: &'a Account<'a>) -> Option<Quota<'a>> {
        account.object.map(|id| Quota { id, object: &self.scenario[id], spec: account.spec, account })
    }

    /// Cluster quotas first.
    pub fn quotas(&self) -> impl Iterator<Item = Quota<'a>> {
        self.resting.books().accounts.iter().filter_map(|account| self.quota(account))
    }

    /// Those that the input brings.
    pub fn input_quotas(&self) -> impl Iterator<Item = Quota<'a>> {
        self.quotas().filter(|quota| self.is_input(quota.id))
    }

    /// The quotas that charge a namespace, its own first.
    pub fn governing(&self, namespace: NamespaceId) -> impl Iterator<Item = Quota<'a>> {
        let books = self.resting.books();
        books.governing(namespace).filter_map(|id| self.quota(&books.accounts[id]))
    }

    /// A namespace's ResourceQuotas.
    pub fn own_quotas(&self, namespace: NamespaceId) -> impl Iterator<Item = Quota<'a>> {
        self.governing(namespace).take_while(|quota| !quota.account.is_cluster_wide)
    }

    /// The defaults of each namespace for which the input brings a LimitRange or a quota.
    pub fn defaults(&self) -> &[Defaults<'a>] {
        self.defaults.get_or_init(|| {
            let mut all = Vec::new();
            for namespace in self.read_namespaces() {
                let mut ranges = self.resting.limit_ranges(namespace).objects.iter().flatten();
                let has_input_range = ranges.any(|id| self.is_input(*id));
                if has_input_range || self.governing(namespace).any(|quota| self.is_input(quota.id)) {
                    let mut defaults = Defaults::of(self.resting, namespace);
                    defaults.has_input_range = has_input_range;
                    all.push(defaults);
                }
            }
            all
        })
    }
}

impl<'a> Quota<'a> {
    /// `ResourceQuota team in shop`
    pub fn title(&self) -> String {
        located(self.object)
    }

    /// The line of a key under `hard`.
    pub fn place(&self, key: &str, label: impl Into<String>) -> Place {
        Place::new(self.id, self.object.hard_path(key), label)
    }

    pub fn set(&self, key: &str, amount: &Quantity) -> Edit {
        Edit::set(self.id, self.object.hard_path(key), amount)
    }

    pub fn remove(&self, key: &str) -> Edit {
        Edit::Remove { object: self.id, path: self.object.hard_path(key) }
    }

    pub fn is_scoped(&self) -> bool {
        self.spec.scope_terms().next().is_some()
    }

    /// The key that caps the requests or limits of a resource, and its amount.
    pub fn cap(&self, side: Side, resource: &str) -> Option<(&'a str, &'a Quantity)> {
        promises::cap(self.spec, side, resource)
    }
}

/// `LimitRange defaults in shop`
pub fn located(object: &Object) -> String {
    match object.meta.namespace.as_str() {
        "" => title(object),
        namespace => format!("{} in {namespace}", title(object)),
    }
}
