//! `size` on 1,000 quotas with 14 days of history in a real Prometheus. docs/benchmarks/history.md has the method.
//!
//! `cargo bench --bench history [-- QUOTAS]`. It fails if a target is missed.

#[path = "../tests/history/server.rs"]
mod server;

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use quotum_testkit::objects::{cluster_quota, namespace, pod_spec, resource_quota, workload};
use quotum_testkit::{Run, Targets, Value, json, peak_memory};

use crate::server::{DAY, HOUR, MINUTE, Past, Server};

const RECORDED: i64 = 14 * DAY + HOUR;
const NAMESPACES_IN_A_TEAM: i64 = 19;
const GIBIBYTE: f64 = 1_073_741_824.0;
const ROUNDS: usize = 3;

/// Between 1 and 4, changing every hour. Every tenth quota also has a peak of ten minutes at 9.5.
fn used(number: i64, ago: i64) -> f64 {
    if number % 10 == 1 && (3 * DAY..3 * DAY + 10 * MINUTE).contains(&ago) {
        return 9.5;
    }
    1.0 + f64::from(i32::try_from((number + ago / HOUR * 7) % 13).unwrap()) / 4.0
}

/// Every twentieth quota is a cluster quota over the next nineteen.
fn cluster(quotas: i64, past: &mut Past) -> Vec<Value> {
    let mut objects = Vec::new();
    for number in 0..quotas {
        let (name, team) = (format!("tenant-{number}"), format!("team=t{}", number / (NAMESPACES_IN_A_TEAM + 1)));
        let (series, scale) = if number % (NAMESPACES_IN_A_TEAM + 1) == 0 {
            objects.push(cluster_quota(&name, &team, "requests.cpu=200,requests.memory=200Gi"));
            (format!(r#"openshift_clusterresourcequota_usage{{name="{name}""#), 20.0)
        } else {
            objects
                .extend([namespace(&name, &team), resource_quota(&name, "q", "requests.cpu=10,requests.memory=10Gi")]);
            objects.push(workload("Deployment", &name, "web", 2, &pod_spec("cpu=500m,memory=512Mi", "")));
            (format!(r#"kube_resourcequota{{namespace="{name}",resourcequota="q""#), 1.0)
        };
        for (key, unit) in [("requests.cpu", scale), ("requests.memory", scale * GIBIBYTE)] {
            past.record(&format!(r#"{series},resource="{key}",type="used"}}"#), RECORDED, |ago| {
                Some(unit * used(number, ago))
            });
            past.record(&format!(r#"{series},resource="{key}",type="hard"}}"#), RECORDED, |_| Some(unit * 10.0));
        }
    }
    objects
}

/// How long Prometheus takes to send its answers, compressed as quotum asks for them. They are not unpacked or read.
fn replay(server: &Server, queries: &[Value]) -> Duration {
    let start = Instant::now();
    for asked in queries {
        let field = |name| (name, asked[name].as_str().map_or_else(|| asked[name].to_string(), String::from));
        if asked["step"] == 0 {
            server.ask("query", &[field("query")], "gzip");
        } else {
            server.ask("query_range", &["query", "start", "end", "step"].map(field), "gzip");
        }
    }
    start.elapsed()
}

fn main() -> ExitCode {
    let quotas: i64 = std::env::args().skip(1).find_map(|argument| argument.parse().ok()).unwrap_or(1000);
    let mut past = Past::new(300);
    let dump = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let items = cluster(quotas, &mut past);
    std::fs::write(&dump, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()).unwrap();
    past.backfill();
    let server = past.serve(&[]);
    let quotum = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quotum"));
        command.args(arguments.split(' ')).args(["--prometheus", &server.url(), "--state"]).arg(dump.path());
        command
    };

    let yaml = quotum("size -A -o yaml").run();
    let queries = server.queries();
    assert_eq!(yaml.matches("\nkind: ").count(), usize::try_from(quotas).unwrap());
    assert_eq!(
        yaml.matches("requests.cpu: a peak of at least 9500m").count(),
        usize::try_from((quotas + 8) / 10).unwrap()
    );
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (answered, (sized, bytes)) = (replay(&server, &queries), peak_memory(&quotum("size -A -o yaml")));
        println!("Prometheus {answered:.2?}, size {sized:.2?} and {} MiB", bytes >> 20);
        rounds.push(sized.div_duration_f64(answered));
    }
    rounds.sort_by(f64::total_cmp);
    let (time, bytes) = peak_memory(&quotum("report -o -"));
    println!("report {time:.2?} and {} MiB", bytes >> 20);

    let (mut targets, ratio) = (Targets::default(), rounds[ROUNDS / 2]);
    targets.judge(&format!("{quotas} quotas take at most 20 queries ({})", queries.len()), queries.len() <= 20);
    targets.judge(&format!("size takes at most 1.5 times what Prometheus does (ratio {ratio:.2})"), ratio <= 1.5);
    targets.exit_code()
}
