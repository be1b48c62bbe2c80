//! What planning found: a verdict on each object, the use of each quota, and findings.

use std::collections::BTreeMap;

use quotum_engine::model::PodSpec;
use quotum_engine::{Name, QuotaSpec, ResourceList};

use crate::simulation::RestingState;
use crate::simulation::ahead::{self, Event, PodSetId, Prospect};
use crate::simulation::books::Account;
use crate::{Finding, Gauge, ObjectId, Pace, PolicyRefusal, Scenario, Severity, templated};

/// How many of a workload's pods get in.
#[derive(Clone, Copy, Debug)]
pub struct Replicas<'a> {
    /// How many it asks for.
    pub wanted: u64,
    /// Pods of the current template, and all of a StatefulSet's, which keep their names.
    pub admitted: u64,
    /// What stops the rest, or keeps some from starting.
    pub refusal: Option<&'a PolicyRefusal>,
}

/// What becomes of one object.
#[derive(Clone, Copy, Debug)]
pub struct Verdict<'a> {
    /// Of the object itself.
    pub refusal: Option<&'a PolicyRefusal>,
    /// The pod, or each of a workload's, after injection and defaults.
    pub pod: Option<&'a PodSpec>,
    /// At rest. A CronJob has none.
    pub replicas: Option<Replicas<'a>>,
    /// How many pods of its current template an existing workload has.
    pub existing_pods: u64,
    /// Of the update given or in progress, or else of the next one.
    pub rollout: Option<Pace>,
    /// With its autoscaler at its maximum.
    pub autoscale: Option<Replicas<'a>>,
}

/// A quota that is in force, at rest.
#[derive(Clone, Copy)]
pub struct QuotaUse<'a> {
    /// The quota.
    pub object: ObjectId,
    account: &'a Account<'a>,
    resting: &'a RestingState<'a>,
}

impl<'a> QuotaUse<'a> {
    pub(crate) fn all(resting: &'a RestingState<'a>) -> impl Iterator<Item = QuotaUse<'a>> {
        resting
            .books()
            .accounts
            .iter()
            .filter_map(move |account| Some(QuotaUse { object: account.object?, account, resting }))
    }

    /// What the server enforces.
    pub fn spec(self) -> &'a QuotaSpec {
        self.account.spec
    }

    /// By key.
    pub fn used(self) -> &'a ResourceList {
        &self.account.used
    }

    /// One for each key.
    pub fn gauges(self) -> impl Iterator<Item = Gauge<'a>> {
        self.spec()
            .hard
            .iter()
            .map(move |(key, hard)| Gauge::new(key, self.used().get(key).cloned(), hard, !self.used().contains(key)))
    }

    /// Whether it is a cluster quota.
    pub fn is_cluster_wide(self) -> bool {
        self.account.is_cluster_wide
    }

    /// What each namespace uses, by name.
    pub fn shares(self) -> BTreeMap<&'a Name, ResourceList> {
        let mut shares = BTreeMap::new();
        for namespace in &self.account.members {
            let mut used = self.spec().nothing_used(self.resting.scenario().catalog(), self.resting.options().release);
            used.add(&self.resting.charged_in(*namespace, self.spec()));
            shares.insert(self.resting.scenario().namespace_name(*namespace), used);
        }
        for (name, used) in self.account.unexplained.iter().filter(|(name, _)| !name.is_empty()) {
            shares.entry(name).or_insert_with(ResourceList::new).add(used);
        }
        shares
    }

    /// What each object is charged, together with all that its controller has made.
    pub fn consumers(self) -> impl Iterator<Item = (ObjectId, ResourceList)> + 'a {
        self.resting.consumers(self.account)
    }

    /// What the quota's status counts beyond the objects that were given, by namespace. An empty name stands for
    /// namespaces that the status does not list.
    pub fn unexplained(self) -> &'a [(Name, ResourceList)] {
        &self.account.unexplained
    }
}

/// All that a plan has found.
pub struct Outcome<'a> {
    /// The objects that its ids stand for.
    pub scenario: &'a Scenario,
    /// Errors first, then warnings, then notes.
    pub findings: Vec<Finding>,
    /// Those that are turned off, or silenced by an annotation.
    pub silenced: Vec<Finding>,
    /// Whether applying the input is refused or stuck, whichever findings are then silenced.
    pub is_refused: bool,
    /// What could not be counted.
    pub left_out: Vec<String>,
    pub(crate) resting: RestingState<'a>,
    prospects: Vec<Prospect>,
}

impl<'a> Outcome<'a> {
    pub(crate) fn new(resting: RestingState<'a>, prospects: Vec<Prospect>, findings: Vec<Finding>) -> Outcome<'a> {
        let mut outcome = Outcome {
            scenario: resting.scenario(),
            findings: Vec::new(),
            silenced: Vec::new(),
            is_refused: false,
            left_out: Vec::new(),
            resting,
            prospects,
        };
        outcome.add_findings(findings);
        outcome
    }

    /// Gives each the level that the project wants, and sets aside those that are silenced.
    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for mut finding in templated::point_at_templates(findings, self.scenario) {
            self.is_refused |= finding.rule.severity() == Severity::Error;
            self.left_out.extend(finding.left_out.clone());
            let is_shown = self.resting.options().settings.apply(&mut finding, self.scenario);
            (if is_shown { &mut self.findings } else { &mut self.silenced }).push(finding);
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    }

    /// Cluster quotas first.
    pub fn quotas(&self) -> impl Iterator<Item = QuotaUse<'_>> {
        QuotaUse::all(&self.resting)
    }

    /// What becomes of an object of the scenario.
    pub fn verdict(&self, id: ObjectId) -> Verdict<'_> {
        let record = self.resting.record(id);
        let prospect = |position, event| ahead::find(&self.prospects, PodSetId { object: id, position }, event);
        let stored_pod = || self.scenario[self.scenario.before(id).unwrap_or(id)].pod().map(|pod| &pod.spec);
        let (mut replicas, mut rollout): (Option<Replicas>, _) = (None, None);
        for controller in &record.controllers {
            let next = || prospect(controller.position, Event::NextRollout)?.rollout.as_ref();
            rollout = rollout.max(controller.rollout.as_ref().or_else(next).map(|rollout| rollout.pace));
            if record.is_live && controller.set.is_some() && !controller.is_scheduled() {
                let all = replicas.get_or_insert(Replicas { wanted: 0, admitted: 0, refusal: None });
                let keeping_their_names = if controller.has_ordinals() { controller.old_pods.count() } else { 0 };
                all.wanted += controller.wanted + controller.ended_pods;
                all.admitted += controller.pods.count() + controller.ended_pods + keeping_their_names;
                all.refusal = all.refusal.or(controller.refusals().next());
            }
        }
        Verdict {
            refusal: record.refusal.as_ref(),
            pod: record.controllers.first().map(|controller| &controller.blueprint.spec).or_else(stored_pod),
            replicas,
            existing_pods: record.controllers.iter().map(|controller| controller.pods_before).sum(),
            rollout,
            autoscale: prospect(0, Event::Maximum).map(|at| Replicas {
                wanted: at.wanted,
                admitted: at.admitted,
                refusal: at.refusal.as_ref(),
            }),
        }
    }
}
