//! A node with the chart installed, and teams with a quota.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use quotum_testkit::objects::{cluster_quota, pod};
use quotum_testkit::{ENFORCER_NAMESPACE, Node, Reply, Run, SetOnDrop, Value, json, repository, wait_until};

pub const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");

/// A node that has this build as the chart's image, and nothing installed.
pub fn bare_node() -> Node {
    let node = Node::start();
    node.load_quotum(env!("CARGO_PKG_VERSION"), QUOTUM);
    node
}

/// A node on which the chart runs with its default values.
pub fn installed() -> Node {
    let node = bare_node();
    upgrade(&node, &json!({})).arg("--wait").run();
    node
}

pub fn upgrade(node: &Node, values: &Value) -> Command {
    node.helm_upgrade(&repository("charts/quotum"), values)
}

/// Runs kubectl in the enforcer's namespace.
pub fn kubectl(node: &Node, arguments: &str) -> String {
    node.kubectl().args(["--namespace", ENFORCER_NAMESPACE]).args(arguments.split(' ')).run()
}

/// Ends every replica as a failure would, with no time to do anything.
pub fn kill_replicas(node: &Node) {
    let pods = node.enforcer_pods();
    for pod in &pods {
        node.signal(pod, "STOP");
    }
    kubectl(node, "scale deployment/quotum --replicas=0");
    for pod in &pods {
        node.signal(pod, "KILL");
    }
    wait_until("the replicas to be gone", || node.api().list("v1", "Pod", ENFORCER_NAMESPACE).is_empty());
}

/// Makes the namespaces `TEAM-a` and `TEAM-b`, and gives a quota over them that is in force.
pub fn team(node: &Node, team: &str, hard: &str) -> Value {
    let (label, namespaces) = (format!("team={team}"), ["a", "b"].map(|letter| format!("{team}-{letter}")));
    for name in &namespaces {
        node.create_namespace(name, &label);
    }
    let quota = node.api().create(&cluster_quota(team, &label, hard)).ok();
    node.api().wait_until_enforced(&quota, &namespaces)
}

/// A pod that counts against quotas, and that no scheduler takes.
pub fn idle_pod(namespace: &str, name: &str, requests: &str) -> Value {
    let mut pod = pod(namespace, name, requests, "");
    pod["spec"]["schedulerName"] = "none".into();
    pod
}

pub fn is_over_quota(reply: &Reply) -> bool {
    reply.code == 403 && reply.message().contains("exceeded quota")
}

/// Does `work` while a tenant keeps asking for a pod that does not fit. It must get that very answer every time.
pub fn unnoticed_in(node: &Node, full_namespace: &str, work: impl FnOnce()) {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                let reply = node.api().create(&idle_pod(full_namespace, "pod-", ""));
                // kubectl and controllers retry a 429 unseen.
                assert!(is_over_quota(&reply) || reply.code == 429, "{reply:?}");
                thread::sleep(Duration::from_millis(50));
            }
        });
        let _stop_tenant = SetOnDrop(&done);
        work();
    });
}

pub fn wait_until_no_webhook_is_left(node: &Node) {
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        wait_until(kind, || node.api().list("admissionregistration.k8s.io/v1", kind, "").is_empty());
    }
}
