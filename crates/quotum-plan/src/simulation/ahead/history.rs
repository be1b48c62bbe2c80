//! What is refused only once history has piled up.

use quotum_engine::{Cause, Name, Overrun, Quantity, ResourceList};
use rustc_hash::{FxHashMap, FxHashSet};

use super::keepers::{self, Keeper};
use super::{Event, PodSetId, Prospect};
use crate::simulation::Simulation;
use crate::simulation::books::{AccountId, Books};
use crate::simulation::lots::Lots;

/// When history leaves a key of a quota without room.
#[derive(Clone, Debug)]
pub struct PileUp {
    pub key: Name,
    /// How many more updates or firings each keeper gets through.
    pub steps: u64,
    /// Whether no room is left between the updates or firings, so that waiting does not help.
    pub is_for_good: bool,
    /// Each with how much of the key its full history takes.
    pub keepers: Vec<(PodSetId, Quantity)>,
}

/// For each quota, the keepers in its namespaces.
fn by_account<'k>(books: &Books, keepers: &'k [Keeper]) -> FxHashMap<AccountId, Vec<&'k Keeper>> {
    let mut by_account: FxHashMap<AccountId, Vec<&Keeper>> = FxHashMap::default();
    for keeper in keepers {
        for account in books.governing(keeper.namespace) {
            by_account.entry(account).or_default().push(keeper);
        }
    }
    by_account
}

fn overruns(prospect: &Prospect) -> &[Overrun] {
    match prospect.first_refusal().map(|refusal| &refusal.answer.cause) {
        Some(Cause::Exceeded { overruns, .. }) => overruns,
        _ => &[],
    }
}

/// Tries the last object of a history that ends with an update.
fn last_update(simulation: &Simulation, books: &mut Books, keeper: &Keeper) -> Option<Prospect> {
    let last = Lots::of(keeper.part.bundle(), 1);
    let name = &simulation.scenario[keeper.id.object].meta.name;
    let made_up = || format!("{}*", name.trim_end_matches(|c: char| c.is_ascii_digit()));
    let verdict = books.trial(keeper.namespace, |books| {
        books.release(keeper.namespace, &last);
        keeper.part.judge(books, keeper.namespace, made_up)
    });
    Some(Prospect::refused(keeper.id, Event::NextUpdate, verdict.err()?))
}

/// `None` if the key is not one that history takes more of. `books` are today's.
fn pile_up(books: &Books, account: AccountId, keepers: &[&Keeper], overrun: &Overrun) -> Option<PileUp> {
    let (account, key) = (&books.accounts[account], &overrun.key);
    let used_after = |steps: u64| {
        let mut used = account.used.amount(key).clone();
        for keeper in keepers {
            used += &keeper.growth_after(steps, account.spec, key);
        }
        used
    };
    let (mut fitting, mut refused) = (0, keepers.iter().map(|keeper| keeper.steps).max()?);
    let in_the_end = used_after(refused);
    if in_the_end == *account.used.amount(key) {
        return None;
    }
    // What the event itself adds before it is refused.
    let during = &(&overrun.used - &in_the_end).max(Quantity::ZERO) + &overrun.requested;
    while fitting < refused {
        let middle = fitting.midpoint(refused);
        if &used_after(middle) + &during > overrun.hard {
            refused = middle;
        } else {
            fitting = middle + 1;
        }
    }
    let shares = keepers.iter().map(|keeper| (keeper.id, keeper.at_most(account.spec, key)));
    Some(PileUp {
        key: key.clone(),
        steps: refused,
        is_for_good: &in_the_end + &overrun.requested > overrun.hard,
        keepers: shares.filter(|(_, amount)| amount.is_positive()).collect(),
    })
}

/// History stops growing when the quota is full, so the server never says that more is used.
fn stop_at_hard(prospect: &mut Prospect, used_today: &ResourceList) {
    let delay = prospect.rollout.iter_mut().flat_map(|rollout| &mut rollout.delay);
    for refusal in prospect.refusal.iter_mut().chain(delay) {
        let Cause::Exceeded { overruns, .. } = &mut refusal.answer.cause else { continue };
        for Overrun { key, used, hard, .. } in overruns {
            *used = (&*used).min((&*hard).max(used_today.amount(key))).clone();
        }
    }
}

/// How workloads fare once every history is full.
#[derive(Default)]
pub struct FullHistory {
    keepers: Vec<Keeper>,
    prospects: Vec<Prospect>,
}

impl FullHistory {
    pub(super) fn of(simulation: &Simulation) -> FullHistory {
        let keepers = keepers::all(simulation);
        if keepers.iter().all(|keeper| keeper.steps == 0) {
            return FullHistory::default();
        }
        let mut books = keepers::with_full_history(&simulation.books, &keepers);
        let by_account = by_account(&books, &keepers);
        let is_affected = |namespace| books.governing(namespace).any(|id| by_account.contains_key(&id));
        let affected: Vec<_> = simulation
            .controllers()
            .filter(|(_, controller)| is_affected(controller.namespace))
            .map(|(object, controller)| PodSetId::of(object, controller))
            .collect();
        let mut prospects = super::try_events(simulation, &mut books, &affected);
        for keeper in keepers.iter().filter(|keeper| keeper.includes_update && keeper.steps > 0) {
            prospects.extend(last_update(simulation, &mut books, keeper));
        }
        FullHistory { keepers, prospects }
    }

    /// For each object, the first refusal that history brings about. `books` and the prospects of `today` are without it.
    pub fn into_refusals(self, books: &Books, today: &[Prospect]) -> Vec<Prospect> {
        let by_account = by_account(books, &self.keepers);
        let mut told = FxHashSet::default();
        let mut pile_ups: FxHashMap<_, Option<PileUp>> = FxHashMap::default();
        let mut caused = Vec::new();
        for mut prospect in self.prospects {
            let Some(account) = prospect.first_refusal().and_then(|refusal| books.account_of(refusal.by)) else {
                continue;
            };
            let keepers = by_account.get(&account).map_or(&[][..], Vec::as_slice);
            let lacks_today =
                |key: &Name| super::of_set(today, prospect.set).flat_map(overruns).any(|overrun| overrun.key == *key);
            let mut found = None;
            for overrun in overruns(&prospect).iter().filter(|overrun| !lacks_today(&overrun.key)) {
                let known =
                    pile_ups.entry((account, overrun.key.clone(), overrun.used.clone(), overrun.requested.clone()));
                found = found.or(known.or_insert_with(|| pile_up(books, account, keepers, overrun)).clone());
            }
            if found.is_some() && told.insert(prospect.set) {
                prospect.pile_up = found.map(Box::new);
                stop_at_hard(&mut prospect, &books.accounts[account].used);
                caused.push(prospect);
            }
        }
        caused
    }
}
