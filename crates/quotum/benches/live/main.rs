//! The commands that read a cluster, on a real API server with 50,000 pods. docs/benchmarks/live.md has the method.
//!
//! `cargo bench --bench live [-- PODS]`. It fails if a target is missed.

mod cluster;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use quotum_testkit::objects::quota_definitions;
use quotum_testkit::{Plane, Run, Targets, peak_memory, wait_until};

const WHY: &str = "why -n tenant-0";
const EVERY_FORMAT: &[&str] = &["text", "wide", "json", "yaml"];
const COMMANDS: [(&str, &[&str]); 9] = [
    ("top pods -A", EVERY_FORMAT),
    ("top pods -A --containers", &["text", "json"]),
    ("top nodes", &["text"]),
    ("top quotas -A", EVERY_FORMAT),
    ("describe quota -A", &["text", "json"]),
    ("describe clusterquota team-0", &["text", "json"]),
    ("describe namespace -A", &["text", "json"]),
    ("report", &["-", "json"]),
    ("why -A", &["text", "json"]),
];

fn main() -> ExitCode {
    let pods: usize = std::env::args().skip(1).find_map(|argument| argument.parse().ok()).unwrap_or(50_000);
    let plane = Plane::builder().controllers(&[]).start();
    for definition in quota_definitions() {
        plane.api().define(&definition);
    }
    let tenants = pods / cluster::PODS_EACH;
    let wait_for_pods =
        |count| wait_until("all pods", || quotum(&plane, "top pods -A --no-headers").run().lines().count() == count);
    cluster::add_tenants(&plane, 0..1);
    wait_for_pods(cluster::PODS_EACH);
    let why_alone = median(&mut quotum(&plane, WHY), 1);
    cluster::add_tenants(&plane, 1..tenants);
    wait_for_pods(tenants * cluster::PODS_EACH);

    println!("{pods} pods in {tenants} namespaces");
    let kubectl = measure("kubectl get pods -A -o json", plane.kubectl().args(["get", "pods", "-A", "-o", "json"]));
    let top = measure("quotum top pods -A", &quotum(&plane, "top pods -A"));
    let why_among = median(&mut quotum(&plane, WHY), 1);
    println!("{WHY}: {why_alone:.1?} on an otherwise empty cluster, {why_among:.1?} here");
    let deploy = plane.folder().join("deploy.json");
    fs::write(&deploy, cluster::deployment("tenant-0").to_string()).unwrap();
    println!("check --live: {:.1?}", median(quotum(&plane, "check --live").arg(deploy), 1));
    println!("describe namespace tenant-0: {:.1?}", median(&mut quotum(&plane, "describe namespace tenant-0"), 0));

    let mut targets = Targets::default();
    for (target, ratio, most) in [
        ("top pods takes a third of kubectl's time", top.0.div_duration_f64(kubectl.0), 1.0 / 3.0),
        ("top pods takes a fifth of kubectl's memory", top.1 / kubectl.1, 0.2),
        ("why costs what it does on an empty cluster", why_among.div_duration_f64(why_alone), 1.5),
    ] {
        targets.judge(&format!("{target} (ratio {ratio:.3})"), ratio <= most);
    }
    time_every_command(&plane);
    targets.exit_code()
}

fn quotum(plane: &Plane, arguments: &str) -> Command {
    let mut command = plane.command(env!("CARGO_BIN_EXE_quotum"));
    command.args(arguments.split(' '));
    command
}

/// Gives the time and the peak memory in MiB.
fn measure(title: &str, command: &Command) -> (Duration, f64) {
    let (time, bytes) = peak_memory(command);
    let memory = f64::from(u32::try_from(bytes >> 20).unwrap());
    println!("{title:52}{:7.2} s{memory:7} MiB", time.as_secs_f64());
    (time, memory)
}

fn median(command: &mut Command, exit_code: i32) -> Duration {
    let once = |_| {
        let (start, finished) = (Instant::now(), command.finish());
        assert_eq!(finished.code, Some(exit_code), "{finished:?}");
        start.elapsed()
    };
    let mut times: Vec<_> = (0..41).map(once).collect();
    times.sort();
    times[times.len() / 2]
}

fn time_every_command(plane: &Plane) {
    let dump = plane.folder().join("dump.json");
    save_dump(plane, &dump);
    let run_all = |source: &str| {
        for (arguments, formats) in COMMANDS {
            for format in formats {
                // `why` exits with 1 here, and only a success is measured.
                let script = format!(r#""$0" {arguments} -o {format} {source}; [ $? -lt 2 ]"#);
                let mut shell = plane.command("sh");
                shell.args(["-c", &script, env!("CARGO_BIN_EXE_quotum")]).arg(&dump);
                measure(&format!("  {arguments} -o {format}"), &shell);
            }
        }
    };
    println!("live");
    run_all("");
    println!("--state, {} MB of JSON", fs::metadata(&dump).unwrap().len() / 1_000_000);
    run_all(r#"--state "$1""#);
}

fn save_dump(plane: &Plane, path: &Path) {
    let core = ["namespaces", "nodes", "resourcequotas", "limitranges", "pods"].map(|kind| format!("/api/v1/{kind}"));
    let others = ["apps/v1/deployments", "apps/v1/replicasets", "quota.openshift.io/v1/clusterresourcequotas"];
    let lists = core.into_iter().chain(others.map(|kind| format!("/apis/{kind}")));
    fs::write(path, lists.map(|list| plane.api().get_path(&list).text()).collect::<String>()).unwrap();
}
