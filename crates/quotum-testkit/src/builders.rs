//! Manifests of policies and workloads that are all in one namespace, for tests of the planner.

use serde_json::{Value, json};

use crate::objects::{self, map, pod_spec, with_spec};

/// The namespace of everything that is built here.
pub const NS: &str = "shop";

/// Changes a manifest.
pub trait Edit: Sized {
    /// Sets the field at a path of keys and indices with `/` between them; `~` stands for a `/` in a key.
    fn with(self, path: &str, value: impl serde::Serialize) -> Value;

    /// Sets its annotations, given as `a=1,b=2`.
    fn annotated(self, pairs: &str) -> Value {
        self.with("metadata/annotations", map(pairs))
    }
}

impl Edit for Value {
    fn with(mut self, path: &str, value: impl serde::Serialize) -> Value {
        *crate::fixes::field(&mut self, path.split('/').map(|step| step.replace('~', "/"))) = json!(value);
        self
    }
}

/// A ResourceQuota named `quota`.
pub fn quota(hard: &str) -> Value {
    objects::resource_quota(NS, "quota", hard)
}

/// For containers, with each field's values as `cpu=1,memory=1Gi`.
pub fn limit_range(fields: &[(&str, &str)]) -> Value {
    let limit =
        fields.iter().fold(json!({"type": "Container"}), |limit, (field, values)| limit.with(field, map(values)));
    with_spec("v1", "LimitRange", NS, "limits", json!({"limits": [limit]}))
}

/// A workload of the group `apps`, with one container that has these requests.
pub fn workload(kind: &str, name: &str, replicas: u32, requests: &str) -> Value {
    objects::workload(kind, NS, name, replicas, &pod_spec(requests, ""))
}

/// A Deployment with the default strategy.
pub fn deployment(name: &str, replicas: u32, requests: &str) -> Value {
    workload("Deployment", name, replicas, requests)
}

/// Sets the bounds of a rolling update.
pub fn rolling(deployment: Value, surge: impl serde::Serialize, unavailable: impl serde::Serialize) -> Value {
    deployment.with("spec/strategy/rollingUpdate", json!({"maxSurge": surge, "maxUnavailable": unavailable}))
}

/// Changes the template, and nothing that a quota counts.
pub fn with_new_image(workload: Value) -> Value {
    workload.with("spec/template/spec/containers/0/image", "registry.example/app:next")
}

/// A StatefulSet with one claim template, named `data`.
pub fn stateful_set(name: &str, replicas: u32, requests: &str, storage: &str) -> Value {
    let claim = json!({"metadata": {"name": "data"}, "spec": claim_spec(storage)});
    workload("StatefulSet", name, replicas, requests).with("spec/volumeClaimTemplates", [claim])
}

/// The spec of a claim of this size.
pub fn claim_spec(storage: &str) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}})
}

fn job_spec(parallelism: u32, requests: &str) -> Value {
    json!({"parallelism": parallelism, "template": {"spec": pod_spec(requests, "").with("restartPolicy", "Never")}})
}

/// A Job that runs so many pods at once.
pub fn job(name: &str, parallelism: u32, requests: &str) -> Value {
    with_spec("batch/v1", "Job", NS, name, job_spec(parallelism, requests))
}

/// A CronJob that hardly ever fires.
pub fn cron_job(name: &str, parallelism: u32, requests: &str) -> Value {
    with_spec(
        "batch/v1",
        "CronJob",
        NS,
        name,
        json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": job_spec(parallelism, requests)}}),
    )
}

/// A DaemonSet for every node.
pub fn daemon_set(name: &str, requests: &str) -> Value {
    let mut set = workload("DaemonSet", name, 0, requests);
    set["spec"].as_object_mut().unwrap().remove("replicas");
    set
}

/// A HorizontalPodAutoscaler, named after its Deployment.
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

/// The object as a server returns it, with an owner.
pub fn owned_by(object: Value, owner: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": true});
    object.with("metadata/ownerReferences", [reference]).with("metadata/uid", "stored")
}
