//! The words for a refused object. Until here it is data.

use quotum_engine::Cause;

use super::refused::{RefusedObject, Situation};
use crate::simulation::RestingState;
use crate::simulation::ahead::{Event, PileUp};
use crate::wording::title_beside;
use crate::{Pace, Scenario, count_of, list_of, title};

impl RefusedObject<'_> {
    /// What happens to the object, in a few words.
    pub fn outcome(&self) -> String {
        if let Some(pile_up) = self.pile_up {
            return self.outcome_of_history(pile_up);
        }
        let RefusedObject { wanted, admitted, .. } = self;
        let (pods, new_pods) = (count_of(*wanted, "pod"), count_of(*wanted, "new pod"));
        match self.situation {
            Situation::Refused => "is refused".into(),
            Situation::Short if admitted == wanted => format!("lacks a {}", self.refusal.answer.subject.kind),
            Situation::Ahead(Event::LaterPods) => {
                let later = self.controller.and_then(|controller| controller.set?.later.as_ref());
                format!("will get {admitted} of {pods} {}", later.map_or("later", |later| &later.occasion))
            }
            Situation::Ahead(Event::Recommendation(extreme)) => {
                format!("will get {admitted} of {pods} when its vertical autoscaler recommends `{}`", extreme.field())
            }
            Situation::Short => format!("gets {admitted} of {pods}"),
            Situation::Unstarted => format!("has {} that cannot start", count_of(wanted - admitted, "pod")),
            Situation::Rollout(Pace::Stuck) => {
                format!("{}is stuck in its rollout at {admitted} of {new_pods}", self.outage("goes down", "loses"))
            }
            Situation::Rollout(_) => "rolls out more slowly than it asks".into(),
            Situation::NextRollout(Pace::Stuck) => {
                let outage = self.outage("will go down", "will lose");
                format!("{outage}will be stuck in its next rollout at {admitted} of {new_pods}")
            }
            Situation::NextRollout(_) | Situation::Ahead(Event::NextRollout) => {
                "will roll out more slowly than it asks".into()
            }
            Situation::Ahead(Event::Maximum) => format!("stalls at {admitted} of {wanted} when autoscaled"),
            Situation::Ahead(Event::AllMaximums) => {
                format!("stalls at {admitted} of {wanted} when all autoscalers are at their maximum")
            }
            Situation::Ahead(Event::CronJobFires) => format!("will get {admitted} of {pods} when it fires"),
            Situation::Ahead(Event::CronJobsMeet) => {
                format!("will get {admitted} of {pods} when it fires beside running Jobs")
            }
            Situation::Ahead(Event::Unblocked) => "would next be stopped by this".into(),
            Situation::Ahead(Event::NextPod) => "will have its next pod refused".into(),
            Situation::Ahead(Event::NextUpdate) => "will have an update refused".into(),
        }
    }

    /// What a stuck rollout does to the running pods, to stand before the rest. Empty if they all stay.
    fn outage(&self, goes_down: &str, loses: &str) -> String {
        let before = self.rollout.map_or(0, |rollout| rollout.pods_before.min(self.wanted));
        match self.lost {
            0 => String::new(),
            lost if lost == before => format!("{goes_down}, with no pod left, and "),
            lost => format!("{loses} {lost} of its {before} pods, and "),
        }
    }

    fn outcome_of_history(&self, pile_up: &PileUp) -> String {
        let (outcome, step) = match self.situation {
            Situation::NextRollout(Pace::Stuck) => {
                (format!("{}will be stuck in its rollout", self.outage("will go down", "will lose")), "update")
            }
            Situation::NextRollout(_) => ("will roll out more slowly than it asks".into(), "update"),
            Situation::Ahead(Event::CronJobFires) if pile_up.is_for_good => ("will stop for good".into(), "run"),
            Situation::Ahead(Event::CronJobFires | Event::CronJobsMeet) => {
                ("will be refused when it fires".into(), "run")
            }
            Situation::Ahead(Event::NextUpdate) => ("will have an update refused".into(), "update"),
            _ => ("will stall when autoscaled".into(), "run"),
        };
        // Only CronJobs pile up pods and claims.
        let step = if pile_up.key.ends_with("pods") || pile_up.key.contains("storage") { "run" } else { step };
        format!("{outcome} after {}, as history piles up", count_of(pile_up.steps, &format!("more {step}")))
    }

    pub fn describe(&self, scenario: &Scenario) -> String {
        let object = &scenario[self.object];
        let place = if self.namespace.is_some() { format!(" in {}", object.meta.namespace) } else { String::new() };
        format!("{}{}{place} {}", title(object), self.which_set(), self.outcome())
    }

    pub fn describe_beside(&self, scenario: &Scenario, first: &RefusedObject) -> String {
        let title = title_beside(&scenario[self.object], &scenario[first.object]);
        format!("{title}{} {}", self.which_set(), self.outcome())
    }

    /// Empty unless the workload has several pod sets.
    fn which_set(&self) -> String {
        match self.controller {
            Some(controller)
                if controller.object.pod_sets().len() > 1
                    && controller.set.is_some_and(|set| !set.name.is_empty())
                    && self.situation != Situation::Refused =>
            {
                format!(" ({})", controller.name())
            }
            _ => String::new(),
        }
    }
}

/// Why the object is refused, to end the message of its finding.
pub fn reason(resting: &RestingState, refused: &RefusedObject) -> String {
    let policy = refused.refusal.by.map(|id| title(&resting.scenario()[id]));
    match (&refused.refusal.answer.cause, policy) {
        (Cause::Exceeded { overruns, .. }, Some(quota)) => {
            format!("{quota} has too little {}", list_of(overruns.iter().map(|overrun| &overrun.key), 3))
        }
        (Cause::MustSpecify { missing, .. }, Some(quota)) => {
            format!("{quota} needs every container to set {}", list_of(missing.iter().map(|(key, _)| key), 6))
        }
        (Cause::OutOfBounds { violations, .. }, Some(range)) => {
            format!("its {} is outside the `{}` of {range}", violations[0].resource, violations[0].bound.field())
        }
        (Cause::Invalid(_), Some(range)) => format!("the defaults of {range} make it invalid"),
        (Cause::Rejected(_), Some(quota)) => format!("{quota} has yet to count what is used"),
        (_, None) if refused.changes_what_is_fixed() => {
            let is_workload = resting.scenario()[refused.object].workload().is_some();
            format!("{} cannot be changed", if is_workload { "its claim templates" } else { "this part of its spec" })
        }
        (Cause::Invalid(errors), None) => format!("{} is invalid", errors[0].field),
        (cause, _) => cause.to_string(),
    }
}
