//! Whether what was given is enough to say what a cluster quota should be.

use std::collections::BTreeSet;

use quotum_engine::{Name, counted_by};

use super::{Subject, meter};
use crate::cluster::NamespaceId;
use crate::simulation::RestingState;
use crate::simulation::books::Account;

/// Why a cluster quota that is in place stays as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unseen {
    /// It also holds these namespaces, whose workloads were not sized. An empty name stands for unlisted ones.
    Namespaces(Vec<Name>),
    /// Only one of its namespaces is known, and its selector may well choose more.
    Siblings,
}

/// `None` when every namespace that the quota is known to hold is among the `sized`.
pub fn unseen(
    resting: &RestingState,
    account: &Account,
    sized: &BTreeSet<NamespaceId>,
    subject: Subject,
) -> Option<Unseen> {
    let scenario = resting.scenario();
    let selector = scenario[account.object?].quota()?.selector.as_ref()?;
    let others = account.members.iter().filter(|namespace| !sized.contains(namespace));
    let mut names: BTreeSet<Name> = others.map(|namespace| scenario.namespace_name(*namespace).clone()).collect();
    for (name, used) in &account.unexplained {
        let is_used = used.iter().any(|(_, amount)| amount.is_positive());
        let is_unseen = match scenario.find_namespace(name) {
            // A dump may list a namespace and leave out its objects. The status then counts pods that are not there.
            Some(namespace) if sized.contains(&namespace) => {
                let has_pods = used.iter().any(|(key, amount)| counted_by(key) == Some("pods") && amount.is_positive());
                has_pods && !scenario.objects_in(namespace).iter().any(|id| meter::is_measured(&scenario[*id]))
            }
            _ => is_used || !name.is_empty(),
        };
        if is_unseen {
            names.insert(name.clone());
        }
    }
    // A selector that lists its namespaces by name tells of those that nothing else mentions.
    let expressions = selector.labels.iter().flat_map(|labels| &labels.match_expressions);
    for name in expressions.flat_map(|expression| &expression.values) {
        if selector.selects_by_name(name) == Some(true) && scenario.find_namespace(name).is_none() {
            names.insert(name.clone());
        }
    }
    if !names.is_empty() {
        return Some(Unseen::Namespaces(names.into_iter().collect()));
    }
    if matches!(subject, Subject::Existing { knows_all_namespaces: true, .. }) {
        return None;
    }
    let is_named = |namespace: &NamespaceId| selector.selects_by_name(scenario.namespace_name(*namespace)).is_some();
    matches!(&account.members[..], [only] if !is_named(only)).then_some(Unseen::Siblings)
}
