//! The node that other tests rely on.

use std::fs;

use quotum_testkit::objects::{pod, with_spec};
use quotum_testkit::{Node, Run, is_ready, json, wait_until};

#[test]
fn pods_run_and_reach_each_other_through_a_service() {
    let node = Node::builder().api_server_flag("--service-node-port-range=31000-31000").start_node();
    node.create_namespace("shop", "");
    let mut server = pod("shop", "server", "cpu=10m", "");
    server["metadata"]["labels"] = json!({"app": "server"});
    server["spec"]["containers"][0]["command"] = json!(["sh", "-c", "echo hello >index.html; exec httpd -f -p 80"]);
    node.api().create(&server).ok();
    let spec = json!({"type": "NodePort", "selector": {"app": "server"}, "ports": [{"port": 80}]});
    let service = node.api().create(&with_spec("v1", "Service", "shop", "server", spec)).ok();
    assert_eq!(service["spec"]["ports"][0]["nodePort"], 31000);

    let client = pod("shop", "client", "", "");
    node.api().create(&client).ok();
    node.wait_until_ready(&client);
    let address = service["spec"]["clusterIP"].as_str().unwrap();
    let fetch = ["exec", "-n", "shop", "client", "--", "timeout", "2", "wget", "-qO-", address];
    wait_until("the Service to answer", || node.kubectl().args(fetch).finish().stdout == "hello\n");

    let running = node.wait_until_ready(&server);
    assert_eq!(node.http(&running, 80).get("/").text(), "hello\n");
    node.signal(&running, "KILL");
    node.api().wait_for(&server, |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 1 && is_ready(pod));
}

#[test]
fn a_program_runs_as_an_image_and_nothing_outlives_the_node() {
    let node = Node::start();
    assert!(!node.command("ip").arg("route").run().contains("default"));
    node.load_program("registry.example/sleep:1", "/bin/sleep");
    let mut sleeper = pod("default", "sleeper", "", "");
    let seconds = fastrand::u32(1_000_000..).to_string();
    sleeper["spec"]["containers"] = json!([{"name": "sleep", "image": "registry.example/sleep:1", "args": [seconds]}]);
    sleeper["spec"]["securityContext"] = json!({"runAsUser": 65532});
    node.api().create(&sleeper).ok();
    node.wait_until_ready(&sleeper);

    let command_line = format!("/sleep\0{seconds}\0");
    let is_running = || {
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        processes
            .any(|process| fs::read(process.path().join("cmdline")).is_ok_and(|line| line == command_line.as_bytes()))
    };
    assert!(is_running());
    drop(node);
    wait_until("the pod's process to end", || !is_running());
}
