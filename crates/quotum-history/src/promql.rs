//! The queries. Each looks forward from the start of a step, and so stands for all of that step.

use std::fmt::{self, Write};
use std::str::FromStr;

use quotum_engine::Side;

use crate::{HIGH_PERCENT, Seconds};

/// The labels by which Thanos, Mimir and the managed services usually tell clusters apart.
const CLUSTER_LABELS: &str = "cluster, cluster_id, cluster_name, k8s_cluster_name";
/// Pods' requests are added up for each minute.
const MINUTE: i64 = 60;
/// How often in a step an average is sampled.
const SAMPLES_FOR_A_MEAN: i64 = 5;
/// About how many points a pod's containers, resources and phases come to while a query joins them.
const POINTS_FOR_A_POD: i64 = 20;

/// One label with the value that it must have.
#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    label: String,
    value: String,
}

impl FromStr for Matcher {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_label = |label: &str| {
            label.starts_with(|c: char| !c.is_ascii_digit())
                && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match text.split_once('=') {
            Some((label, value)) if is_label(label) => {
                let unquoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
                Ok(Matcher { label: label.into(), value: unquoted.unwrap_or(value).into() })
            }
            _ => Err("expected a Prometheus label and its value, such as cluster=prod"),
        }
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.label, quoted(&self.value))
    }
}

/// PromQL reads every escape that JSON writes.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A matcher for any of these values, each of which stays text.
fn one_of(label: &str, values: &[&str]) -> String {
    let mut pattern = String::new();
    for (position, value) in values.iter().enumerate() {
        if position > 0 {
            pattern.push('|');
        }
        for c in value.chars() {
            if r"\.+*?()|[]{}^$".contains(c) {
                pattern.push('\\');
            }
            pattern.push(c);
        }
    }
    format!("{label}=~{}", quoted(&pattern))
}

/// The two kinds of quota, which have series of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Layer {
    /// From kube-state-metrics. A query names namespaces.
    Namespaced,
    /// From openshift-state-metrics or `quotum serve`. A query names quotas.
    ClusterWide,
}

/// What a query asks for each step. Every `max by` also folds the copies of replicated exporters into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Metric {
    /// The most that was used of each key.
    Used(Layer),
    /// The lowest limit, so that a quota which was hit and then raised shows as hit.
    Hard(Layer),
    /// The average of the requests for CPU and memory.
    MeanUsed(Layer),
    /// For how many seconds a key was above [`HIGH_PERCENT`], sampled at this interval.
    SecondsHigh(Layer, i64),
    /// The most that the pods which have not ended asked for together.
    PodPeak(Side),
    /// The most pods that had not ended. It is zero where the namespace was recorded without any.
    PodCount,
    /// The average of the pods' requests for CPU and memory.
    PodMean,
    /// The average CPU that containers really used.
    RealCpu,
    /// Their average working set.
    RealMemory,
}

/// One metric for some namespaces or cluster quotas.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub metric: Metric,
    /// Of namespaces, or for [`Layer::ClusterWide`] of quotas.
    pub names: &'a [&'a str],
    /// The keys that [`Metric::SecondsHigh`] is asked about.
    pub keys: &'a [&'a str],
    /// About how many quota keys or pods there are under those names.
    pub count: usize,
}

