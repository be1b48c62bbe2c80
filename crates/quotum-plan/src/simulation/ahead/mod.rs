//! What lies ahead of the resting state: next rollouts, autoscalers at their maximum, CronJobs firing, history piling up.

mod cron_jobs;
mod demand;
mod history;
pub mod keepers;
mod later;

use std::sync::Arc;

use quotum_engine::ResourceList;
use quotum_engine::model::{PodSet, Strategy};
use quotum_engine::operators::vertical_autoscaler::Extreme;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::cron_jobs::CronJob;
pub use self::demand::{Demand, Stage, Term};
use self::history::FullHistory;
pub use self::history::PileUp;
use self::later::Succession;
use crate::simulation::Simulation;
use crate::simulation::books::{AccountId, Books};
pub use crate::simulation::controller::PodSetId;
use crate::simulation::controller::{Blueprint, Controller, ObjectTemplate, Rollout};
use crate::{ObjectId, Pace, PolicyRefusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    NextRollout,
    /// An update that makes a revision or a Helm release, and rolls nothing out.
    NextUpdate,
    /// Its autoscaler goes to its maximum.
    Maximum,
    /// All autoscalers do.
    AllMaximums,
    CronJobFires,
    /// It fires while Jobs of other CronJobs, or its own, are running.
    CronJobsMeet,
    /// A workload that asks for no pod now, or that never rolls, needs one.
    NextPod,
    /// What stops it now is mended, and a cause behind that shows.
    Unblocked,
    /// The occasion comes for which its operator makes further pods.
    LaterPods,
    /// Its vertical autoscaler goes to one end of its range.
    Recommendation(Extreme),
}

/// How one pod set fares in one event.
pub struct Prospect {
    pub set: PodSetId,
    pub event: Event,
    pub wanted: u64,
    pub admitted: u64,
    /// How many pods a stuck rollout takes away.
    pub lost: u64,
    pub refusal: Option<PolicyRefusal>,
    pub rollout: Option<Rollout>,
    /// The CronJobs whose Jobs run at the same time, this one included.
    pub meets: Option<Arc<[ObjectId]>>,
    /// Set when the refusal comes only once history has piled up.
    pub pile_up: Option<Box<PileUp>>,
    /// Set when its pods are not those of the resting state.
    pub resized: Option<Arc<Blueprint>>,
}

impl Prospect {
    fn admitted(set: PodSetId, event: Event, pods: u64) -> Prospect {
        let (wanted, admitted) = (pods, pods);
        Prospect {
            set,
            event,
            wanted,
            admitted,
            lost: 0,
            refusal: None,
            rollout: None,
            meets: None,
            pile_up: None,
            resized: None,
        }
    }

    fn refused(set: PodSetId, event: Event, refusal: PolicyRefusal) -> Prospect {
        Prospect { admitted: 0, refusal: Some(refusal), ..Prospect::admitted(set, event, 1) }
    }

    fn of(set: PodSetId, event: Event, controller: Controller) -> Prospect {
        let lost = controller.lost_pods();
        let resized = matches!(event, Event::Recommendation(_)).then(|| controller.blueprint.clone());
        let refusal = controller.shortfall.or(controller.unstarted.map(|(_, refusal)| refusal));
        let rollout = if event == Event::NextRollout { controller.rollout } else { None };
        Prospect {
            wanted: controller.wanted,
            lost,
            refusal,
            rollout,
            resized,
            ..Prospect::admitted(set, event, controller.pods.count())
        }
    }

    /// The refusal that stops it, or else the one that slows it.
    pub fn first_refusal(&self) -> Option<&PolicyRefusal> {
        self.refusal.as_ref().or_else(|| self.rollout.as_ref()?.delay.as_ref())
    }
}

