use std::path::PathBuf;

use clap::Parser;
use quotum_testkit::cases::as_list;
use quotum_testkit::objects::{self, map, pod_spec, with_spec};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const NS: &str = "shop";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    }
}

/// Runs a command in this process, and returns what it printed and its exit code.
pub fn run(command: &str, state: &[Value], input: &[Value], flags: &[&str]) -> (String, i32) {
    let folder = Folder::new();
    let mut arguments = vec!["quotum".into(), command.into(), folder.write("input.json", &as_list(input))];
    if !state.is_empty() {
        arguments.extend(["--state".into(), folder.write("state.json", &as_list(state))]);
    }
    arguments.extend(flags.iter().map(ToString::to_string));
    let mut out = Vec::new();
    let exit = quotum::Cli::try_parse_from(arguments).unwrap().run(&mut out).unwrap();
    (anstream::adapter::strip_str(&String::from_utf8(out).unwrap()).to_string(), exit as i32)
}

pub struct Report {
    pub json: Value,
    pub exit: i32,
}

pub fn check(input: &[Value]) -> Report {
    check_with(&[], input, &[])
}

pub fn check_with(state: &[Value], input: &[Value], flags: &[&str]) -> Report {
    let (text, exit) = run("check", state, input, &[&["-o", "json"], flags].concat());
    Report { json: serde_json::from_str(&text).unwrap(), exit }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

impl Report {
    /// The first object of this name.
    pub fn object(&self, name: &str) -> &Value {
        items(&self.json["objects"]).iter().find(|object| object["name"] == name).unwrap()
    }

    /// Admitted and wanted.
    pub fn replicas(&self, name: &str) -> (u64, u64) {
        let replicas = &self.object(name)["replicas"];
        (replicas["admitted"].as_u64().unwrap(), replicas["wanted"].as_u64().unwrap())
    }

    /// Of the first quota.
    pub fn used(&self, key: &str) -> &str {
        self.json["quotas"][0]["used"][key].as_str().unwrap()
    }

    pub fn findings(&self, rule: &str) -> Vec<&Value> {
        items(&self.json["findings"]).iter().filter(|finding| finding["rule"] == rule).collect()
    }

    /// The one finding of this rule.
    pub fn finding(&self, rule: &str) -> &Value {
        let found = self.findings(rule);
        assert_eq!(found.len(), 1, "{rule} in {:#}", self.json["findings"]);
        found[0]
    }

    /// The findings that tell of a refusal, now or ahead.
    pub fn refusals(&self) -> Vec<&Value> {
        items(&self.json["findings"]).iter().filter(|finding| finding["serverMessage"].is_string()).collect()
    }
}

pub fn fix_summaries(finding: &Value) -> Vec<&str> {
    items(&finding["fixes"]).iter().map(|fix| fix["summary"].as_str().unwrap()).collect()
}

pub trait Edit: Sized {
    /// Sets the field at a path of keys and indices with `/` between them; `~` stands for a `/` in a key.
    fn with(self, path: &str, value: impl serde::Serialize) -> Value;

    fn annotated(self, pairs: &str) -> Value {
        self.with("metadata/annotations", map(pairs))
    }
}

impl Edit for Value {
    fn with(mut self, path: &str, value: impl serde::Serialize) -> Value {
        *quotum_testkit::fixes::field(&mut self, path.split('/').map(|step| step.replace('~', "/"))) = json!(value);
        self
    }
}

pub fn quota(hard: &str) -> Value {
    objects::resource_quota(NS, "quota", hard)
}

/// For containers, with each field's values as `cpu=1,memory=1Gi`.
pub fn limit_range(fields: &[(&str, &str)]) -> Value {
    let limit =
        fields.iter().fold(json!({"type": "Container"}), |limit, (field, values)| limit.with(field, map(values)));
    with_spec("v1", "LimitRange", NS, "limits", json!({"limits": [limit]}))
}

pub fn workload(kind: &str, name: &str, replicas: u32, requests: &str) -> Value {
    objects::workload(kind, NS, name, replicas, &pod_spec(requests, ""))
}

pub fn deployment(name: &str, replicas: u32, requests: &str) -> Value {
    workload("Deployment", name, replicas, requests)
}

pub fn rolling(deployment: Value, surge: impl serde::Serialize, unavailable: impl serde::Serialize) -> Value {
    deployment.with("spec/strategy/rollingUpdate", json!({"maxSurge": surge, "maxUnavailable": unavailable}))
}

pub fn with_new_image(workload: Value) -> Value {
    workload.with("spec/template/spec/containers/0/image", "registry.example/app:next")
}

pub fn stateful_set(name: &str, replicas: u32, requests: &str, storage: &str) -> Value {
    let claim = json!({"metadata": {"name": "data"}, "spec": claim_spec(storage)});
    workload("StatefulSet", name, replicas, requests).with("spec/volumeClaimTemplates", [claim])
}

pub fn claim_spec(storage: &str) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}})
}

