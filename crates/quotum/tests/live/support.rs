//! One control plane for all of these tests, and ways to run quotum against it.

use std::process::Command;
use std::sync::LazyLock;

use quotum_testkit::objects::{namespace, quota_definitions, reference, role_binding, unique};
use quotum_testkit::{Api, Identity, PATIENCE, Plane, Run, Value, json, wait_for, wait_until, wait_within};

const APPLIED_READER: &str = "applied-quota-reader";

/// It has the cluster quota's kinds and no enforcer, so a cluster quota has only the status that a test gives it.
pub fn plane() -> &'static Plane {
    static PLANE: LazyLock<&Plane> = LazyLock::new(|| {
        let plane = Plane::shared();
        for definition in quota_definitions() {
            plane.api().define(&definition);
        }
        let mut role = reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", APPLIED_READER);
        let resources = ["appliedclusterresourcequotas"];
        role["rules"] =
            json!([{"apiGroups": ["quota.openshift.io"], "resources": resources, "verbs": ["get", "list"]}]);
        plane.api().create(&role).ok();
        plane
    });
    &PLANE
}

/// A user who may view one namespace and nothing else.
pub fn tenant_of(namespace: &str) -> Identity {
    let tenant = plane().user(namespace, &[]);
    for role in ["view", APPLIED_READER] {
        plane().api().create(&role_binding(namespace, namespace, role)).ok();
    }
    for path in ["/api/v1/namespaces/{}/pods", "/apis/quota.openshift.io/v1/namespaces/{}/appliedclusterresourcequotas"]
    {
        wait_until("the tenant's rights", || tenant.api().get_path(&path.replace("{}", namespace)).is_ok());
    }
    tenant
}

/// `arguments` are split at spaces.
pub fn quotum(user: &Identity, arguments: &str) -> Command {
    let mut command = user.command(env!("CARGO_BIN_EXE_quotum"));
    command.args(arguments.split(' '));
    command
}

/// With no cluster to fall back on.
pub fn quotum_alone(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotum"));
    command.env_clear().env("KUBECONFIG", "/nonexistent").args(arguments.split(' '));
    command
}

#[track_caller]
pub fn data(command: &mut Command) -> Value {
    let finished = command.args(["-o", "json"]).finish();
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("no JSON: {finished:?}"))
}

/// One field of each element, by JSON pointer.
pub fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn pods_of(api: &Api, workload: &Value) -> Vec<Value> {
    let mut pods = api.list("v1", "Pod", workload["metadata"]["namespace"].as_str().unwrap());
    pods.retain(|pod| pod["metadata"]["labels"]["app"] == workload["metadata"]["name"]);
    pods
}

#[track_caller]
pub fn wait_for_pods(workload: &Value, count: usize) -> Vec<Value> {
    let what = format!("{count} pods of {}", workload["metadata"]);
    wait_for(&what, || Some(pods_of(plane().api(), workload)).filter(|pods| pods.len() == count))
}

/// With single spaces between columns.
pub fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// Applies the objects in order, and waits for each quota to be counted.
pub fn set_up(objects: &[Value]) {
    for object in objects {
        if object["kind"] == "ResourceQuota" {
            plane().api().create_quota(object);
        } else {
            plane().api().apply(object).ok();
        }
    }
}

pub fn new_namespace(prefix: &str) -> String {
    let name = unique(prefix);
    plane().api().create(&namespace(&name, &format!("home={name}"))).ok();
    name
}

/// Plays the kubelet for a Deployment's pods, and gives its status if that is up to date.
pub fn advance(api: &Api, deployment: &Value) -> Option<Value> {
    for pod in pods_of(api, deployment).iter().filter(|pod| pod["status"]["phase"] != "Running") {
        api.mark_ready(pod);
    }
    // A ReplicaSet that was refused often waits minutes for its next try, unless it changes.
    let sets = api.list("apps/v1", "ReplicaSet", deployment["metadata"]["namespace"].as_str().unwrap());
    for set in sets.iter().filter(|set| set["status"]["conditions"][0]["type"] == "ReplicaFailure") {
        api.patch(set, &json!({"metadata": {"annotations": {"woken": unique("time")}}}));
    }
    let mut found = api.get(deployment).ok();
    found["status"]["wanted"] = found["spec"]["replicas"].clone();
    (found["status"]["observedGeneration"] == found["metadata"]["generation"]).then(|| found["status"].take())
}

/// Of a status from [`advance`].
pub fn is_complete(status: &Value) -> bool {
    ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|key| status[key] == status["wanted"])
}

#[track_caller]
pub fn make_available(api: &Api, workload: &Value) {
    let what = format!("all pods of {} {} to be available", workload["kind"], workload["metadata"]);
    wait_within(PATIENCE, &what, || match advance(api, workload) {
        Some(status) if is_complete(&status) => Ok(()),
        status => Err((status, api.list("v1", "ResourceQuota", workload["metadata"]["namespace"].as_str().unwrap()))),
    });
}
