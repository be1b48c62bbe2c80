//! Rules about what the server accepts, but what does not do what its author meant. One file a family.

mod amounts;
mod annotations;
mod bounds;
mod capacity;
mod caps;
mod enforcement;
pub(crate) mod keys;
mod qos;
mod ranges;
mod scopes;
mod status;
mod teams;
mod vacuous;

use quotum_engine::{Cause, Object, Quantity, QuotaSpec, Side};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::books::Account;
use crate::explain::is_changed;
use crate::scenario::NamespaceId;
use crate::simulation::Simulation;
use crate::survey::promises;
use crate::{At, Edit, Finding, ObjectId, Outcome, Place, Scenario, title};

/// What the rules find in a planned scenario, beyond what its findings say already.
pub fn lint(outcome: &Outcome) -> Vec<Finding> {
    let context = Context::new(outcome);
    let families = [
        vacuous::findings,
        status::findings,
        enforcement::findings,
        keys::findings,
        scopes::findings,
        ranges::findings,
        caps::findings,
        capacity::findings,
        teams::findings,
        amounts::findings,
        qos::findings,
        annotations::findings,
    ];
    if outcome.scenario.is_large() {
        families.into_par_iter().with_max_len(1).flat_map_iter(|family| family(&context)).collect()
    } else {
        families.into_iter().flat_map(|family| family(&context)).collect()
    }
}

struct Context<'a> {
    simulation: &'a Simulation<'a>,
    scenario: &'a Scenario,
    /// The policies that a refusal points at, each with the last step of the path.
    blamed: FxHashSet<(ObjectId, &'a str)>,
    /// Where pods are refused for lacking values.
    lacking_values: FxHashSet<NamespaceId>,
}

/// A quota that is in force.
#[derive(Clone, Copy)]
struct Quota<'a> {
    id: ObjectId,
    object: &'a Object,
    spec: &'a QuotaSpec,
    account: &'a Account<'a>,
}

impl<'a> Context<'a> {
    fn new(outcome: &'a Outcome) -> Context<'a> {
        let scenario = outcome.scenario;
        let (mut blamed, mut lacking_values) = (FxHashSet::default(), FxHashSet::default());
        for finding in outcome.findings.iter().chain(&outcome.silenced) {
            let Some(denial) = &finding.denial else { continue };
            for place in &finding.places {
                if let At::Field(object, path) = &place.at {
                    blamed.extend(path.last_key().map(|key| (*object, key)));
                }
            }
            if matches!(denial.refusal.cause, Cause::MustSpecify { .. }) {
                lacking_values.extend(finding.affected.iter().filter_map(|id| scenario.namespace_of(*id)));
            }
        }
        Context { simulation: &outcome.simulation, scenario, blamed, lacking_values }
    }

    fn quota(&self, account: &'a Account<'a>) -> Option<Quota<'a>> {
        account.object.map(|id| Quota { id, object: &self.scenario[id], spec: account.spec, account })
    }

    fn quotas(&self) -> impl Iterator<Item = Quota<'a>> {
        self.simulation.books.accounts.iter().filter_map(|account| self.quota(account))
    }

    fn input_quotas(&self) -> impl Iterator<Item = Quota<'a>> {
        self.quotas().filter(|quota| self.is_input(quota.id))
    }

    /// The namespace's own quotas first.
    fn governing(&self, namespace: NamespaceId) -> impl Iterator<Item = Quota<'a>> {
        let books = &self.simulation.books;
        books.governing(namespace).filter_map(|id| self.quota(&books.accounts[id]))
    }

    fn own_quotas(&self, namespace: NamespaceId) -> impl Iterator<Item = Quota<'a>> {
        self.governing(namespace).take_while(|quota| !quota.account.is_cluster_wide)
    }

    fn namespaces(&self) -> std::ops::Range<NamespaceId> {
        0..self.scenario.namespaces.len()
    }

    /// The objects whose own text is looked at: not those that a controller makes from another's.
    fn written(&self) -> impl Iterator<Item = ObjectId> {
        let ids = self.scenario.all().filter(|id| self.is_input(*id));
        ids.filter(|id| self.scenario[*id].meta.controller().is_none())
    }

    /// Where there is no input, what exists takes its place.
    fn is_input(&self, id: ObjectId) -> bool {
        self.simulation.options.reviews_existing || !self.scenario.exists(id)
    }

    fn changes(&self, policy: ObjectId) -> bool {
        self.simulation.options.reviews_existing || is_changed(self.scenario, policy)
    }

    fn is_blamed(&self, policy: ObjectId, field: &str) -> bool {
        self.blamed.contains(&(policy, field))
    }
}

impl<'a> Quota<'a> {
    /// `ResourceQuota team in shop`
    fn title(&self) -> String {
        located(self.object)
    }

    fn place(&self, key: &str, label: impl Into<String>) -> Place {
        Place::new(self.id, self.object.hard_path(key), label)
    }

    fn set(&self, key: &str, amount: &Quantity) -> Edit {
        Edit::set(self.id, self.object.hard_path(key), amount)
    }

    fn remove(&self, key: &str) -> Edit {
        Edit::Remove { object: self.id, path: self.object.hard_path(key) }
    }

    fn is_scoped(&self) -> bool {
        self.spec.scope_terms().next().is_some()
    }

    fn cap(&self, side: Side, resource: &str) -> Option<(&'a str, &'a Quantity)> {
        promises::cap(self.spec, side, resource)
    }
}

/// `LimitRange defaults in shop`
fn located(object: &Object) -> String {
    match object.meta.namespace.as_str() {
        "" => title(object),
        namespace => format!("{} in {namespace}", title(object)),
    }
}
