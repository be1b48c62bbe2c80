//! Each refusal that the report should speak of, and the situation in which it comes.

use quotum_engine::{Cause, Object};

use crate::ahead::{self, Event, Prospect};
use crate::controller::Rollout;
use crate::outcome::Likeness;
use crate::scenario::NamespaceId;
use crate::simulation::Simulation;
use crate::{Denial, Measure, ObjectId, Pace, Rule, Scenario, count_of, title};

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

pub struct Trouble<'s> {
    pub object: ObjectId,
    pub namespace: Option<NamespaceId>,
    pub situation: Situation,
    pub denial: &'s Denial,
    pub wanted: u64,
    pub admitted: u64,
    pub gentler: Option<(u64, u64)>,
}

/// `Deployment web`, or `Deployment shop/web` when the other object is elsewhere.
pub fn title_beside(object: &Object, other: &Object) -> String {
    if object.meta.namespace == other.meta.namespace {
        title(object)
    } else {
        format!("{} {}/{}", object.kind, object.meta.namespace, object.meta.display_name())
    }
}

impl Trouble<'_> {
    pub fn rule(&self) -> Rule {
        match self.situation {
            Situation::Refused | Situation::Short | Situation::Unstarted | Situation::Ahead(Event::Unblocked) => {
                match self.denial.refusal.cause {
                    Cause::Exceeded { .. } => Rule::QuotaExceeded,
                    Cause::MustSpecify { .. } => Rule::MustSpecify,
                    Cause::OutOfBounds { .. } => Rule::OutOfBounds,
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
            Situation::Ahead(Event::NextPod) => Rule::NextPodRefused,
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
        (self.rule(), self.denial.by.unwrap_or(self.object), self.denial.likeness())
    }

    /// How many pods are missing, and what the refused request asks of each key that ran out.
    pub fn measures(&self) -> Vec<Measure> {
        let object = self.object;
        let mut measures =
            vec![Measure { object, key: None, amount: self.wanted.saturating_sub(self.admitted).into() }];
        if let Cause::Exceeded { overruns, .. } = &self.denial.refusal.cause {
            for overrun in overruns {
                measures.push(Measure { object, key: Some(overrun.key.clone()), amount: overrun.requested.clone() });
            }
        }
        measures
    }

    /// Whether an update is refused for changing what is fixed, for which the server blames the whole `spec`.
    pub fn changes_what_is_fixed(&self) -> bool {
        matches!(&self.denial.refusal.cause, Cause::Invalid(errors) if errors[0].field == "spec")
    }

    /// What happens to the object, in a few words.
    pub fn outcome(&self) -> String {
        let Trouble { wanted, admitted, .. } = self;
        let (pods, new_pods) = (count_of(*wanted, "pod"), count_of(*wanted, "new pod"));
        match self.situation {
            Situation::Refused => "is refused".into(),
            Situation::Short => format!("gets {admitted} of {pods}"),
            Situation::Unstarted => format!("has {} that cannot start", count_of(wanted - admitted, "pod")),
            Situation::Rollout(Pace::Stuck) => format!("is stuck in its rollout at {admitted} of {new_pods}"),
            Situation::Rollout(_) => "rolls out more slowly than it asks".into(),
            Situation::NextRollout(Pace::Stuck) => {
                format!("will be stuck in its next rollout at {admitted} of {new_pods}")
            }
            Situation::NextRollout(_) | Situation::Ahead(Event::NextRollout) => {
                "will roll out more slowly than it asks".into()
            }
            Situation::Ahead(Event::Maximum) => format!("stalls at {admitted} of {wanted} when autoscaled"),
            Situation::Ahead(Event::AllMaximums) => {
                format!("stalls at {admitted} of {wanted} when all autoscalers are at their maximum")
            }
            Situation::Ahead(Event::CronJobFires) => format!("will get {admitted} of {pods} when it fires"),
            Situation::Ahead(Event::Unblocked) => "would next be stopped by this".into(),
            Situation::Ahead(Event::NextPod) => "will have its next pod refused".into(),
        }
    }

    pub fn describe(&self, scenario: &Scenario) -> String {
        let object = &scenario[self.object];
        let place = if self.namespace.is_some() { format!(" in {}", object.meta.namespace) } else { String::new() };
        format!("{}{place} {}", title(object), self.outcome())
    }

    pub fn describe_beside(&self, scenario: &Scenario, first: &Trouble) -> String {
        format!("{} {}", title_beside(&scenario[self.object], &scenario[first.object]), self.outcome())
    }
}

/// Whether the input brings this policy, or changes it.
pub fn is_changed(scenario: &Scenario, policy: ObjectId) -> bool {
    let (new, old) = (&scenario[policy], scenario.before(policy).map(|before| &scenario[before]));
    let same = |old: &Object| match (new.quota(), old.quota()) {
        (Some(new), Some(old)) => new.spec == old.spec && new.selector == old.selector,
        _ => new.body == old.body,
    };
    !scenario.exists(policy) && !old.is_some_and(same)
}

fn at_rest<'s>(simulation: &'s Simulation, object: ObjectId) -> Option<Trouble<'s>> {
    let record = &simulation.records[object];
    let namespace = simulation.scenario.namespace_of(object);
    let plain = |situation, denial, wanted, admitted| Trouble {
        object,
        namespace,
        situation,
        denial,
        wanted,
        admitted,
        gentler: None,
    };
    if let Some(denial) = &record.refusal {
        return Some(plain(Situation::Refused, denial, 1, 0));
    }
    let run = record.run.as_deref()?;
    let (wanted, admitted) = (run.wanted, run.pods.count());
    match (&run.rollout, &run.shortfall, &run.unstarted) {
        (Some(Rollout { pace, gentler, .. }), Some(denial), _)
        | (Some(Rollout { pace, gentler, delay: Some(denial) }), None, None) => {
            Some(Trouble { gentler: *gentler, ..plain(Situation::Rollout(*pace), denial, wanted, admitted) })
        }
        (None, Some(denial), _) => Some(plain(Situation::Short, denial, wanted, admitted)),
        (_, None, Some((unstarted, denial))) => {
            Some(plain(Situation::Unstarted, denial, wanted, wanted.saturating_sub(*unstarted)))
        }
        _ => None,
    }
}

