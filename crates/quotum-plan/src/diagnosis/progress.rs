//! How a workload is doing that the plan does not find refused for good, by its statuses and events.

use quotum_engine::model::{PodSpec, Strategy};
use quotum_engine::{Body, Catalog, Object, ResourceList, Side, names};

use super::outlook::Outlook;
use super::reported::{Objection, ReportedRefusal};
use super::subject::{Cluster, Subject, time};
use super::{
    Evidence, Headcount, Headline, Idle, Layer, Problem, Shortage, State, covering, remedies, symptoms, waiting,
};
use crate::survey::Notice;

/// Longer than any controller's backoff.
const SILENCE_SECONDS: i64 = 1200;

/// The troubles of the pods that a refused workload does have.
pub(super) fn beside_a_refusal<'a>(outlook: &Outlook<'_, 'a>, subject: &Subject<'a>) -> Option<Problem<'a>> {
    let mut symptoms = symptoms::of(outlook.cluster, subject);
    symptoms.retain(|found| found.state != State::Waiting);
    let state = symptoms.iter().map(|found| found.state).min()?;
    Some(Problem {
        workloads: vec![outlook.headcount(subject)],
        evidence: symptoms.into_iter().map(Evidence::Pods).collect(),
        ..Problem::new(state, Headline::Troubled)
    })
}

/// Nothing if the workload runs as it should.
pub(super) fn problem<'a>(outlook: &Outlook<'_, 'a>, subject: &Subject<'a>) -> Option<Problem<'a>> {
    let headcount = outlook.headcount(subject);
    let symptoms = symptoms::of(outlook.cluster, subject);
    let worst = symptoms.iter().map(|found| found.state).min();
    let refusal = open_refusal(outlook, subject, &headcount);
    let mut problem = Problem::new(State::Warning, Headline::Troubled);
    problem.evidence.extend(symptoms.into_iter().map(Evidence::Pods));
    let stalled = subject.condition("Progressing", "False").filter(|it| it.reason != "ReplicaSetCreateError");
    for condition in stalled.into_iter().chain(subject.job_failure()) {
        problem.evidence.push(Evidence::Controller { reason: &condition.reason, message: &condition.message });
    }
    problem.evidence.extend(refusal.as_ref().map(|it| Evidence::Controller { reason: it.reason, message: it.message }));
    problem.workloads.push(headcount.clone());

    let is_rolling = headcount.old_pods > 0;
    let is_incomplete =
        headcount.is_short() || is_rolling || headcount.ready < headcount.wanted || subject.is_unobserved();
    if headcount.idle == Some(Idle::Failed) && subject.is_job() {
        judge_failed_job(&mut problem, outlook, subject, refusal.as_ref());
    } else if let Some(refusal) = refusal.as_ref().filter(|it| still_stands(outlook, subject, it)) {
        judge_refusal(&mut problem, outlook, subject, refusal);
    } else if worst == Some(State::Blocked) {
        (problem.state, problem.headline) = (State::Blocked, Headline::NotRunning);
    } else if headcount.idle == Some(Idle::Suspended) {
        problem.headline = Headline::Idle;
    } else if headcount.idle == Some(Idle::Terminating) {
        return None;
    } else if is_held_by_pause(subject, &headcount) {
        (problem.state, problem.headline) = (State::Blocked, Headline::Paused);
    } else if is_incomplete || refusal.is_some() || worst == Some(State::Waiting) {
        if is_covered_by_a_later_job(outlook, subject) {
            return None;
        }
        waiting::explain(&mut problem, outlook, subject, refusal.as_ref());
        if problem.evidence.iter().any(|it| matches!(it, Evidence::AwaitsController)) && is_abandoned(outlook, subject)
        {
            (problem.state, problem.headline) = (State::Blocked, Headline::NotRunning);
        }
    } else if problem.evidence.is_empty() {
        return None;
    }
    Some(problem)
}

/// Events outlive what they were about, so they count only while something is missing.
fn open_refusal<'a>(
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    headcount: &Headcount,
) -> Option<ReportedRefusal<'a>> {
    let lacks_something = headcount.is_short()
        || subject.active_pods().any(|own| own.pod.spec.node_name.is_empty() && needs_claims(&own.pod.spec))
        || headcount.idle == Some(Idle::Failed)
        || (subject.is_cron_job() && headcount.idle.is_none());
    if lacks_something { ReportedRefusal::of(outlook.cluster, subject) } else { None }
}

/// Whether claims have to be made for the pod before it is scheduled.
fn needs_claims(spec: &PodSpec) -> bool {
    spec.ephemeral_claims().next().is_some() || !spec.resource_claims.is_empty()
}

