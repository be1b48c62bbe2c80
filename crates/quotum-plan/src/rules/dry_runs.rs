//! Dry runs that returned no pod, for the two rules that report them.

use super::gaps::input_controllers;
use crate::ObjectId;
use crate::simulation::RestingState;
use crate::simulation::controller::Controller;
use crate::simulation::injection::Answer;

/// What a dry run that returned no pod says of the verdict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shows {
    /// Nothing speaks against what is known without it.
    Nothing,
    /// The pod has more than is known.
    More,
    /// The pod is refused for a reason that is not foreseen.
    Refusal,
}

#[derive(PartialEq, Eq, Hash)]
pub struct FailedDryRun {
    pub shows: Shows,
    /// Why there is no pod.
    pub note: String,
}

impl FailedDryRun {
    /// Each with its object, in order.
    pub fn all(resting: &RestingState) -> Vec<(ObjectId, FailedDryRun)> {
        if resting.options().dry_runs.is_empty() {
            return Vec::new();
        }
        let failed = |(id, controller)| Some((id, FailedDryRun::of(resting, id, controller)?));
        input_controllers(resting).filter_map(failed).collect()
    }

    fn of(resting: &RestingState, id: ObjectId, controller: &Controller) -> Option<FailedDryRun> {
        let message = match &**resting.options().dry_runs.get(&(id, controller.position))? {
            Answer::Admitted(_) => return None,
            Answer::Missing(reason) => return Some(FailedDryRun { shows: Shows::Nothing, note: reason.clone() }),
            // The name of the pod is made up, and would keep like refusals apart.
            Answer::Refused(message) => message.split_once("\" is ").map_or(&**message, |(_, reason)| reason),
        };
        let is_by_a_quota = message.contains("exceeded quota: ") || message.contains("failed quota: ");
        let shows = if resting.has_dry_run(id, controller) {
            Shows::More
        } else if is_by_a_quota
            || controller.blueprint.pod.is_refused_before_quota()
            || resting.is_refused_today(id, controller)
        {
            Shows::Nothing
        } else {
            Shows::Refusal
        };
        Some(FailedDryRun { shows, note: format!("the cluster answered: {message}") })
    }
}
