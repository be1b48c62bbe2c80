//! How much quota would be enough, from a second simulation in which everything is admitted.
//!
//! The first refusal hides the ones behind it, so its own numbers would make a fix that leads to the next refusal.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Cause, LimitRange, Name, Quantity, ResourceList};
use rustc_hash::FxHashMap;

use super::refused::RefusedObject;
use crate::cluster::NamespaceId;
use crate::cluster::hooks;
use crate::limit_ranges::defaults;
use crate::simulation::ahead::keepers::Keeper;
use crate::simulation::ahead::{Demand, Event};
use crate::simulation::books::{Account, AccountId, Books};
use crate::simulation::{RestingState, Unbounded};

/// Which namespaces the second simulation covers, and the defaults that it gives them.
pub struct Assumptions {
    wanted: Vec<bool>,
    ranges: FxHashMap<NamespaceId, LimitRange>,
}

impl Assumptions {
    pub fn new(resting: &RestingState, refused_objects: &[RefusedObject]) -> Assumptions {
        let books = resting.books();
        let affected: BTreeSet<NamespaceId> = refused_objects.iter().filter_map(|refused| refused.namespace).collect();
        let accounts: BTreeSet<AccountId> = affected.iter().flat_map(|namespace| books.governing(*namespace)).collect();
        let mut wanted = vec![false; resting.scenario().namespace_count()];
        for namespace in accounts.iter().flat_map(|id| &books.accounts[*id].members).chain(&affected) {
            wanted[*namespace] = true;
        }
        let unspecified =
            refused_objects.iter().filter(|refused| matches!(refused.refusal.answer.cause, Cause::MustSpecify { .. }));
        let suggest = |namespace: NamespaceId| {
            let is_needed = |side, resource: &str| defaults::is_compulsory(resting, namespace, side, resource);
            Some((namespace, defaults::suggest(resting, namespace, is_needed)?))
        };
        let namespaces: BTreeSet<NamespaceId> = unspecified.filter_map(|refused| refused.namespace).collect();
        Assumptions { wanted, ranges: namespaces.into_iter().filter_map(suggest).collect() }
    }
}

/// For each quota of the second simulation, the keys that are too low and what they have to be.
pub type Shortages = BTreeMap<AccountId, ResourceList>;

pub struct Needs<'a> {
    pub unbounded: RestingState<'a>,
    pub ranges: &'a FxHashMap<NamespaceId, LimitRange>,
    at_all_maximums: Option<Books<'a>>,
    /// By namespace.
    keepers: FxHashMap<NamespaceId, Vec<Keeper>>,
    /// For each quota, the keys that history takes.
    piling: FxHashMap<AccountId, BTreeSet<Name>>,
    /// On the quotas that count history, and on those under which CronJobs compete.
    demands: FxHashMap<AccountId, Demand>,
}

