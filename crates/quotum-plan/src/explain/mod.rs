//! From refusals to findings: one for each cause, with what holds the quota and the ways out.

mod fixes;
mod needs;
mod notes;
mod places;
mod refused;
mod wording;

use rayon::prelude::*;

use self::needs::{Needs, Shortages};
use self::refused::RefusedObject;

use crate::rules::silencing::{Groups, silences};
use crate::simulation::RestingState;
use crate::simulation::ahead::Prospect;
use crate::{Finding, Rule, count_of};

pub fn findings(resting: &RestingState, prospects: &[Prospect]) -> Vec<Finding> {
    let refused_objects = refused::collect(resting, prospects);
    if refused_objects.is_empty() {
        return Vec::new();
    }
    let mut by_cause = Groups::new(resting.scenario());
    for refused in &refused_objects {
        let is_apart = resting.options().reports_apart.binary_search(&refused.object).is_ok();
        // A refusal may turn out to be of this other rule, so those who silence that are kept apart too.
        let silences_overlap = silences(&resting.scenario()[refused.object], Rule::HooksOverlap);
        by_cause.of(refused.rule(), (refused.cause_key(), is_apart, silences_overlap), refused.object).push(refused);
    }
    let by_cause: Vec<Vec<&RefusedObject>> = by_cause.into_groups().map(|(_, group)| group).collect();
    let assumptions = needs::Assumptions::new(resting, &refused_objects);
    let mut needs = Needs::new(resting, &assumptions, &refused_objects);
    let causes: Vec<_> = by_cause.iter().map(|group| (group, needs.shortages(group))).collect();
    let explain = |(group, shortages): &(&Vec<&RefusedObject>, Shortages)| finding(resting, &needs, group, shortages);
    if resting.scenario().is_large() {
        causes.par_iter().map(explain).collect()
    } else {
        causes.iter().map(explain).collect()
    }
}

fn finding(resting: &RestingState, needs: &Needs, group: &[&RefusedObject], shortages: &Shortages) -> Finding {
    let (scenario, first) = (resting.scenario(), group[0]);
    let others = match group.len() - 1 {
        0 => String::new(),
        more => format!(" (and {} with it)", count_of(more, "other")),
    };
    let message = format!("{}{others}: {}", first.describe(scenario), wording::reason(resting, first));
    let mut finding = Finding::new(first.rule(), places::of_victim(scenario, first), message);
    finding.places.extend(places::of_policy(scenario, first));
    finding.affected = group.iter().map(|refused| refused.object).collect();
    finding.affected.dedup();
    finding.measures = group.iter().flat_map(|refused| refused.measures()).collect();
    finding.server_message = Some(first.refusal.answer.to_string());
    finding.refusal = Some(first.refusal.clone());
    finding.notes = notes::for_group(resting, group);
    if finding.rule == Rule::QuotaExceeded && needs.are_due_to_hooks(shortages) {
        (finding.rule, finding.severity) = (Rule::HooksOverlap, Rule::HooksOverlap.severity());
        finding.notes.push(
            "this needs Helm hooks that never run together, so only applying the rendered chart whole meets it".into(),
        );
    }
    finding.fixes = fixes::for_group(resting, needs, group, shortages);
    finding
}
