//! Fixes that change how many pods a workload asks for, and when.

use quotum_engine::model::Controller;

use crate::ahead::Event;
use crate::controller::LONG_GRACE_SECONDS;
use crate::explain::trouble::{Situation, Trouble};
use crate::simulation::Simulation;
use crate::{Edit, Fix, Pace, Scenario, title};

pub fn lower_replicas(simulation: &Simulation, trouble: &Trouble) -> Option<Fix> {
    let Trouble { object: id, admitted, .. } = *trouble;
    let object = &simulation.scenario[id];
    let field = match object.workload()?.controller {
        Controller::DaemonSet | Controller::CronJob => return None,
        Controller::Job => "parallelism",
        _ => "replicas",
    };
    let record = &simulation.records[id];
    let applies = trouble.situation == Situation::Short
        && admitted > 0
        && record.autoscaler.is_none()
        && record.run.as_ref().is_some_and(|run| run.unstarted.is_none() && !run.lacks_ordinal_below(admitted));
    applies.then(|| Fix {
        summary: format!("lower `{field}` to {admitted} in {}", title(object)),
        edits: vec![Edit::set(id, &["spec", field], admitted)],
    })
}

pub fn lower_maximum(simulation: &Simulation, trouble: &Trouble) -> Option<Fix> {
    let (id, autoscaler) = simulation.autoscaler_of(trouble.object)?;
    let (field, most) = (autoscaler.max_field, trouble.admitted);
    let is_autoscaling = matches!(trouble.event(), Some(Event::Maximum | Event::AllMaximums));
    (is_autoscaling && most >= autoscaler.min.max(1).into() && most < trouble.wanted).then(|| Fix {
        summary: format!("lower `{field}` to {most} in {}", title(&simulation.scenario[id])),
        edits: vec![Edit::set(id, &["spec", field], most)],
    })
}

pub fn roll_gently(scenario: &Scenario, trouble: &Trouble) -> Option<Fix> {
    let (rollout, object) = (trouble.rollout?, &scenario[trouble.object]);
    let (surge, unavailable) = rollout.gentler?;
    // With no room for a surge, each new pod waits for an old one to terminate, so a slow rollout would stay slow.
    if rollout.pace == Pace::Slowed && rollout.grace_seconds >= LONG_GRACE_SECONDS {
        return None;
    }
    let [strategy, bounds] = match object.workload()?.controller {
        Controller::Deployment => ["strategy", "rollingUpdate"],
        Controller::DaemonSet => ["updateStrategy", "rollingUpdate"],
        Controller::Rollout => ["strategy", "canary"],
        Controller::DeploymentConfig => ["strategy", "rollingParams"],
        _ => return None,
    };
    let set = |field, value| Edit::set(trouble.object, &["spec", strategy, bounds, field], value);
    let cost = if unavailable >= trouble.wanted { ", which takes it down while it rolls" } else { "" };
    Some(Fix {
        summary: format!("set `maxUnavailable: {unavailable}` and `maxSurge: {surge}` in {}{cost}", title(object)),
        edits: vec![set("maxUnavailable", unavailable), set("maxSurge", surge)],
    })
}

/// A pod keeps the grace period that it was made with, so this helps only a workload that has none yet.
pub fn shorten_grace(scenario: &Scenario, trouble: &Trouble) -> Option<Fix> {
    let (id, object) = (trouble.object, &scenario[trouble.object]);
    if !trouble.rollout?.waits_for_termination || scenario.exists(id) || scenario.stored(id).is_some() {
        return None;
    }
    let path: Vec<&str> =
        object.workload()?.template_path().split('.').chain(["spec", "terminationGracePeriodSeconds"]).collect();
    Some(Fix {
        summary: format!("set `terminationGracePeriodSeconds: 30` in {}, if its pods stop that soon", title(object)),
        edits: vec![Edit::set(id, &path, 30)],
    })
}

/// For a CronJob whose Jobs meet none but its own.
pub fn forbid_concurrency(scenario: &Scenario, trouble: &Trouble) -> Option<Fix> {
    (*trouble.meets? == [trouble.object]).then(|| Fix {
        summary: format!("set `concurrencyPolicy: Forbid` in {}", title(&scenario[trouble.object])),
        edits: vec![Edit::set(trouble.object, &["spec", "concurrencyPolicy"], "Forbid")],
    })
}