/// A paused Deployment scales, but makes no ReplicaSet and replaces no pod.
fn is_held_by_pause(subject: &Subject, headcount: &Headcount) -> bool {
    subject.workload().is_some_and(|workload| workload.paused)
        && subject.object.pod_sets().iter().any(|set| set.strategy != Strategy::Never)
        && (headcount.old_pods > 0 || (headcount.is_short() && subject.children.is_empty()))
}

/// Of a CronJob's starved Jobs, the last speaks for all.
fn is_covered_by_a_later_job(outlook: &Outlook, job: &Subject) -> bool {
    let Some(cron_job) = job.cron_job else { return false };
    let starved = outlook.cluster.starved_jobs_of(&outlook.cluster.subjects[&cron_job]);
    outlook.named != Some(job.id) && starved.iter().rev().skip(1).any(|earlier| earlier.id == job.id)
}

/// Whether its controller has given no sign for longer than it ever waits, or says itself that it is stalled.
fn is_abandoned(outlook: &Outlook, subject: &Subject) -> bool {
    let age = time(subject.object.meta.creation_timestamp).map_or(0, |created| outlook.cluster.now - created);
    let has_made_nothing = subject.pods.is_empty() && subject.children.is_empty();
    subject.condition("Progressing", "False").is_some()
        || (has_made_nothing && age > SILENCE_SECONDS && !Catalog::is_built_in_group(subject.object.group()))
}

/// Whether a Job reached its deadline before any of its pods was admitted.
pub(super) fn never_had_a_pod(job: &Subject) -> bool {
    let has_counted_none = job.workload().is_some_and(|own| own.status.succeeded == 0 && own.status.failed == 0);
    job.job_failure().is_some_and(|it| it.reason == "DeadlineExceeded") && job.pods.is_empty() && has_counted_none
}

fn judge_failed_job<'a>(
    problem: &mut Problem<'a>,
    outlook: &Outlook<'_, 'a>,
    job: &Subject<'a>,
    refusal: Option<&ReportedRefusal<'a>>,
) {
    problem.headline = Headline::Idle;
    if !never_had_a_pod(job)
        || refusal.is_some_and(|it| matches!(it.objection(), Objection::Other | Objection::Passing))
    {
        return;
    }
    // The events may have expired, so a quota that has no room for the pod even now is evidence too.
    let lack = outlook.cluster.quotas_over(job.namespace()).find_map(|quota| {
        let shortages = shortages_later(outlook, quota, &outlook.pod_charge(job, quota));
        (!shortages.is_empty()).then_some((quota, shortages))
    });
    if refusal.is_none() && lack.is_none() {
        return;
    }
    problem.headline = Headline::Starved;
    problem.layer = refusal.and_then(|it| blamed_policy(outlook, job, it)).map(Layer::of);
    let Some((quota, shortages)) = lack else { return };
    problem.layer = Some(Layer::of(quota));
    // A CronJob has a problem of its own for this, with the fixes.
    if job.cron_job.is_none() {
        let pods = job.job().map_or(1, |own| own.parallelism.unwrap_or(1).unsigned_abs().into());
        problem.remedies.extend(remedies::room_for(outlook.cluster, quota, &shortages, pods));
        problem.shortages = shortages;
    }
    if job.cron_job.is_none() || outlook.named == Some(job.id) {
        problem.state = State::Blocked;
    }
}

fn shortages_later(outlook: &Outlook, quota: &Object, requested: &ResourceList) -> Vec<Shortage> {
    let later = outlook.later.get(outlook.cluster.id_of(quota));
    later.map(|quota| Shortage::by_status(quota, requested)).unwrap_or_default()
}

/// The quota or LimitRange that a refusal names, if it is there.
pub(super) fn blamed_policy<'a>(
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    refusal: &ReportedRefusal<'a>,
) -> Option<&'a Object> {
    match refusal.objection() {
        Objection::Exceeded { quota, .. }
        | Objection::MustSpecify { quota, .. }
        | Objection::StatusUnknown { quota } => {
            // A namespace's own quota and a cluster quota may share a name, and only the latter refuses by webhook.
            let mut named = outlook.cluster.quotas_over(subject.namespace()).filter(|it| it.meta.name == quota);
            if refusal.message.contains("admission webhook") { named.last() } else { named.next() }
        }
        Objection::OutOfBounds => refusal.range_with_its_bound(outlook.cluster, subject.namespace()),
        _ => None,
    }
}

