//! What `serve` costs the API server and itself when things go wrong, or are large.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use quotum_testkit::objects::{cluster_quota, namespace};
use quotum_testkit::{Enforcer, Plane, condition, json, wait_until};

use crate::proxy;
use crate::rig::{QUOTUM, Rig, Team, assert_forbidden};

#[test]
fn an_unreachable_webhook_is_probed_less_and_less_often() {
    let rig = Rig::new(&[]);
    let started = Instant::now();
    // Nothing stands behind the Service.
    let replica = Enforcer::start(QUOTUM, &rig.account, &["--url", &rig.service.url(), "--owner-cluster-role=quotum"]);
    wait_until("the webhook to count as unreachable", || replica.process.log().contains("cannot reach"));
    // Long enough for any fixed rate to show, even on a machine that is too busy for a high one.
    thread::sleep(Duration::from_secs(20));

    let metrics = rig.api().get_path("/metrics").text();
    let is_probe = |line: &&str| {
        line.starts_with("apiserver_request_total") && line.contains(r#"dry_run="All""#) && line.contains("leases")
    };
    let probes: u64 =
        metrics.lines().filter(is_probe).map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum();
    // The first eight come quickly, and the others at least four seconds apart.
    assert!((1..=10 + started.elapsed().as_secs() / 4).contains(&probes), "{probes} in {:?}", started.elapsed());
}

#[test]
fn a_watch_that_keeps_failing_is_retried_without_a_list_and_is_reported() {
    let plane = Plane::builder().controllers(&[]).start();
    let (is_failing, watches) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicU64::new(0)));
    let (fails, attempts) = (is_failing.clone(), watches.clone());
    let started = Instant::now();
    let proxied = proxy::start(&plane, move |path| {
        if !path.starts_with("/api/v1/pods?") || !path.contains("watch=true") || !fails.load(Ordering::Relaxed) {
            return None;
        }
        attempts.fetch_add(1, Ordering::Relaxed);
        Some(json!({"type": "ERROR", "object": {"kind": "Status", "code": 500, "message": "storage is unwell"}}))
    });
    let team = Team::new(plane.api(), 1, "pods=1");
    let lists = || proxied.replica.metric(r#"quotum_lists_total{resource="pods"}"#);
    team.add_pod(0).ok();

    let reported = team.api.wait_for(&team.quota, |quota| condition(quota, "Counted")["status"] == "False");
    assert!(condition(&reported, "Counted")["message"].to_string().contains("storage is unwell"), "{reported}");
    assert_forbidden(&team.add_pod(0), "status unknown for quota");
    assert!(watches.load(Ordering::Relaxed) <= 7 + started.elapsed().as_secs() / 4, "{watches:?}");

    is_failing.store(false, Ordering::Relaxed);
    assert_eq!(condition(&team.wait_for_used("pods", "1"), "Counted")["status"], "True");
    assert_eq!(lists(), Some(1.0));
}

#[test]
fn many_scrapes_of_a_large_quota_take_little_memory() {
    const NAMESPACES: usize = 1000;
    const KEYS: usize = 200;
    let rig = Rig::new(&[]).with_replicas(1);
    let (api, leader) = (rig.api(), rig.leader());
    for number in 0..NAMESPACES {
        api.create(&namespace(&format!("wide-{number}"), "team=wide")).ok();
    }
    let hard: Vec<_> = (0..KEYS).map(|number| format!("requests.example.com/device-{number}=8")).collect();
    let quota = api.create(&cluster_quota("wide", "team=wide", &hard.join(","))).ok();
    api.wait_for(&quota, |quota| condition(quota, "NamespacesTruncated")["status"] == "True");

    let series = || {
        let text = leader.metrics();
        assert!(text.ends_with("\n# EOF\n"));
        text.lines().filter(|line| line.starts_with("openshift_clusterresourcequota_namespace_usage{")).count()
    };
    wait_until("every namespace to be reported", || series() == NAMESPACES * KEYS * 2);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(series(), NAMESPACES * KEYS * 2));
        }
    });
    let peak = leader.process.peak_memory() >> 20;
    assert!(peak < 200, "{peak} MiB");
}
