//! What the statuses of a workload and its pods say, passed on in their own words.

use indexmap::IndexMap;
use quotum_engine::model::{ContainerStatus, Pod};
use quotum_engine::{Object, Side};

use super::{Headcount, Problem, Subject};
use crate::survey::was_oom_killed;
use crate::{Outcome, Scenario, count_of};

const UNFORESEEN: &str =
    "if it is refused again, a webhook adds to its pods, or the quota is one that could not be read";

struct Symptom<'a> {
    reason: &'a str,
    detail: String,
    blocks: bool,
}

impl<'a> Symptom<'a> {
    fn new(reason: &'a str, detail: impl Into<String>, blocks: bool) -> Self {
        Symptom { reason, detail: detail.into(), blocks }
    }

    fn text(&self) -> String {
        if self.detail.is_empty() { self.reason.into() } else { format!("{}: {}", self.reason, self.detail) }
    }
}

/// `is_refused` when a policy is already known to block it, which also explains its controller's complaints.
pub(super) fn explain<'a>(
    scenario: &'a Scenario,
    outcome: &Outcome,
    subject: &Subject,
    is_refused: bool,
) -> Option<Problem<'a>> {
    let (object, headcount) = (&scenario[subject.id], Headcount::of(scenario, outcome, subject.id));
    let mut by_reason: IndexMap<&str, (Symptom, &Object, usize)> = IndexMap::new();
    for pod in subject.pods.iter().map(|id| &scenario[*id]).filter(|pod| pod.meta.deletion_timestamp.is_none()) {
        let mut symptoms = pod.pod().map(of_pod).unwrap_or_default();
        symptoms.dedup_by_key(|symptom| symptom.reason);
        for symptom in symptoms {
            // Nothing replaces a bare pod that has failed.
            let blocks = symptom.blocks || (object.pod().is_some_and(|pod| pod.status.phase == "Failed"));
            let (first, _, count) = by_reason.entry(symptom.reason).or_insert((symptom, pod, 0));
            first.blocks |= blocks;
            *count += 1;
        }
    }
    let mut problem = Problem::default();
    for (symptom, pod, count) in by_reason.values() {
        let others = if *count > 1 { format!(" and {}", count_of(count - 1, "other")) } else { String::new() };
        problem.notes.push(format!("pod {}{others}: {}", pod.meta.name, symptom.text()));
        problem.blocked |= symptom.blocks;
    }
    let is_short = headcount.is_short() && !is_refused;
    for symptom in of_controller(object).filter(|_| !is_refused) {
        problem.notes.push(format!("its controller reports {}", symptom.text()));
        problem.blocked |= symptom.blocks;
        if symptom.detail.contains(" quota: ") {
            problem.backing_off.push(object);
        }
    }
    if is_short && problem.notes.is_empty() {
        problem
            .notes
            .push("no status says why: its controller may be waiting for a pod to be ready, or to try again".into());
    }
    problem.summary = match (is_refused, is_short) {
        (false, _) if !problem.backing_off.is_empty() => {
            problem.notes.push(UNFORESEEN.into());
            format!("{}: a quota refused its last try, but seems to have room now", headcount.sentence())
        }
        (false, true) => format!("{}: no quota or LimitRange is the cause", headcount.sentence()),
        (false, false) => {
            format!("{}: no quota or LimitRange blocks it, but its status shows trouble", headcount.sentence())
        }
        (true, _) => format!("{}, and some that it has are in trouble", headcount.sentence()),
    };
    problem.workloads.push(headcount);
    (!problem.notes.is_empty()).then_some(problem)
}

fn of_controller(object: &Object) -> impl Iterator<Item = Symptom<'_>> {
    let conditions = object.workload().into_iter().flat_map(|workload| &workload.status.conditions);
    conditions.filter_map(|condition| match (condition.r#type.as_str(), condition.status.as_str()) {
        ("ReplicaFailure", "True") | ("Progressing", "False") => {
            Some(Symptom::new(&condition.reason, &*condition.message, true))
        }
        // A Job that has given up waits for nothing.
        ("Failed", "True") => Some(Symptom::new(&condition.reason, &*condition.message, false)),
        _ => None,
    })
}

fn of_pod(pod: &Pod) -> Vec<Symptom<'_>> {
    let status = &pod.status;
    if status.phase == "Failed" && !status.reason.is_empty() {
        return vec![Symptom::new(&status.reason, &*status.message, false)];
    }
    if let Some(unscheduled) = status.condition("PodScheduled").filter(|condition| condition.status == "False") {
        return vec![Symptom::new(&unscheduled.reason, &*unscheduled.message, !status.is_finished())];
    }
    status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .filter_map(|own| of_container(pod, own))
        .collect()
}

fn of_container<'a>(pod: &Pod, status: &'a ContainerStatus) -> Option<Symptom<'a>> {
    let is_starting = |reason: &str| matches!(reason, "" | "ContainerCreating" | "PodInitializing");
    let stuck =
        status.state.waiting.as_ref().filter(|waiting| !is_starting(&waiting.reason) && !pod.status.is_finished());
    if !was_oom_killed(status) {
        return stuck.map(|waiting| Symptom::new(&waiting.reason, &*waiting.message, true));
    }
    let container = pod.spec.all_containers().find(|container| container.name == status.name);
    let limit = container.and_then(|container| container.resources.side(Side::Limits).get("memory"));
    let limit = limit.map_or("no memory limit".into(), |limit| format!("a memory limit of {limit}"));
    let detail = format!("container {} has {limit}, and {}", status.name, count_of(status.restart_count, "restart"));
    Some(Symptom::new("OOMKilled", detail, stuck.is_some()))
}
