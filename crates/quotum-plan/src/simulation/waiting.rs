//! Controllers that try again when a quota has more room.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use quotum_engine::{Name, Overrun, Quantity};
use rustc_hash::FxHashMap;

use crate::ObjectId;
use crate::simulation::books::Account;

/// By quota, each grouped by what it lacked: waking them all whenever anything is freed would take quadratic time.
#[derive(Default)]
pub struct Waiting(FxHashMap<Option<ObjectId>, Queue>);

#[derive(Default)]
struct Queue {
    by_lack: BTreeMap<Vec<(Name, Quantity)>, BTreeSet<ObjectId>>,
    /// Whether something was freed, so that the refusals of those left waiting tell of amounts that have changed.
    is_stale: bool,
}

impl Waiting {
    pub fn add(&mut self, quota: Option<ObjectId>, overruns: &[Overrun], controller: ObjectId) {
        let lack = overruns.iter().map(|overrun| (overrun.key.clone(), overrun.requested.clone())).collect();
        self.0.entry(quota).or_default().by_lack.entry(lack).or_default().insert(controller);
    }

    /// Takes the first controller after `last` for which one of these quotas, which were freed, now has what it lacked.
    pub fn wake<'a>(
        &mut self,
        freed: impl Iterator<Item = &'a Account<'a>>,
        last: Option<ObjectId>,
    ) -> Option<ObjectId> {
        let mut first = None;
        for account in freed {
            let Some(queue) = self.0.get_mut(&account.object) else { continue };
            queue.is_stale = true;
            let fits = |(key, amount): &(Name, Quantity)| {
                &(account.used.amount(key) + amount) <= account.spec.hard.amount(key)
            };
            for (lack, controllers) in queue.by_lack.iter().filter(|(lack, _)| lack.iter().all(fits)) {
                let next = controllers.range((last.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded)).next();
                first = first.into_iter().chain(next.map(|id| (*id, account.object, lack.clone()))).min();
            }
        }
        let (id, quota, lack) = first?;
        let by_lack = &mut self.0.get_mut(&quota)?.by_lack;
        by_lack.get_mut(&lack)?.remove(&id);
        by_lack.retain(|_, controllers| !controllers.is_empty());
        Some(id)
    }

    /// Takes those whose refusal may be out of date.
    pub fn take_stale(&mut self) -> BTreeSet<ObjectId> {
        self.0
            .extract_if(|_, queue| queue.is_stale)
            .flat_map(|(_, queue)| queue.by_lack.into_values().flatten())
            .collect()
    }

    /// Swaps those that wait for one quota.
    pub fn exchange(&mut self, other: &mut Waiting, quota: Option<ObjectId>) {
        let (ours, theirs) = (self.0.remove(&quota), other.0.remove(&quota));
        self.0.extend(theirs.map(|queue| (quota, queue)));
        other.0.extend(ours.map(|queue| (quota, queue)));
    }
}