/// A workload as an event finds it, before its controller acts.
enum Start<'a> {
    Workload(Controller<'a>),
    CronJob(CronJob<'a>),
    Succession(Succession<'a>),
}

impl<'a> Start<'a> {
    fn settle(self, books: &mut Books) -> Controller<'a> {
        match self {
            Start::Workload(mut controller) => {
                controller.settle(books);
                controller
            }
            Start::CronJob(cron_job) => cron_job.fire(books, 1),
            Start::Succession(succession) => succession.settle(books),
        }
    }
}

impl Event {
    /// Those that a workload meets on its own, each from the resting state.
    pub const SEPARATE: [Event; 3] = [Event::NextRollout, Event::Maximum, Event::CronJobFires];

    /// Those in which pods come that are unlike any at rest.
    pub const WITH_OTHER_PODS: [Event; 3] =
        [Event::LaterPods, Event::Recommendation(Extreme::Least), Event::Recommendation(Extreme::Most)];

    /// `None` if the workload has no such event.
    fn start<'a>(self, simulation: &Simulation<'a>, id: PodSetId) -> Option<Start<'a>> {
        let resting = simulation.records[id.object].controllers.get(id.position)?;
        let wanted = match self {
            Event::NextRollout if resting.strategy != Strategy::Never => resting.wanted,
            Event::Maximum | Event::AllMaximums if id.position == 0 => {
                simulation.autoscaler_of(id.object)?.1.max.into()
            }
            Event::CronJobFires => return CronJob::of(simulation, id).map(Start::CronJob),
            Event::LaterPods => return Succession::of_later_pods(simulation, id).map(Start::Succession),
            Event::Recommendation(extreme) => {
                return Succession::of_recommendation(simulation, id, extreme).map(Start::Succession);
            }
            _ => return None,
        };
        let mut controller = resting.clone();
        (controller.wanted, controller.rollout) = (wanted, None);
        if self == Event::NextRollout {
            controller.change_template();
        }
        Some(Start::Workload(controller))
    }

    /// The most that each of its quotas would use while the workload goes through this event, if it has one.
    pub(in crate::simulation) fn peaks(
        self,
        simulation: &mut Simulation,
        id: PodSetId,
    ) -> Vec<(AccountId, ResourceList)> {
        let Some((start, namespace)) = self.start(simulation, id).zip(simulation.scenario.namespace_of(id.object))
        else {
            return Vec::new();
        };
        let renews_pods = matches!(&start, Start::Workload(controller) if controller.has_unlike(&controller.old_pods));
        simulation.books.peaks_during(namespace, |books| {
            let mut controller = start.settle(books);
            // New pods that are larger than the old ones make the rollout after this one need more.
            if renews_pods && self == Event::NextRollout {
                controller.change_template();
                controller.needs_revision = false;
                controller.settle(books);
            }
        })
    }

    fn try_on(self, simulation: &Simulation, books: &mut Books, id: PodSetId) -> Option<Prospect> {
        let (start, namespace) = (self.start(simulation, id)?, simulation.scenario.namespace_of(id.object)?);
        let controller = books.trial(namespace, |books| start.settle(books));
        Some(Prospect::of(PodSetId::of(id.object, &controller), self, controller))
    }
}

/// The books with every autoscaler at its maximum, and how each workload fares.
pub(in crate::simulation) fn at_all_maximums<'a>(
    simulation: &Simulation,
    books: &Books<'a>,
) -> (Books<'a>, Vec<Prospect>) {
    let (mut books, mut prospects) = (books.clone(), Vec::new());
    for id in simulation.controllers().map(|(object, controller)| PodSetId::of(object, controller)) {
        if let Some(start) = Event::AllMaximums.start(simulation, id) {
            prospects.push(Prospect::of(id, Event::AllMaximums, start.settle(&mut books)));
        }
    }
    (books, prospects)
}

/// Most rollouts need no simulation: the old pods are already short, or a second set of pods fits.
fn obvious_pace(controller: &Controller, books: &Books) -> Option<Pace> {
    if controller.is_blocked() {
        return Some(Pace::Stuck);
    }
    if controller.blueprint.deployer.is_some() || !controller.blueprint.dependents.is_empty() {
        return None;
    }
    let revision_fits =
        controller.blueprint.revision.is_none_or(|revision| books.room(controller.namespace, revision.bundle()) > 0);
    (revision_fits && controller.blueprint.room(books, controller.namespace) >= controller.wanted).then_some(Pace::Fits)
}

enum Forecast {
    Known(Prospect),
    NeedsTrial(PodSetId, Event),
}

/// What can be told of a workload without touching the books.
fn forecast(simulation: &Simulation, books: &Books, id: PodSetId) -> Vec<Forecast> {
    let (record, mut forecasts) = (&simulation.records[id.object], Vec::new());
    let controller = &record.controllers[id.position];
    if let Some(later) = controller.set.and_then(|set| set.later.as_ref()) {
        if record.is_live && later.together.start == id.position {
            forecasts.push(Forecast::NeedsTrial(id, Event::LaterPods));
        }
    } else if record.is_live && controller.has_containers() {
        if simulation.scenario.operated.webhooks.autoscaler_of(controller.object).is_some() {
            forecasts.extend(
                [Extreme::Least, Extreme::Most].map(|end| Forecast::NeedsTrial(id, Event::Recommendation(end))),
            );
        }
        if controller.strategy != Strategy::Never {
            forecasts.push(match obvious_pace(controller, books) {
                Some(pace) => Forecast::Known(Prospect {
                    rollout: Some(Rollout { pace, ..Rollout::default() }),
                    ..Prospect::admitted(id, Event::NextRollout, controller.wanted)
                }),
                None => Forecast::NeedsTrial(id, Event::NextRollout),
            });
        }
        if record.autoscaler.is_some() && id.position == 0 {
            forecasts.push(Forecast::NeedsTrial(id, Event::Maximum));
        }
        if controller.is_scheduled() {
            forecasts.push(Forecast::NeedsTrial(id, Event::CronJobFires));
        }
        forecasts.extend(next_pod(simulation, books, id, controller).map(Forecast::Known));
    }
    forecasts.extend(hidden_causes(simulation, books, id, controller).into_iter().map(Forecast::Known));
    forecasts
}

