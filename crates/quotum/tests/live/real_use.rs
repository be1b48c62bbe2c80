//! Real use and throttling. No kubelet runs here, so a stand-in on loopback answers in their published formats.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use insta::assert_snapshot;
use quotum_testkit::objects::{map, pod, reference};
use quotum_testkit::{Run, Value, json};

use crate::support::{column, data, quotum_alone};

const POD_METRICS: &str = "/apis/metrics.k8s.io/v1beta1/namespaces/default/pods";
const COUNTERS: &str = "/api/v1/nodes/one/proxy/metrics/cadvisor";

/// Name, memory request and limit, priority, and memory in use.
const PODS: [(&str, &str, &str, i32, &str); 7] = [
    ("below", "memory=1Gi", "memory=2Gi", 0, "102400Ki"),
    ("critical", "", "", 2_000_000_000, "1048576Ki"),
    ("far-above", "memory=100Mi", "memory=1Gi", 0, "921600Ki"),
    ("important", "", "", 1000, "2097152Ki"),
    ("just-above", "", "", 0, "10240Ki"),
    ("nearly-at", "cpu=1,memory=1Gi", "cpu=1,memory=1Gi", 0, "1024000Ki"),
    ("unmeasured", "memory=1Gi", "memory=1Gi", 1000, ""),
];

fn routes() -> Vec<(&'static str, String)> {
    let (mut pods, mut readings) = (Vec::new(), Vec::new());
    for (name, requests, limits, priority, used) in PODS {
        let mut pod = pod("default", name, requests, limits);
        (pod["spec"]["nodeName"], pod["spec"]["priority"]) = ("one".into(), priority.into());
        pod["status"]["phase"] = "Running".into();
        let mut containers = vec![json!({"name": "app", "usage": {"cpu": "123456789n", "memory": used}})];
        if name == "far-above" {
            let killed = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}});
            pod["status"]["containerStatuses"] = json!([{"name": "app", "restartCount": 3, "lastState": killed}]);
            pod["spec"]["initContainers"] = json!([{"name": "proxy", "restartPolicy": "Always"}, {"name": "setup"}]);
            containers.push(json!({"name": "proxy", "usage": {"cpu": "1000u", "memory": "50Mi"}}));
        }
        let reading = json!({"metadata": pod["metadata"], "window": "15.2s", "containers": containers});
        readings.extend((!used.is_empty()).then_some(reading));
        pods.push(pod);
    }
    let mut counters = String::new();
    for (counter, value) in [("periods_total", 2000), ("throttled_periods_total", 750)] {
        let labels =
            r#"container="app",id="/kubepods/pod1/c",image="app:1",name="c",namespace="default",pod="nearly-at""#;
        writeln!(counters, "container_cpu_cfs_{counter}{{{labels}}} {value} 1700000000000").unwrap();
    }
    let mut node = reference("v1", "Node", "", "one");
    node["status"]["allocatable"] = map("cpu=4,memory=8Gi,pods=110");
    let node_reading = json!({"metadata": {"name": "one"}, "usage": map("cpu=1000000000n,memory=6291456Ki")});
    let list = |items: &[Value]| json!({"metadata": {}, "items": items}).to_string();
    vec![
        ("/api/v1/namespaces/default/pods", list(&pods)),
        ("/api/v1/pods", list(&pods)),
        ("/api/v1/nodes", list(&[node])),
        ("/apis/metrics.k8s.io/v1beta1/nodes", list(&[node_reading])),
        (POD_METRICS, list(&readings)),
        (COUNTERS, counters),
    ]
}

/// Runs quotum against a server that answers 503 for the `broken` path.
fn top(arguments: &str, broken: &'static str) -> Command {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = quotum_alone(&format!("top {arguments} --server http://{}", listener.local_addr().unwrap()));
    thread::spawn(move || {
        let routes = routes();
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
            let path = head.first().and_then(|line| line.split([' ', '?']).nth(1));
            let found = routes.iter().find(|(known, _)| Some(*known) == path && *known != broken);
            let (status, body) = found.map_or(("503 Service Unavailable", ""), |(_, body)| ("200 OK", body));
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    command
}

#[test]
fn pods_are_ranked_as_the_kubelet_ranks_them() {
    let order = ["unmeasured", "far-above", "just-above", "important", "nearly-at", "below", "critical"];
    let pods = data(&mut top("pods --sort-by eviction", ""));
    assert_eq!(column(&pods["items"], "/name"), json!(order));
    assert_eq!(pods["items"][6]["eviction"], "never");
    assert_eq!(pods["unread"], json!([]));
    assert_snapshot!(top("pods --sort-by eviction -o wide", "").run());
}

#[test]
fn containers_have_their_own_figures() {
    assert_snapshot!(top("pods far-above --containers", "").run());
}

#[test]
fn without_metrics_the_order_is_estimated_and_throttling_still_shows() {
    let pods = data(&mut top("pods --sort-by eviction", POD_METRICS));
    let order = ["just-above", "important", "below", "far-above", "nearly-at", "unmeasured", "critical"];
    assert_eq!(column(&pods["items"], "/name"), json!(order));
    assert_eq!(pods["items"][0]["eviction"], json!({"rank": 1, "of": 6, "estimated": true}));
    assert_eq!(pods["items"][4]["throttledPercent"], 37.5);
    assert_eq!(column(&pods["unread"], "/what"), json!(["real use"]));
}

#[test]
fn without_the_kubelet_real_use_still_shows() {
    let pods = data(&mut top("pods --sort-by memory", COUNTERS));
    assert_eq!([&pods["items"][0]["name"], &pods["items"][0]["memory"]["used"]], ["important", "2Gi"]);
    assert_eq!(
        pods["unread"][0]["cause"],
        "1 of 1 kubelets gave no counters; one: the cluster answered 503: service unavailable"
    );
}

#[test]
fn nodes_show_real_use() {
    let node = &data(&mut top("nodes", ""))["items"][0];
    assert_eq!([&node["cpu"]["usedPercent"], &node["memory"]["usedPercent"]], [25, 75]);
}
