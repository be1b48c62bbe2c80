//! Each refusal that the report should speak of, and the situation in which it comes.

use quotum_engine::Cause;
use quotum_engine::operators::vertical_autoscaler::Extreme;

use crate::cluster::NamespaceId;
use crate::simulation::Likeness;
use crate::simulation::RestingState;
use crate::simulation::ahead::{self, Event, PileUp, PodSetId, Prospect};
use crate::simulation::controller::{Blueprint, Controller, Rollout};
use crate::{Measure, ObjectId, Pace, PolicyRefusal, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Situation {
    /// The object itself.
    Refused,
    Short,
    /// Admitted pods lack a claim.
    Unstarted,
    /// The given update.
    Rollout(Pace),
    NextRollout(Pace),
    Ahead(Event),
}

pub struct RefusedObject<'s> {
    pub object: ObjectId,
    /// The controller of the pod set that is refused. For a refused workload, that of its first set.
    pub controller: Option<&'s Controller<'s>>,
    pub namespace: Option<NamespaceId>,
    pub situation: Situation,
    pub refusal: &'s PolicyRefusal,
    pub wanted: u64,
    pub admitted: u64,
    /// How many pods a stuck rollout takes away.
    pub lost: u64,
    pub rollout: Option<&'s Rollout>,
    pub meets: Option<&'s [ObjectId]>,
    pub pile_up: Option<&'s PileUp>,
    /// Set when a vertical autoscaler makes the refused pod unlike those of `run`.
    pub resized: Option<&'s Blueprint>,
}

impl RefusedObject<'_> {
    pub fn rule(&self) -> Rule {
        match self.situation {
            _ if self.pile_up.is_some() => Rule::HistoryFillsQuota,
            Situation::Ahead(Event::NextUpdate) => Rule::HistoryFillsQuota,
            Situation::Refused | Situation::Short | Situation::Unstarted | Situation::Ahead(Event::Unblocked) => {
                match self.refusal.answer.cause {
                    Cause::Exceeded { .. } => Rule::QuotaExceeded,
                    Cause::MustSpecify { .. } => Rule::MustSpecify,
                    Cause::OutOfBounds { .. } => Rule::OutOfBounds,
                    Cause::Rejected(_) if self.refusal.by.is_some() => Rule::QuotaExceeded,
                    Cause::Invalid(_) | Cause::Rejected(_) => Rule::Invalid,
                }
            }
            Situation::Rollout(Pace::Stuck) => Rule::RolloutStuck,
            Situation::NextRollout(Pace::Stuck) => Rule::NextRolloutStuck,
            Situation::Rollout(_) | Situation::NextRollout(_) | Situation::Ahead(Event::NextRollout) => {
                Rule::RolloutSlowed
            }
            Situation::Ahead(Event::Maximum) => Rule::AutoscalerStalls,
            Situation::Ahead(Event::AllMaximums) => Rule::AutoscalersCompete,
            Situation::Ahead(Event::CronJobFires) => Rule::CronJobRefused,
            Situation::Ahead(Event::CronJobsMeet) => Rule::CronJobsCompete,
            Situation::Ahead(Event::NextPod) => Rule::NextPodRefused,
            Situation::Ahead(Event::LaterPods) => Rule::LaterPodsRefused,
            Situation::Ahead(Event::Recommendation(_)) => Rule::RecommendationRefused,
        }
    }

    /// The event after the resting state in which the trouble comes, or would come again.
    pub fn event(&self) -> Option<Event> {
        match self.situation {
            Situation::Rollout(_) | Situation::NextRollout(_) => Some(Event::NextRollout),
            Situation::Ahead(event) => Some(event),
            _ => None,
        }
    }

    /// Equal for troubles with one cause. What no policy refuses has its cause in the object itself.
    pub fn cause_key(&self) -> (Rule, ObjectId, Likeness) {
        (self.rule(), self.refusal.by.unwrap_or(self.object), self.refusal.likeness())
    }

    /// How many pods are missing, and what the refused request asks of each key that ran out.
    pub fn measures(&self) -> Vec<Measure> {
        let object = self.object;
        let mut measures =
            vec![Measure { object, key: None, amount: self.wanted.saturating_sub(self.admitted).into() }];
        if let Cause::Exceeded { overruns, .. } = &self.refusal.answer.cause {
            for overrun in overruns {
                measures.push(Measure { object, key: Some(overrun.key.clone()), amount: overrun.requested.clone() });
            }
        }
        measures
    }

    /// Whether an update is refused for changing what is fixed, for which the server blames the whole `spec`.
    pub fn changes_what_is_fixed(&self) -> bool {
        matches!(&self.refusal.answer.cause, Cause::Invalid(errors) if errors[0].field == "spec")
    }

    pub fn pod_set(&self) -> PodSetId {
        PodSetId { object: self.object, position: self.controller.map_or(0, |controller| controller.position) }
    }
}

