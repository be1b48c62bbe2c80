//! CronJobs that fire, alone and together.

use indexmap::IndexSet;
use quotum_engine::model::WorkloadStatus;
use quotum_engine::{Name, Quantity, ResourceList};
use rustc_hash::FxHashMap;

use super::{Event, PodSetId, Prospect};
use crate::ObjectId;
use crate::simulation::Simulation;
use crate::simulation::books::{AccountId, Books};
use crate::simulation::controller::Controller;
use crate::simulation::cron::{CronSchedule, Overlaps};
use crate::simulation::lots::{self, Lots};

/// A CronJob as it is at rest.
pub struct CronJob<'a> {
    id: PodSetId,
    controller: Controller<'a>,
    schedule: CronSchedule,
    pods_per_job: u64,
    /// The Jobs that are running and that the next one would start beside.
    running_jobs: u64,
    /// What a running Job holds that ends, or is replaced, before the next one starts.
    ending: Lots,
}

impl<'a> CronJob<'a> {
    /// `None` for any other object, and for a CronJob that makes no pods.
    pub(in crate::simulation) fn of(simulation: &Simulation<'a>, id: PodSetId) -> Option<CronJob<'a>> {
        let controller = simulation.records[id.object].controllers.get(id.position)?;
        let (cron, job) = (controller.set?.cron()?, controller.set?.job()?);
        let pods_per_job = job.pods(&WorkloadStatus::default());
        if pods_per_job == 0 {
            return None;
        }
        let (mut running_jobs, mut ending) = (0, Lots::default());
        for job in simulation.jobs_of(id.object).filter(|job| simulation.scenario[*job].job_outcome().is_none()) {
            if cron.allows_concurrency() {
                running_jobs += 1;
            } else {
                for lot in simulation.records[job].lots() {
                    ending.add(&lot.bundle, lot.count);
                }
            }
        }
        let schedule = CronSchedule::of(cron, job);
        Some(CronJob { id, controller: controller.clone(), schedule, pods_per_job, running_jobs, ending })
    }

    /// How many Jobs it has to make for so many to be running.
    fn new_jobs(&self, running: u64) -> u64 {
        running.saturating_sub(self.running_jobs).max(running.min(1))
    }

    /// Makes Jobs and their pods until so many Jobs are running, and at least one is new.
    pub fn fire(&self, books: &mut Books, running: u64) -> Controller<'a> {
        let (mut controller, jobs) = (self.controller.clone(), self.new_jobs(running));
        books.release(controller.namespace, &self.ending);
        controller.wanted = self.pods_per_job.saturating_mul(jobs);
        controller.change_template();
        if let Some(job) = controller.blueprint.revision {
            job.create(books, controller.namespace, &mut Lots::default(), jobs - 1);
        }
        controller.settle(books);
        controller
    }

    /// What one more Job with its pods adds to a quota's use.
    fn adds_to(&self, books: &Books, account: AccountId) -> ResourceList {
        let (spec, mut job) = (books.accounts[account].spec, Lots::default());
        job.add(&self.controller.blueprint.bundle, self.pods_per_job);
        if let Some(part) = self.controller.blueprint.revision {
            job.add(part.bundle(), 1);
        }
        let mut added = lots::charged(spec, job.iter());
        added.subtract(&lots::charged(spec, self.ending.iter()));
        added.retain(|_, amount| amount.is_positive());
        added
    }
}

/// The minute in which CronJobs take most of one key of a quota.
pub struct Meeting {
    pub key: Name,
    /// What they add to the key then.
    pub amount: Quantity,
    /// Positions among the CronJobs, each with how many of its Jobs are running.
    pub running: Vec<(usize, u64)>,
}

