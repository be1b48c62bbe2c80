//! What the API server last said to a controller, as its conditions or events quote it.

use quotum_engine::model::{Event, PodSet, RevisionMark};
use quotum_engine::{Body, Bound, Name, Object, Quantity, ResourceList};

use super::subject::{Cluster, Subject, Time, find_condition, time};

/// How long a controller waits after its first failure. Each further one doubles it.
const FIRST_BACKOFF_MILLISECONDS: i64 = 5;
/// The longest that a controller waits between two tries.
const MOST_BACKOFF_SECONDS: i64 = 1000;
/// The same for the Job controller.
const MOST_JOB_BACKOFF_SECONDS: i64 = 60;
/// The Deployment controller tries 16 times to create a ReplicaSet, which takes about this long, and then stops.
const REPLICA_SET_RETRY_SECONDS: i64 = 160;

/// A refusal that a controller has met.
#[derive(Clone, Debug, Default)]
pub struct ReportedRefusal<'a> {
    pub reason: &'a str,
    pub message: &'a str,
    /// When it was first refused.
    since: Option<Time>,
    /// When it was last refused, and how often by then, if events tell.
    tries: Option<(Time, u32)>,
}

/// What a refusal's message blames.
#[derive(Debug, PartialEq)]
pub enum Objection<'a> {
    Exceeded {
        quota: &'a str,
        requested: ResourceList,
    },
    MustSpecify {
        quota: &'a str,
        containers: Vec<&'a str>,
    },
    StatusUnknown {
        quota: &'a str,
    },
    /// The server's `limitedResources` admits this only under a quota with such a scope.
    NoQuotaWithScope {
        scope: &'a str,
    },
    /// The same, under a quota with these keys.
    NoQuotaWithKeys(Vec<&'a str>),
    OutOfBounds,
    /// The server or quotum's enforcer only asks for another try.
    Passing,
    /// No quota or LimitRange.
    Other,
}

impl<'a> ReportedRefusal<'a> {
    /// The refusal that no success has followed.
    pub(super) fn of(cluster: &Cluster<'a>, subject: &Subject<'a>) -> Option<Self> {
        // A Deployment may show the condition of an old ReplicaSet, which says nothing of its template.
        let mut children = subject.children.iter().map(|id| &cluster.scenario[*id]);
        let current = children.rfind(|child| subject.has_template_of(child));
        let has_replica_sets =
            subject.object.first_pod_set().and_then(PodSet::revision_mark) == Some(RevisionMark::Owner);
        let reporter = if has_replica_sets { current.unwrap_or(subject.object) } else { subject.object };
        let failure =
            reporter.workload().and_then(|own| find_condition(&own.status.conditions, "ReplicaFailure", "True"));
        let no_replica_set =
            subject.condition("Progressing", "False").filter(|it| it.reason == "ReplicaSetCreateError");
        if let Some(condition) = no_replica_set.or(failure) {
            let since = time(condition.last_transition_time);
            let tries = tries_in(
                cluster
                    .events_about(reporter)
                    .filter(|it| it.reason == "FailedCreate" && time(it.last_timestamp) >= since),
            );
            return Some(ReportedRefusal { reason: &condition.reason, message: &condition.message, since, tries });
        }
        Self::in_events(cluster, subject).or_else(|| Self::of_a_pods_claim(cluster, subject))
    }

    /// One that the plan finds, and that no condition or event has told of yet.
    pub(super) fn unreported(now: Time) -> Self {
        ReportedRefusal { since: Some(now), ..ReportedRefusal::default() }
    }

    fn in_events(cluster: &Cluster<'a>, subject: &Subject<'a>) -> Option<Self> {
        let newest_pod = subject.pods.iter().filter_map(|own| own.object.meta.creation_timestamp).max();
        let last_run = time(subject.workload()?.status.last_schedule_time);
        let is_open = |event: &Event| {
            event.reason == "FailedCreate"
                && event.last_timestamp >= newest_pod
                && scheduled_time(&event.message).is_none_or(|due| Some(due) > last_run)
        };
        let last = cluster.last_event(subject.object, is_open)?;
        let open = || cluster.events_about(subject.object).filter(|event| is_open(event));
        let since = open().filter_map(|event| time(event.first_timestamp)).min();
        Some(ReportedRefusal { reason: &last.reason, message: &last.message, since, tries: tries_in(open()) })
    }