impl<'a> Needs<'a> {
    pub fn new(
        resting: &RestingState<'a>,
        assumptions: &'a Assumptions,
        refused_objects: &[RefusedObject],
    ) -> Needs<'a> {
        let unbounded = Unbounded { wanted: &assumptions.wanted, extra_ranges: &assumptions.ranges, meter: None };
        let mut unbounded = RestingState::unbounded(resting.scenario(), resting.options(), &unbounded);
        let mut keepers: FxHashMap<NamespaceId, Vec<Keeper>> = FxHashMap::default();
        let mut piling: FxHashMap<AccountId, BTreeSet<Name>> = FxHashMap::default();
        for keeper in unbounded.keepers() {
            for id in unbounded.books().governing(keeper.namespace) {
                let spec = unbounded.books().accounts[id].spec;
                for key in spec.hard.names().filter(|key| keeper.at_most(spec, key).is_positive()) {
                    piling.entry(id).or_default().insert(key.clone());
                }
            }
            keepers.entry(keeper.namespace).or_default().push(keeper);
        }
        let mut accounts: BTreeSet<AccountId> = piling.keys().copied().collect();
        for refused in refused_objects.iter().filter(|refused| refused.meets.is_some()) {
            accounts.extend(refused.namespace.into_iter().flat_map(|namespace| unbounded.books().governing(namespace)));
        }
        let demands = if accounts.is_empty() { FxHashMap::default() } else { unbounded.demands(&accounts) };
        Needs { unbounded, ranges: &assumptions.ranges, at_all_maximums: None, keepers, piling, demands }
    }

    pub fn keepers_in(&self, namespace: NamespaceId) -> &[Keeper] {
        self.keepers.get(&namespace).map_or(&[], Vec::as_slice)
    }

    pub fn shortages(&mut self, group: &[&RefusedObject]) -> Shortages {
        let mut shortages = Shortages::new();
        for refused in group {
            let Some(namespace) = refused.namespace else { continue };
            let ahead = self.peaks_ahead(refused, namespace);
            let record = self.unbounded.record(refused.object);
            let parts = record.controllers.iter().flat_map(|controller| {
                let blueprint = &controller.blueprint;
                let dependents = blueprint.dependents.iter().map(|dependent| &dependent.part);
                let deployer = blueprint.deployer.iter().map(|deployer| &deployer.pod);
                blueprint.parts().chain(&blueprint.claims).chain(blueprint.revision).chain(dependents).chain(deployer)
            });
            let own = record.own.iter().flat_map(|lot| lot.bundle.iter());
            let range = matches!(refused.refusal.answer.cause, Cause::MustSpecify { .. }).then(defaults::usage);
            let usages: Vec<_> = own.chain(parts.map(|part| &part.request.usage)).chain(&range).collect();
            for (position, id) in self.unbounded.books().governing(namespace).enumerate() {
                let account = &self.unbounded.books().accounts[id];
                for (key, _) in usages.iter().flat_map(|usage| account.spec.charges(usage)) {
                    let today = account.peak.amount(key).max(ahead.get(position).unwrap_or(&account.peak).amount(key));
                    let is_short = today > account.spec.hard.amount(key);
                    let mut peak = today.clone();
                    if refused.meets.is_some() {
                        peak = peak.max(account.used.amount(key) + &self.demands[&id].of_meeting(key));
                    }
                    // A raise that leaves no room for history would buy only a few updates or firings.
                    if (is_short || peak > *today || refused.pile_up.is_some())
                        && self.piling.get(&id).is_some_and(|keys| keys.contains(key))
                    {
                        peak = peak.max(self.demands[&id].peak(account, key).amount);
                    }
                    if peak > *account.spec.hard.amount(key) {
                        let need = shortages.entry(id).or_default().entry(key);
                        *need = peak.max(need.clone());
                    }
                }
            }
        }
        shortages
    }

    /// In the order of the namespace's quotas.
    fn peaks_ahead(&mut self, refused: &RefusedObject, namespace: NamespaceId) -> Vec<ResourceList> {
        match refused.event() {
            Some(Event::AllMaximums) => {
                self.at_all_maximums.get_or_insert_with(|| self.unbounded.books_at_all_maximums()).snapshot(namespace)
            }
            Some(event) => {
                self.unbounded.peaks_during(event, refused.pod_set()).into_iter().map(|(_, peak)| peak).collect()
            }
            None => Vec::new(),
        }
    }

    /// Whether there is enough of everything when hooks run as Helm runs them.
    pub fn are_due_to_hooks(&self, shortages: &Shortages) -> bool {
        let is_enough = |(id, needs): (&AccountId, &ResourceList)| {
            let account = &self.unbounded.books().accounts[*id];
            needs.iter().all(|(key, need)| {
                self.need_under_helm(account, key, need).is_some_and(|need| need <= *account.spec.hard.amount(key))
            })
        };
        !shortages.is_empty() && shortages.iter().all(is_enough)
    }

    /// Helm runs one event at a time, one Job or Pod at a time, and `pre-install` before the chart's other objects exist.
    fn need_under_helm(&self, account: &Account, key: &Name, need: &Quantity) -> Option<Quantity> {
        let scenario = self.unbounded.scenario();
        let mut objects = account.members.iter().flat_map(|namespace| scenario.objects_in(*namespace));
        objects.find(|id| hooks::is_passing(&scenario[**id]))?;
        let (mut lasting, mut installed) = (need.clone(), Quantity::ZERO);
        // For each event, what stays for all of it and its largest Job or Pod.
        let mut events: BTreeMap<&str, (Quantity, Quantity)> = BTreeMap::new();
        for (id, amount) in self.unbounded.holders(account, key).filter(|(id, _)| !scenario.exists(*id)) {
            let (object, amount) = (&scenario[id], &amount);
            if hooks::is_passing(object) {
                lasting -= amount;
                for event in hooks::events(object) {
                    let (staying, running) = events.entry(event).or_default();
                    if hooks::runs_to_its_end(object) {
                        *running = amount.max(running).clone();
                    } else {
                        *staying += amount;
                    }
                }
            } else if scenario.before(id).is_none() && !hooks::is_hook(object) {
                installed += amount;
            }
        }
        let during = |(event, (staying, running)): (&&str, &(Quantity, Quantity))| {
            let beside = if *event == "pre-install" { &lasting - &installed } else { lasting.clone() };
            &beside + &(staying + running)
        };
        events.iter().map(during).chain([lasting.clone()]).max()
    }
}