fn job_spec(parallelism: u32, requests: &str) -> Value {
    json!({"parallelism": parallelism, "template": {"spec": pod_spec(requests, "").with("restartPolicy", "Never")}})
}

pub fn job(name: &str, parallelism: u32, requests: &str) -> Value {
    with_spec("batch/v1", "Job", NS, name, job_spec(parallelism, requests))
}

pub fn cron_job(name: &str, parallelism: u32, requests: &str) -> Value {
    with_spec(
        "batch/v1",
        "CronJob",
        NS,
        name,
        json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": job_spec(parallelism, requests)}}),
    )
}

pub fn daemon_set(name: &str, requests: &str) -> Value {
    let mut set = workload("DaemonSet", name, 0, requests);
    set["spec"].as_object_mut().unwrap().remove("replicas");
    set
}

pub fn autoscaler(deployment: &str, min: u32, max: u32) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment});
    let spec = json!({"scaleTargetRef": target, "minReplicas": min, "maxReplicas": max});
    with_spec("autoscaling/v2", "HorizontalPodAutoscaler", NS, &format!("{deployment}-scaler"), spec)
}

/// A running pod of a workload, as a dump holds it.
pub fn pod_of(owner: &Value, name: &str, spec: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": true});
    with_spec("v1", "Pod", NS, name, spec.clone())
        .with("metadata/ownerReferences", [reference])
        .with("status/phase", "Running")
}

/// The objects of a file in `inputs`.
pub fn input(name: &str) -> Vec<Value> {
    let path = quotum_testkit::repository(&format!("crates/quotum/tests/check/inputs/{name}.yaml"));
    objects::from_yaml(&std::fs::read_to_string(path).unwrap())
}

/// The input once one of a finding's fixes is made.
pub fn fixed(state: &[Value], input: &[Value], fix: &Value) -> Vec<Value> {
    let mut fixed = input.to_vec();
    quotum_testkit::fixes::apply_fix(state, &mut fixed, fix);
    fixed
}

pub fn message(finding: &Value) -> &str {
    finding["message"].as_str().unwrap()
}

pub fn notes(finding: &Value) -> String {
    items(&finding["notes"]).iter().map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// What `size --headroom 0` gives a key in the first quota of a namespace.
pub fn exact_size(state: &[Value], input: &[Value], namespace: &str, key: &str) -> String {
    let printed = objects::from_yaml(&run("size", state, input, &["-o", "yaml", "--headroom", "0"]).0);
    let quota = printed.iter().find(|it| it["kind"] == "ResourceQuota" && it["metadata"]["namespace"] == namespace);
    quota.unwrap()["spec"]["hard"][key].as_str().unwrap().into()
}

/// The object as a server returns it, with an owner.
pub fn owned_by(object: Value, owner: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": true});
    object.with("metadata/ownerReferences", [reference]).with("metadata/uid", "stored")
}
