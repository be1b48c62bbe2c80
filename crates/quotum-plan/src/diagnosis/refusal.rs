//! What a policy refuses, and will go on refusing.

use rustc_hash::FxHashSet;

use super::outlook::Outlook;
use super::remedies::Trials;
use super::reported::ReportedRefusal;
use super::subject::Subject;
use super::{Evidence, Headline, Layer, Problem, Shortage, State, autoscalers, progress};
use crate::rules::silencing::silences;
use crate::{Finding, ObjectId, PolicyRefusal, Rule, Severity};

/// The problems of the chosen workloads, and all the workloads that those block.
pub(super) fn problems<'a>(
    outlook: &Outlook<'_, 'a>,
    chosen: &[&Subject<'a>],
) -> (Vec<Problem<'a>>, FxHashSet<ObjectId>) {
    let is_chosen = |id: &ObjectId| chosen.binary_search_by_key(id, |subject| subject.id).is_ok();
    let mut found = Vec::new();
    let mut blocked = FxHashSet::default();
    for finding in outlook.findings.iter().filter(|finding| finding.affected.iter().any(is_chosen)) {
        let Some(refusal) = &finding.refusal else { continue };
        let problem = explain(outlook, finding, refusal);
        if problem.state == State::Blocked {
            for subject in finding.affected.iter().filter_map(|id| outlook.cluster.subjects.get(id)) {
                blocked.insert(subject.id);
                blocked.extend(outlook.cluster.starved_jobs_of(subject).iter().map(|job| job.id));
            }
        } else if !is_worth_a_warning(outlook, finding) {
            continue;
        }
        found.push((finding, problem));
    }
    // What lies ahead of a blocked workload is part of its fixes already.
    found.retain(|(finding, problem)| {
        problem.state == State::Blocked || !finding.affected.iter().all(|id| blocked.contains(id))
    });
    found.sort_by_key(|(_, problem)| problem.state);
    let findings: Vec<&Finding> = found.iter().map(|(finding, _)| *finding).collect();
    let remedies = Trials::new(outlook).remedies_for_each(&findings);
    let problems = found.into_iter().zip(remedies).map(|((_, problem), remedies)| Problem { remedies, ..problem });
    (problems.collect(), blocked)
}

/// What only slows a workload down, or needs all its neighbours at their busiest, is told of a named workload alone.
pub(super) fn is_minor(finding: &Finding) -> bool {
    matches!(finding.rule, Rule::RolloutSlowed | Rule::AutoscalersCompete | Rule::CronJobsCompete | Rule::HooksOverlap)
}

/// A project may silence a warning. It cannot silence what blocks.
fn is_worth_a_warning(outlook: &Outlook, finding: &Finding) -> bool {
    let cluster = outlook.cluster;
    let policy = finding.refusal.as_ref().and_then(|refusal| refusal.by);
    let mut objects = finding.affected.first().into_iter().chain(&policy);
    let is_silenced = cluster.options.settings.levels.get(&finding.rule) == Some(&None)
        || objects.any(|id| silences(&cluster.scenario[*id], finding.rule));
    !is_silenced && (outlook.named.is_some() || !is_minor(finding))
}

fn explain<'a>(outlook: &Outlook<'_, 'a>, finding: &Finding, refusal: &PolicyRefusal) -> Problem<'a> {
    let cluster = outlook.cluster;
    let subjects: Vec<&Subject> = finding.affected.iter().filter_map(|id| cluster.subjects.get(id)).collect();
    let policy = refusal.by.map(|id| &cluster.scenario[id]);
    let is_refused_now = finding.rule.severity() == Severity::Error || finding.rule == Rule::HooksOverlap;
    let state = if is_refused_now { State::Blocked } else { State::Warning };
    let mut problem = Problem {
        workloads: subjects.iter().map(|subject| outlook.headcount(subject)).collect(),
        layer: policy.map(Layer::of),
        message: finding.server_message.clone(),
        shortages: Shortage::in_denial(refusal),
        evidence: finding.notes.iter().cloned().map(Evidence::Note).collect(),
        ..Problem::new(state, Headline::Finding(finding.message.clone()))
    };
    for subject in &subjects {
        if finding.rule == Rule::CronJobRefused {
            add_missed_runs(&mut problem, outlook, subject, refusal);
        }
        // The Job controller tries again within a minute.
        if is_refused_now && !subject.is_job() {
            problem.backing_off.push(subject.object);
        }
        if (is_refused_now || finding.rule == Rule::AutoscalerStalls)
            && let Some(stall) = autoscalers::stall(outlook, subject.id)
            && (is_refused_now || matches!(stall, Evidence::AutoscalerStalled { desired: Some(_), .. }))
        {
            problem.state = State::Blocked;
            problem.evidence.push(stall);
        }
    }
    if let Some(quota) = policy.filter(|policy| policy.quota().is_some()) {
        let releases = outlook.releases_for(quota, &problem.shortages).len();
        if releases > 0 {
            problem.evidence.push(Evidence::AfterReleases(releases));
        }
        let jobs = outlook.running_jobs_in(quota, &problem.shortages);
        if !jobs.is_empty() {
            problem.evidence.push(Evidence::RunningJobs(jobs));
        }
        problem.evidence.extend(cluster.survey.notices(quota).into_iter().map(|it| Evidence::Quota(quota, it)));
    }
    problem
}

/// A CronJob whose next run will be refused is blocked once it has lost a run, or if it can make no Job ever again.
fn add_missed_runs<'a>(
    problem: &mut Problem<'a>,
    outlook: &Outlook<'_, 'a>,
    cron_job: &Subject<'a>,
    refusal: &PolicyRefusal,
) {
    let cluster = outlook.cluster;
    let starved = cluster.starved_jobs_of(cron_job);
    let last_starved = cluster.jobs_of(cron_job).next_back().filter(|job| progress::never_had_a_pod(job));
    let is_refused = ReportedRefusal::of(cluster, cron_job).is_some();
    let is_any_running =
        cluster.unfinished_jobs.iter().any(|id| cluster.subjects[id].namespace() == cron_job.namespace());
    let can_make_no_job = refusal.answer.subject.kind == "Job" && !is_any_running;
    if is_refused || can_make_no_job || !starved.is_empty() || last_starved.is_some() {
        problem.state = State::Blocked;
    }
    if is_refused {
        problem.backing_off.push(cron_job.object);
    }
    if !starved.is_empty() {
        problem.evidence.push(Evidence::StarvedJobs(starved.iter().map(|job| job.object).collect()));
    }
    problem.evidence.extend(last_starved.map(|job| Evidence::LastJobStarved(job.object)));
}