impl Query<'_> {
    /// About how many points the server holds in memory for each step.
    pub fn points_per_step(&self, step: Seconds) -> usize {
        let each = match self.metric {
            Metric::Used(_) | Metric::Hard(_) | Metric::MeanUsed(_) | Metric::RealCpu => 2,
            Metric::SecondsHigh(_, interval) => 4 * step.0 / interval,
            Metric::PodPeak(_) => POINTS_FOR_A_POD * step.0 / MINUTE,
            Metric::PodCount => 3 * step.0 / MINUTE,
            Metric::PodMean => POINTS_FOR_A_POD * SAMPLES_FOR_A_MEAN,
            Metric::RealMemory => 4 * SAMPLES_FOR_A_MEAN,
        };
        self.count.max(1).saturating_mul(usize::try_from(each).unwrap_or(1))
    }

    pub fn text(&self, Seconds(step): Seconds, cluster: &[Matcher]) -> String {
        let whole_step = format!("[{step}s] offset -{step}s");
        // Prometheus 2 includes both ends of a range, and would count one sample in two steps.
        let every = |interval: i64| format!("[{}s:{interval}s] offset -{step}s", step - 1);
        let (minutes, samples) = (every(MINUTE), every(step / SAMPLES_FOR_A_MEAN));
        let of_namespaces = selector(&one_of("namespace", self.names), cluster);
        let quota = |layer, filter: &str| match layer {
            Layer::Namespaced => format!("kube_resourcequota{{{of_namespaces},{filter}}}"),
            Layer::ClusterWide => {
                let of_quotas = selector(&one_of("name", self.names), cluster);
                format!("openshift_clusterresourcequota_usage{{{of_quotas},{filter}}}")
            }
        };
        let by_key = |layer| match layer {
            Layer::Namespaced => "max by (namespace, resourcequota, resource)",
            Layer::ClusterWide => "max by (name, resource)",
        };
        let phases = format!(r#"kube_pod_status_phase{{{of_namespaces},phase=~"Pending|Running|Unknown"}}"#);
        // Looking back over the whole minute finds a pod that only one scrape has seen.
        let recent_pods = format!("max by (namespace, pod) (max_over_time({phases}[1m]) == 1)");
        let containers = format!(r#"{{{of_namespaces},container!="",container!="POD"}}"#);
        let by_container = "max by (namespace, pod, container)";
        match self.metric {
            Metric::Used(layer) => {
                format!("{} (max_over_time({}{whole_step}))", by_key(layer), quota(layer, r#"type="used""#))
            }
            Metric::Hard(layer) => {
                let by_key = by_key(layer).replace("max", "min");
                format!("{by_key} (min_over_time({}{whole_step}))", quota(layer, r#"type="hard""#))
            }
            Metric::MeanUsed(layer) => {
                let used = quota(layer, r#"type="used",resource=~"cpu|memory|requests\\.cpu|requests\\.memory""#);
                format!("{} (avg_over_time({used}{whole_step}))", by_key(layer))
            }
            Metric::SecondsHigh(layer, interval) => {
                let [used, hard] = ["used", "hard"].map(|side| {
                    let filter = format!(r#"type="{side}",{}"#, one_of("resource", self.keys));
                    format!("{} ({})", by_key(layer), quota(layer, &filter))
                });
                let share = f64::from(HIGH_PERCENT) / 100.0;
                format!("{interval} * count_over_time(({used} / {hard} > {share}){})", every(interval))
            }
            Metric::PodPeak(side) => {
                let amounts =
                    format!("max_over_time(kube_pod_container_resource_{}{{{of_namespaces}}}[1m])", side.as_str());
                format!("max_over_time(({}){minutes})", sum_over_pods(&amounts, &recent_pods))
            }
            Metric::PodCount => {
                let is_recorded = format!("max_over_time(kube_namespace_status_phase{{{of_namespaces}}}{whole_step})");
                let pods = format!("max_over_time((count by (namespace) ({recent_pods})){minutes})");
                format!("{pods} or 0 * max by (namespace) ({is_recorded})")
            }
            Metric::PodMean => {
                let amounts =
                    format!(r#"kube_pod_container_resource_requests{{{of_namespaces},resource=~"cpu|memory"}}"#);
                let sum = sum_over_pods(&amounts, &format!("max by (namespace, pod) ({phases} == 1)"));
                format!("sum_over_time(({sum}){samples}) / {SAMPLES_FOR_A_MEAN}")
            }
            Metric::RealCpu => {
                let rates = format!("rate(container_cpu_usage_seconds_total{containers}{whole_step})");
                format!("sum by (namespace) ({by_container} ({rates}))")
            }
            Metric::RealMemory => {
                let sum =
                    format!("sum by (namespace) ({by_container} (container_memory_working_set_bytes{containers}))");
                format!("sum_over_time(({sum}){samples}) / {SAMPLES_FOR_A_MEAN}")
            }
        }
    }
}

fn sum_over_pods(amounts: &str, pods: &str) -> String {
    let containers = format!("max by (namespace, pod, container, resource) ({amounts})");
    format!("sum by (namespace, resource) ({containers} and on (namespace, pod) {pods})")
}

/// The inside of a selector's braces.
fn selector(first: &str, cluster: &[Matcher]) -> String {
    let mut matchers = first.to_owned();
    for matcher in cluster {
        let _ = write!(matchers, ",{matcher}");
    }
    matchers
}

/// An instant query with one series for each cluster that has one of these namespaces now.
pub(crate) fn clusters(namespaces: &[&str], cluster: &[Matcher]) -> String {
    let matchers = selector(&one_of("namespace", namespaces), cluster);
    let recent = |metric| format!("group by ({CLUSTER_LABELS}) (last_over_time({metric}{{{matchers}}}[1h]))");
    format!("{} or {}", recent("kube_resourcequota"), recent("kube_namespace_status_phase"))
}
