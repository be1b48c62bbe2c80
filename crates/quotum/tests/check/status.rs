//! A stored quota binds by its status, and a manifest by its spec.

use quotum_testkit::objects::{map, pod};
use serde_json::{Value, json};

use crate::support::*;

fn stored(spec: &str, hard: &str, used: &str) -> Value {
    quota(spec).with("metadata/uid", "stored").with("status", json!({"hard": map(hard), "used": map(used)}))
}

fn one_pod_under(state: &[Value]) -> Report {
    check_with(state, &[pod(NS, "one", "cpu=1", "")], &[])
}

#[test]
fn a_stale_hard_is_what_refuses() {
    let report = one_pod_under(&input("stale-hard"));
    let refusal = report.finding("quota-exceeded");
    assert!(refusal["serverMessage"].as_str().unwrap().ends_with("used: pods=2, limited: pods=2"));
    assert_eq!(fix_summaries(refusal), [""; 0], "the spec has room already");
    assert!(message(report.finding("stale-status")).ends_with("enforces pods at 2 and not 4"));
}

#[test]
fn what_the_status_does_not_enforce_yet_is_left_out_of_the_verdict() {
    for quota in
        [stored("pods=0", "", ""), stored("pods=0", "pods=5", "pods=0"), stored("cpu=0,pods=5", "pods=5", "pods=0")]
    {
        let report = one_pod_under(std::slice::from_ref(&quota));
        assert_eq!((report.exit, report.findings("stale-status").len()), (0, 1), "{quota}");
        assert_eq!(report.json["leftOut"], json!(["the spec of ResourceQuota quota in shop"]));
    }
}

#[test]
fn a_key_that_is_not_counted_yet_refuses_its_kind() {
    let state = [stored("cpu=9,pods=9,services=1", "cpu=9,pods=9,services=1", "pods=0,services=0")];
    assert_eq!(
        one_pod_under(&state).object("one")["message"],
        r#"pods "one" is forbidden: status unknown for quota: quota, resources: cpu,pods"#
    );
    let service = quotum_testkit::objects::with_spec("v1", "Service", NS, "web", json!({"ports": [{"port": 80}]}));
    assert_eq!(check_with(&state, &[service], &[]).exit, 0);
}

#[test]
fn a_manifest_binds_by_its_spec_and_so_does_a_changed_quota() {
    assert_eq!(one_pod_under(&[quota("pods=0")]).exit, 1);
    let (state, one) = ([stored("pods=4", "pods=0", "pods=0")], pod(NS, "one", "", ""));
    assert_eq!(check_with(&state, &[quota("pods=5"), one.clone()], &[]).exit, 0);
    assert_eq!(check_with(&state, &[quota("pods=4"), one], &[]).exit, 1, "applying it unchanged clears nothing");
}

#[test]
fn a_use_that_no_object_explains_is_called_so() {
    let running = pod(NS, "running", "", "").with("status/phase", "Running");
    let report = one_pod_under(&[stored("pods=3", "pods=3", "pods=3"), running]);
    assert!(notes(report.finding("quota-exceeded")).contains("`status.used` has 2 of pods that no object explains"));
}
