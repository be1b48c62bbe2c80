//! Memory and recovery with 150,000 pods, the most that Kubernetes supports, under one quota.

use std::time::Instant;

use quotum_testkit::objects::{cluster_quota, map, pod};
use quotum_testkit::{Api, Enforcer, Value, json, wait_until};

use crate::{Route, Targets, create_namespaces, in_parallel, plane, start_replicas};

const NAMESPACES: usize = 1000;
const PODS_EACH: usize = 150;
const MEMORY_TARGET: u64 = 128 << 20;

pub fn run(targets: &mut Targets) {
    let plane = plane();
    let api = plane.api();
    let namespaces = create_namespaces(api, "quotum", NAMESPACES);
    in_parallel(&namespaces, |namespace| {
        let first = api.create(&ordinary_pod(namespace)).ok();
        api.mark_ready(&first).ok();
        plane.copy_pod(&first, PODS_EACH - 1);
    });
    println!("{} pods in {NAMESPACES} namespaces", NAMESPACES * PODS_EACH);
    // So that no time below includes the API server's own catching up with what was written behind its back.
    plane.restart_api_server();

    let mut replicas = start_replicas(&plane, Route::Follower);
    let timed = |what: &str, event: &mut dyn FnMut()| {
        let start = Instant::now();
        event();
        wait_until("a pod to be admitted", || {
            api.create(&pod(&namespaces[0], "new-", "cpu=1m,memory=1Mi", "")).is_ok()
        });
        println!("  {what}: {:.1?} until a pod is admitted", start.elapsed());
    };
    let quota = cluster_quota("team", "team=quotum", "pods=1M,requests.cpu=1M,requests.memory=1Pi");
    timed("a new quota", &mut || {
        api.create(&quota).ok();
        api.wait_until_enforced(&quota, &namespaces);
    });
    wait_for_count(api, &quota, &replicas[0]);
    let mut peaks: Vec<_> = replicas.iter().map(|replica| replica.process.peak_memory()).collect();

    timed("kill -9 of the leader", &mut || replicas[0].process.kill());
    wait_for_count(api, &quota, &replicas[1]);
    peaks.push(replicas[1].process.peak_memory());
    timed("kill -9 and restart of the only replica", &mut || replicas[1].respawn());
    wait_for_count(api, &quota, &replicas[1]);
    peaks.push(replicas[1].process.peak_memory());

    for (role, peak) in ["leader", "follower", "successor", "restarted"].iter().zip(&peaks) {
        println!("  peak memory, {role}: {} MiB", peak >> 20);
    }
    targets.judge("under 128 MiB", peaks.iter().all(|peak| *peak < MEMORY_TARGET));
}

/// Waits until the status, and the leader's ledger, hold at least the pods that were stored.
fn wait_for_count(api: &Api, quota: &Value, leader: &Enforcer) {
    let stored = f64::from(u32::try_from(NAMESPACES * PODS_EACH).unwrap());
    api.wait_for(quota, |quota| {
        quota["status"]["total"]["used"]["pods"].as_str().and_then(|pods| pods.parse().ok()) > Some(stored)
    });
    wait_until("the leader to know every pod", || leader.metric("quotum_watched_objects") > Some(stored));
}

/// A Deployment's pod with a sidecar. Its requests differ by namespace.
fn ordinary_pod(namespace: &str) -> Value {
    let size = 100 + namespace.rsplit('-').next().unwrap().parse::<u32>().unwrap();
    let mut pod = pod(namespace, "checkout-7d9f8b6c5d-000000", &format!("cpu={size}m,memory={size}Mi"), "memory=2Gi");
    pod["metadata"]["labels"] = map("app=checkout,version=v1,pod-template-hash=7d9f8b6c5d");
    let app = &mut pod["spec"]["containers"][0];
    app["env"] =
        (0..5).map(|n| json!({"name": format!("SETTING_{n}"), "value": "a value of ordinary length"})).collect();
    app["readinessProbe"] = json!({"httpGet": {"path": "/ready", "port": 8080}});
    let mut sidecar = app.clone();
    sidecar["name"] = "proxy".into();
    pod["spec"]["containers"].as_array_mut().unwrap().push(sidecar);
    pod
}
