//! Quotas under a cluster quota, which may keep more than their workloads need.

use quotum_engine::{Name, Quantity, names};

use super::{Line, SizedQuota};
use crate::cluster::NamespaceId;
use crate::simulation::books::{Account, AccountId, Books};

/// Lowers no cluster quota so far that one under it could never be reached. `accounts` are those of `quotas`, sorted.
pub fn keep_inner_quotas_reachable(books: &Books, accounts: &[AccountId], quotas: &mut [SizedQuota]) {
    let account = |position: usize| &books.accounts[accounts[position]];
    // Narrower ones come first, so that each has its last value before a wider one looks at it.
    let mut order: Vec<usize> = (0..accounts.len()).collect();
    order.sort_by_key(|position| (account(*position).is_cluster_wide, account(*position).members.len()));
    for inner in order {
        let Some(namespace) = account(inner).members.first() else { continue };
        for outer in books.governing(*namespace).filter_map(|id| accounts.binary_search(&id).ok()) {
            if is_above(books, accounts[outer], account(inner))
                && let Ok([outer, below]) = quotas.get_disjoint_mut([outer, inner])
            {
                for line in &mut outer.lines {
                    make_room(line, below, account(inner).is_cluster_wide);
                }
            }
        }
    }
}

fn is_above(books: &Books, id: AccountId, inner: &Account) -> bool {
    let outer = &books.accounts[id];
    let governs = |namespace: &NamespaceId| books.governing(*namespace).any(|governing| governing == id);
    let has_more_members = || outer.members.len() > inner.members.len() && inner.members.iter().all(governs);
    outer.is_cluster_wide
        && outer.spec.scope_terms().all(|term| inner.spec.scope_terms().any(|own| own == term))
        && (!inner.is_cluster_wide || has_more_members())
}

/// A narrower cluster quota is there to keep a share for the other namespaces, so what they need comes on top.
fn make_room(line: &mut Line, below: &SizedQuota, keeps_a_share: bool) {
    let is_alike = |key: &Name| names::split_key(key) == names::split_key(&line.key);
    let (Some(hard), Some(inner)) = (&line.in_place, below.lines.iter().find(|inner| is_alike(&inner.key))) else {
        return;
    };
    let others = if keeps_a_share { &line.need - &inner.need } else { Quantity::ZERO };
    let floor = (&inner.suggested + &others).min(hard.clone());
    if floor > line.suggested {
        line.suggested = floor;
    }
}