    /// The claims for a pod's ephemeral volumes and devices are made after the pod, and it is not scheduled without them.
    fn of_a_pods_claim(cluster: &Cluster<'a>, subject: &Subject<'a>) -> Option<Self> {
        let mut unscheduled = subject.active_pods().filter(|own| own.pod.spec.node_name.is_empty());
        let event =
            unscheduled.find_map(|own| cluster.last_event(own.object, |it| it.message.contains(" is forbidden: ")))?;
        Some(ReportedRefusal {
            reason: &event.reason,
            message: &event.message,
            since: time(event.first_timestamp),
            tries: None,
        })
    }

    pub(super) fn objection(&self) -> Objection<'a> {
        Objection::of(self.message)
    }

    pub(super) fn is_of_a_pod(&self) -> bool {
        self.message.contains("pods \"")
    }

    /// About how long after `time` the controller may take to try again. `None` if it will have stopped trying.
    pub(super) fn backoff_after(&self, subject: &Subject, time: Time) -> Option<i64> {
        let refused_for = time.saturating_sub(self.since.unwrap_or(time));
        if self.reason == "ReplicaSetCreateError" && refused_for > REPLICA_SET_RETRY_SECONDS {
            return None;
        }
        // The delay doubles with each try, and every change of a pod costs a try, so it outgrows the time so far.
        let most = if subject.is_job() { MOST_JOB_BACKOFF_SECONDS } else { MOST_BACKOFF_SECONDS };
        let by_time = refused_for.saturating_mul(2);
        let by_tries = self.tries.map_or(0, |(last, tries)| next_try(last, tries, time).saturating_sub(time));
        Some(by_time.max(by_tries).clamp(1, most))
    }

    /// Whether a LimitRange of the namespace still has the bound that the message quotes.
    pub(super) fn range_with_its_bound(&self, cluster: &Cluster<'a>, namespace: &str) -> Option<&'a Object> {
        let is_quoted = |bound, per: &Name, resource: &Name, allowed: &Quantity| {
            let phrase = match bound {
                Bound::Min => format!("minimum {resource} usage per {per} is {allowed}"),
                Bound::Max => format!("maximum {resource} usage per {per} is {allowed}"),
                Bound::Ratio => format!("{resource} max limit to request ratio per {per} is {allowed}"),
            };
            [", ", ". "].iter().any(|end| self.message.contains(&format!("{phrase}{end}")))
        };
        cluster.survey.objects_in(namespace).find(|object| {
            let Body::LimitRange(range) = &object.body else { return false };
            range.limits.iter().any(|limit| {
                [Bound::Min, Bound::Max, Bound::Ratio].into_iter().any(|bound| {
                    limit
                        .bounds(bound)
                        .iter()
                        .any(|(resource, allowed)| is_quoted(bound, &limit.r#type, resource, allowed))
                })
            })
        })
    }
}

fn tries_in<'e>(events: impl Iterator<Item = &'e Event>) -> Option<(Time, u32)> {
    let (mut last, mut tries) = (None, 0_u32);
    for event in events {
        last = last.max(time(event.last_timestamp));
        tries = tries.saturating_add(event.count.unsigned_abs().max(1));
    }
    Some((last?, tries))
}

/// The first try from `time` on, of a controller that had failed `tries` times at `last`.
fn next_try(last: Time, tries: u32, time: Time) -> Time {
    let mut next = last;
    for failures in tries.max(1)..u32::MAX {
        let milliseconds = FIRST_BACKOFF_MILLISECONDS.saturating_mul(2_i64.saturating_pow(failures - 1));
        if milliseconds >= MOST_BACKOFF_SECONDS * 1000 {
            return next.max(time).saturating_add(MOST_BACKOFF_SECONDS);
        }
        next = next.saturating_add(milliseconds / 1000);
        if next >= time {
            break;
        }
    }
    next
}

/// A CronJob names each Job after the minute for which it is due.
fn scheduled_time(message: &str) -> Option<Time> {
    let name = between(message, "jobs.batch \"", "\"")?;
    name.rsplit('-').next()?.parse::<i64>().ok()?.checked_mul(60)
}

/// What follows `start`, up to `end` or else to the end of the text.
fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    text.split_once(start)?.1.split(end).next()
}

