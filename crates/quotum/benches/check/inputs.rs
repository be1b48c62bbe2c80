//! Seeded inputs of many shapes. Some of their quotas are too small, so that there are findings to report.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use quotum_testkit::objects::{self, from_yaml};

fn namespace(number: usize, teams: usize) -> String {
    format!("{}\n---\n", objects::namespace(&format!("tenant-{number}"), &format!("team=team-{}", number % teams)))
}

fn policy(namespace: usize, cores: usize) -> String {
    include_str!("policy.yaml")
        .replace("NAMESPACE", &format!("tenant-{namespace}"))
        .replace("CORES", &cores.to_string())
        + "---\n"
}

/// A Deployment of one to three replicas with 1.5 CPU of limits each, its Service and its ConfigMap.
fn service(namespace: usize, number: usize, random: &mut Rng) -> String {
    include_str!("service.yaml")
        .replace("NAMESPACE", &format!("tenant-{namespace}"))
        .replace("APP", &format!("service-{number}"))
        .replace("REPLICAS", &random.u8(1..=3).to_string())
        .replace("MILLICORES", &random.u16(50..900).to_string())
        + "---\n"
}

/// A tenant's namespace and policy, then each of its services. One tenant in three is short of quota.
fn tenant(number: usize, services: usize, random: &mut Rng) -> Vec<String> {
    let cores = if random.u8(0..3) == 0 { services * 2 } else { 1000 };
    let mut files = vec![namespace(number, 20) + &policy(number, cores)];
    files.extend((0..services).map(|service_number| service(number, service_number, random)));
    files
}

/// One stream of 38 objects a tenant.
pub fn fleet(tenants: usize) -> String {
    let mut random = Rng::with_seed(1);
    (0..tenants).flat_map(|number| tenant(number, random.usize(4..=19), &mut random)).collect()
}

pub fn write_small_files(folder: &Path, files: usize) {
    let mut random = Rng::with_seed(2);
    for number in 0..files / 10 {
        let folder = folder.join(format!("tenant-{number}"));
        fs::create_dir_all(&folder).unwrap();
        for (file, text) in tenant(number, 9, &mut random).iter().enumerate() {
            fs::write(folder.join(format!("{file}.yaml")), text).unwrap();
        }
    }
}

/// Workloads in one namespace, whose quota stops the last third of them.
pub fn crowded_namespace(workloads: usize) -> String {
    let mut random = Rng::with_seed(3);
    let services: String = (0..workloads).map(|number| service(0, number, &mut random)).collect();
    policy(0, workloads * 2) + &services
}

/// Ten namespaces to each cluster quota, with one service in each.
pub fn cluster_quotas(quotas: usize) -> String {
    let mut random = Rng::with_seed(4);
    let mut text = String::new();
    for team in (0..quotas).map(|number| format!("team-{number}")) {
        let hard = format!("limits.cpu={},pods=100", random.u8(25..60));
        writeln!(text, "---\n{}\n---", objects::cluster_quota(&team, &format!("team={team}"), &hard)).unwrap();
    }
    for number in 0..quotas * 10 {
        text.extend([namespace(number, quotas), policy(number, 1000), service(number, 0, &mut random)]);
    }
    text
}

/// What `kubectl get pods -A -o yaml` prints, with 300 pods to a namespace.
pub fn yaml_dump(pods: usize) -> String {
    let item = format!("- {}\n", include_str!("pod.yaml").trim_end().replace('\n', "\n  "));
    format!("apiVersion: v1\nitems:\n{}kind: List\n", numbered(&item, pods).concat())
}

pub fn json_dump(pods: usize) -> String {
    let item = format!("{:#}", from_yaml(include_str!("pod.yaml"))[0]).replace('\n', "\n    ");
    format!(r#"{{"apiVersion": "v1", "items": [{}], "kind": "List"}}"#, numbered(&item, pods).join(",\n"))
}

fn numbered(pod: &str, count: usize) -> Vec<String> {
    let fill = |n: usize| pod.replace("NAMESPACE", &format!("tenant-{}", n / 300)).replace("NUMBER", &n.to_string());
    (0..count).map(fill).collect()
}
