//! Two different manifests of one object in one cluster. Which wins depends on the order of applying, so neither is guessed.

use quotum_engine::Body;
use quotum_gitops::{Application, Deployer, Failure, differ};
use quotum_plan::{ObjectId, Scenario, title};
use rayon::prelude::*;

use super::Files;

/// Fewer repeats than this are compared sooner than threads start.
const MANY_REPEATS: usize = 100;

pub fn failures(scenario: &Scenario, files: &Files, applications: &[Application]) -> Vec<Failure> {
    let of_repeat = |&(first, second): &(ObjectId, ObjectId)| failure(scenario, files, applications, first, second);
    if scenario.repeats().len() < MANY_REPEATS {
        scenario.repeats().iter().filter_map(of_repeat).collect()
    } else {
        scenario.repeats().par_iter().filter_map(of_repeat).collect()
    }
}

fn failure(
    scenario: &Scenario,
    files: &Files,
    applications: &[Application],
    first: ObjectId,
    second: ObjectId,
) -> Option<Failure> {
    let (here, there) = (files.origin(first)?, files.origin(second)?);
    let deployers = [first, second].map(|id| files.applications[id].map(|position| &applications[position]));
    // Applications that share a namespace often each bring it, and it gets the labels of all of them.
    if scenario[first].body == Body::Namespace && !deployers.iter().flatten().all(|it| it.is_plain_file()) {
        return None;
    }
    if !differ((&scenario[first], here), (&scenario[second], there), &files.sources) {
        return None;
    }
    let are_by_hand = deployers.iter().flatten().all(|it| it.declared_by.is_none() && it.deployer == Deployer::Kubectl);
    let advice = if are_by_hand { "keep one, or pass the older one with --state" } else { "each would undo the other" };
    let other = format!("{}:{}", files.sources.name(here), here.line);
    Some(Failure {
        cause: format!("{} differs from the one at {other}; {advice}", title(&scenario[second])),
        file: files.sources.name(there).into(),
        line: Some(there.line),
        application: None,
    })
}
