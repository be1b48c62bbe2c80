//! The lines that a finding points at.

use quotum_engine::{Body, Cause, FieldPath, LimitRange};

use super::refused::{RefusedObject, Situation};
use crate::{Place, Scenario};

/// Where the refused object is wrong, or else the object as a whole.
pub fn of_victim(scenario: &Scenario, refused: &RefusedObject) -> Place {
    let object = &scenario[refused.object];
    let claim_templates = object.first_pod_set().and_then(|set| set.source.claim_templates.clone());
    let path = match (&refused.refusal.answer.cause, claim_templates) {
        (_, Some(path)) if refused.changes_what_is_fixed() => path,
        (Cause::Invalid(errors), _) if refused.situation == Situation::Refused && object.pod().is_none() => {
            FieldPath::parse(&errors[0].field)
        }
        _ => FieldPath::ROOT,
    };
    Place::new(refused.object, path, refused.outcome())
}

/// The lines of the quota or LimitRange that refuse.
pub fn of_policy(scenario: &Scenario, refused: &RefusedObject) -> Vec<Place> {
    let Some(id) = refused.refusal.by else { return Vec::new() };
    let policy = &scenario[id];
    let (path, label) = match &refused.refusal.answer.cause {
        Cause::Exceeded { overruns, .. } => {
            let mut places = Vec::new();
            for overrun in overruns {
                let label = format!("{} used, and {} more asked for", overrun.used, overrun.requested);
                places.push(Place::new(id, policy.hard_path(&overrun.key), label));
            }
            return places;
        }
        Cause::MustSpecify { missing, .. } => {
            (policy.hard_path(missing[0].0), "a key for cpu or memory makes its value compulsory".into())
        }
        Cause::OutOfBounds { violations, .. } => {
            let violation = &violations[0];
            let label = violation.found().map_or("no value is given".into(), |found| format!("{found} is asked for"));
            (LimitRange::path(violation.item, violation.bound.field()).key(&violation.resource), label)
        }
        Cause::Rejected(_) => (FieldPath::of("status.used"), "lacks a key of `status.hard`".into()),
        Cause::Invalid(_) => {
            let item = if let Body::LimitRange(range) = &policy.body { range.container_item().unwrap_or(0) } else { 0 };
            (LimitRange::path(item, "default"), "fills in what a container leaves out".into())
        }
    };
    vec![Place::new(id, path, label)]
}
