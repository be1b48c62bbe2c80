//! Applying a scenario's input to what exists, one object at a time.

mod adoption;
pub mod ahead;
mod apply;
mod autoscalers;
pub mod books;
pub mod controller;
pub mod cron;
mod existing;
pub mod history;
pub mod injection;
pub mod lots;
mod operated;
mod pods;
mod policies;
mod records;
mod refusal;
pub mod repair;
mod resting;
mod retries;
mod schedules;
pub mod steps;
mod threads;
mod waiting;
mod workloads;

use quotum_engine::{Admission, Body, Classes, Evaluator, LimitRange, Name, Quantity, QuotaSpec};
use rustc_hash::FxHashMap;

use self::records::{Record, Records};
pub use self::refusal::{Likeness, Pace, PolicyCause, PolicyRefusal};
pub use self::resting::RestingState;
use self::waiting::Waiting;
use crate::cluster::NamespaceId;
use crate::simulation::books::{Account, Books};
use crate::simulation::controller::{Controller, PodSetId};
use crate::simulation::lots::{Lot, Lots};
use crate::{ObjectId, Options, Scenario};

/// A namespace's LimitRanges, oldest first.
#[derive(Clone, Default)]
pub struct Ranges<'a> {
    pub named: Vec<(&'a str, &'a LimitRange)>,
    pub objects: Vec<Option<ObjectId>>,
}

/// Turns a simulation into one in which everything is admitted, to learn what the input needs.
pub struct Unbounded<'a> {
    /// The namespaces to simulate.
    pub wanted: &'a [bool],
    /// Defaults for containers that lack values.
    pub extra_ranges: &'a FxHashMap<NamespaceId, LimitRange>,
    /// A quota to measure by, and the groups of namespaces that each get one.
    pub meter: Option<(&'a QuotaSpec, &'a [Vec<NamespaceId>])>,
}

/// A cluster while objects are applied to it. Other modules see it only once it is at rest, as a [`RestingState`].
struct Simulation<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    classes: Classes,
    evaluator: Evaluator,
    nodes: Vec<ObjectId>,
    ranges: Vec<Ranges<'a>>,
    books: Books<'a>,
    records: Records<'a>,
    /// What Kubernetes puts into every namespace.
    ambient: Lots,
    /// What dry runs showed, by object and by the position of the pod set.
    dry_runs: FxHashMap<(ObjectId, usize), std::sync::Arc<crate::simulation::injection::Learned>>,
    /// The positions that have a claim, by namespace and by the start of the claim's name.
    claims_by_stem: FxHashMap<(NamespaceId, &'a str), Vec<(u64, ObjectId)>>,
    /// While policies take effect, all that is charged in a namespace with like objects together. Each quota counts it.
    present: FxHashMap<NamespaceId, Lots>,
    /// The pod sets that were sent as a dry run, and that the cluster's own LimitRanges are known to refuse.
    refused_today: rustc_hash::FxHashSet<(ObjectId, usize)>,
    waiting: Waiting,
    /// Autoscalers that came before their target, by target.
    early_autoscalers: FxHashMap<ObjectId, ObjectId>,
    wanted: Option<&'a [bool]>,
    /// Whether it measures for a quota that has yet to be written.
    is_sizing: bool,
}

