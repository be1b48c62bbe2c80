//! Requests that are admitted here, and fail later.

use std::sync::LazyLock;

use quotum_testkit::objects::{map, workload};
use quotum_testkit::{Node, condition, free_port, json, other_webhook, wait_for, wait_until};

use crate::rig::{idle_pod, installed, is_over_quota, team};

static NODE: LazyLock<Node> = LazyLock::new(installed);

#[test]
fn a_replica_that_another_webhook_denies_leaves_half_of_the_room_to_its_siblings() {
    let api = NODE.api();
    let quota = team(&NODE, "retry", "requests.cpu=10");
    api.create(&other_webhook("denier", free_port(), "Fail")).ok();
    let mut doomed = idle_pod("retry-a", "doomed", "cpu=1");
    doomed["metadata"]["labels"] = map("app=web,other-webhook=denier");
    wait_until("the other webhook", || !api.dry_run(&doomed).is_ok());
    let mut set = workload("ReplicaSet", "retry-a", "web", 1, &doomed["spec"]);
    set["spec"]["template"]["metadata"]["labels"] = doomed["metadata"]["labels"].clone();
    api.create(&set).ok();

    let held = api.wait_for(&quota, |quota| condition(quota, "RoomHeld")["status"] == "True");
    assert!(condition(&held, "RoomHeld")["message"].to_string().contains("namespace retry-a"), "{held}");
    let refused = api.dry_run(&idle_pod("retry-b", "large", "cpu=10"));
    assert!(is_over_quota(&refused) && refused.message().contains("is held by namespace retry-a"), "{refused:?}");
    let deferred = api.create(&idle_pod("retry-a", "more", "cpu=5"));
    assert!(deferred.code == 429 && deferred.message().contains("is held by namespace retry-a"), "{deferred:?}");
    api.delete(&set).ok();
    api.create(&idle_pod("retry-b", "half", "cpu=5")).ok();

    for _ in 0..5 {
        wait_until("held room to come back", || api.create(&idle_pod("retry-a", "pod-", "cpu=1")).is_ok());
    }
    assert!(is_over_quota(&api.create(&idle_pod("retry-a", "pod-", "cpu=1"))));
    api.wait_for(&quota, |quota| condition(quota, "RoomHeld").is_null());
}

#[test]
fn a_create_under_a_name_that_exists_is_refused_by_the_enforcer_and_holds_nothing() {
    let api = NODE.api();
    team(&NODE, "twice", "requests.cpu=10");
    api.create(&idle_pod("twice-a", "web", "cpu=1")).ok();
    let refused = api.create(&idle_pod("twice-a", "web", "cpu=9")).json();
    assert_eq!((&refused["code"], &refused["reason"]), (&json!(409), &json!("AlreadyExists")));
    assert!(
        refused["message"].as_str().unwrap().ends_with(r#"denied the request: pods "web" already exists"#),
        "{refused}"
    );
    let whole_rest = api.create(&idle_pod("twice-b", "rest", "cpu=9")).ok();

    // A name is free the moment its pod is gone, whatever the watch has shown.
    api.delete(&whole_rest).ok();
    let again =
        wait_for("an answer", || Some(api.create(&idle_pod("twice-b", "rest", "cpu=9"))).filter(|it| it.code != 429));
    again.ok();
}
