//! Following each deployer's schedule: hooks that end, waves that wait, and pruning.

use rustc_hash::FxHashSet;

use super::Simulation;
use crate::cluster::NamespaceId;
use crate::simulation::controller::Controller;
use crate::simulation::lots::Lots;
use crate::{ObjectId, Step};

/// How far one schedule has come.
struct Progress<'a> {
    remaining: &'a [Step],
    applied: Vec<ObjectId>,
}

impl Simulation<'_> {
    /// Applies `input`: first what no schedule names, in order, and then each schedule.
    pub(super) fn apply_as_scheduled(&mut self, input: &[(ObjectId, NamespaceId)]) {
        let schedules = &self.options.schedules;
        if schedules.is_empty() {
            return self.apply_all(input);
        }
        let named: FxHashSet<Step> = schedules.iter().flatten().copied().collect();
        let (due, others): (Vec<_>, Vec<_>) = input.iter().partition(|(id, _)| named.contains(&Step::Apply(*id)));
        self.apply_all(&others);

        let due: FxHashSet<ObjectId> = due.into_iter().map(|(id, _)| id).collect();
        let mut waiting: Vec<_> =
            schedules.iter().map(|steps| Progress { remaining: steps, applied: Vec::new() }).collect();
        // One schedule may free the quota that another waits for, so they take turns until none moves.
        let mut has_moved = true;
        while has_moved {
            has_moved = false;
            for progress in &mut waiting {
                let steps_before = progress.remaining.len();
                self.advance(progress, &due);
                has_moved |= progress.remaining.len() < steps_before;
            }
            waiting.retain(|progress| !progress.remaining.is_empty());
        }
        for progress in &waiting {
            self.give_up(progress, &due);
        }
    }

    /// Takes steps until the schedule ends or has to wait.
    fn advance(&mut self, progress: &mut Progress, due: &FxHashSet<ObjectId>) {
        while let Some((step, rest)) = progress.remaining.split_first() {
            match *step {
                Step::Apply(id) if due.contains(&id) => {
                    self.apply_afresh(id);
                    progress.applied.push(id);
                }
                Step::Apply(_) => {}
                Step::EndPods(id) if !self.scenario.exists(id) && !self.is_healthy(id) => return,
                Step::EndPods(id) => self.end_pods(id),
                Step::Delete(id) => self.prune(id),
                Step::AwaitAdmission => {
                    if progress.applied.iter().any(|id| self.records[*id].refusal.is_some()) {
                        return;
                    }
                }
                Step::AwaitHealth => {
                    if !progress.applied.iter().all(|id| self.is_healthy(*id)) {
                        return;
                    }
                }
            }
            progress.remaining = rest;
        }
    }

    /// Applies the rest of a schedule that waits in vain. What it waits for gains nothing from those later steps.
    fn give_up(&mut self, progress: &Progress, due: &FxHashSet<ObjectId>) {
        for &id in &progress.applied {
            self.records[id].is_stalled = !self.is_healthy(id);
        }
        let mut applied: FxHashSet<ObjectId> = progress.applied.iter().copied().collect();
        for (position, step) in progress.remaining.iter().enumerate() {
            let Step::Apply(id) = *step else { continue };
            if due.contains(&id) && applied.insert(id) {
                self.apply_afresh(id);
                // A later hook must not take the blame for, or add to, the trouble that keeps it from running.
                if self.is_healthy(id) && progress.remaining[position..].contains(&Step::EndPods(id)) {
                    self.end_pods(id);
                }
            }
        }
    }

    fn is_healthy(&self, id: ObjectId) -> bool {
        let record = &self.records[id];
        record.refusal.is_none() && !record.controllers.iter().any(Controller::is_blocked)
    }

    /// A hook of several phases is deleted before it is made again.
    fn apply_afresh(&mut self, id: ObjectId) {
        let Some(namespace) = self.scenario.namespace_of(id) else { return };
        if self.records[id].is_live {
            self.delete(id, namespace);
        }
        self.apply(id, namespace);
    }

    fn end_pods(&mut self, id: ObjectId) {
        let Some(namespace) = self.scenario.namespace_of(id) else { return };
        let mut pods = Lots::default();
        for controller in &mut self.records[id].controllers {
            controller.ended_pods += controller.pods.count();
            pods.append(&controller.pods.take_all());
            pods.append(&controller.old_pods.take_all());
            (controller.wanted, controller.old_size) = (0, 0);
        }
        self.free(namespace, &pods);
    }

    /// Deletes an object as its deployer does, and lets waiting controllers have the room. Numbered pods leave their claims.
    fn prune(&mut self, id: ObjectId) {
        let Some(namespace) = self.scenario.namespace_of(id) else { return };
        let mut freed = Lots::default();
        if self.scenario.exists(id) {
            let mut record = std::mem::take(&mut self.records[id]);
            for controller in record.controllers.iter_mut().filter(|controller| controller.has_ordinals()) {
                self.records[id].dependents.append(&controller.claims.take_all());
            }
            for lot in record.lots() {
                freed.add(&lot.bundle, lot.count);
            }
        } else if !self.books.unbounded {
            // What the input brings and then deletes is a hook. It keeps its record, from which the outcome tells how it
            // fared, and with unbounded books also its charge, from which a fix learns what it needs.
            freed = self.records[id].own.take_all();
        }
        self.free(namespace, &freed);
    }

    fn free(&mut self, namespace: NamespaceId, lots: &Lots) {
        let used_before = self.books.snapshot(namespace);
        self.books.release(namespace, lots);
        self.retry_if_freed(namespace, &used_before);
    }
}