impl<'a> Simulation<'a> {
    pub(in crate::simulation) fn run(
        scenario: &'a Scenario,
        options: &'a Options,
        unbounded: Option<&Unbounded<'a>>,
    ) -> Simulation<'a> {
        let namespaces = scenario.namespace_count();
        let mut simulation = Simulation {
            scenario,
            options,
            classes: Classes::default(),
            evaluator: Evaluator::new(options.release),
            nodes: Vec::new(),
            ranges: vec![Ranges::default(); namespaces],
            books: Books::new(namespaces, unbounded.is_some()),
            records: Records::blank(scenario.objects().len()),
            ambient: existing::ambient(),
            dry_runs: FxHashMap::default(),
            refused_today: rustc_hash::FxHashSet::default(),
            claims_by_stem: FxHashMap::default(),
            present: FxHashMap::default(),
            waiting: Waiting::default(),
            early_autoscalers: FxHashMap::default(),
            wanted: unbounded.map(|unbounded| unbounded.wanted),
            is_sizing: unbounded.is_some_and(|unbounded| unbounded.meter.is_some()),
        };
        simulation.learn_cluster();
        simulation.count_existing();
        simulation.learn_from_dry_runs();
        simulation.open_quotas();
        let is_policy =
            |(id, _): &(ObjectId, NamespaceId)| matches!(scenario[*id].body, Body::LimitRange(_) | Body::Quota(_));
        let (policies, others): (Vec<_>, Vec<_>) = simulation.namespaced(scenario.input()).partition(is_policy);
        for (id, namespace) in policies {
            simulation.apply(id, namespace);
        }
        if let Some(unbounded) = unbounded {
            simulation.add_assumptions(unbounded);
        }
        simulation.present.clear();
        simulation.refresh_existing_workloads();
        simulation.apply_as_scheduled(&others);
        simulation.resume_existing_workloads();
        simulation.refresh_refusals();
        simulation
    }

    /// Those of the objects that are in a simulated namespace.
    fn namespaced<I: Iterator<Item = ObjectId>>(
        &self,
        ids: I,
    ) -> impl Iterator<Item = (ObjectId, NamespaceId)> + use<'a, I> {
        let (scenario, wanted) = (self.scenario, self.wanted);
        ids.filter_map(move |id| Some((id, scenario.namespace_of(id)?)))
            .filter(move |(_, namespace)| wanted.is_none_or(|wanted| wanted[*namespace]))
    }

    pub fn admission(&self, namespace: NamespaceId) -> Admission<'_> {
        Admission { release: self.options.release, classes: &self.classes, ranges: &self.ranges[namespace].named }
    }

    /// Every workload and pod that is there.
    pub fn controllers(&self) -> impl Iterator<Item = (ObjectId, &Controller<'a>)> {
        let live = self.records.iter().filter(|(_, record)| record.is_live);
        live.flat_map(|(id, record)| record.controllers.iter().map(move |controller| (id, controller)))
    }

    pub fn controller_of(&self, id: PodSetId) -> Option<&Controller<'a>> {
        self.records[id.object].controllers.get(id.position)
    }

    /// The workloads and pods of a namespace that are there.
    pub fn controllers_in(&self, namespace: NamespaceId) -> impl Iterator<Item = (ObjectId, &Controller<'a>)> {
        let objects = self.scenario.objects_in(namespace).iter().filter(|id| self.records[**id].is_live);
        objects.flat_map(|id| self.records[*id].controllers.iter().map(|controller| (*id, controller)))
    }

    /// All that is charged in a namespace.
    pub fn lots_in(&self, namespace: NamespaceId) -> impl Iterator<Item = &Lot> {
        let objects = self.scenario.objects_in(namespace).iter();
        self.ambient.iter().chain(objects.flat_map(|id| self.records[*id].lots()))
    }

    /// The same for one key.
    pub fn holders(&self, account: &'a Account<'a>, key: &'a str) -> impl Iterator<Item = (ObjectId, Quantity)> {
        let held =
            self.objects_under(account).map(move |id| (id, lots::held(account.spec, key, self.records[id].lots())));
        held.filter(|(_, amount)| amount.is_positive())
    }

    /// The objects that a quota may charge.
    pub fn objects_under(&self, account: &'a Account<'a>) -> impl Iterator<Item = ObjectId> {
        let counts_policies = account.counts_policies();
        let scenario = self.scenario;
        let objects_in = move |namespace: &NamespaceId| {
            if counts_policies { scenario.objects_in(*namespace) } else { scenario.workloads_and_others_in(*namespace) }
        };
        account.members.iter().flat_map(objects_in).copied()
    }

    /// Whether a report should speak of this object: it is of the input, or the input set its controller to work, or
    /// all that exists is under review.
    pub fn concerns(&self, id: ObjectId) -> bool {
        self.options.reviews_existing || !self.scenario.exists(id) || self.records[id].prompted_by.is_some()
    }

    fn range_named(&self, namespace: NamespaceId, name: &Name) -> Option<ObjectId> {
        let Ranges { named, objects } = &self.ranges[namespace];
        objects[named.iter().position(|(known, _)| known == name)?]
    }
}
