//! The ways out of a finding. Each also raises whichever quota would refuse next.

mod added;
mod containers;
mod history;
mod ranges;
mod workloads;

use quotum_engine::Cause;

pub use self::added::notes_on_added_containers;
pub use self::containers::note_on_init_containers;
use super::needs::{Needs, Shortages};
use super::refused::RefusedObject;
use crate::limit_ranges::defaults;
use crate::simulation::RestingState;
use crate::{Edit, Fix, list_of, title, units};

/// How many edits a summary spells out.
const MOST_LISTED: usize = 6;

pub fn for_group(resting: &RestingState, needs: &Needs, group: &[&RefusedObject], shortages: &Shortages) -> Vec<Fix> {
    let (scenario, raise) = (resting.scenario(), raise_quotas(needs, shortages));
    let for_each = |fix: &dyn Fn(&RefusedObject) -> Option<Fix>| {
        together(group.iter().map(|refused| fix(refused)).collect::<Option<_>>()?)
    };
    let mut fixes = Vec::new();
    match group[0].refusal.answer.cause {
        Cause::Exceeded { .. } => {
            fixes.push(raise);
            if let [only] = group {
                fixes.extend(workloads::lower_replicas(resting, only));
            }
            if group[0].pile_up.is_none() {
                fixes.extend(for_each(&|refused| {
                    workloads::lower_maximum(resting, refused)
                        .or_else(|| workloads::roll_gently(refused))
                        .or_else(|| workloads::shorten_grace(scenario, refused))
                        .or_else(|| workloads::forbid_concurrency(refused))
                }));
            }
            fixes.extend(history::lower_limits(resting, needs, group, shortages));
            fixes.extend(containers::shrink_init_containers(resting, needs, group, shortages));
            fixes.extend(added::shrink_injected_containers(resting, needs, group, shortages));
        }
        Cause::MustSpecify { .. } => {
            fixes.extend(ranges::add_defaults(resting, needs, group).map(|fix| fix.and(raise)));
            // The containers' own values need no room for a LimitRange.
            let (mut shortages, range) = (shortages.clone(), defaults::usage());
            for needed in shortages.values_mut() {
                needed.retain(|key, _| !range.amounts.contains(key));
            }
            let own = for_each(&|refused| containers::specify(needs, refused));
            fixes.extend(own.filter(|fix| !fix.edits.is_empty()).map(|fix| fix.and(raise_quotas(needs, &shortages))));
        }
        Cause::Rejected(_) if group[0].refusal.by.is_some() => {}
        _ => {
            let mended = for_each(&|refused| containers::move_within_bounds(resting, refused));
            for fix in [mended, ranges::widen(resting, group)].into_iter().flatten() {
                fixes.push(fix.and(raise.clone()));
            }
        }
    }
    // A policy whose update is refused cannot be edited before that update is mended.
    let can_be_made = |edit: &Edit| !matches!(edit, Edit::Set { object, .. } if !scenario.is_latest(*object));
    fixes.retain(|fix| !fix.edits.is_empty() && fix.edits.iter().all(can_be_made));
    fixes
}

fn together(fixes: Vec<Fix>) -> Option<Fix> {
    let summary = list_of(fixes.iter().map(|fix| &fix.summary), 3);
    (!fixes.is_empty()).then(|| Fix { summary, edits: fixes.into_iter().flat_map(|fix| fix.edits).collect() })
}

fn raise_quotas(needs: &Needs, shortages: &Shortages) -> Fix {
    let (mut phrases, mut edits) = (Vec::new(), Vec::new());
    for (account, needed) in shortages {
        let account = &needs.unbounded.books().accounts[*account];
        let (Some(id), false) = (account.object, account.is_on_trial) else { continue };
        let quota = &needs.unbounded.scenario()[id];
        let short = needed.iter().filter(|(key, need)| *need > account.spec.hard.amount(key));
        let values: Vec<_> = short.map(|(key, need)| (key, units::readable(key, need))).collect();
        if values.is_empty() {
            continue;
        }
        let raised = list_of(values.iter().map(|(key, value)| format!("`{key}` to {value}")), MOST_LISTED);
        phrases.push(format!("{raised} in {}", title(quota)));
        edits.extend(values.iter().map(|(key, value)| Edit::set(id, quota.hard_path(key), value)));
    }
    let summary = if edits.is_empty() { String::new() } else { format!("raise {}", list_of(phrases, 3)) };
    Fix { summary, edits }
}
