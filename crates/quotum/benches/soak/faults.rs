//! What is done to the replicas.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use quotum_testkit::{ENFORCER_NAMESPACE, Node, Run, Value, is_ready, json, wait_until};

/// An image on the node, and a copy of its chart, so that a build or an edit during the run changes neither.
pub struct Release {
    tag: &'static str,
    chart: PathBuf,
}

impl Release {
    pub fn load(node: &Node, tag: &'static str, binary: &Path, chart: &Path) -> Self {
        node.load_quotum(tag, binary);
        let copy = node.folder().join(tag);
        Command::new("cp").arg("-r").args([chart, &copy]).run();
        Self { tag, chart: copy }
    }

    /// Installs it, or upgrades to it, and waits until no other replica is left.
    pub fn install(&self, node: &Node) {
        node.helm_upgrade(&self.chart, &json!({"image": {"tag": self.tag}})).arg("--wait").run();
        wait_until_settled(node);
    }
}

/// Something that is done to the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Upgrade,
    Rollback,
    Restart,
    Drain,
    Kill,
    Pause,
}

/// When a fault began and when the replicas had settled again.
pub type Span = (Fault, Instant, Instant);

/// Starts from `previous`, and goes through the faults again and again, with a calm time before each.
pub fn disturb(node: &Node, previous: &Release, current: &Release, length: Duration) -> Vec<Span> {
    use Fault::{Drain, Kill, Pause, Restart, Rollback, Upgrade};
    let (start, mut random, mut spans) = (Instant::now(), Rng::with_seed(1), Vec::new());
    for fault in [Upgrade, Drain, Kill, Drain, Pause, Restart, Kill, Drain, Rollback].into_iter().cycle() {
        // It ends on the current release, which is what the last checks are about.
        if start.elapsed() >= length && fault != Upgrade {
            break;
        }
        thread::sleep(Duration::from_secs(random.u64(10..70)));
        let began = Instant::now();
        match fault {
            Upgrade => current.install(node),
            Rollback => previous.install(node),
            Restart => restart(node),
            Drain => drain(node, &node.leader_pod()),
            Kill => kill(node, &node.leader_pod()),
            Pause => {
                let leader = node.leader_pod();
                node.signal(&leader, "STOP");
                thread::sleep(Duration::from_secs(random.u64(2..15)));
                node.signal(&leader, "CONT");
            }
        }
        wait_until_settled(node);
        println!("{:5} s: {fault:?}, over in {:.0?}", (began - start).as_secs(), began.elapsed());
        spans.push((fault, began, Instant::now()));
    }
    let mut counts = BTreeMap::<Fault, usize>::new();
    for (fault, ..) in &spans {
        *counts.entry(*fault).or_default() += 1;
    }
    println!("{counts:?} in {:.0?}", start.elapsed());
    spans
}

fn restart(node: &Node) {
    for verb in ["restart", "status"] {
        node.kubectl().args(["rollout", verb, "deployment/quotum", "--namespace", ENFORCER_NAMESPACE]).run();
    }
}

/// There is one node, so this drains only what would be on the leader's, and its replacement comes once that is done.
fn drain(node: &Node, leader: &Value) {
    let label = ["label", "pod", leader["metadata"]["name"].as_str().unwrap(), "drained=yes"];
    node.kubectl().args(label).args(["--namespace", ENFORCER_NAMESPACE]).run();
    node.kubectl().args(["drain", Node::NAME, "--pod-selector=drained=yes", "--timeout=2m"]).run();
    node.kubectl().args(["uncordon", Node::NAME]).run();
}

fn kill(node: &Node, pod: &Value) {
    let container = |pod: &Value| pod["status"]["containerStatuses"][0]["containerID"].clone();
    node.signal(pod, "KILL");
    node.api().wait_for(pod, |now| container(now) != container(pod));
}

fn wait_until_settled(node: &Node) {
    wait_until("two ready replicas and no other", || {
        let pods = node.api().list("v1", "Pod", ENFORCER_NAMESPACE);
        pods.len() == 2 && pods.iter().all(is_ready)
    });
}