/// For each quota, the positions of the CronJobs that it governs.
pub fn by_account(books: &Books, cron_jobs: &[CronJob]) -> Vec<(AccountId, Vec<usize>)> {
    let mut by_account: FxHashMap<AccountId, Vec<usize>> = FxHashMap::default();
    for (position, cron_job) in cron_jobs.iter().enumerate() {
        for account in books.governing(cron_job.controller.namespace) {
            by_account.entry(account).or_default().push(position);
        }
    }
    let mut sorted: Vec<_> = by_account.into_iter().collect();
    sorted.sort_unstable();
    sorted
}

/// The meetings of more than one Job under a quota. With bounded books, only those that may not fit.
pub fn meetings(books: &Books, account: AccountId, cron_jobs: &[CronJob], governed: &[usize]) -> Vec<Meeting> {
    let members = || governed.iter().map(|position| &cron_jobs[*position]);
    let most_jobs: Vec<u64> = members().map(|cron_job| cron_job.schedule.most_running()).collect();
    if most_jobs.iter().sum::<u64>() < 2 {
        return Vec::new();
    }
    let added: Vec<ResourceList> = members().map(|cron_job| cron_job.adds_to(books, account)).collect();
    let total = |key: &str, running: &[u64]| {
        let mut total = Quantity::ZERO;
        for ((cron_job, added), running) in members().zip(&added).zip(running) {
            total += &added.amount(key).times(cron_job.new_jobs(*running));
        }
        total
    };
    let (account, mut overlaps, mut meetings) = (&books.accounts[account], None, Vec::new());
    for (key, hard) in account.spec.hard.iter() {
        // The calendar is gone through only where all Jobs at once would be too much.
        let at_worst = total(key, &most_jobs);
        if at_worst.is_zero() || (!books.unbounded && &(account.used.amount(key) + &at_worst) <= hard) {
            continue;
        }
        let weights: Vec<u64> = added.iter().map(|added| added.amount(key).holds(&Quantity::from_millis(1))).collect();
        let overlaps = overlaps.get_or_insert_with(|| Overlaps::of(members().map(|cron_job| &cron_job.schedule)));
        let counts = overlaps.busiest(&weights);
        let mut running = Vec::new();
        for ((position, count), weight) in governed.iter().zip(&counts).zip(weights) {
            if *count > 0 && weight > 0 {
                running.push((*position, *count));
            }
        }
        if running.iter().map(|(_, count)| count).sum::<u64>() > 1 {
            meetings.push(Meeting { key: key.clone(), amount: total(key, &counts), running });
        }
    }
    meetings
}

/// How each CronJob fares in the minutes in which they take most.
pub(in crate::simulation) fn fire_together(
    simulation: &Simulation,
    books: &mut Books,
    ids: &[PodSetId],
) -> Vec<Prospect> {
    let cron_jobs: Vec<CronJob> = ids.iter().filter_map(|id| CronJob::of(simulation, *id)).collect();
    let mut distinct = IndexSet::new();
    for (account, governed) in by_account(books, &cron_jobs) {
        distinct.extend(meetings(books, account, &cron_jobs, &governed).into_iter().map(|meeting| meeting.running));
    }
    let mut prospects: Vec<Prospect> = Vec::new();
    for running in distinct {
        let namespaces = running.iter().map(|(position, _)| cron_jobs[*position].controller.namespace);
        let objects: std::sync::Arc<[ObjectId]> =
            running.iter().map(|(position, _)| cron_jobs[*position].id.object).collect();
        // Any of them may come last, so those that the report speaks of do.
        let mut in_order = running.clone();
        in_order.sort_by_key(|(position, _)| !simulation.scenario.exists(cron_jobs[*position].id.object));
        books.trial_across(namespaces, |books| {
            for (position, count) in in_order {
                let cron_job = &cron_jobs[position];
                let prospect = Prospect::of(cron_job.id, Event::CronJobsMeet, cron_job.fire(books, count));
                if prospect.refusal.is_some() {
                    prospects.push(Prospect { meets: Some(objects.clone()), ..prospect });
                }
            }
        });
    }
    prospects.sort_by_key(|prospect| prospect.set);
    prospects.dedup_by_key(|prospect| prospect.set);
    prospects
}
