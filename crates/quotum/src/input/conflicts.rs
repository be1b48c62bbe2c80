//! Two different manifests of one object in one cluster. Which wins depends on the order of applying, so neither is guessed.

use quotum_engine::Body;
use quotum_gitops::{Application, Deployer, Failure, differ};
use quotum_plan::{Scenario, title};

use super::Files;

pub fn failures(scenario: &Scenario, files: &Files, applications: &[Application]) -> Vec<Failure> {
    let mut failures = Vec::new();
    for &(first, second) in scenario.repeats() {
        let (Some(here), Some(there)) = (files.origin(first), files.origin(second)) else { continue };
        let deployers = [first, second].map(|id| files.applications[id].map(|position| &applications[position]));
        let are_by_hand =
            deployers.iter().flatten().all(|it| it.declared_by.is_none() && it.deployer == Deployer::Kubectl);
        // Applications that share a namespace often each bring it, and it gets the labels of all of them.
        if scenario[first].body == Body::Namespace && !deployers.iter().flatten().all(|it| it.is_plain_file()) {
            continue;
        }
        if differ((&scenario[first], here), (&scenario[second], there), &files.sources) {
            let advice =
                if are_by_hand { "keep one, or pass the older one with --state" } else { "each would undo the other" };
            let other = format!("{}:{}", files.sources.name(here), here.line);
            failures.push(Failure {
                cause: format!("{} differs from the one at {other}; {advice}", title(&scenario[second])),
                file: files.sources.name(there).into(),
                line: Some(there.line),
                application: None,
            });
        }
    }
    failures
}
