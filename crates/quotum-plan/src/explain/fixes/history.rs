//! The fix that keeps less history.

use std::collections::BTreeSet;

use quotum_engine::{FieldPath, ResourceList};

use super::together;
use crate::explain::needs::{Needs, Shortages};
use crate::explain::refused::RefusedObject;
use crate::simulation::RestingState;
use crate::simulation::ahead::keepers::{self, Keeper};
use crate::simulation::controller::Controller;
use crate::simulation::history::Limits;
use crate::simulation::lots;
use crate::{Edit, Fix, list_of, title};

/// A workload whose history limits can be lowered.
struct Candidate<'s> {
    keeper: &'s Keeper,
    controller: &'s Controller<'s>,
    limits: Limits,
    /// Of the mapping that holds the limits.
    path: &'s FieldPath,
}

/// A Deployment deletes old ReplicaSets only after a rollout that completes, so lower limits do not free a stuck one.
fn cleans_up(controller: &Controller) -> bool {
    !controller.is_blocked() || controller.revisions.count() == 0
}

/// Whether nothing is short any more when no candidate keeps more than `most` old objects.
fn is_enough(needs: &Needs, candidates: &[Candidate], shortages: &Shortages, most: u32) -> bool {
    let (books, mut left) = (needs.unbounded.books(), shortages.clone());
    for Candidate { keeper, controller, limits, .. } in candidates {
        let Some(kept) = keepers::kept_under(controller, limits.at_most(most)) else { continue };
        for account in books.governing(keeper.namespace) {
            let (Some(needed), spec) = (left.get_mut(&account), books.accounts[account].spec) else { continue };
            for key in shortages[&account].names() {
                *needed.entry(key) -= &(&keeper.at_most(spec, key) - &lots::held(spec, key, kept.iter()));
            }
        }
    }
    left.iter().all(|(id, needed)| needed.iter().all(|(key, need)| need <= books.accounts[*id].spec.hard.amount(key)))
}

/// Lowers the history limits in the group's namespaces as little as is enough, if that alone is.
pub fn lower_limits(
    resting: &RestingState,
    needs: &Needs,
    group: &[&RefusedObject],
    shortages: &Shortages,
) -> Option<Fix> {
    let (scenario, books) = (resting.scenario(), needs.unbounded.books());
    let namespaces: BTreeSet<_> = group.iter().filter_map(|refused| refused.namespace).collect();
    let mut candidates = Vec::new();
    for keeper in namespaces.iter().flat_map(|namespace| needs.keepers_in(*namespace)) {
        let takes_what_is_short = books.governing(keeper.namespace).any(|id| {
            let mut keys = shortages.get(&id).into_iter().flat_map(ResourceList::names);
            keys.any(|key| keeper.at_most(books.accounts[id].spec, key).is_positive())
        });
        if takes_what_is_short
            && let Some(controller) = needs.unbounded.controller_of(keeper.id)
            && let Some(limits) = controller.set.and_then(Limits::of)
            && let Some(path) = controller.set.and_then(|set| set.source.history_limits.as_ref())
            && resting.controller_of(keeper.id).is_none_or(cleans_up)
        {
            candidates.push(Candidate { keeper, controller, limits, path });
        }
    }
    let (mut enough, mut too_many) = (0, candidates.iter().map(|candidate| candidate.limits.total()).max()?);
    if !is_enough(needs, &candidates, shortages, enough) {
        return None;
    }
    while enough + 1 < too_many {
        let middle = enough.midpoint(too_many);
        if is_enough(needs, &candidates, shortages, middle) {
            enough = middle;
        } else {
            too_many = middle;
        }
    }
    let mut fixes = Vec::new();
    for Candidate { keeper, limits, path, .. } in candidates {
        let mut fields = limits.at_most(enough).fields();
        fields.retain(|field| !limits.fields().contains(field));
        if fields.is_empty() {
            continue;
        }
        let values = list_of(fields.iter().map(|(field, value)| format!("`{field}: {value}`")), 2);
        fixes.push(Fix {
            summary: format!("set {values} in {}", title(&scenario[keeper.id.object])),
            edits: fields.iter().map(|(field, value)| Edit::set(keeper.id.object, path.key(field), value)).collect(),
        });
    }
    together(fixes)
}
