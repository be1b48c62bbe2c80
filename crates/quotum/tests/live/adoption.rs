//! `check --live` on a workload that comes back after `kubectl delete --cascade=orphan`.

use quotum_testkit::objects::{map, pod_spec, resource_quota, workload};
use quotum_testkit::{Run, Value, json, wait_until};

use crate::support::{advance, data, make_available, new_namespace, plane, pods_of, quotum, wait_for_pods};

fn web(kind: &str, namespace: &str, image: &str) -> Value {
    let mut spec = pod_spec("cpu=1", "");
    spec["containers"][0]["image"] = image.into();
    workload(kind, namespace, "web", 2, &spec)
}

/// Starts the workload, puts it under a quota, then deletes it and leaves its pods.
fn orphan(workload: &Value, hard: &str) {
    let (api, namespace) = (plane().api(), workload["metadata"]["namespace"].as_str().unwrap());
    api.create(workload).ok();
    make_available(api, workload);
    // The quota comes last. A StatefulSet whose cache lags creates a pod twice, and a quota would stay charged for both.
    api.create_quota(&resource_quota(namespace, "compute", hard));
    plane().kubectl().args(["delete", "--cascade=orphan", "-f", "-"]).input(&workload.to_string()).run();
}

fn predict(workload: &Value) -> Value {
    data(quotum(plane(), "check --live -").input(&workload.to_string()))
}

fn uids(workload: &Value) -> Vec<Value> {
    pods_of(plane().api(), workload).iter().map(|pod| pod["metadata"]["uid"].clone()).collect()
}

#[test]
fn an_unchanged_workload_keeps_its_pods_in_a_full_quota() {
    for (kind, revisions) in [("Deployment", "replicasets"), ("StatefulSet", "controllerrevisions")] {
        let same = web(kind, &new_namespace("same"), "app:1");
        let hard = format!("requests.cpu=2,count/{revisions}.apps=1");
        orphan(&same, &hard);
        let (report, before) = (predict(&same), uids(&same));
        assert_eq!(report["objects"][0]["replicas"], json!({"wanted": 2, "admitted": 2, "message": null}), "{kind}");
        assert_eq!(report["quotas"][0]["used"], map(&hard), "{kind}");

        plane().api().create(&same).ok();
        make_available(plane().api(), &same);
        assert_eq!(uids(&same), before, "{kind}");
    }
}

#[test]
fn a_changed_deployment_rolls_over_the_pods_that_it_adopts() {
    let name = &new_namespace("rolls");
    orphan(&web("Deployment", name, "app:1"), "requests.cpu=3");
    let changed = web("Deployment", name, "app:2");
    let report = predict(&changed);
    assert_eq!(report["objects"][0]["rollout"], "fits");
    assert_eq!(report["quotas"][0]["used"], map("requests.cpu=2"));

    plane().api().create(&changed).ok();
    make_available(plane().api(), &changed);
    assert!(wait_for_pods(&changed, 2).iter().all(|pod| pod["spec"]["containers"][0]["image"] == "app:2"));
}

#[test]
fn a_changed_deployment_is_stuck_behind_the_pods_that_it_adopts() {
    let name = &new_namespace("stuck");
    orphan(&web("Deployment", name, "app:1"), "requests.cpu=2");
    let changed = web("Deployment", name, "app:2");
    let (report, before) = (predict(&changed), uids(&changed));
    assert_eq!(report["findings"][0]["rule"], "rollout-stuck");

    plane().api().create(&changed).ok();
    wait_until("the refusal", || {
        advance(plane().api(), &changed).is_some_and(|it| it.to_string().contains("exceeded"))
    });
    assert_eq!(uids(&changed), before);
}

#[test]
fn a_stateful_set_replaces_the_pods_of_another_revision() {
    let name = &new_namespace("revised");
    orphan(&web("StatefulSet", name, "app:1"), "requests.cpu=2");
    let mut changed = web("StatefulSet", name, "app:1");
    changed["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({});
    let report = predict(&changed);
    assert_eq!(report["findings"][0]["rule"], "rollout-stuck");
    assert_eq!(report["objects"][0]["replicas"]["admitted"], 1);

    plane().api().create(&changed).ok();
    let refusal = report["findings"][0]["serverMessage"].as_str().unwrap();
    wait_until("the refusal", || {
        plane()
            .api()
            .list("v1", "Event", name)
            .iter()
            .any(|event| event["message"].as_str().unwrap().ends_with(refusal))
    });
    assert_eq!(uids(&changed).len(), 1);
}
