//! One cluster, as a dump and as two weeks in Prometheus.

use std::process::Command;
use std::sync::LazyLock;

use quotum_testkit::objects::{cluster_quota, from_yaml, namespace, pod, pod_spec, resource_quota, workload};
use quotum_testkit::{Run, Value, json};

use crate::server::{DAY, HOUR, MINUTE, Past, Server};

const RECORDED: i64 = 15 * DAY;
/// It starts 25 minutes into an hour, so that it lies in one step and on neither of its ends.
pub static PEAK_START: LazyLock<i64> =
    LazyLock::new(|| (jiff::Timestamp::now().as_second() - 3 * DAY) / HOUR * HOUR + 25 * MINUTE);
pub static PAST: LazyLock<Past> = LazyLock::new(past);
pub static SERVER: LazyLock<Server> = LazyLock::new(|| PAST.serve(&[]));

pub fn web(namespace: &str) -> Value {
    workload("Deployment", namespace, "web", 2, &pod_spec("cpu=500m,memory=256Mi", "cpu=1,memory=256Mi"))
}

pub fn objects() -> Vec<Value> {
    let mut objects =
        vec![cluster_quota("shop", "team=shop", "requests.cpu=100"), pod("kube-system", "dns", "cpu=1", "")];
    objects.extend([namespace("kube-system", ""), namespace("builds", "team=ci")]);
    for (name, team, hard) in [
        ("shop-ci", "shop", "requests.cpu=20,requests.memory=8Gi,pods=50"),
        ("shop-web", "shop", "requests.cpu=10"),
        ("young", "blog", "requests.cpu=10"),
        ("unrecorded", "wiki", "requests.cpu=10"),
    ] {
        objects.extend([namespace(name, &format!("team={team}")), resource_quota(name, "compute", hard), web(name)]);
    }
    objects
}

fn past() -> Past {
    let mut past = Past::new(60);
    let peak_ago = past.now - *PEAK_START;
    let in_peak = move |ago| (peak_ago - 10 * MINUTE..peak_ago).contains(&ago);
    let mut quota = |place: &str, key: &str, length, used: &dyn Fn(i64) -> f64, hard: &dyn Fn(i64) -> f64| {
        let (cluster, namespace) = place.split_once('/').unwrap();
        let labels = format!(r#"cluster="{cluster}",namespace="{namespace}",resourcequota="compute",resource="{key}""#);
        past.record(&format!(r#"kube_resourcequota{{{labels},type="used"}}"#), length, |ago| Some(used(ago)));
        past.record(&format!(r#"kube_resourcequota{{{labels},type="hard"}}"#), length, |ago| Some(hard(ago)));
    };
    quota("prod/shop-ci", "requests.cpu", RECORDED, &|ago| if in_peak(ago) { 6.0 } else { 1.0 }, &|_| 20.0);
    quota("prod/shop-ci", "requests.memory", RECORDED, &|_| 536_870_912.0, &|_| 8_589_934_592.0);
    quota("prod/shop-ci", "pods", RECORDED, &|_| 2.0, &|_| 50.0);
    // It was full for three hours, and has been raised since.
    let was_full = |ago| (5 * DAY..5 * DAY + 3 * HOUR).contains(&ago);
    let hard = |ago| if ago > 2 * DAY { 4.0 } else { 10.0 };
    quota("prod/shop-web", "requests.cpu", RECORDED, &|ago| if was_full(ago) { 4.0 } else { 1.0 }, &hard);
    quota("prod/young", "requests.cpu", 2 * DAY, &|_| 1.0, &|_| 10.0);
    quota("prod/twin", "requests.cpu", DAY, &|_| 2.0, &|_| 10.0);
    quota("staging/twin", "requests.cpu", DAY, &|_| 7.0, &|_| 10.0);

    let labels = r#"cluster="prod",name="shop",resource="requests.cpu""#;
    for series in [format!("usage{{{labels}"), format!(r#"namespace_usage{{{labels},namespace="shop-ci""#)] {
        let used = |ago| Some(if in_peak(ago) { 7.0 } else { 2.0 });
        past.record(&format!(r#"openshift_clusterresourcequota_{series},type="used"}}"#), RECORDED, used);
        past.record(&format!(r#"openshift_clusterresourcequota_{series},type="hard"}}"#), RECORDED, |_| Some(100.0));
    }
    // cAdvisor also has a series for the whole pod, which must not be added to its containers.
    for container in ["app", ""] {
        let labels = format!(r#"{{cluster="prod",namespace="shop-ci",pod="web",container="{container}"}}"#);
        let seconds = |ago| Some(f64::from(i32::try_from(RECORDED - ago).unwrap()) / 4.0);
        past.record(&format!("container_cpu_usage_seconds_total{labels}"), RECORDED, seconds);
        past.record(&format!("container_memory_working_set_bytes{labels}"), RECORDED, |_| Some(268_435_456.0));
    }
    record_builds(&mut past);
    past.backfill();
    past
}

/// Three pods ran for one scrape, and two more an hour later. All linger when they end, and two exporters tell of them.
fn record_builds(past: &mut Past) {
    let place = r#"cluster="prod",namespace="builds""#;
    past.record(&format!(r#"kube_namespace_status_phase{{{place},phase="Active"}}"#), RECORDED, |_| Some(1.0));
    for (pod, started) in [4 * DAY, 4 * DAY, 4 * DAY, 4 * DAY - HOUR, 4 * DAY - HOUR].into_iter().enumerate() {
        for exporter in ["a", "b"] {
            let labels = format!(r#"{place},pod="build-{pod}",instance="{exporter}""#);
            let mut record = |series: String, value: &dyn Fn(i64) -> f64| {
                past.record(&series, started, |ago| (ago > started - 3 * HOUR).then(|| value(ago)));
            };
            record(format!(r#"kube_pod_status_phase{{{labels},phase="Running"}}"#), &|ago| f64::from(ago == started));
            record(format!(r#"kube_pod_status_phase{{{labels},phase="Succeeded"}}"#), &|ago| f64::from(ago < started));
            for (side, cores) in [("requests", 2.0), ("limits", 3.0)] {
                record(
                    format!(r#"kube_pod_container_resource_{side}{{{labels},container="app",resource="cpu"}}"#),
                    &|_| cores,
                );
            }
        }
    }
}

/// A command on a dump of these objects.
pub fn quotum(arguments: &str, objects: &[Value]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotum"));
    command.args(arguments.split_whitespace()).args(["--state", "-"]).env_remove("QUOTUM_PROMETHEUS_TOKEN");
    command.input(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    command
}

/// What a command prints for the cluster and its history, with one space between words.
pub fn with_history(arguments: &str) -> String {
    squeezed(&quotum(arguments, &objects()).args(["--prometheus", &SERVER.url()]).run())
}

pub fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// The limits of each quota in YAML, by `namespace/name` or a cluster quota's name.
pub fn limits(yaml: &str) -> Value {
    let entry = |quota: &Value| {
        let name = quota["metadata"]["name"].as_str().unwrap();
        match quota["metadata"]["namespace"].as_str() {
            Some(namespace) => (format!("{namespace}/{name}"), quota["spec"]["hard"].clone()),
            None => (name.to_owned(), quota["spec"]["quota"]["hard"].clone()),
        }
    };
    from_yaml(yaml).iter().filter(|object| object["kind"] != "LimitRange").map(entry).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
