//! Why pods that were admitted do not run, and whether time alone will change that.

use indexmap::IndexMap;
use quotum_engine::model::{Container, ContainerStatus, Strategy};
use quotum_engine::{Quantity, Side};

use super::State;
use super::subject::{Cluster, OwnedPod, Subject, Time, time};
use crate::survey::was_oom_killed;

/// How long a running container may stay unready beyond what its probes declare.
const READINESS_SECONDS: i64 = 60;
/// How long scheduling, pulling an image or an init container may take, and a pod may outlast its grace period.
pub const STEP_SECONDS: i64 = 120;
/// How long provisioning a volume may take.
const BINDING_SECONDS: i64 = 30;
/// A failure that comes this often is no hiccup.
const REPEATS: u32 = 3;
/// A container that keeps crashing counts as mended once it has run for this long.
const STABLE_SECONDS: i64 = 30;
/// The kubelet forgets a crash after this long.
const CRASH_MEMORY_SECONDS: i64 = 600;
/// The reasons of the events that keep a pod in `ContainerCreating`.
const SETUP_FAILURES: [&str; 6] = [
    "FailedMount",
    "FailedAttachVolume",
    "FailedMapVolume",
    "FailedCreatePodSandBox",
    "FailedPrepareDynamicResources",
    "NetworkNotReady",
];

/// What is the matter with one pod. Ages are in seconds.
#[derive(Debug)]
pub enum Symptom<'a> {
    /// In the words of a status or an event.
    Reported {
        /// One word for why.
        reason: &'a str,
        /// The same, in a sentence.
        message: &'a str,
    },
    /// A container ran out of memory.
    OomKilled {
        /// Its name.
        container: &'a str,
        /// Its memory limit.
        limit: Option<&'a Quantity>,
        /// How often it has been restarted.
        restarts: u32,
    },
    /// A container ended with an error.
    Exited {
        /// Its name.
        container: &'a str,
        /// Its exit code.
        code: i32,
        /// How often it has been restarted.
        restarts: u32,
    },
    /// It is on no node.
    Unscheduled {
        /// For how long.
        age: i64,
    },
    /// Its containers have yet to be created.
    Creating {
        /// For how long.
        age: i64,
    },
    /// An init container has yet to end.
    Initializing {
        /// That container.
        container: &'a str,
        /// For how long.
        age: i64,
    },
    /// A container runs, and is not ready.
    Unready {
        /// That container.
        container: &'a str,
        /// For how long.
        age: i64,
        /// What its probe last said.
        probe: Option<&'a str>,
    },
    /// Its containers are ready, and it is not.
    Gated {
        /// For how long.
        age: i64,
    },
    /// It is still there this long after its grace period.
    Undeleted {
        /// By how long.
        age: i64,
    },
}

/// The pods of one workload that have the same symptom.
#[derive(Debug)]
pub struct PodSymptom<'a> {
    /// The name of one of them.
    pub pod: &'a str,
    /// How many more there are.
    pub others: usize,
    /// What is the matter.
    pub symptom: Symptom<'a>,
    /// Whether it will mend itself.
    pub state: State,
    /// When its probes expect it to be ready.
    pub(super) ready_at: Option<Time>,
}

pub(super) fn of<'a>(cluster: &Cluster<'a>, subject: &Subject<'a>) -> Vec<PodSymptom<'a>> {
    let mut alike: IndexMap<_, PodSymptom> = IndexMap::new();
    for own in &subject.pods {
        let Some(mut found) = (Patient { cluster, subject, own }).symptom() else { continue };
        if own.is_outdated && own.is_active() && is_replaced_when_unready(subject, own) {
            found.state = State::Warning;
        }
        let reason = if let Symptom::Reported { reason, .. } = found.symptom { reason } else { "" };
        let key = (std::mem::discriminant(&found.symptom), reason, found.state);
        if let Some(first) = alike.get_mut(&key) {
            first.others += 1;
            first.ready_at = first.ready_at.max(found.ready_at);
        } else {
            alike.insert(key, found);
        }
    }
    alike.into_values().collect()
}

/// A StatefulSet waits for an outdated pod to be ready. The others delete it anyway.
fn is_replaced_when_unready(subject: &Subject, own: &OwnedPod) -> bool {
    subject.workload().is_some_and(|workload| !workload.paused)
        && own.set.is_some_and(|set| set.strategy != Strategy::Never && set.ordinals.is_none())
}

