//! Asks the cluster what its webhooks do to the input's pods, by creating each in a dry run, which stores nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::future::join_all;

use quotum_cluster::{Cluster, Error};
use quotum_engine::model::{Container, PodSet};
use quotum_engine::{Name, Object};
use quotum_plan::{Answer, DryRun, DryRuns, ObjectId, Scenario};
use serde_json::{Value, json};

use super::reader::Source;
use super::source::Live;
use super::{Reader, kinds};

const MOST_DRY_RUNS: usize = 200;
/// So many are sent at once, and the next ones no sooner than [`PAUSE`] later: twenty in a second.
const BATCH: usize = 5;
const PAUSE: Duration = Duration::from_millis(250);
/// No further one is sent after this long.
const MOST_TIME: Duration = Duration::from_secs(30);

/// One pod to send, and the pod sets that it stands for.
struct Trial {
    namespace: Name,
    pod: Value,
    /// An operator's pod is known only as far as quotas go, so the rest of it is made up.
    is_made_up: bool,
    sets: Vec<(ObjectId, usize)>,
}

/// A pod without its name, as text, and its namespace.
type TemplateKey = (Name, String);

/// Sends each distinct template once, however many scenarios have it.
pub struct DryRunner {
    live: Box<Live>,
    answers: Mutex<BTreeMap<TemplateKey, DryRun>>,
}

impl Reader {
    /// `None` for a dump.
    pub fn into_dry_runner(self) -> Option<DryRunner> {
        let Source::Live(live) = self.source else { return None };
        Some(DryRunner { live, answers: Mutex::default() })
    }
}

impl DryRunner {
    /// For each pod and pod set of the input. `manifest` gives an input object as it was written.
    pub fn answers_for(&self, scenario: &Scenario, manifest: impl Fn(ObjectId) -> Option<Value>) -> DryRuns {
        let trials = trials(scenario, manifest);
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let (keys, unsent): (Vec<_>, Vec<_>) = trials.iter().filter(|(key, _)| !answers.contains_key(*key)).unzip();
        let sent_before = answers.len();
        let fresh = self.live.wait(async |_| send_all(&self.live.cluster, &unsent, sent_before).await);
        answers.extend(keys.into_iter().cloned().zip(fresh.into_iter().map(Arc::new)));
        let mut dry_runs = DryRuns::default();
        for (key, trial) in &trials {
            dry_runs.extend(trial.sets.iter().map(|set| (*set, answers[key].clone())));
        }
        dry_runs
    }
}

fn trials(scenario: &Scenario, manifest: impl Fn(ObjectId) -> Option<Value>) -> BTreeMap<TemplateKey, Trial> {
    let mut trials = BTreeMap::new();
    for id in scenario.input() {
        let object = &scenario[id];
        let is_new_pod = object.pod().is_some() && scenario.stored(id).is_none();
        if !is_new_pod && object.workload().is_none() {
            continue;
        }
        let manifest = manifest(id).unwrap_or_default();
        let mut pods = Vec::new();
        if is_new_pod {
            pods.push((0, pod_of(&manifest), false));
        }
        for (position, set) in object.pod_sets().iter().enumerate() {
            match set.source.template.as_ref().and_then(|path| manifest.pointer(&path.pointer())) {
                Some(template) => pods.push((position, complete(pod_of(template), set), false)),
                None if set.template.spec.containers.is_empty() => {}
                None => pods.push((position, made_up(set), true)),
            }
        }
        for (position, mut pod, is_made_up) in pods {
            let namespace = object.meta.namespace.clone();
            let key = (namespace.clone(), pod.to_string());
            pod["metadata"]["generateName"] =
                format!("{}-", object.meta.display_name().trim_end_matches(['-', '.'])).into();
            let trial = trials.entry(key).or_insert(Trial { namespace, pod, is_made_up, sets: Vec::new() });
            trial.sets.push((id, position));
        }
    }
    trials
}

/// From a pod template, or from a pod's own manifest.
fn pod_of(template: &Value) -> Value {
    let metadata = &template["metadata"];
    let metadata = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
}

