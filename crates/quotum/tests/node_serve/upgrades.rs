//! Upgrades that are right, and upgrades that would lock everybody out.

use std::fs;

use quotum_testkit::objects::{cluster_quota, reference};
use quotum_testkit::{ENFORCER_NAMESPACE, Run, condition, is_ready, json, wait_for, wait_until, webhook_configuration};

use crate::rig::{bare_node, idle_pod, installed, is_over_quota, kubectl, team, unnoticed_in, upgrade};

#[test]
fn a_wrong_url_or_client_authority_stalls_the_rollout_and_a_right_url_does_not() {
    let node = installed();
    let api = node.api();
    team(&node, "shop", "pods=0");
    let mut authority = reference("v1", "ConfigMap", ENFORCER_NAMESPACE, "callers");
    authority["data"] = json!({"ca.crt": fs::read_to_string(node.folder().join("tls.crt")).unwrap()});
    api.create(&authority).ok();
    let service = api.get(&reference("v1", "Service", ENFORCER_NAMESPACE, "quotum")).ok();
    let right_url = format!("https://{}", service["spec"]["clusterIP"].as_str().unwrap());

    unnoticed_in(&node, "shop-a", || {
        for (values, cause) in [
            (json!({"url": "https://127.0.0.1:1"}), "connection refused"),
            (json!({"clientCA": {"configMapName": "callers"}}), "shows no client certificate"),
        ] {
            upgrade(&node, &values).run();
            let new = wait_for(cause, || node.enforcer_pods().into_iter().find(|pod| node.log(pod).contains(cause)));
            // It does not take over even when the Lease is free.
            kubectl(&node, &format!("delete pod {}", node.leader_pod()["metadata"]["name"].as_str().unwrap()));
            assert_ne!(node.leader_pod()["metadata"]["name"], new["metadata"]["name"]);
            assert!(!is_ready(&api.get(&new).ok()));
            assert!(upgrade(&node, &values).args(["--wait", "--timeout=3s"]).finish().stderr.contains("not ready"));
            wait_until("two old replicas", || node.enforcer_pods().iter().filter(|pod| is_ready(pod)).count() == 2);
        }
        upgrade(&node, &json!({"url": right_url})).arg("--wait").run();
        wait_until("the new URL", || api.get(&webhook_configuration()).text().contains(&right_url));
        wait_until("the old replicas to be gone", || api.list("v1", "Pod", ENFORCER_NAMESPACE).len() == 2);
    });
}

#[test]
fn the_default_port_passes_the_firewall_of_a_private_gke_cluster_and_another_is_explained() {
    let node = bare_node();
    // The API server's connections start on the node. Only the kubelet needs 8080, for its probes.
    let firewall = "-A OUTPUT -p tcp -d 10.200.0.0/16 -o pods --syn -m multiport ! --dports 443,10250,8080 -j REJECT";
    node.command("iptables").args(firewall.split(' ')).run();
    upgrade(&node, &json!({"ports": {"webhook": 8443}})).arg("--wait").run();
    node.create_namespace("shop", "team=shop");
    let quota = node.api().create(&cluster_quota("shop", "team=shop", "pods=0")).ok();
    let cut_off = node.api().wait_for(&quota, |quota| condition(quota, "Enforced")["reason"] == "WebhookUnreachable");
    let message = condition(&cut_off, "Enforced")["message"].to_string();
    assert!(message.contains("firewall") && message.contains("port 8443"), "{message}");

    upgrade(&node, &json!({})).arg("--wait").run();
    node.api().wait_until_enforced(&quota, &["shop"]);
    wait_until("a refusal", || is_over_quota(&node.api().dry_run(&idle_pod("shop", "pod", ""))));
}
