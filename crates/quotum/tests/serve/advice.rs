//! Warnings at apply time.

use std::time::Duration;

use quotum_testkit::objects::{map, namespace, pod, pod_spec, resource_quota, unique, with_spec, workload};
use quotum_testkit::{Run, Value, json, wait_within};

use crate::rig::Rig;

/// The webhook fails open, so on a stalled machine one try may bring no warning.
#[track_caller]
fn wait_for_warning(words: &[&str], warnings: impl Fn() -> Vec<String>) {
    wait_within(Duration::from_mins(1), "a warning", || {
        let warnings = warnings();
        warnings.iter().any(|warning| words.iter().all(|word| warning.contains(word))).then_some(()).ok_or(warnings)
    });
}

#[test]
fn kubectl_prints_a_warning_for_a_workload_that_will_not_fit_and_nothing_is_reserved() {
    let rig = Rig::shared();
    let team = rig.team(2, "requests.cpu=2");
    let (api, at) = (&team.api, &team.namespaces[0]);
    api.create(&pod(&team.namespaces[1], "sibling", "cpu=1", "")).ok();
    team.wait_for_used("requests.cpu", "1");
    let defaults = json!({"limits": [{"type": "Container", "defaultRequest": map("cpu=300m")}]});
    api.create(&with_spec("v1", "LimitRange", at, "defaults", defaults)).ok();
    let web = |replicas| workload("Deployment", at, "web", replicas, &pod_spec("", ""));

    assert_eq!(api.dry_run(&web(1)).warnings, [""; 0]);
    wait_for_warning(&[&team.name, "85%", "requests.cpu 1900m of 2"], || api.dry_run(&web(3)).warnings);
    wait_for_warning(&["Warning: ", &team.name, "3 of", "5"], || {
        let applied =
            rig.plane.kubectl().args(["apply", "--dry-run=server", "-f-"]).input(&web(5).to_string()).finish();
        assert_eq!(applied.code, Some(0));
        applied.stderr.lines().map(Into::into).collect()
    });
    api.create(&web(5)).ok();

    // No Deployment controller runs here, so the room is still free.
    api.create(&pod(at, "all-the-rest", "cpu=1", "")).ok();
}

#[test]
fn a_running_workload_is_counted_once_when_it_is_scaled_or_given_an_autoscaler() {
    let rig = Rig::shared();
    let team = rig.team(1, "pods=10");
    let (api, at) = (&team.api, &team.namespaces[0]);
    let set = api.create(&workload("ReplicaSet", at, "web", 6, &pod_spec("", ""))).ok();
    team.wait_for_used("pods", "6");

    let scale = format!("{}/scale?dryRun=All", api.path(&set));
    let scale_to = |replicas: u32| {
        api.call("PATCH", &scale, "application/merge-patch+json", &json!({"spec": {"replicas": replicas}}))
    };
    assert_eq!(scale_to(8).warnings, [""; 0]);
    wait_for_warning(&[&team.name, "10 of", "12"], || scale_to(12).warnings);

    let autoscaler = |max: u32| {
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"}, "maxReplicas": max});
        api.dry_run(&with_spec("autoscaling/v1", "HorizontalPodAutoscaler", at, "web", spec))
    };
    assert_eq!(autoscaler(10).warnings, [""; 0]);
    wait_for_warning(&[&team.name, "10", "20"], || autoscaler(20).warnings);
}

#[test]
fn a_namespace_under_no_cluster_quota_gets_warnings_for_its_own_quota_and_limit_range() {
    let rig = Rig::shared();
    let (api, quoted, ranged) = (rig.api(), unique("plain"), unique("plain"));
    for name in [&quoted, &ranged] {
        api.create(&namespace(name, "")).ok();
    }
    api.count_quota(&resource_quota(&quoted, "compute", "requests.cpu=1"));
    let web = |at: &str, replicas, requests| workload("Deployment", at, "web", replicas, &pod_spec(requests, ""));
    let warnings = |workload: Value| move || api.dry_run(&workload).warnings;
    wait_for_warning(&["2 of 3 pods", "ResourceQuota compute"], warnings(web(&quoted, 3, "cpu=400m")));
    wait_for_warning(&["0 of 1", "ResourceQuota compute"], warnings(web(&quoted, 1, "")));
    assert_eq!(warnings(web(&quoted, 1, "cpu=400m"))(), [""; 0]);

    let bounds = json!({"limits": [{"type": "Container", "min": map("cpu=100m"), "max": map("cpu=1")}]});
    api.create(&with_spec("v1", "LimitRange", &ranged, "bounds", bounds)).ok();
    wait_for_warning(&["0 of 2 pods", "LimitRange bounds"], warnings(web(&ranged, 2, "cpu=50m")));
    wait_for_warning(&["0 of 2 pods"], warnings(web(&ranged, 2, "cpu=2")));
}
