//! A diagnosis in sentences.

use std::fmt::{self, Display, Formatter};

use quotum_engine::Object;

use super::{Evidence, Headcount, Headline, Idle, PodSymptom, Problem, Release, ReleaseReason, State, Symptom};
use crate::{count_of, list_of, title};

/// How many objects or keys a sentence names.
const NAMED: usize = 5;

impl Problem<'_> {
    /// One line that stands on its own.
    pub fn summary(&self) -> String {
        let policy = self.layer.map_or("a quota or LimitRange".into(), |it| format!("{} {}", it.kind, it.name));
        let cause = match &self.headline {
            Headline::Finding(message) => return message.clone(),
            Headline::Unenforced(quota) => return format!("{} {}", quota.title, quota.notice),
            Headline::AutoscalerInactive(autoscaler) => {
                return format!("{} in {} is not active", title(autoscaler), autoscaler.meta.namespace);
            }
            Headline::Idle => String::new(),
            Headline::Unforeseen => format!(": {policy} refuses it"),
            Headline::NoCoveringQuota => ": the server admits such pods only under a quota that covers them".into(),
            Headline::GivenUp => {
                ": its controller stops trying after 3 minutes, so it must be woken when there is room".into()
            }
            Headline::Starved => format!(": {policy} starved it until its deadline"),
            Headline::WillStarve => format!(": its deadline comes before {policy} has room"),
            Headline::Paused => ": its rollout is paused".into(),
            Headline::NotRunning if self.quotes_a_quota() => ": its pods do not run".into(),
            Headline::NotRunning => ": no quota or LimitRange is the cause".into(),
            Headline::Troubled => ": its status shows trouble".into(),
            Headline::AwaitsQuota | Headline::InProgress => format!(": {}", self.wait(&policy)),
        };
        format!("{}{cause}", list_of(&self.workloads, NAMED))
    }

    /// A line for each piece of evidence.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.evidence.iter().map(ToString::to_string).collect();
        match &self.headline {
            Headline::Unenforced(quota) if !quota.usage.is_empty() => {
                let usage = quota.usage.iter().map(|(key, used, hard)| format!("{key} {used} of {hard}"));
                notes.push(format!("it would count {}", list_of(usage, NAMED)));
            }
            Headline::Starved if !self.remedies.is_empty() => notes.push("after the fix, create the Job again".into()),
            _ => {}
        }
        notes
    }

    /// Whether a status or an event speaks of a quota, so that the summary must not clear quotas of blame.
    fn quotes_a_quota(&self) -> bool {
        self.evidence.iter().any(|evidence| match evidence {
            Evidence::Controller { message, .. }
            | Evidence::Pods(PodSymptom { symptom: Symptom::Reported { message, .. }, .. }) => {
                ["quota", "quotum", " usage per ", " ratio per "].iter().any(|word| message.contains(word))
            }
            _ => false,
        })
    }

    fn wait(&self, policy: &str) -> String {
        let has = |is_wanted: fn(&Evidence) -> bool| self.evidence.iter().any(is_wanted);
        let awaits_release = has(|it| matches!(it, Evidence::Release { .. }));
        let what = match self.headline {
            Headline::AwaitsQuota if has(|it| matches!(it, Evidence::Quota(..))) => {
                format!("{policy} to be counted again")
            }
            Headline::AwaitsQuota if awaits_release || has(|it| matches!(it, Evidence::RoomFromRollouts)) => {
                format!("room in {policy}")
            }
            Headline::AwaitsQuota => "its controller's next try, which has room".into(),
            _ if awaits_release => "a terminating pod".into(),
            _ if has(|it| matches!(it, Evidence::AwaitsController)) => "its controller".into(),
            _ => "pods to become ready".into(),
        };
        match self.wait_seconds {
            Some(seconds) => format!("it waits for {what}, for up to about {}", duration(seconds)),
            None => format!("it waits for {what}"),
        }
    }
}

/// `Deployment web in shop has 3 of 5 pods, 2 ready`
impl Display for Headcount<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} {} in {}", self.workload.kind, self.workload.name, self.namespace)?;
        if let Some(idle) = self.idle {
            return f.write_str(match idle {
                Idle::Suspended => " is suspended",
                Idle::ScaledToZero => " asks for no pods",
                Idle::Completed => " has completed",
                Idle::Failed => " has failed",
                Idle::Terminating => " is being deleted",
            });
        }
        let (Some(pods), Some(wanted), Some(ready)) = (self.pods, self.wanted, self.ready) else { return Ok(()) };
        if self.old_pods > 0 {
            write!(f, " has {pods} of {} and {}", count_of(wanted, "new pod"), count_of(self.old_pods, "old one"))?;
        } else {
            write!(f, " has {pods} of {}", count_of(wanted, "pod"))?;
        }
        if pods + self.old_pods > 0 { write!(f, ", {ready} ready") } else { Ok(()) }
    }
}