impl<'s> RefusedObject<'s> {
    /// Of the pod that is refused.
    pub fn blueprint(&self) -> Option<&'s Blueprint> {
        self.resized.or(self.controller.map(|controller| controller.blueprint_of(self.refusal)))
    }

    /// Of one pod or object, with nothing more to say about it.
    fn new(
        resting: &'s RestingState,
        id: PodSetId,
        situation: Situation,
        refusal: &'s PolicyRefusal,
    ) -> RefusedObject<'s> {
        RefusedObject {
            object: id.object,
            controller: resting.record(id.object).controllers.get(id.position),
            namespace: resting.scenario().namespace_of(id.object),
            situation,
            refusal,
            wanted: 1,
            admitted: 0,
            lost: 0,
            rollout: None,
            meets: None,
            pile_up: None,
            resized: None,
        }
    }
}

fn at_rest<'s>(resting: &'s RestingState, object: ObjectId, controller: &'s Controller) -> Option<RefusedObject<'s>> {
    let plain = |situation, refusal, wanted, admitted| RefusedObject {
        wanted,
        admitted,
        ..RefusedObject::new(resting, PodSetId::of(object, controller), situation, refusal)
    };
    let (wanted, admitted) = (controller.wanted, controller.pods.count());
    match (&controller.rollout, &controller.shortfall, &controller.unstarted) {
        (Some(rollout), Some(refusal), _) | (Some(rollout @ Rollout { delay: Some(refusal), .. }), None, None) => {
            let refused = plain(Situation::Rollout(rollout.pace), refusal, wanted, admitted);
            Some(RefusedObject { lost: controller.lost_pods(), rollout: Some(rollout), ..refused })
        }
        (None, Some(refusal), _) => Some(plain(Situation::Short, refusal, wanted, admitted)),
        (_, None, Some((unstarted, refusal))) => {
            Some(plain(Situation::Unstarted, refusal, wanted, wanted.saturating_sub(*unstarted)))
        }
        _ => None,
    }
}

fn ahead<'s>(
    resting: &'s RestingState,
    prospects: &'s [Prospect],
    prospect: &'s Prospect,
) -> Option<RefusedObject<'s>> {
    let Prospect { set, event, wanted, admitted, lost, .. } = *prospect;
    let (refusal, rollout) = (prospect.first_refusal()?, prospect.rollout.as_ref());
    let controller = resting.record(set.object).controllers.get(set.position);
    let is_refused_alone = |event| ahead::find(prospects, set, event).is_some_and(|alone| alone.refusal.is_some());
    let is_told_already = match event {
        _ if prospect.pile_up.is_some() => false,
        Event::NextRollout => {
            controller?.rollout.as_ref().zip(rollout).is_some_and(|(given, next)| next.pace == given.pace)
        }
        Event::AllMaximums => is_refused_alone(Event::Maximum),
        Event::CronJobsMeet => is_refused_alone(Event::CronJobFires),
        Event::LaterPods => resting.record(set.object).controllers.iter().any(Controller::is_blocked),
        Event::Recommendation(Extreme::Most) => is_refused_alone(Event::Recommendation(Extreme::Least)),
        _ => false,
    };
    if event != Event::Unblocked && (is_told_already || controller.is_some_and(Controller::is_blocked)) {
        return None;
    }
    let situation = rollout.map_or(Situation::Ahead(event), |rollout| Situation::NextRollout(rollout.pace));
    Some(RefusedObject {
        wanted,
        admitted,
        lost,
        rollout,
        meets: prospect.meets.as_deref(),
        pile_up: prospect.pile_up.as_deref(),
        resized: prospect.resized.as_deref(),
        ..RefusedObject::new(resting, set, situation, refusal)
    })
}

/// An existing workload that the input leaves alone is spoken of only when a changed policy breaks it.
pub fn collect<'s>(resting: &'s RestingState, prospects: &'s [Prospect]) -> Vec<RefusedObject<'s>> {
    let scenario = resting.scenario();
    let mut refused_objects = Vec::new();
    for object in scenario.all().filter(|id| resting.concerns(*id)) {
        let record = resting.record(object);
        if let Some(refusal) = &record.refusal {
            refused_objects.push(RefusedObject::new(
                resting,
                PodSetId { object, position: 0 },
                Situation::Refused,
                refusal,
            ));
        } else {
            refused_objects
                .extend(record.controllers.iter().filter_map(|controller| at_rest(resting, object, controller)));
        }
    }
    let later = prospects.iter().filter_map(|prospect| ahead(resting, prospects, prospect));
    let matters = |refused: &RefusedObject| {
        resting.concerns(refused.object) || refused.refusal.by.is_some_and(|policy| scenario.changes(policy))
    };
    refused_objects.extend(later.filter(matters));
    refused_objects.sort_by_key(|refused| resting.options().speaks_first_of.binary_search(&refused.object).is_err());
    refused_objects
}
