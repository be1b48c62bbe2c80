//! What happens in one namespace, from a seed. Memory comes in units, so that a quota is often just full.

use fastrand::Rng;
use quotum_testkit::objects::{pod_spec, with_spec, workload};
use quotum_testkit::{Value, json};

pub const UNIT_MEBIBYTES: u64 = 10;

/// The workload `web` meets a change, under a quota that has `slack` more than was in use before.
#[derive(Clone, Copy, Debug)]
pub struct History {
    pub subject: Subject,
    pub replicas: u32,
    /// Its pods ignore SIGTERM, and so use all of it.
    pub grace_seconds: u64,
    /// The readiness probe's initial delay.
    pub probe_seconds: Option<u64>,
    /// Of its revisions, or of its successful Jobs.
    pub history_limit: u32,
    pub neighbour: Option<Neighbour>,
    pub key: Key,
    pub slack: u64,
    pub change: Change,
    /// From the change to the question.
    pub delay_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// With `maxSurge` and `maxUnavailable`.
    Rolling(u32, u32),
    Recreate,
    StatefulSet,
    Job,
    CronJob {
        deadline_seconds: Option<u64>,
    },
}

/// It holds one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Neighbour {
    Deployment,
    /// It is deleted as the change is made, and takes its grace period.
    DeletedPod,
    JobWithDeadline,
    JobThatEnds,
    JobThatRunsOn,
    /// It has finished, and is deleted soon.
    JobWithTtl,
}

/// What the quota limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Memory,
    Pods,
    AllPods,
    /// ReplicaSets, ControllerRevisions or Jobs.
    History,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Update,
    UpdateToLargerPods,
    /// The new pods crash or never pass their probe, which nothing can foresee.
    BrokenUpdate {
        crashes: bool,
    },
    ScaleUp,
    DeletePod,
    /// The Job is created, or the CronJob fires.
    Start,
}

impl History {
    pub fn generate(seed: u64) -> History {
        let rng = &mut Rng::with_seed(seed);
        let cron_job = Subject::CronJob { deadline_seconds: pick(rng, &[None, Some(20)]) };
        let rolling = pick(rng, &[Subject::Rolling(1, 0), Subject::Rolling(0, 1), Subject::Rolling(1, 1)]);
        let subject = pick(
            rng,
            &[
                rolling,
                rolling,
                rolling,
                rolling,
                Subject::Recreate,
                Subject::StatefulSet,
                Subject::Job,
                cron_job,
                cron_job,
            ],
        );
        let broken = Change::BrokenUpdate { crashes: rng.bool() };
        let (update, larger) = (Change::Update, Change::UpdateToLargerPods);
        let changes =
            [update, update, update, larger, larger, Change::ScaleUp, Change::ScaleUp, Change::DeletePod, broken];
        let neighbours = [
            Neighbour::Deployment,
            Neighbour::DeletedPod,
            Neighbour::JobWithDeadline,
            Neighbour::JobThatEnds,
            Neighbour::JobThatRunsOn,
            Neighbour::JobWithTtl,
        ];
        let neighbour = pick(rng, &neighbours);
        let is_batch = matches!(subject, Subject::Job | Subject::CronJob { .. });
        let probe_seconds = rng.u64(2..10);
        History {
            subject,
            replicas: if subject == cron_job { 1 } else { rng.u32(1..=2) },
            grace_seconds: pick(rng, &[1, 5, 12]),
            probe_seconds: pick(rng, &[None, Some(probe_seconds)]),
            history_limit: rng.u32(1..=2),
            neighbour: pick(rng, &[None, Some(neighbour), Some(neighbour), Some(neighbour)]),
            key: pick(rng, &[Key::Memory, Key::Memory, Key::Memory, Key::Pods, Key::AllPods, Key::History]),
            slack: pick(rng, &[0, 0, 1]),
            change: if is_batch { Change::Start } else { pick(rng, &changes) },
            delay_seconds: rng.u64(1..8),
        }
    }