impl Display for Evidence<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names = |objects: &[&Object]| list_of(objects.iter().map(|object| title(object)), NAMED);
        match self {
            Evidence::Note(note) => f.write_str(note),
            Evidence::Pods(found) => {
                write!(f, "pod {}{}: {}", found.pod, and_others(found.others), found.symptom)?;
                let may_block = found.state == State::Waiting && found.ready_at.is_none();
                f.write_str(if may_block { "; this counts as blocked if it lasts" } else { "" })
            }
            Evidence::Controller { reason, message } => write!(f, "its controller reports {}", quoted(reason, message)),
            Evidence::Quota(quota, notice) => write!(f, "{} {notice}", title(quota)),
            Evidence::RunningJobs(jobs) => {
                write!(f, "room is held by {}, running with no deadline: nothing says when it comes back", names(jobs))
            }
            Evidence::StarvedJobs(jobs) => write!(f, "still without a pod: {}", names(jobs)),
            Evidence::LastJobStarved(job) => write!(f, "its last run, {}, was starved until its deadline", title(job)),
            Evidence::Release { release, others, seconds } => write_release(f, release, *others, *seconds),
            Evidence::AfterReleases(count) => {
                write!(f, "these figures leave out {} whose room comes back by itself", count_of(*count, "object"))
            }
            Evidence::Backoff(seconds) => {
                write!(
                    f,
                    "a refused controller backs off, so it may try again up to {} after there is room",
                    duration(*seconds)
                )
            }
            Evidence::RoomFromRollouts => {
                f.write_str("the room comes as the rollouts that are under way replace old pods")
            }
            Evidence::AwaitsController => {
                f.write_str("no status or event says what holds up its controller's next step")
            }
            Evidence::Competitor(rival) => {
                write!(
                    f,
                    "{} {} needs the same room, and whichever controller tries first gets it",
                    rival.kind, rival.name
                )
            }
            Evidence::WebhookAdds => f.write_str("its template alone would pass, so a webhook adds to its pods"),
            Evidence::AutoscalerStalled { autoscaler, fitting, desired, max } => {
                let now = desired.map(|desired| format!("asks for {desired} pods and ")).unwrap_or_default();
                write!(f, "{} is stalled at {fitting}: it {now}may ask for up to {max}", title(autoscaler))
            }
            Evidence::Autoscaler(condition) => {
                write!(f, "{} is False: {}", condition.r#type, quoted(&condition.reason, &condition.message))
            }
        }
    }
}

fn write_release(f: &mut Formatter, release: &Release, others: usize, seconds: i64) -> fmt::Result {
    let (holder, time) = (format!("{}{}", title(release.object), and_others(others)), duration(seconds));
    match release.reason {
        ReleaseReason::Terminating => write!(f, "{holder}: terminating, and charged for up to {time} more"),
        ReleaseReason::JobDeadline(job) | ReleaseReason::PodDeadline(job) => {
            write!(f, "{holder}: ended within {time} by the deadline of {}", title(job))
        }
        ReleaseReason::Cleanup(job) => {
            write!(f, "{holder}: deleted in about {time}, since {} has finished", title(job))
        }
        ReleaseReason::Surplus(workload) => {
            write!(f, "{holder}: gone in about {time}, since {} no longer needs it", title(workload))
        }
    }
}

impl Display for Symptom<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Symptom::Reported { reason, message } => f.write_str(&quoted(reason, message)),
            Symptom::OomKilled { container, limit, restarts } => {
                let limit = limit.map_or("no memory limit".into(), |limit| format!("a memory limit of {limit}"));
                write!(f, "OOMKilled: container {container} has {limit}, and {}", count_of(restarts, "restart"))
            }
            Symptom::Exited { container, code, restarts } => {
                write!(f, "container {container} exited with code {code}, and has {}", count_of(restarts, "restart"))
            }
            Symptom::Unscheduled { age } => write!(f, "Pending: no scheduler has placed it in {}", duration(age)),
            Symptom::Creating { age } => write!(f, "ContainerCreating for {}", duration(age)),
            Symptom::Initializing { container, age } => {
                write!(f, "init container {container} has been running for {}", duration(age))
            }
            Symptom::Unready { container, age, probe } => {
                write!(f, "container {container} has run for {} and is not ready", duration(age))?;
                probe.map_or(Ok(()), |message| write!(f, ": {}", message.trim_end_matches([':', ' ', '\n'])))
            }
            Symptom::Gated { age } => {
                write!(
                    f,
                    "its containers are ready, but a readiness gate or its node has held it for {}",
                    duration(age)
                )
            }
            Symptom::Undeleted { age } => {
                write!(
                    f,
                    "still terminating {} after its grace period: a finalizer or its node holds it",
                    duration(age)
                )
            }
        }
    }
}

fn and_others(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" and {}", count_of(count, "other")) }
}

fn quoted(reason: &str, message: &str) -> String {
    if message.is_empty() { reason.into() } else { format!("{reason}: {}", message.trim_end()) }
}

/// In the largest unit of which there are two, as kubectl gives an age.
fn duration(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    count_of(seconds.saturating_add(length / 2) / length, unit)
}