/// A pod that no other event tries, and that is refused however much room there is.
fn next_pod(simulation: &Simulation, books: &Books, id: PodSetId, controller: &Controller) -> Option<Prospect> {
    let is_untried = if controller.wanted == 0 {
        (controller.is_per_node() || controller.set?.replicas() == Some(0))
            && simulation.records[id.object].autoscaler.is_none()
    } else {
        controller.strategy == Strategy::Never && !controller.set.is_some_and(PodSet::is_job)
    };
    if !is_untried || controller.is_blocked() {
        return None;
    }
    let objections = controller.blueprint.pod.objections(books, controller.namespace, || controller.made_up_name());
    objections.into_iter().next().map(|refusal| Prospect::refused(id, Event::NextPod, refusal))
}

/// The server tells only its first objection. These would come next.
fn hidden_causes(simulation: &Simulation, books: &Books, id: PodSetId, controller: &Controller) -> Vec<Prospect> {
    let (record, mut hidden) = (&simulation.records[id.object], Vec::new());
    if controller.wanted == 0 || !simulation.concerns(id.object) {
        return hidden;
    }
    let Some(shown) = record.refusal.as_ref().or(controller.shortfall.as_ref()) else { return hidden };
    let name = |part: &ObjectTemplate| {
        [part.name.as_str(), &controller.made_up_name()].join("-").trim_start_matches('-').to_string()
    };
    let mut told = FxHashSet::from_iter([shown.likeness()]);
    for part in controller.blueprint.parts().chain(&controller.blueprint.claims) {
        for refusal in part.objections(books, controller.namespace, || name(part)) {
            if told.insert(refusal.likeness()) {
                hidden.push(Prospect::refused(id, Event::Unblocked, refusal));
            }
        }
    }
    hidden
}

/// Tries each event on each of these workloads, and those that they go through together. Sorted by workload.
///
/// It starts from `books`, and leaves them as they were.
fn try_events(simulation: &Simulation, books: &mut Books, ids: &[PodSetId]) -> Vec<Prospect> {
    let forecasts: Vec<_> = if simulation.scenario.is_large() {
        ids.par_iter().flat_map_iter(|id| forecast(simulation, books, *id)).collect()
    } else {
        ids.iter().flat_map(|id| forecast(simulation, books, *id)).collect()
    };
    let (mut prospects, mut cron_jobs, mut autoscalers) = (Vec::with_capacity(forecasts.len()), Vec::new(), 0);
    for forecast in forecasts {
        match forecast {
            Forecast::Known(prospect) => prospects.push(prospect),
            Forecast::NeedsTrial(id, event) => {
                prospects.extend(event.try_on(simulation, books, id));
                autoscalers += usize::from(event == Event::Maximum);
                if event == Event::CronJobFires {
                    cron_jobs.push(id);
                }
            }
        }
    }
    if autoscalers > 1 {
        prospects.extend(at_all_maximums(simulation, books).1);
    }
    prospects.extend(cron_jobs::fire_together(simulation, books, &cron_jobs));
    prospects.sort_by_key(|prospect| prospect.set);
    prospects
}

/// Sorted by workload. What only history brings about comes after a workload's other prospects.
pub(in crate::simulation) fn look(simulation: &Simulation) -> Vec<Prospect> {
    let from_today = || {
        let mut ids = Vec::new();
        for (object, record) in simulation.records.iter() {
            ids.extend(record.controllers.iter().map(|controller| PodSetId::of(object, controller)));
        }
        try_events(simulation, &mut simulation.books.clone(), &ids)
    };
    let (mut prospects, full) = simulation.scenario.do_both(from_today, || FullHistory::of(simulation));
    let later = full.into_refusals(&simulation.books, &prospects);
    if !later.is_empty() {
        prospects.extend(later);
        prospects.sort_by_key(|prospect| prospect.set);
    }
    prospects
}

fn of_set(prospects: &[Prospect], set: PodSetId) -> impl Iterator<Item = &Prospect> {
    let own = &prospects[prospects.partition_point(|prospect| prospect.set < set)..];
    own.iter().take_while(move |prospect| prospect.set == set)
}

pub fn find(prospects: &[Prospect], set: PodSetId, event: Event) -> Option<&Prospect> {
    of_set(prospects, set).find(|prospect| prospect.event == event)
}
