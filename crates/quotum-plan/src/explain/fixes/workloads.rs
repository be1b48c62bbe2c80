//! Fixes that change how many pods a workload asks for, and when.

use quotum_engine::FieldPath;

use crate::explain::trouble::{Situation, Trouble};
use crate::simulation::RestingState;
use crate::simulation::ahead::Event;
use crate::simulation::controller::LONG_GRACE_SECONDS;
use crate::{Edit, Fix, Pace, Scenario, title};

pub fn lower_replicas(resting: &RestingState, trouble: &Trouble) -> Option<Fix> {
    let (run, admitted) = (trouble.run?, trouble.admitted);
    let path = run.set?.source.count.as_ref()?;
    let applies = trouble.situation == Situation::Short
        && (1..trouble.wanted).contains(&admitted)
        && resting.record(trouble.object).autoscaler.is_none()
        && run.unstarted.is_none()
        && !run.lacks_ordinal_below(admitted);
    if !applies {
        return None;
    }
    // The last key alone would not tell several sets apart.
    let field = if run.object.pod_sets().len() > 1 { path.to_string() } else { path.last_key()?.into() };
    Some(Fix {
        summary: format!("lower `{field}` to {admitted} in {}", title(run.object)),
        edits: vec![Edit::set(trouble.object, path.clone(), admitted)],
    })
}

pub fn lower_maximum(resting: &RestingState, trouble: &Trouble) -> Option<Fix> {
    let (id, autoscaler) = resting.autoscaler_of(trouble.object)?;
    let (field, most) = (autoscaler.max_field, trouble.admitted);
    let is_autoscaling = matches!(trouble.event(), Some(Event::Maximum | Event::AllMaximums));
    (is_autoscaling && most >= autoscaler.min.max(1).into() && most < trouble.wanted).then(|| Fix {
        summary: format!("lower `{field}` to {most} in {}", title(&resting.scenario()[id])),
        edits: vec![Edit::set(id, FieldPath::of("spec").key(field), most)],
    })
}

pub fn roll_gently(trouble: &Trouble) -> Option<Fix> {
    let (run, rollout) = (trouble.run?, trouble.rollout?);
    let (surge, unavailable) = rollout.gentler?;
    // With no room for a surge, each new pod waits for an old one to terminate, so a slow rollout would stay slow.
    if rollout.pace == Pace::Slowed && rollout.grace_seconds >= LONG_GRACE_SECONDS {
        return None;
    }
    let bounds = run.set?.source.rolling_update.as_ref()?;
    let set = |field, value| Edit::set(trouble.object, bounds.key(field), value);
    let cost = if unavailable >= trouble.wanted { ", which takes it down while it rolls" } else { "" };
    Some(Fix {
        summary: format!("set `maxUnavailable: {unavailable}` and `maxSurge: {surge}` in {}{cost}", title(run.object)),
        edits: vec![set("maxUnavailable", unavailable), set("maxSurge", surge)],
    })
}

/// A pod keeps the grace period that it was made with, so this helps only a workload that has none yet.
pub fn shorten_grace(scenario: &Scenario, trouble: &Trouble) -> Option<Fix> {
    let (id, run) = (trouble.object, trouble.run?);
    if !trouble.rollout?.waits_for_termination || scenario.exists(id) || scenario.stored(id).is_some() {
        return None;
    }
    Some(Fix {
        summary: format!(
            "set `terminationGracePeriodSeconds: 30` in {}, if its pods stop that soon",
            title(run.object)
        ),
        edits: vec![Edit::set(id, run.template_path()?.key("terminationGracePeriodSeconds"), 30)],
    })
}

/// For a CronJob whose Jobs meet none but its own.
pub fn forbid_concurrency(trouble: &Trouble) -> Option<Fix> {
    let run = trouble.run?;
    let path = run.set?.source.history_limits.as_ref()?.key("concurrencyPolicy");
    (*trouble.meets? == [trouble.object]).then(|| Fix {
        summary: format!("set `concurrencyPolicy: Forbid` in {}", title(run.object)),
        edits: vec![Edit::set(trouble.object, path, "Forbid")],
    })
}
