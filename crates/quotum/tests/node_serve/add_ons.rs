//! A cluster whose network needs the webhook, which needs the network.

use std::fs;

use quotum_testkit::objects::{cluster_quota, pod_spec, role_binding, workload};
use quotum_testkit::{Node, Run, Value, is_ready, json, wait_for, wait_until, webhook_configuration};

use crate::rig::{bare_node, idle_pod, is_over_quota, kill_replicas, kubectl, upgrade};

/// A DaemonSet with all the marks of an add-on.
fn agent(namespace: &str, name: &str) -> Value {
    let mut spec = pod_spec("", "");
    spec["hostNetwork"] = true.into();
    spec["priorityClassName"] = "system-node-critical".into();
    spec["tolerations"] = json!([{"operator": "Exists"}]);
    let mut agent = workload("DaemonSet", namespace, name, 1, &spec);
    agent["spec"].as_object_mut().unwrap().remove("replicas");
    agent
}

/// An agent that gives the node its network configuration whenever it starts.
fn network_agent(node: &Node) -> Value {
    fs::copy(node.folder().join("cni/pods.conflist"), node.folder().join("saved.conflist")).unwrap();
    let mut agent = agent("network", "agent");
    let spec = &mut agent["spec"]["template"]["spec"];
    spec["volumes"] = json!([{"name": "node", "hostPath": {"path": node.folder()}}]);
    spec["containers"][0]["volumeMounts"] = json!([{"name": "node", "mountPath": "/node"}]);
    let script = "cp /node/saved.conflist /node/cni/pods.conflist; trap 'exit 0' TERM; sleep infinity & wait";
    spec["containers"][0]["command"] = json!(["sh", "-c", script]);
    agent
}

fn running_pod(node: &Node, namespace: &str) -> Value {
    wait_for("a pod to run", || node.api().list("v1", "Pod", namespace).into_iter().find(is_ready))
}

#[test]
fn the_network_add_on_gets_its_pods_back_while_the_enforcer_is_down_and_a_look_alike_does_not() {
    let node = bare_node();
    let api = node.api();
    upgrade(&node, &json!({"exemptNamespaces": ["storage"]})).arg("--wait").run();
    for name in ["network", "storage", "tenant"] {
        node.create_namespace(name, "");
    }
    api.create(&network_agent(&node)).ok();
    let first = running_pod(&node, "network");
    let mut quota = cluster_quota("teamless", "", "pods=1");
    quota["spec"]["selector"]["labels"] = json!({"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]});
    api.create(&quota).ok();
    api.wait_until_enforced(&quota, &["network", "tenant"]);

    // While the enforcer runs, an add-on's pod is judged like any other.
    let mut like_the_agents = idle_pod("network", "like-", "");
    like_the_agents["metadata"]["ownerReferences"] = first["metadata"]["ownerReferences"].clone();
    like_the_agents["spec"] = agent("network", "agent")["spec"]["template"]["spec"].take();
    assert!(is_over_quota(&api.dry_run(&like_the_agents)));
    assert!(is_over_quota(&api.dry_run(&idle_pod("network", "plain", ""))));
    assert!(api.get(&webhook_configuration()).text().contains("\"Fail\""));

    kill_replicas(&node);
    api.create(&idle_pod("storage", "exempt", "")).ok();
    for namespace in ["network", "tenant"] {
        api.create(&role_binding(namespace, "ada", "edit")).ok();
        like_the_agents["metadata"]["namespace"] = namespace.into();
        let ada = node.user("ada", &[]);
        wait_until("a look-alike to fail", || {
            let reply = ada.api().create(&like_the_agents);
            assert!(!reply.is_ok(), "a tenant's pod passed as an add-on's");
            reply.message().contains("failed calling webhook")
        });
        api.create(&agent(namespace, "look-alike")).ok();
        wait_until("the pod of a new DaemonSet to fail", || {
            let events = api.list("v1", "Event", namespace);
            events.iter().any(|event| event["message"].to_string().contains("failed calling webhook"))
        });
        api.delete(&agent(namespace, "look-alike")).ok();
    }

    // Every pod is made again, on a node that has no network until the add-on is back.
    fs::remove_file(node.folder().join("cni/pods.conflist")).unwrap();
    api.delete(&first).ok();
    assert_ne!(running_pod(&node, "network")["metadata"]["uid"], first["metadata"]["uid"]);
    kubectl(&node, "scale deployment/quotum --replicas=2");
    wait_until("enforcement to be back", || is_over_quota(&api.dry_run(&idle_pod("tenant", "plain", ""))));
}
