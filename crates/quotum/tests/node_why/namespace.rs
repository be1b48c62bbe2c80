//! One namespace in which a history is played. Whether a workload is whole is read from the API, never from quotum.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use quotum_testkit::objects::{reference, resource_quota, unique};
use quotum_testkit::{Api, Node, Run, Tool, Value, json, poll};

use crate::generate::{Change, History, Neighbour, Subject, UNIT_MEBIBYTES, probe};

/// Enough for two grace periods, each with its backoff, on a loaded machine.
pub const LIMIT: Duration = Duration::from_mins(6);

/// It is deleted when dropped, to leave the node's room to others.
pub struct Namespace<'n> {
    node: &'n Node,
    history: History,
    pub name: String,
    web: Value,
}

/// What `why -o json` said.
#[derive(Debug)]
pub struct Answer {
    pub is_blocked: bool,
    pub problems: Vec<Value>,
    pub asked_at: Timestamp,
}

impl Answer {
    pub fn of(node: &Node, arguments: &str) -> Answer {
        let asked_at = Timestamp::now();
        let finished = node.command(env!("CARGO_BIN_EXE_quotum")).args(arguments.split(' ')).arg("-ojson").finish();
        assert!(matches!(finished.code, Some(0 | 1)), "{finished:?}");
        let data: Value = serde_json::from_str(&finished.stdout).unwrap();
        Answer { is_blocked: finished.code == Some(1), problems: data["items"].as_array().unwrap().clone(), asked_at }
    }

    pub fn fixes(&self) -> &[Value] {
        self.problems.first().and_then(|first| first["fixes"].as_array()).map_or(&[], Vec::as_slice)
    }

    /// Pastes one fix of the first problem into a shell, with the commands that wake its controllers.
    pub fn apply_fix(&self, node: &Node, index: usize) {
        let lists = [&self.fixes()[index]["commands"], &self.problems[0]["retry"]];
        let script: Vec<_> = lists.iter().flat_map(|list| list.as_array().unwrap()).filter_map(Value::as_str).collect();
        node.command("sh").env("PATH", Tool::search_path(&[Tool::Kubectl])).args(["-ec", &script.join("\n")]).run();
    }
}

impl<'n> Namespace<'n> {
    /// Plays the history up to the moment of the question.
    pub fn play(node: &'n Node, seed: u64) -> Result<Self, String> {
        let (history, name) = (History::generate(seed), unique(&format!("seed-{seed}")));
        node.create_namespace(&name, "");
        let namespace = Namespace { node, history, web: history.manifest(&name), name };
        namespace.set_up()?;
        namespace.limit_to_what_is_used();
        namespace.make_the_change()?;
        thread::sleep(Duration::from_secs(history.delay_seconds));
        Ok(namespace)
    }

    fn api(&self) -> &Api {
        self.node.api()
    }

    pub fn ask(&self) -> Answer {
        Answer::of(self.node, &format!("why {}/web -n {}", self.web["kind"].as_str().unwrap(), self.name))
    }

    pub fn is_cron_job(&self) -> bool {
        matches!(self.history.subject, Subject::CronJob { .. })
    }

