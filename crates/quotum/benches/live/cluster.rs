//! Tenants with all three layers and a Deployment that is short of pods. No controllers run, so statuses are written.

use quotum_testkit::objects::{cluster_quota, map, namespace, reference, resource_quota, with_spec, workload};
use quotum_testkit::{Plane, Value, json};

pub const PODS_EACH: usize = 50;
const TEAMS: usize = 20;
const WRITERS: usize = 8;

pub fn deployment(namespace: &str) -> Value {
    workload("Deployment", namespace, "web", 60, &pod_spec())
}

/// As long as a typical application's: the time to list goes by bytes.
fn pod_spec() -> Value {
    let container = |name: &str| {
        let env: Vec<_> = (0..8).map(|n| json!({"name": format!("SETTING_{n}"), "value": "a-typical-value"})).collect();
        let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}});
        json!({
            "name": name,
            "image": format!("registry.example/team/{name}:1.2.3"),
            "env": env,
            "readinessProbe": probe,
            "volumeMounts": [{"name": "config", "mountPath": "/etc/config"}],
            "resources": {"requests": map("cpu=100m,memory=128Mi"), "limits": map("cpu=500m,memory=256Mi")},
        })
    };
    json!({"containers": [container("app"), container("proxy")], "volumes": [{"name": "config", "configMap": {"name": "web"}}]})
}

fn pod_status() -> Value {
    let time = "2026-01-01T00:00:00Z";
    let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": time}));
    let containers = ["app", "proxy"].map(|name| {
        let (image, id) = (format!("registry.example/team/{name}:1.2.3"), format!("sha256:{:064}", 7));
        json!({"name": name, "image": image, "imageID": id, "ready": true, "restartCount": 0, "state": {"running": {"startedAt": time}}})
    });
    json!({"phase": "Running", "startTime": time, "conditions": conditions, "containerStatuses": containers})
}

fn owned_by(mut object: Value, owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "uid": uid, "controller": true}]);
    object["metadata"]["labels"] = map("app=web,pod-template-hash=5d8f");
    object
}

/// Adds the namespaces `tenant-N`, each with a node that has no address.
pub fn add_tenants(plane: &Plane, numbers: std::ops::Range<usize>) {
    let all: Vec<_> = numbers.clone().collect();
    std::thread::scope(|scope| {
        for share in all.chunks(all.len().div_ceil(WRITERS)) {
            scope.spawn(|| share.iter().for_each(|number| add_tenant(plane, *number)));
        }
    });
    let hard = "requests.cpu=1000,pods=5000";
    for team in 0..TEAMS.min(numbers.end) {
        let used =
            |namespaces: usize| map(&format!("requests.cpu={},pods={}", 10 * namespaces, PODS_EACH * namespaces));
        let share = |n| json!({"namespace": format!("tenant-{n}"), "status": {"hard": map(hard), "used": used(1)}});
        let shares: Vec<_> = (team..numbers.end).step_by(TEAMS).map(share).collect();
        let quota = plane.api().apply(&cluster_quota(&format!("team-{team}"), &format!("team=t{team}"), hard)).ok();
        let total = json!({"hard": map(hard), "used": used(shares.len())});
        plane.api().patch_status(&quota, &json!({"total": total, "namespaces": shares})).ok();
    }
}

fn add_tenant(plane: &Plane, number: usize) {
    let (api, name) = (plane.api(), &format!("tenant-{number}"));
    api.create(&namespace(name, &format!("team=t{}", number % TEAMS))).ok();
    let mut node = reference("v1", "Node", "", &format!("node-{number}"));
    node["status"]["allocatable"] = map("cpu=16,memory=64Gi,pods=110");
    api.create(&node).ok();

    let deployment = api.create(&deployment(name)).ok();
    let set = api.create(&owned_by(workload("ReplicaSet", name, "web-5d8f", 60, &pod_spec()), &deployment)).ok();
    let mut pod = owned_by(with_spec("v1", "Pod", name, "web-5d8f-000000", pod_spec()), &set);
    pod["spec"]["nodeName"] = node["metadata"]["name"].clone();
    api.create(&pod).ok();
    api.patch_status(&pod, &pod_status()).ok();
    plane.copy_pod(&pod, PODS_EACH - 1);

    let limits = json!({"limits": [{"type": "Container", "max": map("cpu=2,memory=2Gi")}]});
    api.create(&with_spec("v1", "LimitRange", name, "limits", limits)).ok();
    let hard = "requests.cpu=10,requests.memory=32Gi,pods=100";
    let quota = api.create(&resource_quota(name, "compute", hard)).ok();
    api.patch_status(
        &quota,
        &json!({"hard": map(hard), "used": map("requests.cpu=10,requests.memory=12800Mi,pods=50")}),
    )
    .ok();
}
