//! Pods that come later: an operator's next task or renewal, and those that a vertical autoscaler resizes.

use std::sync::Arc;

use quotum_engine::model::PodSet;
use quotum_engine::operators::vertical_autoscaler::Extreme;

use super::PodSetId;
use crate::simulation::Simulation;
use crate::simulation::books::Books;
use crate::simulation::controller::Run;
use crate::simulation::lots::Lots;

/// Pods that come once others have gone.
pub struct Succession<'a> {
    gone: Lots,
    runs: Vec<Run<'a>>,
}

impl<'a> Succession<'a> {
    /// The sets that come together with this one, if it is one that comes later.
    pub(in crate::simulation) fn of_later_pods(simulation: &Simulation<'a>, id: PodSetId) -> Option<Succession<'a>> {
        let all = &simulation.records[id.object].runs;
        let together = all.get(id.position)?.set?.later.as_ref()?.together.clone();
        let mut gone = Lots::default();
        for run in all.iter().filter(|run| run.set.is_some_and(PodSet::is_job)) {
            gone.append(&run.pods);
        }
        let mut runs = all.get(together)?.to_vec();
        for run in &mut runs {
            run.wanted = simulation.size_when_running(run.set?, None);
        }
        Some(Succession { gone, runs })
    }

    /// A set's pods, all made again with the values at one end of their vertical autoscaler's range.
    pub(in crate::simulation) fn of_recommendation(
        simulation: &Simulation<'a>,
        id: PodSetId,
        extreme: Extreme,
    ) -> Option<Succession<'a>> {
        let resting = simulation.records[id.object].runs.get(id.position)?;
        let autoscaler = simulation.scenario.operated.webhooks.autoscaler_of(resting.object)?;
        let autoscaler = autoscaler.recommending(extreme, &resting.blueprint.spec)?;
        if resting.wanted == 0 {
            return None;
        }
        let (set, learned) = (resting.set, resting.learned.as_deref());
        let blueprint = simulation.blueprint_under(Some(&autoscaler), resting.object, set, resting.namespace, learned);
        let mut run = resting.clone();
        (run.blueprint, run.rollout) = (Arc::new(blueprint), None);
        let mut gone = run.pods.split_off(0);
        gone.append(&run.old_pods.split_off(0));
        run.ordinals.pods.truncate(0);
        Some(Succession { gone, runs: vec![run] })
    }

    /// Returns the first controller that is refused, or else the last.
    pub fn settle(mut self, books: &mut Books) -> Run<'a> {
        books.release(self.runs[0].namespace, &self.gone);
        for run in &mut self.runs {
            run.settle(books);
        }
        let position = self.runs.iter().position(Run::is_blocked).unwrap_or(self.runs.len() - 1);
        self.runs.swap_remove(position)
    }
}
