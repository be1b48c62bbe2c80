//! Fixes that change how many pods a workload asks for, and when.

use quotum_engine::FieldPath;

use crate::explain::refused::{RefusedObject, Situation};
use crate::simulation::RestingState;
use crate::simulation::ahead::Event;
use crate::simulation::controller::LONG_GRACE_SECONDS;
use crate::{Edit, Fix, Pace, Scenario, title};

pub fn lower_replicas(resting: &RestingState, refused: &RefusedObject) -> Option<Fix> {
    let (controller, admitted) = (refused.controller?, refused.admitted);
    let path = controller.set?.source.count.as_ref()?;
    let applies = refused.situation == Situation::Short
        && (1..refused.wanted).contains(&admitted)
        && resting.record(refused.object).autoscaler.is_none()
        && controller.unstarted.is_none()
        && !controller.lacks_ordinal_below(admitted);
    if !applies {
        return None;
    }
    // The last key alone would not tell several sets apart.
    let field = if controller.object.pod_sets().len() > 1 { path.to_string() } else { path.last_key()?.into() };
    Some(Fix {
        summary: format!("lower `{field}` to {admitted} in {}", title(controller.object)),
        edits: vec![Edit::set(refused.object, path.clone(), admitted)],
    })
}

pub fn lower_maximum(resting: &RestingState, refused: &RefusedObject) -> Option<Fix> {
    let (id, autoscaler) = resting.autoscaler_of(refused.object)?;
    let (field, most) = (autoscaler.max_field, refused.admitted);
    let is_autoscaling = matches!(refused.event(), Some(Event::Maximum | Event::AllMaximums));
    (is_autoscaling && most >= autoscaler.min.max(1).into() && most < refused.wanted).then(|| Fix {
        summary: format!("lower `{field}` to {most} in {}", title(&resting.scenario()[id])),
        edits: vec![Edit::set(id, FieldPath::of("spec").key(field), most)],
    })
}

pub fn roll_gently(refused: &RefusedObject) -> Option<Fix> {
    let (controller, rollout) = (refused.controller?, refused.rollout?);
    let (surge, unavailable) = rollout.gentler?;
    // With no room for a surge, each new pod waits for an old one to terminate, so a slow rollout would stay slow.
    if rollout.pace == Pace::Slowed && rollout.grace_seconds >= LONG_GRACE_SECONDS {
        return None;
    }
    let bounds = controller.set?.source.rolling_update.as_ref()?;
    let set = |field, value| Edit::set(refused.object, bounds.key(field), value);
    let cost = if unavailable >= refused.wanted { ", which takes it down while it rolls" } else { "" };
    Some(Fix {
        summary: format!(
            "set `maxUnavailable: {unavailable}` and `maxSurge: {surge}` in {}{cost}",
            title(controller.object)
        ),
        edits: vec![set("maxUnavailable", unavailable), set("maxSurge", surge)],
    })
}

/// A pod keeps the grace period that it was made with, so this helps only a workload that has none yet.
pub fn shorten_grace(scenario: &Scenario, refused: &RefusedObject) -> Option<Fix> {
    let (id, controller) = (refused.object, refused.controller?);
    if !refused.rollout?.waits_for_termination || scenario.exists(id) || scenario.stored(id).is_some() {
        return None;
    }
    Some(Fix {
        summary: format!(
            "set `terminationGracePeriodSeconds: 30` in {}, if its pods stop that soon",
            title(controller.object)
        ),
        edits: vec![Edit::set(id, controller.template_path()?.key("terminationGracePeriodSeconds"), 30)],
    })
}

/// For a CronJob whose Jobs meet none but its own.
pub fn forbid_concurrency(refused: &RefusedObject) -> Option<Fix> {
    let controller = refused.controller?;
    let path = controller.set?.source.history_limits.as_ref()?.key("concurrencyPolicy");
    (*refused.meets? == [refused.object]).then(|| Fix {
        summary: format!("set `concurrencyPolicy: Forbid` in {}", title(controller.object)),
        edits: vec![Edit::set(refused.object, path, "Forbid")],
    })
}
