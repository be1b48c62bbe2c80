//! The objects that an operator makes beside its pods, and the pod that carries out a rollout.

use quotum_engine::Name;

use super::{Controller, ObjectTemplate};
use crate::PolicyRefusal;
use crate::simulation::books::Books;
use crate::simulation::lots::Lots;

/// Like objects that an operator makes once, or once for each template.
pub struct DependentPart {
    /// Named as the first of them is.
    pub part: ObjectTemplate,
    pub kind: &'static str,
    pub count: u64,
    pub holds_up_pods: bool,
    pub is_per_revision: bool,
}

/// How many of one dependent there are.
#[derive(Clone)]
pub struct Made {
    kind: &'static str,
    name: Name,
    count: u64,
    is_per_revision: bool,
}

impl Controller<'_> {
    /// False for a set that only carries an operator's other objects.
    pub fn has_containers(&self) -> bool {
        self.set.is_none_or(|set| !set.template.spec.containers.is_empty() || set.source.template.is_some())
    }

    /// Whether an operator numbers its pods, and not a StatefulSet.
    pub fn is_numbered_by_operator(&self) -> bool {
        self.set.is_some_and(|set| set.ordinals.is_some() && set.revisions.is_none())
    }

    fn made_of(&mut self, dependent: &DependentPart) -> &mut u64 {
        let DependentPart { part, kind, is_per_revision, .. } = dependent;
        let position = self.made.iter().position(|made| made.kind == *kind && made.name == part.name);
        let position = position.unwrap_or_else(|| {
            self.made.push(Made { kind, name: part.name.clone(), count: 0, is_per_revision: *is_per_revision });
            self.made.len() - 1
        });
        &mut self.made[position].count
    }

    /// Takes the dependents of an existing resource to be there. Those of a stored one are counted by themselves.
    pub fn assume_dependents(&mut self) {
        if self.set.is_none_or(|set| set.later.is_some()) {
            return;
        }
        for dependent in &self.blueprint.clone().dependents {
            *self.made_of(dependent) = dependent.count;
            if self.object.meta.uid.is_empty() {
                self.claims.add(dependent.part.bundle(), dependent.count);
            }
        }
    }

    /// A new template needs its own, and the old ones stay.
    pub(super) fn forget_dependents_of_revision(&mut self) {
        self.made.retain(|made| !made.is_per_revision);
    }

    fn make(&mut self, books: &mut Books, dependent: &DependentPart) -> Result<(), PolicyRefusal> {
        let missing = dependent.count.saturating_sub(*self.made_of(dependent));
        let created = dependent.part.create(books, self.namespace, &mut self.claims, missing);
        *self.made_of(dependent) += created;
        if created < missing {
            dependent.part.judge(books, self.namespace, || dependent.part.name.to_string())?;
        }
        Ok(())
    }

    /// Whether the operator is stuck at an object that comes before all of its pods.
    pub fn is_held_up(&self) -> bool {
        let Some(PolicyRefusal { answer, .. }) = &self.shortfall else { return false };
        let mut dependents = self.blueprint.dependents.iter();
        dependents.any(|dependent| dependent.holds_up_pods && dependent.part.name == answer.subject.name)
    }

    /// Makes the dependents that the pods wait for, then the pods, then the other dependents.
    pub(super) fn advance_with_dependents(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        if self.blueprint.dependents.is_empty() {
            return self.advance_with_deployer(books);
        }
        if self.wanted == 0 && self.set.is_some_and(|set| set.later.is_some()) {
            return Ok(());
        }
        let blueprint = self.blueprint.clone();
        for dependent in blueprint.dependents.iter().filter(|dependent| dependent.holds_up_pods) {
            self.make(books, dependent)?;
        }
        let mut verdict = self.advance_with_deployer(books);
        for dependent in blueprint.dependents.iter().filter(|dependent| !dependent.holds_up_pods) {
            verdict = verdict.and(self.make(books, dependent));
        }
        verdict
    }

    /// A deployer takes its room before any pod does, and holds it until the rollout ends or fails.
    fn advance_with_deployer(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        let blueprint = self.blueprint.clone();
        self.needs_deployer |= self.needs_revision;
        let (Some(deployer), true) = (&blueprint.deployer, self.needs_deployer) else { return self.advance(books) };
        self.make_revision(books)?;
        deployer.pod.judge(books, self.namespace, || format!("{}-*{DEPLOYER_SUFFIX}", self.name()))?;
        let mut running = Lots::default();
        deployer.pod.create(books, self.namespace, &mut running, 1);
        let verdict = self.advance(books);
        books.release(self.namespace, &running);
        self.needs_deployer = verdict.is_err();
        verdict
    }

    /// The blueprint of the pod that a refusal is about.
    pub fn blueprint_of(&self, refusal: &PolicyRefusal) -> &super::Blueprint {
        match &self.blueprint.deployer {
            Some(deployer) if refusal.answer.subject.name.ends_with(DEPLOYER_SUFFIX) => deployer,
            _ => &self.blueprint,
        }
    }
}

const DEPLOYER_SUFFIX: &str = "-deploy";
