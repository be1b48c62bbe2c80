//! Applying a scenario's input to what exists, one object at a time.

mod apply;
mod existing;
mod pods;
mod policies;
mod threads;
mod workloads;

use std::collections::BTreeSet;

use quotum_engine::{Admission, Body, Classes, LimitRange, Name, QuotaSpec, ResourceList};
use rustc_hash::FxHashMap;

use crate::books::{Account, Books};
use crate::controller::Run;
use crate::injection::Learned;
use crate::lots::{self, Lot, Lots};
use crate::scenario::NamespaceId;
use crate::{Denial, ObjectId, Options, Scenario};

/// What is known of one object. An update takes over the record of the object that it replaces.
#[derive(Default)]
pub struct Record<'a> {
    /// Whether the object is there: admitted or existing, and not replaced.
    pub is_live: bool,
    pub refusal: Option<Denial>,
    /// What the object itself is charged.
    pub own: Lots,
    /// What came with it and is no replica: a Service's endpoints, a workload's ended pods.
    pub dependents: Lots,
    pub run: Option<Box<Run<'a>>>,
    /// How many pods of its template a workload had before anything was applied.
    pub pods_before: u64,
    pub autoscaler: Option<ObjectId>,
    /// The input object that set the controller to work.
    pub prompted_by: Option<ObjectId>,
    learned: Option<Box<Learned>>,
    /// The templates that it has a ReplicaSet for.
    known_revisions: Vec<u64>,
}

impl Record<'_> {
    pub fn lots(&self) -> impl Iterator<Item = &Lot> {
        [&self.own, &self.dependents]
            .into_iter()
            .chain(self.run.iter().flat_map(|run| run.holdings()))
            .flat_map(Lots::iter)
    }
}

/// A namespace's LimitRanges, oldest first.
#[derive(Clone, Default)]
pub struct Ranges<'a> {
    pub named: Vec<(&'a str, &'a LimitRange)>,
    pub objects: Vec<Option<ObjectId>>,
}

/// Turns a simulation into one in which everything is admitted, to learn what the input needs.
pub struct Ideal<'a> {
    /// The namespaces to simulate.
    pub wanted: &'a [bool],
    /// Defaults for containers that lack values.
    pub extra_ranges: &'a FxHashMap<NamespaceId, LimitRange>,
    /// A quota to measure by, and the groups of namespaces that each get one.
    pub meter: Option<(&'a QuotaSpec, &'a [Vec<NamespaceId>])>,
}

pub struct Simulation<'a> {
    pub scenario: &'a Scenario,
    pub options: &'a Options,
    pub classes: Classes,
    pub nodes: Vec<ObjectId>,
    pub ranges: Vec<Ranges<'a>>,
    pub books: Books<'a>,
    pub records: Vec<Record<'a>>,
    /// What Kubernetes puts into every namespace.
    pub ambient: Lots,
    /// The positions that have a claim, by namespace and by the start of the claim's name.
    claims_by_stem: FxHashMap<(NamespaceId, &'a str), Vec<(u64, ObjectId)>>,
    /// Controllers that try again when a quota has more room.
    waiting: FxHashMap<Option<ObjectId>, BTreeSet<ObjectId>>,
    /// Autoscalers that came before their target, by target.
    early_autoscalers: FxHashMap<ObjectId, ObjectId>,
    wanted: Option<&'a [bool]>,
}

impl<'a> Simulation<'a> {
    pub fn run(scenario: &'a Scenario, options: &'a Options) -> Simulation<'a> {
        Simulation::run_as(scenario, options, None)
    }

    pub fn run_as(scenario: &'a Scenario, options: &'a Options, ideal: Option<&Ideal<'a>>) -> Simulation<'a> {
        let namespaces = scenario.namespaces.len();
        let mut simulation = Simulation {
            scenario,
            options,
            classes: Classes::default(),
            nodes: Vec::new(),
            ranges: vec![Ranges::default(); namespaces],
            books: Books::new(namespaces, ideal.is_some()),
            records: scenario.objects().iter().map(|_| Record::default()).collect(),
            ambient: existing::ambient(),
            claims_by_stem: FxHashMap::default(),
            waiting: FxHashMap::default(),
            early_autoscalers: FxHashMap::default(),
            wanted: ideal.map(|ideal| ideal.wanted),
        };
        simulation.learn_cluster();
        simulation.count_existing();
        simulation.open_quotas();
        let is_policy =
            |(id, _): &(ObjectId, NamespaceId)| matches!(scenario[*id].body, Body::LimitRange(_) | Body::Quota(_));
        let (policies, others): (Vec<_>, Vec<_>) = simulation.namespaced(scenario.input()).partition(is_policy);
        for (id, namespace) in policies {
            simulation.apply(id, namespace);
        }
        ideal.inspect(|ideal| simulation.idealize(ideal));
        simulation.refresh_existing_workloads();
        simulation.apply_all(&others);
        simulation.resume_existing_workloads();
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
    pub fn runs(&self) -> impl Iterator<Item = (ObjectId, &Run<'a>)> {
        self.records
            .iter()
            .enumerate()
            .filter(|(_, record)| record.is_live)
            .filter_map(|(id, record)| Some((id, record.run.as_deref()?)))
    }

    /// All that is charged in a namespace.
    pub fn lots_in(&self, namespace: NamespaceId) -> impl Iterator<Item = &Lot> {
        let objects = self.scenario.namespaces[namespace].objects.iter();
        self.ambient.iter().chain(objects.flat_map(|id| self.records[*id].lots()))
    }

    /// What each object is charged by a quota, together with all that its controller has made.
    pub fn consumers(&self, account: &'a Account<'a>) -> impl Iterator<Item = (ObjectId, ResourceList)> {
        let objects = account.members.iter().flat_map(|namespace| &self.scenario.namespaces[*namespace].objects);
        objects
            .map(|id| (*id, lots::charged(account.spec, self.records[*id].lots())))
            .filter(|(_, used)| !used.is_empty())
    }

    /// Whether a report should speak of this object.
    pub fn concerns(&self, id: ObjectId) -> bool {
        self.options.reviews_existing || !self.scenario.exists(id) || self.records[id].prompted_by.is_some()
    }

    fn range_named(&self, namespace: NamespaceId, name: &Name) -> Option<ObjectId> {
        let Ranges { named, objects } = &self.ranges[namespace];
        objects[named.iter().position(|(known, _)| known == name)?]
    }
}
