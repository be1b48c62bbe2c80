//! The lines that a finding points at.

use quotum_engine::{Body, Cause, Object};

use super::trouble::{Situation, Trouble};
use crate::simulation::Simulation;
use crate::{Place, Scenario};

/// The path to a quota's key.
pub fn hard_path<'a>(quota: &Object, key: &'a str) -> Vec<&'a str> {
    if matches!(quota.body, Body::Quota(_)) { vec!["spec", "hard", key] } else { vec!["spec", "quota", "hard", key] }
}

/// `spec.hard[limits.cpu]` is the path `spec`, `hard`, `limits.cpu`.
fn field_path(field: &str) -> Vec<&str> {
    let mut path = Vec::new();
    for piece in field.split(']') {
        let (dotted, key) = piece.split_once('[').map_or((piece, None), |(dotted, key)| (dotted, Some(key)));
        path.extend(dotted.split('.').filter(|step| !step.is_empty()).chain(key));
    }
    path
}

pub fn of_victim(scenario: &Scenario, trouble: &Trouble) -> Place {
    let path = match &trouble.denial.refusal.cause {
        _ if trouble.changes_what_is_fixed() && scenario[trouble.object].workload().is_some() => {
            vec!["spec", "volumeClaimTemplates"]
        }
        Cause::Invalid(errors)
            if trouble.situation == Situation::Refused && scenario[trouble.object].pod().is_none() =>
        {
            field_path(&errors[0].field)
        }
        _ => Vec::new(),
    };
    Place::new(trouble.object, &path, trouble.outcome())
}

pub fn of_policy(simulation: &Simulation, trouble: &Trouble) -> Vec<Place> {
    let Some(id) = trouble.denial.by else { return Vec::new() };
    let policy = &simulation.scenario[id];
    match &trouble.denial.refusal.cause {
        Cause::Exceeded { overruns, .. } => overruns
            .iter()
            .map(|over| {
                Place::new(
                    id,
                    &hard_path(policy, &over.key),
                    format!("{} used, and {} more asked for", over.used, over.requested),
                )
            })
            .collect(),
        Cause::MustSpecify { missing, .. } => {
            vec![Place::new(id, &hard_path(policy, missing[0].0), "a key for cpu or memory makes its value compulsory")]
        }
        Cause::OutOfBounds { violations, .. } => {
            let violation = &violations[0];
            let label =
                violation.found().map_or_else(|| "no value is given".into(), |found| format!("{found} is asked for"));
            vec![Place::new(
                id,
                &["spec", "limits", &violation.item.to_string(), violation.bound.field(), &violation.resource],
                label,
            )]
        }
        Cause::Rejected(_) => vec![Place::new(id, &["status", "used"], "lacks a key of `status.hard`")],
        Cause::Invalid(_) => {
            let item = if let Body::LimitRange(range) = &policy.body { range.container_item().unwrap_or(0) } else { 0 };
            vec![Place::new(
                id,
                &["spec", "limits", &item.to_string(), "default"],
                "fills in what a container leaves out",
            )]
        }
    }
}
