//! What a workload waits for that will mend itself, and for about how long.

use indexmap::IndexMap;
use quotum_engine::{Object, ResourceList};

use super::outlook::Outlook;
use super::progress::blamed_policy;
use super::reported::{Objection, ReportedRefusal};
use super::subject::{Subject, Time};
use super::{Evidence, Headline, Layer, Problem, Release, Shortage, State, remedies};
use crate::survey::Notice;

/// How often the quota controller counts again, unless its `--resource-quota-sync-period` is changed.
const RECOUNT_SECONDS: i64 = 300;

/// Completes a problem that has the workload's symptoms already.
pub(super) fn explain<'a>(
    problem: &mut Problem<'a>,
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    refusal: Option<&ReportedRefusal<'a>>,
) {
    let now = outlook.cluster.now;
    (problem.state, problem.headline) = (State::Waiting, Headline::InProgress);
    let lack = lack_now(outlook, subject, refusal);
    if lack.is_none() && refusal.is_none() {
        let until = await_pods(problem, outlook, subject);
        problem.wait_seconds = until.map(|until| until.saturating_sub(now).max(0));
        return;
    }
    problem.headline = Headline::AwaitsQuota;
    problem.layer = refusal.and_then(|it| blamed_policy(outlook, subject, it)).map(Layer::of);
    let mut room_at = Some(now);
    if let Some((quota, shortages)) = lack {
        room_at = await_room(problem, outlook, quota, &shortages).map(|at| at.max(now));
        problem.layer = Some(Layer::of(quota));
        if room_at.zip(subject.job_deadline()).is_some_and(|(room_at, deadline)| room_at > deadline) {
            // A CronJob loses this run, and its next one finds room.
            let is_one_of_many = subject.cron_job.is_some() && outlook.named != Some(subject.id);
            problem.state = if is_one_of_many { State::Warning } else { State::Blocked };
            problem.headline = Headline::WillStarve;
            let pods = outlook.headcount(subject).wanted.unwrap_or(1);
            problem.remedies.extend(remedies::room_for(outlook.cluster, quota, &shortages, pods));
            problem.shortages = shortages;
            return;
        }
    }
    if !subject.is_job() {
        problem.backing_off.push(subject.object);
    }
    // With no condition or event to go by, its controller is taken to have just been refused.
    let refusal = refusal.cloned().unwrap_or_else(|| ReportedRefusal::unreported(now));
    let Some(backoff) = refusal.backoff_after(subject, room_at.unwrap_or(now)) else {
        (problem.state, problem.headline) = (State::Blocked, Headline::GivenUp);
        return;
    };
    if let Some(room_at) = room_at {
        problem.wait_seconds = Some(room_at.saturating_sub(now).saturating_add(backoff));
        problem.evidence.push(Evidence::Backoff(backoff));
    }
}

/// The quota that has no room for the workload's next object at present.
fn lack_now<'a>(
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    refusal: Option<&ReportedRefusal<'a>>,
) -> Option<(&'a Object, Vec<Shortage>)> {
    // The server's own word comes first, since the plan has already let the other controllers take their turn.
    if let Some(refusal) = refusal
        && let Objection::Exceeded { requested, .. } = refusal.objection()
        && let Some(quota) = blamed_policy(outlook, subject, refusal)
    {
        let shortages = Shortage::by_status(quota, &requested);
        return (!shortages.is_empty()).then_some((quota, shortages));
    }
    let refusal = outlook.present.verdict(subject.id).replicas?.refusal?;
    let shortages = Shortage::in_denial(refusal);
    (!shortages.is_empty()).then_some((&outlook.cluster.scenario[refusal.by?], shortages))
}

/// Names what gives the room back, and says when there will be enough for the next object.
fn await_room<'a>(
    problem: &mut Problem<'a>,
    outlook: &Outlook<'_, 'a>,
    quota: &'a Object,
    shortages: &[Shortage],
) -> Option<Time> {
    let is_enough = |freed: &ResourceList| shortages.iter().all(|it| *freed.amount(&it.resource) >= it.short_by);
    let recount_at = outlook.cluster.now + RECOUNT_SECONDS;
    let stale = outlook.cleared_by_recount(quota);
    let mut steps: Vec<_> =
        outlook.releases_for(quota, shortages).into_iter().map(|(it, freed)| (it.at, Some(it), freed)).collect();
    if shortages.iter().any(|shortage| stale.contains(&shortage.resource)) {
        steps.push((recount_at, None, stale));
        steps.sort_by_key(|(at, ..)| *at);
    }
    let (mut freed, mut awaited, mut room_at) = (ResourceList::new(), Vec::new(), None);
    for (at, release, amounts) in steps {
        freed.add(&amounts);
        match release {
            Some(release) => awaited.push(release),
            None => problem.evidence.push(Evidence::Quota(quota, Notice::StaleUsed(amounts))),
        }
        if is_enough(&freed) {
            room_at = Some(at);
            break;
        }
    }
    add_releases(problem, outlook, &awaited);
    if room_at.is_none() {
        problem.evidence.push(Evidence::RoomFromRollouts);
    }
    room_at
}

/// With no quota in the way, a workload waits for its own pods to start or to end.
fn await_pods<'a>(problem: &mut Problem<'a>, outlook: &Outlook<'_, 'a>, subject: &Subject<'a>) -> Option<Time> {
    let starting = problem.evidence.iter().filter_map(|evidence| match evidence {
        Evidence::Pods(found) if found.state == State::Waiting => Some(found.ready_at),
        _ => None,
    });
    if let Some(ready_at) = starting.max() {
        return ready_at;
    }
    let terminating: Vec<_> = subject.pods.iter().filter(|own| own.is_terminating()).map(|own| own.id).collect();
    let awaited: Vec<_> = outlook.releases.iter().filter(|it| terminating.contains(&it.id)).copied().collect();
    add_releases(problem, outlook, &awaited);
    if awaited.is_empty() {
        problem.evidence.push(Evidence::AwaitsController);
    }
    awaited.last().map(|release| release.at)
}

/// One piece of evidence for each reason. `releases` are sorted by time.
fn add_releases<'a>(problem: &mut Problem<'a>, outlook: &Outlook, releases: &[Release<'a>]) {
    let mut by_reason: IndexMap<_, Vec<Release>> = IndexMap::new();
    for release in releases {
        by_reason.entry(std::mem::discriminant(&release.reason)).or_default().push(*release);
    }
    for alike in by_reason.values() {
        if let Some((release, others)) = alike.split_last() {
            let seconds = release.at.saturating_sub(outlook.cluster.now).max(0);
            problem.evidence.push(Evidence::Release { release: *release, others: others.len(), seconds });
        }
    }
}
