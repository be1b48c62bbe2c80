//! What the rules about uncounted things share: one finding for all objects that have one reason.

use std::hash::Hash;

use indexmap::IndexSet;
use quotum_engine::{FieldPath, Object};

use super::silencing::Groups;
use crate::cluster::NamespaceId;
use crate::simulation::RestingState;
use crate::simulation::controller::Controller;
use crate::wording::title_beside;
use crate::{Finding, ObjectId, Place, Rule, Scenario, count_of, list_of};

/// The input's objects in a namespace, without those that leave nothing behind.
pub fn applied_objects<'r>(resting: &'r RestingState) -> impl Iterator<Item = (ObjectId, NamespaceId)> + 'r {
    let scenario = resting.scenario();
    let is_applied = |id: &ObjectId| resting.record(*id).is_live || !resting.record(*id).controllers.is_empty();
    scenario.input().filter(is_applied).filter_map(|id| Some((id, scenario.namespace_of(id)?)))
}

/// The controller of each pod set of the input.
pub fn input_controllers<'r, 'a>(
    resting: &'r RestingState<'a>,
) -> impl Iterator<Item = (ObjectId, &'r Controller<'a>)> {
    let of_object = |id| resting.record(id).controllers.iter().map(move |controller| (id, controller));
    resting.scenario().input().flat_map(of_object)
}

/// The same, for pod sets whose containers are known.
pub fn input_pods<'r, 'a>(resting: &'r RestingState<'a>) -> impl Iterator<Item = (ObjectId, &'r Controller<'a>)> {
    input_controllers(resting).filter(|(_, controller)| controller.has_containers())
}

/// Gathers the objects of one rule by reason.
pub struct Gaps<'a, Reason> {
    rule: Rule,
    scenario: &'a Scenario,
    groups: Groups<'a, Reason, ObjectId>,
}

impl<'a, Reason: Hash + Eq> Gaps<'a, Reason> {
    pub fn new(rule: Rule, scenario: &'a Scenario) -> Self {
        Gaps { rule, scenario, groups: Groups::new(scenario) }
    }

    /// Objects have to come in order, so that one with several pod sets is named once.
    pub fn add(&mut self, reason: Reason, id: ObjectId) {
        let objects = self.groups.of(self.rule, reason, id);
        if objects.last() != Some(&id) {
            objects.push(id);
        }
    }

    pub fn into_findings(self, finding: impl Fn(Reason, &Gap) -> Finding) -> Vec<Finding> {
        let Gaps { rule, scenario, groups } = self;
        groups.into_groups().map(|(reason, objects)| finding(reason, &Gap { rule, scenario, objects })).collect()
    }
}

/// The objects that have one reason. There is at least one.
pub struct Gap<'a> {
    rule: Rule,
    scenario: &'a Scenario,
    pub objects: Vec<ObjectId>,
}

impl Gap<'_> {
    fn each(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().map(|id| &self.scenario[*id])
    }

    /// `Deployment web and Job blog/migrate`
    pub fn titles(&self) -> String {
        list_of(self.each().map(|object| title_beside(object, &self.scenario[self.objects[0]])), 3)
    }

    /// `shop and blog`
    pub fn namespaces(&self) -> String {
        list_of(self.each().map(|object| &object.meta.namespace).collect::<IndexSet<_>>(), 3)
    }

    /// `2 workloads`
    pub fn count(&self, noun: &str) -> String {
        count_of(self.objects.len(), noun)
    }

    /// The title of a single object, or else how many there are.
    pub fn title_or_count(&self, noun: &str) -> String {
        if self.objects.len() == 1 { self.titles() } else { self.count(noun) }
    }

    /// It points at the first object, with this label.
    pub fn finding(&self, label: &str, message: String) -> Finding {
        let place = Place::new(self.objects[0], FieldPath::ROOT, label);
        Finding { affected: self.objects.clone(), ..Finding::new(self.rule, place, message) }
    }
}