    pub fn quota_key(&self) -> &'static str {
        match (self.key, self.subject) {
            (Key::Memory, _) | (Key::History, Subject::Job) => "requests.memory",
            (Key::Pods, _) => "pods",
            (Key::AllPods, _) => "count/pods",
            (Key::History, Subject::CronJob { .. }) => "count/jobs.batch",
            (Key::History, Subject::StatefulSet) => "count/controllerrevisions.apps",
            (Key::History, _) => "count/replicasets.apps",
        }
    }

    /// `web` as it is before the change. A CronJob is suspended until then.
    pub fn manifest(&self, namespace: &str) -> Value {
        let mut pod = pod_that_runs("sleep 100000", self.grace_seconds);
        if let Some(seconds) = self.probe_seconds {
            pod["containers"][0]["readinessProbe"] = probe("true", seconds);
        }
        let mut manifest = workload("Deployment", namespace, "web", self.replicas, &pod);
        manifest["spec"]["revisionHistoryLimit"] = self.history_limit.into();
        match self.subject {
            Subject::Rolling(surge, unavailable) => {
                manifest["spec"]["strategy"]["rollingUpdate"] =
                    json!({"maxSurge": surge, "maxUnavailable": unavailable});
            }
            Subject::Recreate => manifest["spec"]["strategy"]["type"] = "Recreate".into(),
            Subject::StatefulSet => manifest["kind"] = "StatefulSet".into(),
            Subject::Job => {
                manifest = job(namespace, "web", "sleep 3");
                manifest["spec"]["parallelism"] = self.replicas.into();
                manifest["spec"]["completions"] = self.replicas.into();
            }
            Subject::CronJob { deadline_seconds } => {
                let mut run = job(namespace, "", "true")["spec"].take();
                run["activeDeadlineSeconds"] = deadline_seconds.into();
                let spec = json!({
                    "schedule": "* * * * *",
                    "suspend": true,
                    "successfulJobsHistoryLimit": self.history_limit,
                    "failedJobsHistoryLimit": 0,
                    "jobTemplate": {"spec": run},
                });
                manifest = with_spec("batch/v1", "CronJob", namespace, "web", spec);
            }
        }
        manifest
    }
}

impl Neighbour {
    pub fn manifest(self, namespace: &str) -> Value {
        let lasting = pod_that_runs("sleep 100000", 15);
        let job_with = |script, field: &str, seconds: u64| {
            let mut job = job(namespace, "other", script);
            job["spec"][field] = seconds.into();
            job
        };
        match self {
            Neighbour::Deployment => workload("Deployment", namespace, "other", 1, &lasting),
            Neighbour::DeletedPod => with_spec("v1", "Pod", namespace, "other", lasting),
            Neighbour::JobWithDeadline => job_with("sleep 100000", "activeDeadlineSeconds", 25),
            Neighbour::JobThatEnds => job(namespace, "other", "sleep 20"),
            Neighbour::JobThatRunsOn => job(namespace, "other", "sleep 100000"),
            Neighbour::JobWithTtl => job_with("true", "ttlSecondsAfterFinished", 20),
        }
    }
}

pub fn probe(command: &str, initial_delay_seconds: u64) -> Value {
    json!({"exec": {"command": [command]}, "initialDelaySeconds": initial_delay_seconds, "timeoutSeconds": 30})
}

fn pod_that_runs(script: &str, grace_seconds: u64) -> Value {
    let mut spec = pod_spec(&format!("memory={UNIT_MEBIBYTES}Mi"), "");
    spec["containers"][0]["command"] = json!(["sh", "-c", script]);
    spec["terminationGracePeriodSeconds"] = grace_seconds.into();
    // The node has no cluster DNS, and would say so in an event for every pod.
    spec["dnsPolicy"] = "Default".into();
    spec
}

fn job(namespace: &str, name: &str, script: &str) -> Value {
    let mut pod = pod_that_runs(script, 1);
    pod["restartPolicy"] = "Never".into();
    with_spec("batch/v1", "Job", namespace, name, json!({"template": {"spec": pod}, "backoffLimit": 0}))
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
