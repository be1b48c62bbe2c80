//! Autoscalers, which keep the first pod set of their target within their bounds.

use quotum_engine::model::Autoscaler;

use super::Simulation;
use crate::ObjectId;

impl<'a> Simulation<'a> {
    /// The autoscaler that scales a workload.
    pub fn autoscaler_of(&self, id: ObjectId) -> Option<(ObjectId, &'a Autoscaler)> {
        let autoscaler = self.records[id].autoscaler?;
        Some((autoscaler, self.scenario[autoscaler].autoscaler()?))
    }

    /// An autoscaler keeps its target within its bounds even with no metrics. Only KEDA wakes one that is at zero.
    pub(super) fn autoscaled(&self, id: ObjectId, position: usize, size: u64) -> u64 {
        let Some((autoscaler, bounds)) = self.autoscaler_of(id) else { return size };
        let stays_asleep = size == 0 && self.scenario[autoscaler].group() == "autoscaling";
        if position > 0 || stays_asleep { size } else { size.min(bounds.max.into()).max(bounds.min.into()) }
    }

    /// Returns its target, unless that has yet to be applied.
    pub(super) fn attach_autoscaler(&mut self, autoscaler: ObjectId) -> Option<ObjectId> {
        let targets = self.scenario.scale_targets(autoscaler);
        let Some(target) = targets.iter().copied().find(|target| self.records[*target].is_live) else {
            self.early_autoscalers.extend(targets.first().map(|target| (*target, autoscaler)));
            return None;
        };
        // KEDA's own HorizontalPodAutoscaler gives way to the ScaledObject that it was made from.
        let record = &mut self.records[target];
        if record.autoscaler.is_none() || self.scenario[autoscaler].meta.controller().is_none() {
            record.autoscaler = Some(autoscaler);
        }
        Some(target)
    }

    pub(super) fn start_autoscaler(&mut self, autoscaler: ObjectId) {
        let Some(target) = self.attach_autoscaler(autoscaler) else { return };
        self.records[target].prompted_by.get_or_insert(autoscaler);
        let Some(size) = self.records[target].controllers.first().map(|controller| controller.wanted) else { return };
        let wanted = self.autoscaled(target, 0, size);
        if wanted != size {
            self.records[target].controllers[0].wanted = wanted;
            self.settle(target);
        }
    }
}
