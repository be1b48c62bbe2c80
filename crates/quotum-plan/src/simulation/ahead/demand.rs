//! The most that is ever asked of a quota: what is at rest, what piles up, and the largest of the events.

use std::collections::BTreeSet;

use quotum_engine::{Quantity, ResourceList};
use rustc_hash::FxHashMap;

use super::cron_jobs::{self, CronJob, Meeting};
use super::{Event, PodSetId, keepers};
use crate::ObjectId;
use crate::simulation::Simulation;
use crate::simulation::books::{Account, AccountId};
use crate::simulation::lots;

/// When an object takes something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Once the input is applied.
    AtRest,
    /// Once its history is full. This adds to every other stage.
    History,
    /// While it rolls out.
    Rollout,
    /// With its autoscaler at its maximum. Autoscalers may all be there at once, so these add up.
    Maximum,
    /// When it fires. These add up for CronJobs whose schedules meet.
    CronJob,
    /// When its operator makes further pods, or its vertical autoscaler goes to an end of its range.
    Later,
}

/// What one object takes at rest, or adds to that later.
pub struct Term {
    /// The workload, or whatever else is charged.
    pub object: ObjectId,
    /// When it takes this.
    pub stage: Stage,
    /// By the quota's keys.
    pub amounts: ResourceList,
}

/// The most of one key that is needed.
pub struct Peak {
    pub amount: Quantity,
    pub stage: Stage,
    /// The workload that goes through that stage, if it is only one.
    pub object: Option<ObjectId>,
}

/// All that may be added to one quota's use at rest.
#[derive(Default)]
pub struct Demand {
    pub terms: Vec<Term>,
    meetings: Vec<Meeting>,
}

impl Demand {
    /// The demand on each of these quotas, in a simulation that admits everything.
    pub(in crate::simulation) fn on(
        unbounded: &mut Simulation,
        accounts: &BTreeSet<AccountId>,
    ) -> FxHashMap<AccountId, Demand> {
        let mut demands: FxHashMap<AccountId, Demand> = accounts.iter().map(|id| (*id, Demand::default())).collect();
        let mut add = |account: AccountId, object: ObjectId, stage: Stage, mut amounts: ResourceList| {
            amounts.retain(|_, amount| amount.is_positive());
            if let Some(demand) = demands.get_mut(&account)
                && !amounts.is_empty()
            {
                demand.terms.push(Term { object, stage, amounts });
            }
        };
        for keeper in keepers::all(unbounded) {
            for account in unbounded.books.governing(keeper.namespace) {
                let growth = lots::charged(unbounded.books.accounts[account].spec, keeper.growth.iter());
                add(account, keeper.id.object, Stage::History, growth);
            }
        }
        let is_governed = |namespace| unbounded.books.governing(namespace).any(|account| accounts.contains(&account));
        let workloads = unbounded
            .controllers()
            .filter(|(_, controller)| controller.set.is_some() && is_governed(controller.namespace));
        let workloads: Vec<PodSetId> = workloads.map(|(object, controller)| PodSetId::of(object, controller)).collect();
        for &set in &workloads {
            let separate = Event::SEPARATE.into_iter().zip([Stage::Rollout, Stage::Maximum, Stage::CronJob]);
            // Sets that come together have one peak, which the first of them gives.
            let later = unbounded.records[set.object].controllers[set.position].set.and_then(|own| own.later.as_ref());
            if later.is_some_and(|later| later.together.start != set.position) {
                continue;
            }
            for (event, stage) in separate.chain(Event::WITH_OTHER_PODS.map(|event| (event, Stage::Later))) {
                for (account, mut amounts) in event.peaks(unbounded, set) {
                    amounts.subtract(&unbounded.books.accounts[account].used);
                    add(account, set.object, stage, amounts);
                }
            }
        }
        let cron_jobs: Vec<CronJob> = workloads.iter().filter_map(|id| CronJob::of(unbounded, *id)).collect();
        for (account, governed) in cron_jobs::by_account(&unbounded.books, &cron_jobs) {
            if let Some(demand) = demands.get_mut(&account) {
                demand.meetings = cron_jobs::meetings(&unbounded.books, account, &cron_jobs, &governed);
            }
        }
        demands
    }

    fn sum(&self, stage: Stage, key: &str) -> Quantity {
        let mut sum = Quantity::ZERO;
        for term in self.terms.iter().filter(|term| term.stage == stage) {
            sum += term.amounts.amount(key);
        }
        sum
    }

    /// What the CronJobs that meet add to a key at most.
    pub fn of_meeting(&self, key: &str) -> Quantity {
        self.meetings.iter().find(|meeting| meeting.key == key).map_or(Quantity::ZERO, |meeting| meeting.amount.clone())
    }

    /// Of events that take the same, the first that is tried here is named.
    pub fn peak(&self, account: &Account, key: &str) -> Peak {
        let (at_rest, history) = (account.used.amount(key), self.sum(Stage::History, key));
        let stage = if history.is_zero() { Stage::AtRest } else { Stage::History };
        let mut peak = Peak { amount: at_rest + &history, stage, object: None };
        let mut consider = |amount: Quantity, stage: Stage, object: Option<ObjectId>| {
            if amount > peak.amount {
                peak = Peak { amount, stage, object };
            }
        };
        let between_events = at_rest + &history;
        consider(&between_events + &self.sum(Stage::Maximum, key), Stage::Maximum, None);
        for stage in [Stage::Rollout, Stage::CronJob, Stage::Later] {
            for term in self.terms.iter().filter(|term| term.stage == stage) {
                consider(&between_events + term.amounts.amount(key), stage, Some(term.object));
            }
        }
        consider(&between_events + &self.of_meeting(key), Stage::CronJob, None);
        // The updates in the input are rolled out before any more history piles up.
        consider(account.peak.amount(key).clone(), Stage::Rollout, None);
        peak
    }
}