/// One pod under examination.
struct Patient<'c, 'a> {
    cluster: &'c Cluster<'a>,
    subject: &'c Subject<'a>,
    own: &'c OwnedPod<'a>,
}

impl<'a> Patient<'_, 'a> {
    fn symptom(&self) -> Option<PodSymptom<'a>> {
        let status = &self.own.pod.status;
        if self.own.is_terminating() {
            return self.undeleted();
        }
        if status.is_finished() {
            return self.failed();
        }
        if let Some(unscheduled) = status.condition("PodScheduled").filter(|condition| condition.status == "False") {
            let symptom = Symptom::Reported { reason: &unscheduled.reason, message: &unscheduled.message };
            let awaits_a_volume = unscheduled.message.to_lowercase().contains("persistentvolumeclaim");
            let allowed = if awaits_a_volume { BINDING_SECONDS } else { 0 };
            return Some(self.timed(symptom, self.age_of_pod(), allowed));
        }
        let containers = || status.init_container_statuses.iter().chain(&status.container_statuses);
        let failure = containers().filter_map(|container| self.failure_of(container)).min_by_key(|found| found.state);
        // A Job's pod does its work whether or not it is ready.
        let runs = self.own.is_ready() || (self.subject.is_job() && status.phase == "Running");
        if runs || failure.as_ref().is_some_and(|found| found.state != State::Warning) {
            return failure;
        }
        Some(self.starting())
    }

    fn with_state(&self, symptom: Symptom<'a>, state: State) -> PodSymptom<'a> {
        PodSymptom { pod: &self.own.object.meta.name, others: 0, symptom, state, ready_at: None }
    }

    /// A step that may still end by itself while it is younger than `allowed`.
    fn timed(&self, symptom: Symptom<'a>, age: i64, allowed: i64) -> PodSymptom<'a> {
        self.with_state(symptom, if age < allowed { State::Waiting } else { State::Blocked })
    }

    fn age_since(&self, start: Option<Time>) -> i64 {
        start.map_or(0, |start| (self.cluster.now - start).max(0))
    }

    fn age_of_pod(&self) -> i64 {
        self.age_since(time(self.own.object.meta.creation_timestamp))
    }

    fn container(&self, status: &ContainerStatus) -> Option<&'a Container> {
        self.own.pod.spec.all_containers().find(|container| container.name == status.name)
    }

    fn undeleted(&self) -> Option<PodSymptom<'a>> {
        let age = self.age_since(time(self.own.object.meta.deletion_timestamp));
        // These controllers make no pod while the one before it is there.
        let is_awaited = self.own.set.is_none_or(|set| {
            set.ordinals.is_some() || (set.strategy == Strategy::Recreate && !self.own.pod.status.is_finished())
        });
        let state = if is_awaited { State::Blocked } else { State::Warning };
        (age >= STEP_SECONDS).then(|| self.with_state(Symptom::Undeleted { age }, state))
    }

    fn failed(&self) -> Option<PodSymptom<'a>> {
        let status = &self.own.pod.status;
        if status.phase != "Failed" {
            return None;
        }
        // Nothing replaces a bare pod that its node has ended. One that exits has run its course, as a Job does.
        let was_ended = !status.reason.is_empty() || status.container_statuses.iter().any(was_oom_killed);
        let is_bare = self.own.object.meta.controller().is_none();
        let state = if is_bare && was_ended { State::Blocked } else { State::Warning };
        if status.reason.is_empty() {
            let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses);
            if let Some(symptom) = containers.find_map(|container| self.bad_exit(container)) {
                return Some(self.with_state(symptom, state));
            }
        }
        let reason = if status.reason.is_empty() { &status.phase } else { &status.reason };
        Some(self.with_state(Symptom::Reported { reason, message: &status.message }, state))
    }

    /// How a container's present or last run ended, if badly.
    fn bad_exit(&self, status: &'a ContainerStatus) -> Option<Symptom<'a>> {
        let (container, restarts) = (status.name.as_str(), status.restart_count);
        if was_oom_killed(status) {
            let limit = self.container(status).and_then(|own| own.resources.side(Side::Limits).get("memory"));
            return Some(Symptom::OomKilled { container, limit, restarts });
        }
        let code = status.state.terminated.as_ref().or(status.last_state.terminated.as_ref())?.exit_code;
        (code != 0).then_some(Symptom::Exited { container, code, restarts })
    }

    fn failure_of(&self, status: &'a ContainerStatus) -> Option<PodSymptom<'a>> {
        if let Some(waiting) = &status.state.waiting
            && !matches!(waiting.reason.as_str(), "" | "ContainerCreating" | "PodInitializing")
        {
            let reported = Symptom::Reported { reason: &waiting.reason, message: &waiting.message };
            let symptom = if was_oom_killed(status) { self.bad_exit(status)? } else { reported };
            return Some(self.with_state(symptom, State::Blocked));
        }
        let symptom = self.bad_exit(status)?;
        if let Some(ended) = &status.state.terminated {
            let state = if status.restart_count > 0 { State::Blocked } else { State::Waiting };
            return (ended.exit_code != 0).then(|| self.with_state(symptom, state));
        }
        let age_of = |run: &Option<Box<quotum_engine::model::StateDetail>>| {
            run.as_ref().and_then(|run| time(run.started_at)).map_or(i64::MAX, |start| self.age_since(Some(start)))
        };
        let keeps_crashing = status.restart_count >= REPEATS
            && age_of(&status.state.running) < STABLE_SECONDS
            && age_of(&status.last_state.terminated) < CRASH_MEMORY_SECONDS;
        if keeps_crashing {
            return Some(self.with_state(symptom, State::Blocked));
        }
        was_oom_killed(status).then(|| self.with_state(symptom, State::Warning))
    }

    /// The step that a pod has reached which shows no failure.
    fn starting(&self) -> PodSymptom<'a> {
        let (pod, age) = (self.own.pod, self.age_of_pod());
        if pod.spec.node_name.is_empty() && pod.status.container_statuses.is_empty() {
            return self.timed(Symptom::Unscheduled { age }, age, STEP_SECONDS);
        }
        for status in pod.status.init_container_statuses.iter().chain(&pod.status.container_statuses) {
            if let Some(running) = &status.state.running
                && !status.ready
            {
                return self.unready(status, self.age_since(time(running.started_at)));
            }
        }
        if !pod.status.container_statuses.is_empty() && pod.status.container_statuses.iter().all(|own| own.ready) {
            let since = pod.status.condition("Ready").and_then(|ready| time(ready.last_transition_time));
            let age = self.age_since(since);
            return self.timed(Symptom::Gated { age }, age, STEP_SECONDS);
        }
        // Each step that it has completed starts the clock again.
        let last_step = pod.status.conditions.iter().filter_map(|condition| time(condition.last_transition_time)).max();
        let age = if last_step.is_some() { self.age_since(last_step) } else { age };
        match self.cluster.last_event(self.own.object, |event| SETUP_FAILURES.contains(&event.reason.as_str())) {
            Some(event) => {
                let allowed = if event.count.unsigned_abs() > REPEATS { 0 } else { STEP_SECONDS };
                self.timed(Symptom::Reported { reason: &event.reason, message: &event.message }, age, allowed)
            }
            None => self.timed(Symptom::Creating { age }, age, STEP_SECONDS),
        }
    }

    fn unready(&self, status: &'a ContainerStatus, age: i64) -> PodSymptom<'a> {
        let container = status.name.as_str();
        let is_init = self.own.pod.spec.init_containers.iter().any(|own| own.name == container && !own.is_sidecar());
        // Once a Deployment's own deadline has passed, its owner has said that this is too long.
        let is_late = self
            .subject
            .condition("Progressing", "False")
            .is_some_and(|progress| progress.last_transition_time > self.own.object.meta.creation_timestamp);
        if is_init {
            return self.timed(Symptom::Initializing { container, age }, age, if is_late { 0 } else { STEP_SECONDS });
        }
        let declared = self.container(status).map_or(0, |own| own.time_to_become_ready().as_secs());
        let allowed = declared.saturating_add(if is_late { 0 } else { READINESS_SECONDS });
        let failed_probe = self.cluster.last_event(self.own.object, |event| event.reason == "Unhealthy");
        let symptom = Symptom::Unready { container, age, probe: failed_probe.map(|event| event.message.as_ref()) };
        let mut found = self.timed(symptom, age, allowed);
        if age <= declared {
            found.ready_at = Some(self.cluster.now.saturating_add(declared - age));
        }
        found
    }
}