/// Adds what a controller would: a volume for each claim template, and the containers that an update keeps.
fn complete(mut pod: Value, set: &PodSet) -> Value {
    let Some(spec) = pod["spec"].as_object_mut() else { return pod };
    let mut append = |list: &str, item: Value| {
        let mut items = spec.get(list).and_then(Value::as_array).cloned().unwrap_or_default();
        items.retain(|other| other["name"] != item["name"]);
        items.push(item);
        spec.insert(list.into(), items.into());
    };
    for claim in &set.claim_templates {
        append("volumes", json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": claim.name()}}));
    }
    for added in &set.patched_in {
        append(added.list.field(), made_up_container(&added.container));
    }
    pod
}

/// It meets the strictest Pod Security Standard, so that it gets as far as any pod.
fn made_up_container(container: &Container) -> Value {
    let security = json!({
        "allowPrivilegeEscalation": false, "runAsNonRoot": true,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let restart_policy = container.is_sidecar().then_some("Always");
    json!({
        "name": container.name, "image": "busybox", "resources": container.resources,
        "restartPolicy": restart_policy, "securityContext": security,
    })
}

fn made_up(set: &PodSet) -> Value {
    let (metadata, spec) = (&set.template.metadata, &set.template.spec);
    let list = |containers: &[Container]| containers.iter().map(made_up_container).collect::<Value>();
    pod_of(&json!({
        "metadata": {"labels": metadata.labels, "annotations": metadata.annotations},
        "spec": {
            "containers": list(&spec.containers), "initContainers": list(&spec.init_containers),
            "priorityClassName": spec.priority_class_name, "activeDeadlineSeconds": spec.active_deadline_seconds,
        },
    }))
}

async fn send_all(cluster: &Cluster, trials: &[&Trial], sent_before: usize) -> Vec<Answer> {
    let (start, mut answers) = (Instant::now(), Vec::new());
    for batch in trials.chunks(BATCH) {
        let reason = if sent_before + answers.len() + batch.len() > MOST_DRY_RUNS {
            format!("only the first {MOST_DRY_RUNS} templates are sent")
        } else if start.elapsed() >= MOST_TIME {
            format!("none is sent after {} seconds", MOST_TIME.as_secs())
        } else {
            if !answers.is_empty() {
                tokio::time::sleep(PAUSE).await;
            }
            answers.extend(join_all(batch.iter().map(|trial| send(cluster, trial))).await);
            continue;
        };
        answers.extend(batch.iter().map(|_| Answer::Missing(reason.clone())));
    }
    answers
}

async fn send(cluster: &Cluster, trial: &Trial) -> Answer {
    let pods = kinds::stable(kinds::PODS).expect("pods are built in");
    let created = match pods.path(Some(&trial.namespace), None) {
        Ok(path) => cluster.create::<Value>(&format!("{path}?dryRun=All&fieldValidation=Ignore"), &trial.pod).await,
        Err(error) => Err(error),
    };
    match created {
        Ok(pod) => match Object::read_new("v1", "Pod", &pod) {
            Ok(pod) => Answer::Admitted(Box::new(pod)),
            Err(error) => Answer::Missing(format!("the cluster's answer does not read: {error}")),
        },
        Err(Error::Forbidden(message) | Error::Status { code: 400 | 422, message })
            if is_about_the_pod(&message, trial) =>
        {
            Answer::Refused(message)
        }
        // The pod's name is made up, and would keep like answers apart.
        Err(error) => {
            let message = error.to_string();
            let reason = message.split_once(" is forbidden: ").map_or(&*message, |(_, reason)| reason);
            Answer::Missing(format!("the cluster answered: {reason}"))
        }
    }
}

/// Whether a refusal would also meet the real pod, once the input is applied and a controller sends it.
fn is_about_the_pod(message: &str, trial: &Trial) -> bool {
    const BY_BOUNDS: [&str; 4] = ["exceeded quota: ", "failed quota: ", " usage per ", " max limit to request ratio "];
    const BY_CIRCUMSTANCE: [&str; 7] = [
        "cannot create resource",
        "error looking up service account",
        "no PriorityClass with name",
        "pod rejected: RuntimeClass",
        "does not support dry run",
        "status unknown for quota",
        "unable to validate against any security context constraint",
    ];
    let has_one_of = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    has_one_of(&BY_BOUNDS) || !(trial.is_made_up || has_one_of(&BY_CIRCUMSTANCE))
}