    /// Polls once a second, since many namespaces wait at once.
    pub fn wait(&self, limit: Duration, what: &str, mut check: impl FnMut() -> bool) -> Result<(), String> {
        poll(limit, || {
            if check() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(750));
            Err(format!("waited {limit:?} in {} for {what}", self.name))
        })
    }

    fn set_up(&self) -> Result<(), String> {
        if self.history.subject != Subject::Job {
            let stored = self.api().create(&self.web).ok();
            if self.is_cron_job() {
                self.add_a_finished_run(&stored)?;
            } else {
                self.wait(LIMIT, "the first pods", || self.is_whole(Timestamp::MIN))?;
            }
        }
        let Some(neighbour) = self.history.neighbour else { return Ok(()) };
        let other = neighbour.manifest(&self.name);
        self.api().create(&other).ok();
        self.wait(LIMIT, "the neighbour", || {
            let pods = self.api().list("v1", "Pod", &self.name);
            let has_started = |pod: &Value| name_of(pod).starts_with("other") && pod["status"]["phase"] != "Pending";
            let found = self.api().get(&other);
            pods.iter().any(has_started) || !found.is_ok() || found.json()["status"]["failed"] == 1
        })
    }

    /// As `kubectl create job --from` makes one, which saves waiting for the minute.
    fn add_a_finished_run(&self, cron_job: &Value) -> Result<(), String> {
        let mut job = reference("batch/v1", "Job", &self.name, "web-earlier");
        let uid = &cron_job["metadata"]["uid"];
        job["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "batch/v1", "kind": "CronJob", "name": "web", "uid": uid, "controller": true}]);
        job["spec"] = cron_job["spec"]["jobTemplate"]["spec"].clone();
        job["spec"]["activeDeadlineSeconds"] = Value::Null;
        self.api().create(&job).ok();
        self.wait(LIMIT, "an earlier run", || self.api().get(&job).ok()["status"]["completionTime"].is_string())
    }

    fn limit_to_what_is_used(&self) {
        let key = self.history.quota_key();
        let pods = self.api().list("v1", "Pod", &self.name);
        let running = pods.iter().filter(|pod| matches!(pod["status"]["phase"].as_str(), Some("Pending" | "Running")));
        let used = match key {
            "requests.memory" | "pods" => running.count(),
            "count/pods" => pods.len(),
            "count/jobs.batch" => self.api().list("batch/v1", "Job", &self.name).len(),
            "count/replicasets.apps" => self.api().list("apps/v1", "ReplicaSet", &self.name).len(),
            _ => self.api().list("apps/v1", "ControllerRevision", &self.name).len(),
        };
        let units = used as u64 + self.history.slack;
        let hard = if key == "requests.memory" { format!("{}Mi", units * UNIT_MEBIBYTES) } else { units.to_string() };
        self.api().create_quota(&resource_quota(&self.name, "budget", &format!("{key}={hard}")));
    }

    fn make_the_change(&self) -> Result<(), String> {
        if self.history.neighbour == Some(Neighbour::DeletedPod) {
            self.delete_gracefully(&reference("v1", "Pod", &self.name, "other"));
        }
        let mut container = self.web["spec"]["template"]["spec"]["containers"][0].clone();
        match self.history.change {
            Change::Update => self.update(),
            Change::ScaleUp => self.patch(&json!({"replicas": self.history.replicas + 1})),
            Change::DeletePod => {
                let pods = self.api().list("v1", "Pod", &self.name);
                self.delete_gracefully(pods.iter().find(|pod| name_of(pod).starts_with("web")).unwrap());
            }
            Change::Start if self.is_cron_job() => {
                self.patch(&json!({"suspend": false}));
                self.wait(LIMIT, "the CronJob to fire", || self.has_fired())?;
            }
            Change::Start => drop(self.api().create(&self.web).ok()),
            change => {
                match change {
                    Change::BrokenUpdate { crashes: true } => container["command"] = json!(["false"]),
                    Change::BrokenUpdate { crashes: false } => container["readinessProbe"] = probe("false", 1),
                    _ => container["resources"]["requests"]["memory"] = format!("{}Mi", 2 * UNIT_MEBIBYTES).into(),
                }
                self.patch(&json!({"template": {"spec": {"containers": [container]}}}));
            }
        }
        Ok(())
    }

    fn has_fired(&self) -> bool {
        let is_refusal =
            |event: &Value| event["reason"] == "FailedCreate" && event["involvedObject"]["kind"] == "CronJob";
        self.status()["lastScheduleTime"].is_string()
            || self.api().list("v1", "Event", &self.name).iter().any(is_refusal)
    }

    fn delete_gracefully(&self, object: &Value) {
        self.api().call("DELETE", &self.api().path(object), "application/json", &json!({})).ok();
    }

    fn patch(&self, spec: &Value) {
        self.api().patch(&self.web, &json!({"spec": spec})).ok();
    }

    /// Changes the template, and nothing that a quota sees.
    pub fn update(&self) {
        self.patch(&json!({"template": {"metadata": {"annotations": {"version": unique("v")}}}}));
    }

    /// Whether the controller has deleted the ReplicaSets beyond its history limit, as it does after a rollout.
    pub fn is_pruned(&self) -> bool {
        self.api()
            .list("apps/v1", "ReplicaSet", &self.name)
            .iter()
            .filter(|set| name_of(set).starts_with("web"))
            .count()
            <= self.history.history_limit as usize + 1
    }

    pub fn status(&self) -> Value {
        self.api().get(&self.web).ok()["status"].take()
    }

    /// Whether `web` has all its pods up to date and ready, has completed, or has had a run admitted since `since`.
    pub fn is_whole(&self, since: Timestamp) -> bool {
        let found = self.api().get(&self.web).ok();
        let status = &found["status"];
        match self.history.subject {
            Subject::Job => status["completionTime"].is_string(),
            // Events outlast the Jobs that a history limit deletes, and do not depend on how quickly the node starts pods.
            Subject::CronJob { .. } => self.api().list("v1", "Event", &self.name).iter().any(|event| {
                let minute = event["involvedObject"]["name"].as_str().and_then(|name| name.strip_prefix("web-"));
                let time = event["firstTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
                event["reason"] == "SuccessfulCreate"
                    && minute.is_some_and(|minute| minute.parse::<u64>().is_ok())
                    && time.is_some_and(|time| time.as_second() >= since.as_second())
            }),
            _ => {
                let counts = ["replicas", "updatedReplicas", "readyReplicas"].map(|key| &status[key]);
                status["observedGeneration"] == found["metadata"]["generation"]
                    && counts.iter().all(|count| **count == found["spec"]["replicas"])
            }
        }
    }

    /// Has every refused controller try again now, so that its backoff cannot pass for a lack of room.
    pub fn cut_backoff_short(&self) {
        let mut refused = self.api().list("apps/v1", "ReplicaSet", &self.name);
        refused.retain(|set| set["status"]["conditions"][0]["type"] == "ReplicaFailure");
        if refused.is_empty() {
            refused.push(self.web.clone());
        }
        for object in refused {
            self.api().patch(&object, &json!({"metadata": {"annotations": {"woken": unique("time")}}}));
        }
    }
}

impl Drop for Namespace<'_> {
    fn drop(&mut self) {
        self.api().delete(&reference("v1", "Namespace", "", &self.name));
    }
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