/// Whether the controller's next tries will meet the same refusal, although the plan finds room.
fn still_stands<'a>(outlook: &Outlook<'_, 'a>, subject: &Subject<'a>, refusal: &ReportedRefusal<'a>) -> bool {
    let (cluster, namespace) = (outlook.cluster, subject.namespace());
    let policy = blamed_policy(outlook, subject, refusal);
    let specs = || cluster.quotas_over(namespace).filter_map(Object::quota).map(|quota| &quota.spec);
    let pod = outlook.present.verdict(subject.id).pod;
    match (refusal.objection(), policy) {
        (Objection::Passing, _) => false,
        (Objection::Other, _) | (Objection::OutOfBounds, Some(_)) => true,
        (Objection::NoQuotaWithScope { scope }, _) => {
            let traits = pod.map(|spec| cluster.survey.evaluator().pod_usage(spec).traits).unwrap_or_default();
            !specs().any(|spec| spec.scope_terms().any(|(own, ..)| own == scope) && spec.covers(&traits))
        }
        (Objection::NoQuotaWithKeys(keys), _) => keys.iter().any(|key| !specs().any(|spec| spec.hard.contains(key))),
        // A policy that is gone refuses nothing more, but one that could not be read may.
        (_, None) => !cluster.survey.unknown_layers(namespace).is_empty(),
        (Objection::StatusUnknown { .. }, Some(quota)) => {
            cluster.survey.notices(quota).iter().any(|notice| matches!(notice, Notice::MissingUsed(_)))
        }
        (Objection::MustSpecify { containers, .. }, Some(quota)) => {
            let is_known = |name: &&str| pod.is_some_and(|spec| spec.all_containers().any(|own| own.name == *name));
            !containers.iter().all(is_known) && lacks_defaults(cluster, quota, namespace)
        }
        (Objection::Exceeded { requested, .. }, Some(quota)) => {
            let own = outlook.pod_charge(subject, quota);
            let is_foreseen = refusal.is_of_a_pod() && requested.iter().all(|(key, amount)| amount <= own.amount(key));
            !is_foreseen && !shortages_later(outlook, quota, &requested).is_empty()
        }
    }
}

fn judge_refusal<'a>(
    problem: &mut Problem<'a>,
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    refusal: &ReportedRefusal<'a>,
) {
    let cluster = outlook.cluster;
    let policy = blamed_policy(outlook, subject, refusal);
    let headcount = outlook.headcount(subject);
    let wanted = headcount.wanted.unwrap_or(1);
    (problem.state, problem.headline, problem.layer) = (State::Blocked, Headline::Unforeseen, policy.map(Layer::of));
    match (refusal.objection(), policy) {
        (Objection::Other, _) => {
            problem.headline = Headline::NotRunning;
        }
        (objection @ (Objection::NoQuotaWithScope { .. } | Objection::NoQuotaWithKeys(_)), _) => {
            problem.headline = Headline::NoCoveringQuota;
            problem.remedies.extend(covering::remedy(outlook, subject, &objection));
        }
        (Objection::Exceeded { requested, .. }, Some(quota)) => {
            problem.shortages = shortages_later(outlook, quota, &requested);
            let surge = if subject.is_job() { 0 } else { wanted.div_ceil(4) };
            let count = wanted.saturating_sub(headcount.pods.unwrap_or(0)).max(1) + surge;
            problem.remedies.extend(remedies::room_for(cluster, quota, &problem.shortages, count));
            if refusal.is_of_a_pod() {
                problem.evidence.push(Evidence::WebhookAdds);
            }
            let jobs = outlook.running_jobs_in(quota, &problem.shortages);
            if !jobs.is_empty() {
                problem.evidence.push(Evidence::RunningJobs(jobs));
            }
        }
        (Objection::MustSpecify { .. } | Objection::OutOfBounds, Some(_)) => {
            problem.evidence.push(Evidence::WebhookAdds);
        }
        _ => {}
    }
    if let Some(quota) = policy.filter(|policy| policy.quota().is_some()) {
        problem.evidence.extend(cluster.survey.notices(quota).into_iter().map(|it| Evidence::Quota(quota, it)));
    }
    if !subject.is_job() {
        problem.backing_off.push(subject.object);
    }
}

/// Whether a quota makes containers give a value for which no LimitRange of the namespace has a default.
fn lacks_defaults(cluster: &Cluster, quota: &Object, namespace: &str) -> bool {
    let has_default = |key: &str| {
        let (side, resource) = names::split_key(key);
        cluster.survey.objects_in(namespace).any(|object| {
            let Body::LimitRange(range) = &object.body else { return false };
            range.for_containers().is_some_and(|limit| match side {
                Side::Requests => limit.default_request.contains(resource),
                Side::Limits => limit.default.contains(resource),
            })
        })
    };
    let keys = quota.quota().into_iter().flat_map(|quota| quota.spec.hard.names());
    keys.filter(|key| names::COMPULSORY.contains(&key.as_str())).any(|key| !has_default(key))
}
