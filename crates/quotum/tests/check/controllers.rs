use quotum_testkit::objects::{cluster_quota, namespace, pod, with_spec};
use serde_json::json;

use crate::support::*;

#[test]
fn replicas_are_multiplied() {
    let many = 2_000_000_000;
    let parallel = stateful_set("db", many, "", "1Gi").with("spec/podManagementPolicy", "Parallel");
    let report = check(&[quota("pods=1G,persistentvolumeclaims=2G"), parallel, deployment("web", many, "")]);
    assert_eq!((report.replicas("db").0, report.replicas("web").0), (1_000_000_000, 0));
    assert_eq!(report.used("persistentvolumeclaims"), "1073741823");
}

#[test]
fn a_refused_controller_tries_again_when_quota_is_freed() {
    let state = [quota("pods=4"), deployment("old", 4, "")];
    let report = check_with(&state, &[deployment("new", 3, ""), deployment("old", 1, "")], &[]);
    assert_eq!((report.replicas("new"), report.exit), ((3, 3), 0));
}

#[test]
fn any_kind_with_replicas_and_a_template_is_counted() {
    let custom = deployment("web", 5, "cpu=1").with("apiVersion", "apps.kruise.io/v1alpha1").with("kind", "CloneSet");
    assert_eq!(check(&[quota("cpu=3"), custom]).replicas("web"), (3, 5));
}

#[test]
fn a_daemon_set_goes_by_nodes_before_the_flag() {
    let node = |name| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}});
    let input = [quota("pods=9"), daemon_set("agent", "")];
    assert_eq!(check_with(&[], &input, &["--nodes", "12"]).replicas("agent"), (9, 12));
    assert_eq!(check_with(&[node("a"), node("b")], &input, &["--nodes", "12"]).replicas("agent"), (2, 2));
}

#[test]
fn a_pod_whose_device_claim_is_refused_cannot_start() {
    let devices = json!({"spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": 2}}]}}});
    let template = with_spec("resource.k8s.io/v1", "ResourceClaimTemplate", NS, "gpus", devices);
    let web = deployment("web", 3, "")
        .with("spec/template/spec/resourceClaims", [json!({"name": "gpu", "resourceClaimTemplateName": "gpus"})]);
    let report = check(&[quota("gpu.deviceclass.resource.k8s.io/devices=5"), template, web]);
    assert!(report.finding("quota-exceeded")["message"].as_str().unwrap().contains("has 1 pod that cannot start"));
}

#[test]
fn one_cause_is_one_finding() {
    let report = check(&[quota("pods=1"), deployment("a", 5, ""), deployment("b", 5, ""), pod(NS, "c", "", "")]);
    assert_eq!(items(&report.finding("quota-exceeded")["objects"]).len(), 3);
}

#[test]
fn a_cluster_quota_needs_labels_and_annotations_and_is_judged_last() {
    let elsewhere = |name: &str| deployment(name, 2, "").with("metadata/namespace", name);
    let report = check(&[
        cluster_quota("team", "team=a", "pods=3").with("spec/selector/annotations", json!({"owner": "ada"})),
        namespace("both", "team=a").annotated("owner=ada"),
        namespace("label-only", "team=a"),
        namespace(NS, "team=a").annotated("owner=ada"),
        quota("pods=1"),
        elsewhere("both"),
        elsewhere("label-only"),
        deployment("web", 2, ""),
    ]);
    let shares = json!([{"namespace": "both", "used": {"pods": "2"}}, {"namespace": NS, "used": {"pods": "1"}}]);
    assert_eq!(report.json["quotas"][0]["namespaces"], shares);
    assert!(report.object("web")["replicas"]["message"].as_str().unwrap().contains("exceeded quota: quota,"));
}
