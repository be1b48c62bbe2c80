//! Letting refused controllers try again when quota is freed.

use std::collections::BTreeSet;

use quotum_engine::{Cause, ResourceList};

use super::Simulation;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::books::AccountId;
use crate::simulation::controller::Controller;

impl Simulation<'_> {
    pub(super) fn settle(&mut self, id: ObjectId) {
        for controller in &mut self.records[id].controllers {
            controller.settle(&mut self.books);
            if controller.is_held_up() {
                break;
            }
        }
        self.wait_if_blocked(id);
    }

    pub(super) fn wait_if_blocked(&mut self, id: ObjectId) {
        for refusal in self.records[id].controllers.iter().flat_map(Controller::refusals) {
            if let Cause::Exceeded { overruns, .. } = &refusal.answer.cause {
                self.waiting.add(refusal.by, overruns, id);
            }
        }
    }

    /// Those of the namespace's quotas that have less in use than before.
    fn freed_since(&self, namespace: NamespaceId, used_before: &[ResourceList]) -> BTreeSet<AccountId> {
        let is_freed = |(id, before): &(AccountId, &ResourceList)| {
            before.iter().any(|(key, amount)| self.books.accounts[*id].used.amount(key) < amount)
        };
        self.books.governing(namespace).zip(used_before).filter(is_freed).map(|(id, _)| id).collect()
    }

    /// Returns the quotas in which the controller freed something.
    fn try_again(&mut self, id: ObjectId) -> BTreeSet<AccountId> {
        let Some(namespace) = self.scenario.namespace_of(id) else { return BTreeSet::new() };
        if self.records[id].is_stalled {
            return BTreeSet::new();
        }
        let used_before = self.books.snapshot(namespace);
        self.settle(id);
        self.freed_since(namespace, &used_before)
    }

    pub(super) fn retry_if_freed(&mut self, namespace: NamespaceId, used_before: &[ResourceList]) {
        self.wake(self.freed_since(namespace, used_before));
    }

    /// Lets refused controllers try again in turn, and from the first whenever one of them frees more.
    fn wake(&mut self, mut freed: BTreeSet<AccountId>) {
        let mut last = None;
        while let Some(id) = self.waiting.wake(freed.iter().map(|id| &self.books.accounts[*id]), last) {
            let more = self.try_again(id);
            last = more.is_empty().then_some(id);
            freed.extend(more);
        }
    }

    /// Controllers for which too little was freed try once more, so that their refusals show what is used in the end.
    pub(super) fn refresh_refusals(&mut self) {
        for id in self.waiting.take_stale() {
            self.resume(id);
        }
    }

    fn resume(&mut self, id: ObjectId) {
        let freed = self.try_again(id);
        self.wake(freed);
    }

    /// Existing controllers that are short of pods come last, since they wait longer with each refusal.
    pub(super) fn resume_existing_workloads(&mut self) {
        for (id, _) in self.namespaced(self.scenario.existing()) {
            let is_short = |controller: &Controller| {
                controller.set.is_some()
                    && (controller.pods.count() < controller.wanted
                        || controller.needs_revision
                        || controller.lacks_ordinal_below(controller.wanted))
            };
            if self.records[id].controllers.iter().any(is_short) {
                self.resume(id);
            }
        }
    }
}
