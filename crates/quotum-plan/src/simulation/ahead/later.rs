//! Pods that come later: an operator's next task or renewal, and those that a vertical autoscaler resizes.

use std::sync::Arc;

use quotum_engine::model::PodSet;
use quotum_engine::operators::vertical_autoscaler::Extreme;

use super::PodSetId;
use crate::simulation::Simulation;
use crate::simulation::books::Books;
use crate::simulation::controller::Controller;
use crate::simulation::lots::Lots;

/// Pods that come once others have gone.
pub struct Succession<'a> {
    gone: Lots,
    controllers: Vec<Controller<'a>>,
}

impl<'a> Succession<'a> {
    /// The sets that come together with this one, if it is one that comes later.
    pub(in crate::simulation) fn of_later_pods(simulation: &Simulation<'a>, id: PodSetId) -> Option<Succession<'a>> {
        let all = &simulation.records[id.object].controllers;
        let together = all.get(id.position)?.set?.later.as_ref()?.together.clone();
        let mut gone = Lots::default();
        for controller in all.iter().filter(|controller| controller.set.is_some_and(PodSet::is_job)) {
            gone.append(&controller.pods);
        }
        let mut controllers = all.get(together)?.to_vec();
        for controller in &mut controllers {
            controller.wanted = simulation.size_when_running(controller.set?, None);
        }
        Some(Succession { gone, controllers })
    }

    /// A set's pods, all made again with the values at one end of their vertical autoscaler's range.
    pub(in crate::simulation) fn of_recommendation(
        simulation: &Simulation<'a>,
        id: PodSetId,
        extreme: Extreme,
    ) -> Option<Succession<'a>> {
        let resting = simulation.records[id.object].controllers.get(id.position)?;
        let autoscaler = simulation.scenario.operated.webhooks.autoscaler_of(resting.object)?;
        let autoscaler = autoscaler.recommending(extreme, &resting.blueprint.spec)?;
        if resting.wanted == 0 {
            return None;
        }
        let (set, learned) = (resting.set, resting.learned.as_deref());
        let blueprint = simulation.blueprint_under(Some(&autoscaler), resting.object, set, resting.namespace, learned);
        let mut controller = resting.clone();
        (controller.blueprint, controller.rollout) = (Arc::new(blueprint), None);
        let mut gone = controller.pods.take_all();
        gone.append(&controller.old_pods.take_all());
        controller.ordinals.pods.truncate(0);
        Some(Succession { gone, controllers: vec![controller] })
    }

    /// Returns the first controller that is refused, or else the last.
    pub fn settle(mut self, books: &mut Books) -> Controller<'a> {
        books.release(self.controllers[0].namespace, &self.gone);
        for controller in &mut self.controllers {
            controller.settle(books);
        }
        let position = self.controllers.iter().position(Controller::is_blocked).unwrap_or(self.controllers.len() - 1);
        self.controllers.swap_remove(position)
    }
}
