//! A cluster once the input is applied and its controllers have nothing more to try.

use std::collections::BTreeSet;

use quotum_engine::model::{Autoscaler, Devices, PodSet};
use quotum_engine::{Admission, Body, Classes, Evaluator, Object, Quantity, QuotaSpec, ResourceList};
use rustc_hash::FxHashMap;

use super::ahead::keepers::{self, Keeper};
use super::ahead::{self, Demand, Event, Prospect};
use super::books::{Account, AccountId, Books};
use super::controller::{Controller, PodSetId};
use super::lots::{self, Lot, Lots};
use super::{Ranges, Record, Simulation, Unbounded};
use crate::cluster::NamespaceId;
use crate::{ObjectId, Options, Scenario};

/// All that findings, fixes and sizing may know of a simulation. Nothing outside this module can change it.
pub struct RestingState<'a>(Simulation<'a>);

impl<'a> RestingState<'a> {
    /// Applies the scenario's input under its quotas.
    pub fn of(scenario: &'a Scenario, options: &'a Options) -> RestingState<'a> {
        RestingState(Simulation::run(scenario, options, None))
    }

    /// Applies it with no quota refusing anything, so that each account's peak is the quota that would be enough.
    pub fn unbounded(scenario: &'a Scenario, options: &'a Options, assumed: &Unbounded<'a>) -> RestingState<'a> {
        RestingState(Simulation::run(scenario, options, Some(assumed)))
    }

    /// The state after every existing pod has been made again from its template.
    pub fn with_renewed_pods(mut self) -> RestingState<'a> {
        self.0.renew_pods();
        self
    }

    pub fn scenario(&self) -> &'a Scenario {
        self.0.scenario
    }

    pub fn options(&self) -> &'a Options {
        self.0.options
    }

    pub fn classes(&self) -> &Classes {
        &self.0.classes
    }

    pub fn evaluator(&self) -> &Evaluator {
        &self.0.evaluator
    }

    pub fn nodes(&self) -> &[ObjectId] {
        &self.0.nodes
    }

    pub fn limit_ranges(&self, namespace: NamespaceId) -> &Ranges<'a> {
        &self.0.ranges[namespace]
    }

    /// What the server does to a pod or claim in this namespace before any quota sees it.
    pub fn admission(&self, namespace: NamespaceId) -> Admission<'_> {
        self.0.admission(namespace)
    }

    /// What is used of each quota.
    pub fn books(&self) -> &Books<'a> {
        &self.0.books
    }

    /// What became of an object.
    pub fn record(&self, id: ObjectId) -> &Record<'a> {
        &self.0.records[id]
    }

    /// Of every object that the simulation touched.
    pub fn records(&self) -> impl Iterator<Item = (ObjectId, &Record<'a>)> {
        self.0.records.iter()
    }

    /// What Kubernetes puts into every namespace.
    pub fn ambient(&self) -> &Lots {
        &self.0.ambient
    }

    /// Whether a report should speak of this object.
    pub fn concerns(&self, id: ObjectId) -> bool {
        self.0.concerns(id)
    }

    /// Whether a dry run showed what webhooks add to the pods of this controller.
    pub fn has_dry_run(&self, id: ObjectId, controller: &Controller) -> bool {
        self.0.dry_runs.contains_key(&(id, controller.position))
    }

    /// Whether the refusal of a dry run is one that is foreseen under the cluster's own policies.
    pub fn is_refused_today(&self, id: ObjectId, controller: &Controller) -> bool {
        self.0.is_refused_today(id, controller)
    }

    /// Of every workload and pod that is there.
    pub fn controllers_in(&self, namespace: NamespaceId) -> impl Iterator<Item = (ObjectId, &Controller<'a>)> {
        self.0.controllers_in(namespace)
    }

    pub fn controller_of(&self, id: PodSetId) -> Option<&Controller<'a>> {
        self.0.controller_of(id)
    }

    pub fn autoscaler_of(&self, id: ObjectId) -> Option<(ObjectId, &'a Autoscaler)> {
        self.0.autoscaler_of(id)
    }

    /// How many nodes a DaemonSet runs on, if that is known.
    pub fn suitable_nodes(&self, set: &PodSet, stored: Option<&Object>) -> Option<u64> {
        self.0.suitable_nodes(set, stored)
    }

    /// What a ResourceClaimTemplate asks for.
    pub fn device_template(&self, namespace: NamespaceId, name: &str) -> Option<&Devices> {
        self.0.device_template(namespace, name)
    }

    /// All that is charged in a namespace.
    pub fn lots_in(&self, namespace: NamespaceId) -> impl Iterator<Item = &Lot> {
        self.0.lots_in(namespace)
    }

    /// What a quota with this spec counts in a namespace.
    pub fn charged_in(&self, namespace: NamespaceId, spec: &QuotaSpec) -> ResourceList {
        self.0.charged_in(namespace, spec)
    }

    /// The objects that a quota may charge.
    pub fn objects_under(&self, account: &'a Account<'a>) -> impl Iterator<Item = ObjectId> {
        self.0.objects_under(account)
    }

    /// The objects that take some of a quota's key, and how much.
    pub fn holders(&self, account: &'a Account<'a>, key: &'a str) -> impl Iterator<Item = (ObjectId, Quantity)> {
        self.0.holders(account, key)
    }

    /// Whether the server would accept an object with another body.
    pub fn is_valid_with(&self, id: ObjectId, body: Body) -> bool {
        Object { body, ..self.scenario()[id].clone() }.validate(None, self.options().release).is_ok()
    }

    /// What each object is charged by a quota, together with all that its controller has made.
    pub fn consumers(&self, account: &'a Account<'a>) -> impl Iterator<Item = (ObjectId, ResourceList)> {
        self.objects_under(account)
            .map(|id| (id, lots::charged(account.spec, self.record(id).lots())))
            .filter(|(_, used)| !used.is_empty())
    }
}

/// Questions about what comes later. Each tries something and takes it back, which is why some need `&mut self`.
impl<'a> RestingState<'a> {
    /// How each pod set fares in its next rollout, at its autoscaler's maximum, and when its CronJob fires.
    pub fn look_ahead(&self) -> Vec<Prospect> {
        ahead::look(&self.0)
    }

    /// The most that each quota of a pod set's namespace would use during an event.
    pub fn peaks_during(&mut self, event: Event, set: PodSetId) -> Vec<(AccountId, ResourceList)> {
        event.peaks(&mut self.0, set)
    }

    /// With every autoscaler at its maximum.
    pub fn books_at_all_maximums(&self) -> Books<'a> {
        ahead::at_all_maximums(&self.0, &self.0.books).0
    }

    /// All that lies ahead for each of these quotas.
    pub fn demands(&mut self, accounts: &BTreeSet<AccountId>) -> FxHashMap<AccountId, Demand> {
        Demand::on(&mut self.0, accounts)
    }

    /// The workloads and Helm releases whose history piles up.
    pub fn keepers(&self) -> Vec<Keeper> {
        keepers::all(&self.0)
    }
}
