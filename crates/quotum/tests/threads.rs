//! A large input is read and planned on several threads, which must not show in the report.

use std::process::Command;

use fastrand::Rng;
use quotum_testkit::cases::as_list;
use quotum_testkit::{Run, Value, json, objects};

const NAMESPACES: usize = 120;

/// Tight quotas, of which the cluster-wide ones overlap, and some namespaces with none.
fn policies(random: &mut Rng) -> Vec<Value> {
    let mut policies = Vec::new();
    for number in 0..NAMESPACES {
        let (name, labels) = (format!("n{number}"), format!("team=t{},site=s{}", random.u8(0..40), random.u8(0..100)));
        policies.push(objects::namespace(&name, &labels));
        if number % 7 > 0 {
            policies.push(objects::resource_quota(&name, "own", &format!("requests.cpu={}", random.u8(2..9))));
        }
    }
    for number in 0..20 {
        policies.push(objects::cluster_quota(&format!("t{number}"), &format!("team=t{number}"), "pods=70"));
        policies.push(objects::cluster_quota(&format!("s{number}"), &format!("site=s{number}"), "pods=40"));
    }
    policies
}

/// Twelve workloads a namespace, in no order. Those of another call are their updates, up or down.
fn workloads(random: &mut Rng) -> Vec<Value> {
    let workload = |number: usize| {
        let (namespace, name) = (format!("n{}", number / 12), format!("w{number}"));
        let spec = objects::pod_spec(&format!("cpu={}00m", random.u8(1..4)), "");
        objects::workload(["Deployment", "StatefulSet"][number % 2], &namespace, &name, random.u32(0..5), &spec)
    };
    let mut workloads: Vec<_> = (0..NAMESPACES * 12).map(workload).collect();
    random.shuffle(&mut workloads);
    workloads
}

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let mut random = Rng::with_seed(7);
    let state = tempfile::NamedTempFile::new().unwrap();
    let existing = [policies(&mut random), workloads(&mut random).split_off(NAMESPACES * 6)].concat();
    std::fs::write(&state, as_list(&existing)).unwrap();
    let input = as_list(&workloads(&mut random));
    let run = |arguments: &[&str], threads: &str| {
        let mut quotum = Command::new(env!("CARGO_BIN_EXE_quotum"));
        quotum.env("RAYON_NUM_THREADS", threads).args(arguments).args(["-", "--state"]).arg(state.path());
        quotum.input(&input).finish().stdout
    };
    let (report, sizes) = (run(&["check", "-o", "json"], "1"), run(&["size"], "1"));
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["verdict"], json!("does not fit"));
    assert!(!sizes.is_empty());
    for threads in ["2", "4"] {
        assert!(run(&["check", "-o", "json"], threads) == report, "check differs on {threads} threads");
        assert!(run(&["size"], threads) == sizes, "size differs on {threads} threads");
    }
}
