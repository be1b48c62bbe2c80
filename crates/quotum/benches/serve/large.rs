//! Memory, hand-overs and recovery with 150,000 pods, the most that Kubernetes supports, under one quota.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use quotum_testkit::objects::{cluster_quota, map, pod};
use quotum_testkit::{
    Api, Balancer, Enforcer, Identity, Reply, SetOnDrop, Value, condition, json, wait_for, wait_until,
};

use crate::{Targets, create_namespaces, in_parallel, plane};

const NAMESPACES: usize = 1000;
const PODS_EACH: usize = 150;
const MEMORY_TARGET: u64 = 128 << 20;
/// During the rolling upgrade, each creates a pod, rests for [`REST`], and creates the next.
const CLIENTS: usize = 4;
const REST: Duration = Duration::from_millis(50);

/// Replicas behind one address, as behind a Service.
struct Replicas {
    all: Vec<Enforcer>,
    account: Identity,
    service: Balancer,
    /// The most memory that any has had.
    peak: u64,
}

impl Replicas {
    /// Starts one more, and adds it to the Service once it is ready.
    fn add(&mut self) {
        let flags = ["--url", &self.service.url(), "--owner-cluster-role=quotum"];
        self.all.push(Enforcer::start(env!("CARGO_BIN_EXE_quotum"), &self.account, &flags));
        self.service.add(self.all.last().unwrap());
    }

    /// Takes one out of the Service, and leaves it running.
    fn take(&mut self, index: usize) -> Enforcer {
        let replica = self.all.remove(index);
        self.service.remove(&replica);
        self.peak = self.peak.max(replica.process.peak_memory());
        replica
    }

    fn leader(&self) -> usize {
        wait_for("a leader", || self.all.iter().position(Enforcer::is_leader))
    }
}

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

    let account = plane.install_chart("quotum-system");
    let mut replicas = Replicas { all: Vec::new(), account, service: Balancer::start(), peak: 0 };
    replicas.add();
    replicas.add();
    let timed = |what: &str, event: &mut dyn FnMut()| {
        let start = Instant::now();
        event();
        wait_until("a pod to be admitted", || add_pod(api, &namespaces[0]).is_ok());
        println!("  {what}: {:.1?} until a pod is admitted", start.elapsed());
        start.elapsed()
    };
    let quota = cluster_quota("team", "team=quotum", "pods=1M,requests.cpu=1M,requests.memory=1Pi");
    timed("a new quota", &mut || {
        api.create(&quota).ok();
        api.wait_until_enforced(&quota, &namespaces);
    });
    wait_for_count(api, &quota, &replicas);

    let longest = longest_request(api, &namespaces, || roll(&mut replicas));
    targets.judge("no request over 1 s through a rolling upgrade", longest < Duration::from_secs(1));

    let mut leader = replicas.take(replicas.leader());
    let resumed = timed("kill -9 of the leader", &mut || leader.process.kill());
    targets.judge("admission within 10 s of a crash", resumed < Duration::from_secs(10));
    wait_for_count(api, &quota, &replicas);

    replicas.peak = replicas.peak.max(replicas.all[0].process.peak_memory());
    timed("kill -9 and restart of the only replica", &mut || replicas.all[0].respawn());
    wait_for_count(api, &quota, &replicas);
    replicas.take(0);
    println!("  the most memory of any replica: {} MiB", replicas.peak >> 20);
    targets.judge("under 128 MiB", replicas.peak < MEMORY_TARGET);
}

fn add_pod(api: &Api, namespace: &str) -> Reply {
    api.create(&pod(namespace, "new-", "cpu=1m,memory=1Mi", ""))
}

/// Replaces both replicas as a Deployment would: the next new one starts while an old one stops. The leader goes first.
fn roll(replicas: &mut Replicas) {
    replicas.add();
    let mut first = replicas.take(replicas.leader());
    thread::scope(|scope| {
        scope.spawn(|| assert!(first.process.terminate().success()));
        replicas.add();
    });
    assert!(replicas.take(0).process.terminate().success());
}

/// Runs `work` while clients create pods, all of which must be admitted at the first try.
fn longest_request(api: &Api, namespaces: &[String], work: impl FnOnce()) -> Duration {
    let done = AtomicBool::new(false);
    let client = || {
        let mut times = Vec::new();
        while !done.load(Ordering::Relaxed) {
            let start = Instant::now();
            add_pod(api, fastrand::choice(namespaces).unwrap()).ok();
            times.push(start.elapsed());
            thread::sleep(REST);
        }
        times
    };
    let mut times: Vec<_> = thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
        let stop_clients = SetOnDrop(&done);
        work();
        drop(stop_clients);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    times.sort();
    let [median, p99, longest] = [50, 99, 100].map(|percentile| times[(times.len() - 1) * percentile / 100]);
    println!(
        "  a rolling upgrade: {} requests, median {median:.0?}, p99 {p99:.0?}, longest {longest:.0?}",
        times.len()
    );
    longest
}

/// Waits until the status, and every replica's ledger, hold at least the pods that were stored.
fn wait_for_count(api: &Api, quota: &Value, replicas: &Replicas) {
    let stored = f64::from(u32::try_from(NAMESPACES * PODS_EACH).unwrap());
    api.wait_for(quota, |quota| {
        let used = quota["status"]["total"]["used"]["pods"].as_str().and_then(|pods| pods.parse().ok());
        used > Some(stored) && condition(quota, "Enforced")["status"] == "True"
    });
    for replica in &replicas.all {
        wait_until("a replica to know every pod", || replica.metric("quotum_watched_objects") > Some(stored));
    }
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