fn ahead<'s>(simulation: &Simulation, prospects: &'s [Prospect], prospect: &'s Prospect) -> Option<Trouble<'s>> {
    let Prospect { object, event, wanted, admitted, .. } = *prospect;
    let rollout = prospect.rollout.as_ref().filter(|_| event == Event::NextRollout);
    let denial = prospect.denial.as_ref().or_else(|| rollout?.delay.as_ref())?;
    let run = simulation.records[object].run.as_deref()?;
    let is_told_already = match event {
        Event::NextRollout => {
            run.rollout.as_ref().is_some_and(|given| rollout.is_some_and(|next| next.pace == given.pace))
        }
        Event::AllMaximums => {
            ahead::find(prospects, object, Event::Maximum).is_some_and(|alone| alone.denial.is_some())
        }
        _ => false,
    };
    (event == Event::Unblocked || !(is_told_already || run.is_blocked())).then(|| Trouble {
        object,
        namespace: Some(run.namespace),
        situation: rollout.map_or(Situation::Ahead(event), |rollout| Situation::NextRollout(rollout.pace)),
        denial,
        wanted,
        admitted,
        gentler: rollout.and_then(|rollout| rollout.gentler),
    })
}

/// An existing workload that the input leaves alone is spoken of only when a changed policy breaks it.
pub fn collect<'s>(simulation: &'s Simulation, prospects: &'s [Prospect]) -> Vec<Trouble<'s>> {
    let scenario = simulation.scenario;
    let now = scenario.all().filter(|id| simulation.concerns(*id)).filter_map(|id| at_rest(simulation, id));
    let later = prospects.iter().filter_map(|prospect| ahead(simulation, prospects, prospect));
    let matters = |trouble: &Trouble| {
        simulation.concerns(trouble.object) || trouble.denial.by.is_some_and(|policy| is_changed(scenario, policy))
    };
    let mut troubles: Vec<_> = now.chain(later.filter(matters)).collect();
    troubles.sort_by_key(|trouble| simulation.options.speaks_first_of.binary_search(&trouble.object).is_err());
    troubles
}
