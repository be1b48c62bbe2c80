//! Every way out leaves no webhook, and no claim that is not so.

use quotum_testkit::objects::{QUOTA_API, namespace, reference};
use quotum_testkit::{ENFORCER_NAMESPACE, Node, Run, Value, condition, json, wait_until};

use crate::rig::{
    QUOTUM, idle_pod, installed, is_over_quota, kill_replicas, kubectl, team, upgrade, wait_until_no_webhook_is_left,
};

fn applied() -> Value {
    reference(QUOTA_API, "AppliedClusterResourceQuota", "shop-a", "shop")
}

fn wait_until_enforced(node: &Node, quota: &Value) {
    for object in [quota, &applied()] {
        node.api().wait_for(object, |stored| condition(stored, "Enforced")["status"] == "True");
    }
    wait_until("a refusal", || is_over_quota(&node.api().dry_run(&idle_pod("shop-a", "pod-", ""))));
}

fn says_uninstalled(node: &Node, quota: &Value) -> bool {
    [quota, &applied()].iter().all(|object| {
        let stored = node.api().get(object).ok();
        let enforced = condition(&stored, "Enforced");
        (&enforced["status"], &enforced["reason"]) == (&json!("False"), &json!("Uninstalled"))
            && stored["status"]["total"]["used"].is_null()
    })
}

/// One pod exists, which the quota's status does not show.
fn assert_commands_count_for_themselves(node: &Node) {
    let manifest = idle_pod("shop-a", "another", "").to_string();
    for arguments in ["why -n shop-a", "describe clusterquota shop", "top quotas -A", "check --live -"] {
        let finished = node.command(QUOTUM).args(arguments.split(' ')).input(&manifest).finish();
        let said = finished.stdout + &finished.stderr;
        assert!(said.contains("not enforced"), "{arguments}: {said}");
    }
    let described = node.command(QUOTUM).args(["describe", "clusterquota", "shop"]).run();
    let shows_one_of_none = |line: &str| line.split_whitespace().take(3).eq(["pods", "1", "0"]);
    assert!(described.lines().any(shows_one_of_none), "{described}");
}

#[test]
fn after_either_uninstall_no_status_says_enforced_and_the_notes_give_the_way_back() {
    let node = installed();
    let quota = team(&node, "shop", "pods=0");
    wait_until_enforced(&node, &quota);

    node.command(QUOTUM).arg("uninstall").run();
    assert!(says_uninstalled(&node, &quota));
    let notes = upgrade(&node, &json!({})).args(["--wait", "--timeout=1m"]).run();
    let way_back = "rollout restart deployment/quotum";
    assert!(notes.contains(way_back), "{notes}");
    kubectl(&node, way_back);
    kubectl(&node, "rollout status deployment/quotum --timeout=2m");
    wait_until_enforced(&node, &quota);

    node.helm().args(["uninstall", "quotum", "--namespace", ENFORCER_NAMESPACE]).run();
    assert!(says_uninstalled(&node, &quota));
    wait_until_no_webhook_is_left(&node);
    let roles = node.api().list("rbac.authorization.k8s.io/v1", "ClusterRole", "");
    assert!(roles.iter().all(|role| !role["metadata"]["name"].to_string().contains("quotum")));
    wait_until("a pod to be admitted", || node.api().create(&idle_pod("shop-a", "pod-", "")).is_ok());
    assert_commands_count_for_themselves(&node);
}

#[test]
fn the_webhook_goes_with_its_namespace_whether_or_not_a_replica_runs() {
    let node = installed();
    let (api, home) = (node.api(), namespace(ENFORCER_NAMESPACE, ""));
    let quota = team(&node, "shop", "pods=0");
    wait_until_enforced(&node, &quota);
    api.delete(&home).ok();
    wait_until_no_webhook_is_left(&node);
    wait_until("the statuses to be corrected", || says_uninstalled(&node, &quota));

    let role = reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", "quotum");
    wait_until("the namespace and its role to be gone", || api.get(&home).code == 404 && api.get(&role).code == 404);
    upgrade(&node, &json!({})).arg("--wait").run();
    wait_until_enforced(&node, &quota);
    kill_replicas(&node);
    api.delete(&home).ok();
    wait_until_no_webhook_is_left(&node);
    wait_until("a pod to be admitted", || api.create(&idle_pod("shop-a", "pod-", "")).is_ok());
    // Nothing was left to correct the status.
    assert_eq!(condition(&api.get(&quota).ok(), "Enforced")["status"], "True");
    assert_commands_count_for_themselves(&node);
}
