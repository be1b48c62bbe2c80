//! What controllers get, at rest and ahead.

use quotum_plan::Pace;
use quotum_testkit::objects::{cluster_quota, namespace, pod_spec};

use crate::support::*;

#[test]
fn workloads_take_their_room_in_the_order_of_the_input() {
    planned(&[], &[deployment("first", 3, ""), deployment("second", 3, ""), quota("pods=4")], |outcome| {
        assert_eq!([replicas(outcome, "first"), replicas(outcome, "second")], [(3, 3), (1, 3)]);
        assert!(outcome.is_refused);
    });
}

#[test]
fn a_refused_controller_gets_what_a_later_update_frees() {
    let existing = [quota("pods=4"), deployment("old", 4, "")];
    planned(&existing, &[deployment("new", 3, ""), deployment("old", 1, "")], |outcome| {
        assert_eq!((replicas(outcome, "new"), outcome.is_refused), ((3, 3), false));
    });
}

#[test]
fn a_stateful_set_keeps_the_claim_of_a_refused_pod() {
    planned(&[], &[quota("pods=2,requests.storage=9Gi"), stateful_set("db", 5, "", "1Gi")], |outcome| {
        assert_eq!((replicas(outcome, "db"), used(outcome, "requests.storage")), ((2, 5), "3Gi".into()));
    });
}

#[test]
fn a_cluster_quota_is_shared_by_its_namespaces() {
    let elsewhere = deployment("other", 2, "").with("metadata/namespace", "lab");
    let team = [namespace(NS, "team=a"), namespace("lab", "team=a"), cluster_quota("a", "team=a", "pods=3")];
    planned(&team, &[elsewhere, deployment("web", 2, "")], |outcome| {
        let shares = outcome.quotas().next().unwrap().shares();
        let shares: Vec<_> = shares.iter().map(|(name, used)| format!("{name}: {used}")).collect();
        assert_eq!(shares, ["lab: pods=2", "shop: pods=1"]);
    });
}

#[test]
fn existing_pods_count_for_the_workload_at_the_top_of_their_owners() {
    let web = deployment("web", 2, "").with("metadata/uid", "stored");
    let set = owned_by(workload("ReplicaSet", "web", 2, "").with("metadata/name", "web-1"), &web);
    let existing = [quota("pods=9"), pod_of(&set, "web-1-a", &pod_spec("", "")), set, web];
    planned(&existing, &[], |outcome| assert_eq!(outcome.verdict(named(outcome, "web")).existing_pods, 1));
}

#[test]
fn what_lies_ahead_leaves_the_resting_state_alone() {
    planned(&[], &[quota("pods=3"), deployment("web", 3, ""), autoscaler("web", 1, 9)], |outcome| {
        let verdict = outcome.verdict(named(outcome, "web"));
        assert_eq!((verdict.rollout, verdict.autoscale.unwrap().admitted), (Some(Pace::Stuck), 3));
        assert_eq!((used(outcome, "pods"), outcome.is_refused), ("3".into(), false));
    });
}
