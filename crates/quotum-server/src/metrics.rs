//! What `/metrics` shows.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::leader::report::{QuotaStatus, Report};
use crate::review::Refusal;

const DECISIONS: [&str; 5] = ["allowed", "denied", "warned", "retry", "malformed"];

pub struct Metrics {
    decisions: Family<[(&'static str, &'static str); 1], Counter>,
    lists: Family<[(&'static str, String); 1], Counter>,
    pub forwarded: Counter,
    pub expired: Counter,
    pub review_duration: Histogram,
}

/// What only a leader knows.
#[derive(Default)]
pub struct Gauges {
    pub leading: bool,
    pub reachable: bool,
    pub reservations: usize,
    pub objects: usize,
    pub unreadable: usize,
    pub reports: Vec<Arc<Report>>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (decisions, lists, forwarded, expired) = Default::default();
        let review_duration = Histogram::new(exponential_buckets(0.000_062_5, 2.0, 18));
        let metrics = Self { decisions, lists, forwarded, expired, review_duration };
        for decision in DECISIONS {
            metrics.decisions.get_or_create(&[("decision", decision)]).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    /// `softened` says that a refusal only became a warning.
    pub fn count(&self, refusal: Option<&Refusal>, softened: bool) {
        let decision = match (refusal, softened) {
            (None, _) | (Some(Refusal::Retry { .. }), true) => "allowed",
            (Some(_), true) => "warned",
            (Some(Refusal::Forbidden(_) | Refusal::Invalid(_)), _) => "denied",
            (Some(Refusal::Retry { .. }), _) => "retry",
            (Some(Refusal::Malformed(_)), _) => "malformed",
        };
        self.decisions.get_or_create(&[("decision", decision)]).inc();
    }

    pub fn count_list(&self, resource: &str) {
        self.lists.get_or_create(&[("resource", resource.into())]).inc();
    }

    pub fn encode(&self, gauges: Gauges) -> String {
        let mut registry = Registry::default();
        let own = registry.sub_registry_with_prefix("quotum");
        own.register("decisions", "Reviews of counted objects, by their answer", self.decisions.clone());
        own.register("forwarded", "Reviews passed to the leader", self.forwarded.clone());
        own.register("lists", "Full lists of a counted resource", self.lists.clone());
        own.register("reservations_expired", "Allowed requests that failed later", self.expired.clone());
        own.register("review_duration_seconds", "Time to answer a review", self.review_duration.clone());
        for (name, help, value) in [
            ("leader", "Whether this replica holds the lease", gauges.leading.into()),
            ("webhook_reachable", "Whether the leader's probes get through", gauges.reachable.into()),
            ("reservations", "Allowed requests that the watch has not shown yet", gauges.reservations),
            ("watched_objects", "Objects in the ledger", gauges.objects),
            ("unreadable_kinds", "Counted resources that cannot be listed", gauges.unreadable),
        ] {
            own.register(name, help, ConstGauge::new(value as u64));
        }
        registry.register_collector(Box::new(Quotas(gauges.reports)));
        let mut encoded = String::new();
        text::encode(&mut encoded, &registry).expect("a string takes any text");
        encoded
    }
}

type Labels = Vec<(String, String)>;
/// Each series of one quota, without its `name` label.
type Series = Vec<(Labels, f64)>;

/// The series of openshift-state-metrics.
struct Quotas(Vec<Arc<Report>>);

impl fmt::Debug for Quotas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} quotas", self.0.len())
    }
}

impl Collector for Quotas {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut family = |name: &str, help, series: fn(&Report) -> Series| {
            let name = format!("openshift_clusterresourcequota_{name}");
            let mut family = encoder.encode_descriptor(&name, help, None, MetricType::Gauge)?;
            for report in &self.0 {
                for (mut labels, value) in series(report) {
                    labels.insert(0, ("name".into(), report.definition.meta.name.to_string()));
                    family.encode_family(&labels)?.encode_gauge(&value)?;
                }
            }
            Ok(())
        };
        family("usage", "Limits and usage over all selected namespaces", |report| usage(&[], &report.status.total))?;
        family("namespace_usage", "Limits, and the usage of one namespace", |report| {
            let shares = report.status.namespaces.iter();
            shares.flat_map(|share| usage(&[("namespace", &share.namespace)], &share.status)).collect()
        })?;
        family("selector", "The terms that select namespaces", selector)?;
        family("labels", "The quota's own labels", own_labels)?;
        family("created", "When the quota was created, in Unix time", |report| {
            let created = report.definition.meta.creation_timestamp;
            Series::from_iter(created.map(|time| (Labels::new(), time.as_duration().as_secs_f64())))
        })
    }
}

fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

fn usage(place: &[(&str, &str)], amounts: &QuotaStatus) -> Series {
    let mut series = Series::new();
    for (kind, list) in [("hard", &*amounts.hard), ("used", &amounts.used)] {
        for (resource, amount) in list.iter() {
            series.push((labels(&[place, &[("resource", resource), ("type", kind)]].concat()), amount.to_f64()));
        }
    }
    series
}

fn selector(report: &Report) -> Series {
    let selector = &report.definition.selector;
    let pair = |kind, (key, value)| labels(&[("type", kind), ("key", key), ("value", value)]);
    let mut terms: Vec<_> = selector.annotations.iter().map(|term| pair("annotation", term)).collect();
    if let Some(by_label) = &selector.labels {
        terms.extend(by_label.match_labels.iter().map(|term| pair("match-labels", term)));
        terms.extend(by_label.match_expressions.iter().map(|term| {
            let values = term.values.join(",");
            labels(&[
                ("type", "match-expressions"),
                ("operator", &term.operator),
                ("key", &term.key),
                ("values", &values),
            ])
        }));
    }
    // A series that is exposed twice fails the whole scrape.
    terms.sort();
    terms.dedup();
    terms.into_iter().map(|term| (term, 1.0)).collect()
}

fn own_labels(report: &Report) -> Series {
    let name = |key: &str| format!("label_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let mut labels: Labels =
        report.definition.meta.labels.iter().map(|(key, value)| (name(key), value.into())).collect();
    labels.sort();
    labels.dedup_by(|next, kept| next.0 == kept.0);
    vec![(labels, 1.0)]
}