impl<'a> Objection<'a> {
    fn of(message: &'a str) -> Self {
        if let Some(quota) = between(message, "exceeded quota: ", ",") {
            let pairs = between(message, ", requested: ", ", ").unwrap_or_default().split(',');
            let amounts = pairs.filter_map(|pair| pair.split_once('='));
            let requested = amounts.filter_map(|(key, amount)| Some((Name::from(key), amount.parse().ok()?))).collect();
            return Objection::Exceeded { quota, requested };
        }
        if let Some(quota) = between(message, "failed quota: ", ":") {
            let lists = message.split(" for: ").skip(1).filter_map(|rest| rest.split(';').next());
            return Objection::MustSpecify { quota, containers: lists.flat_map(|list| list.split(',')).collect() };
        }
        if let Some(quota) = between(message, "status unknown for quota: ", ",") {
            return Objection::StatusUnknown { quota };
        }
        if let Some(scope) = between(message, "insufficient quota to match these scopes: [{", " ") {
            return Objection::NoQuotaWithScope { scope };
        }
        if let Some(keys) = between(message, "insufficient quota to consume: ", " ") {
            return Objection::NoQuotaWithKeys(keys.split(',').collect());
        }
        if message.contains(" usage per ") || message.contains(" max limit to request ratio per ") {
            return Objection::OutOfBounds;
        }
        let is_deferred = message.contains(".quotum.internal\" denied") && !message.contains(" is forbidden: ");
        if is_deferred || message.contains("try again") {
            return Objection::Passing;
        }
        Objection::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_try_follows_from_the_number_of_failures() {
        // The 15th failure is followed by 82 seconds, and the 16th by twice that.
        assert_eq!(next_try(1000, 15, 1010), 1081);
        assert_eq!(next_try(1000, 15, 1090), 1244);
        assert_eq!(next_try(1000, 20, 1010), 2010);
        assert_eq!(next_try(0, 1, i64::MAX), i64::MAX);
    }

    #[test]
    fn each_of_the_servers_objections_is_recognized() {
        let requested =
            [(Name::from("pods"), Quantity::from(1)), (Name::from("requests.cpu"), Quantity::from_millis(500))];
        let cases = [
            (
                "exceeded quota: a.b, requested: pods=1,requests.cpu=500m, used: pods=2, limited: pods=2",
                Objection::Exceeded { quota: "a.b", requested: requested.into_iter().collect() },
            ),
            (
                "failed quota: q: must specify limits.cpu for: a,b; limits.memory for: c",
                Objection::MustSpecify { quota: "q", containers: vec!["a", "b", "c"] },
            ),
            ("status unknown for quota: q, resources: pods", Objection::StatusUnknown { quota: "q" }),
            (
                "insufficient quota to match these scopes: [{PriorityClass In [a b]}]",
                Objection::NoQuotaWithScope { scope: "PriorityClass" },
            ),
            ("insufficient quota to consume: a,b", Objection::NoQuotaWithKeys(vec!["a", "b"])),
            ("maximum cpu usage per Container is 1, but limit is 2", Objection::OutOfBounds),
            ("the server is busy; try again", Objection::Passing),
            ("violates PodSecurity \"restricted:latest\"", Objection::Other),
        ];
        for (cause, objection) in cases {
            assert_eq!(Objection::of(&format!("pods \"web-x\" is forbidden: {cause}")), objection);
        }
    }
}
