//! The chart on a node under light churn, with replicas killed, paused and drained, and upgrades from an earlier release.
//!
//! It needs root. `QUOTUM_SOAK_MINUTES` is its length (30). `QUOTUM_SOAK_PREVIOUS` is a folder with the binary `quotum`
//! and the chart `charts/quotum` of an earlier release, to start from and roll back to (by default this one).

mod audit;
mod churn;
mod faults;

use std::env;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use quotum_testkit::objects::cluster_quota;
use quotum_testkit::{Node, SetOnDrop, repository};

use audit::{HARD_CPU, HARD_PODS, audit, verify};
use churn::under_churn;
use faults::{Release, disturb};

const NAMESPACES: usize = 20;

fn main() {
    let minutes = env::var("QUOTUM_SOAK_MINUTES").map_or(30, |minutes| minutes.parse().unwrap());
    let node = Node::start();
    let api = node.api();
    let (binary, chart) = (PathBuf::from(env!("CARGO_BIN_EXE_quotum")), repository("charts/quotum"));
    let current = Release::load(&node, "current", &binary, &chart);
    let previous = match env::var_os("QUOTUM_SOAK_PREVIOUS").map(PathBuf::from) {
        Some(folder) => Release::load(&node, "previous", &folder.join("quotum"), &folder.join("charts/quotum")),
        None => Release::load(&node, "previous", &binary, &chart),
    };
    previous.install(&node);

    let namespaces: Vec<_> = (0..NAMESPACES).map(|number| format!("team-{number}")).collect();
    for name in &namespaces {
        node.create_namespace(name, "team=soak");
    }
    let quota = cluster_quota("soak", "team=soak", &format!("pods={HARD_PODS},requests.cpu={HARD_CPU}"));
    api.create(&quota).ok();
    api.wait_until_enforced(&quota, &namespaces);

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let auditor = scope.spawn(|| audit(api, &done));
        let _stop_auditor = SetOnDrop(&done);
        under_churn(api, &namespaces, || disturb(&node, &previous, &current, Duration::from_mins(minutes)));
        verify("after the faults", api, &quota, &namespaces);

        for pod in node.enforcer_pods() {
            node.signal(&pod, "KILL");
        }
        verify("after a crash of every replica", api, &quota, &namespaces);
        assert!(!auditor.is_finished(), "the audit failed");
    });
}
