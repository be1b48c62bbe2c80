//! What other tests rely on without checking.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use quotum_testkit::objects::{namespace, pod, pod_spec, role_binding, workload};
use quotum_testkit::{Plane, Process, Run, peak_memory, wait_for, wait_until};

#[test]
fn controllers_run_and_identities_have_only_their_rights() {
    let (plane, api) = (Plane::shared(), Plane::shared().api());
    api.create(&namespace("shop", "")).ok();
    let deployment = api.create(&workload("Deployment", "shop", "web", 1, &pod_spec("cpu=1", ""))).ok();
    api.mark_ready(&wait_for("a pod", || api.list("v1", "Pod", "shop").pop())).ok();
    api.wait_for(&deployment, |deployment| deployment["status"]["readyReplicas"] == 1);

    assert_eq!(plane.service_account("shop", "robot").api().get(&deployment).code, 403);
    let ada = plane.user("ada", &["shop"]);
    assert_eq!(ada.kubectl().args(["get", "pods", "-n", "shop"]).finish().code, Some(1));
    api.create(&role_binding("shop", "ada", "view")).ok();
    ada.api().wait_for(&deployment, |_| true);
    assert_eq!(ada.kubectl().args(["get", "deploy", "-n", "shop", "-o", "name"]).run(), "deployment.apps/web\n");
}

#[test]
fn copied_pods_are_served_with_identities_of_their_own() {
    let (plane, api) = (Plane::shared(), Plane::shared().api());
    api.create(&namespace("many", "")).ok();
    plane.copy_pod(&api.create(&pod("many", "web-000000", "cpu=1", "")).ok(), 120);
    let uids: BTreeSet<_> =
        api.list("v1", "Pod", "many").iter().map(|pod| pod["metadata"]["uid"].to_string()).collect();
    assert_eq!(uids.len(), 121);
    api.delete(&pod("many", "web-000120", "", "")).ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_dropped_process_takes_its_children_along() {
    let folder = tempfile::tempdir().unwrap();
    let process =
        Process::spawn(Command::new("sh").args(["-c", "sleep 600 & echo $!; wait"]), folder.path().join("log"));
    let child: u32 = wait_for("the child's id", || process.log().trim().parse().ok());
    let runs = || fs::read(format!("/proc/{child}/cmdline")).is_ok_and(|command| !command.is_empty());
    wait_until("the child to start", runs);
    drop(process);
    wait_until("the child to end", || !runs());
}

#[test]
fn peak_memory_is_the_commands_own() {
    let (_, bytes) = peak_memory(Command::new("python3").args(["-c", "b'x' * (100 << 20)"]));
    assert!((100..150).contains(&(bytes >> 20)), "{bytes}");
}
