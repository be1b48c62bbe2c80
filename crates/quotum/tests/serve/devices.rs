//! From Kubernetes 1.36, the devices of a ResourceClaim count toward a quota on their class's extended resource.

use quotum_testkit::objects::{pod, with_spec};
use quotum_testkit::{Plane, Value, json, kubernetes_version, wait_until};

use crate::proxy;
use crate::rig::{Team, assert_forbidden};

const API: &str = "resource.k8s.io/v1";
const GPUS: &str = "requests.example.com/gpu";

fn claim(namespace: &str, count: u32) -> Value {
    let request = json!({"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": count}});
    with_spec(API, "ResourceClaim", namespace, "claim-", json!({"devices": {"requests": [request]}}))
}

/// The claim that the scheduler would make for a pod's extended resource.
fn claim_for(pod: &Value, count: u32) -> Value {
    let mut claim = claim(pod["metadata"]["namespace"].as_str().unwrap(), count);
    claim["metadata"]["annotations"] = json!({"resource.kubernetes.io/extended-resource-claim": "true"});
    let (name, uid) = (&pod["metadata"]["name"], &pod["metadata"]["uid"]);
    claim["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid, "controller": true}]);
    claim
}

/// The API server stores the same objects from 1.34 on, and is only made to look newer.
#[test]
fn claims_and_pods_share_a_gpu_quota_and_the_schedulers_claim_is_not_counted_twice() {
    if kubernetes_version().as_str() < "1.34" {
        return eprintln!("skipped: this release has no {API}");
    }
    let plane = Plane::builder().controllers(&[]).api_server_flag("--feature-gates=DRAExtendedResource=true").start();
    let _proxied = proxy::start(&plane, |path| (path == "/version").then(|| json!({"gitVersion": "v1.36.0"})));
    let (api, team) = (plane.api(), Team::new(plane.api(), 2, &format!("{GPUS}=4")));
    let [first, second] = [0, 1].map(|index| team.namespaces[index].as_str());
    let gpu_pod = |count| pod(second, "pod-", &format!("example.com/gpu={count}"), &format!("example.com/gpu={count}"));

    // It counts from the moment that its class names the resource.
    api.create(&claim(first, 2)).ok();
    let class = with_spec(API, "DeviceClass", "", "gpu", json!({"extendedResourceName": "example.com/gpu"}));
    api.create(&class).ok();
    team.wait_for_used(GPUS, "2");
    assert_forbidden(&api.create(&claim(first, 3)), &format!("requested: {GPUS}=3, used: {GPUS}=2"));
    assert_forbidden(&api.create(&gpu_pod(3)), &format!("requested: {GPUS}=3, used: {GPUS}=2"));

    let running = api.create(&gpu_pod(2)).ok();
    team.wait_for_used(GPUS, "4");
    let scheduler = plane.user("system:kube-scheduler", &["system:masters"]);
    scheduler.api().create(&claim_for(&running, 2)).ok();
    wait_until("a second claim for the pod to be charged", || api.dry_run(&claim_for(&running, 2)).code == 403);
    assert_forbidden(&api.dry_run(&gpu_pod(1)), &format!("used: {GPUS}=4"));

    api.delete(&class).ok();
    team.wait_for_used(GPUS, "2");
}
