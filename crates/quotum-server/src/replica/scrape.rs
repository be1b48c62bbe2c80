//! The text of `/metrics`. A large quota has tens of megabytes of it, so it is made piece by piece as it is sent.

use std::fmt::Write;
use std::iter;
use std::sync::{Arc, Weak};

use prometheus_client::encoding::text;
use prometheus_client::metrics::gauge::ConstGauge;
use quotum_engine::Name;

use crate::clock;
use crate::context::Context;
use crate::leader::{Report, Term};
use crate::status::QuotaStatus;

/// Of the text that [`pieces`] makes.
pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The quotas' series are those of openshift-state-metrics.
const PREFIX: &str = "openshift_clusterresourcequota";

type WriteSeries = fn(&Report, &mut Series);

/// The name and help of each family that has few series for a quota, and what writes those.
const FAMILIES: [(&str, &str, WriteSeries); 4] = [
    ("usage", "Limits and usage over all selected namespaces", |report, series| {
        series.usage(&[], &report.status.total);
    }),
    ("selector", "The terms that select namespaces", selector),
    ("labels", "The quota's own labels", own_labels),
    ("created", "When the quota was created, in Unix time", created),
];

/// The pieces of one scrape. It holds no report between two of them, so a slow reader keeps no old one alive.
pub fn pieces(context: &Context, term: Option<&Arc<Term>>) -> impl Iterator<Item = String> + Send + use<> {
    let names = term.map(|term| term.reports.lock().keys().cloned().collect::<Vec<_>>()).unwrap_or_default();
    let term = term.map(Arc::downgrade).unwrap_or_default();
    let quotas = names.into_iter().map(move |name| Quota { term: term.clone(), name });

    let for_namespaces = quotas.clone().flat_map(Quota::namespace_usage);
    let for_quotas = FAMILIES.into_iter().flat_map(move |(family, help, write)| {
        iter::once(header(family, help)).chain(quotas.clone().filter_map(move |quota| quota.series(family, write)))
    });
    iter::once(own_metrics(context))
        .chain(for_quotas)
        .chain([header("namespace_usage", "Limits, and the usage of one namespace")])
        .chain(for_namespaces)
        .chain(["# EOF\n".into()])
}

fn own_metrics(context: &Context) -> String {
    let mut registry = context.metrics.registry();
    let state = context.cache.state.lock();
    let (ledger, counted) = (&state.ledger, state.ledger.counted());
    let is_leading = ledger.in_tenure(clock::now());
    let is_reachable = is_leading && state.confirmed.is_some() && !state.webhook.unreachable;
    for (name, help, value) in [
        ("leader", "Whether this replica holds the lease", is_leading.into()),
        ("webhook_reachable", "Whether the leader's probes get through", is_reachable.into()),
        ("reservations", "Allowed requests that the watch has not shown yet", ledger.unsettled()),
        ("watched_objects", "Objects in the ledger", counted.keys().map(|resource| ledger.objects(resource)).sum()),
        (
            "unreadable_kinds",
            "Counted resources that cannot be listed",
            counted.values().flat_map(|c| &c.failure).count(),
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value as u64));
    }
    drop(state);
    let mut encoded = String::new();
    text::encode_registry(&mut encoded, &registry).expect("a string takes any text");
    encoded
}

fn header(family: &str, help: &str) -> String {
    format!("# HELP {PREFIX}_{family} {help}\n# TYPE {PREFIX}_{family} gauge\n")
}

/// Finds a quota's latest report, for as long as the term lasts.
#[derive(Clone)]
struct Quota {
    term: Weak<Term>,
    name: Name,
}

impl Quota {
    fn report(&self) -> Option<Arc<Report>> {
        self.term.upgrade()?.reports.lock().get(&self.name).cloned()
    }

    fn series(&self, family: &'static str, write: WriteSeries) -> Option<String> {
        let mut series = Series { family, quota: &self.name, text: String::new() };
        write(&*self.report()?, &mut series);
        Some(series.text)
    }

    /// One piece for each namespace. Going by name repeats none, even if the report changes meanwhile.
    fn namespace_usage(self) -> impl Iterator<Item = String> {
        let mut last = Name::default();
        iter::from_fn(move || {
            let report = self.report()?;
            let entries = &report.status.namespaces;
            let entry = entries.get(entries.partition_point(|entry| entry.namespace <= last))?;
            last.clone_from(&entry.namespace);
            let mut series = Series { family: "namespace_usage", quota: &self.name, text: String::new() };
            series.usage(&[("namespace", &entry.namespace)], &entry.status);
            Some(series.text)
        })
    }
}

/// The lines of one quota in one family.
struct Series<'a> {
    family: &'static str,
    quota: &'a str,
    text: String,
}

impl Series<'_> {
    fn add(&mut self, labels: &[(&str, &str)], value: f64) {
        self.text.extend([PREFIX, "_", self.family]);
        let mut separator = "{";
        for (key, value) in [("name", self.quota)].iter().chain(labels) {
            self.text.extend([separator, key, "=\""]);
            for character in value.chars() {
                match character {
                    '\n' => self.text.push_str("\\n"),
                    '\\' | '"' => self.text.extend(['\\', character]),
                    _ => self.text.push(character),
                }
            }
            self.text.push('"');
            separator = ",";
        }
        writeln!(self.text, "}} {value:?}").expect("a string takes any text");
    }

    fn usage(&mut self, place: &[(&str, &str)], status: &QuotaStatus) {
        for (kind, list) in [("hard", &*status.hard), ("used", &status.used)] {
            for (resource, amount) in list.iter() {
                self.add(&[place, &[("resource", resource), ("type", kind)]].concat(), amount.to_f64());
            }
        }
    }
}

fn selector(report: &Report, series: &mut Series) {
    let selector = &report.definition.selector;
    for (key, value) in selector.annotations.iter() {
        series.add(&[("type", "annotation"), ("key", key), ("value", value)], 1.0);
    }
    let Some(by_label) = &selector.labels else { return };
    for (key, value) in by_label.match_labels.iter() {
        series.add(&[("type", "match-labels"), ("key", key), ("value", value)], 1.0);
    }
    // A series that is exposed twice fails the whole scrape.
    let mut terms: Vec<_> =
        by_label.match_expressions.iter().map(|e| (&e.operator, &e.key, e.values.join(","))).collect();
    terms.sort();
    terms.dedup();
    for (operator, key, values) in terms {
        series.add(&[("type", "match-expressions"), ("operator", operator), ("key", key), ("values", &values)], 1.0);
    }
}

fn own_labels(report: &Report, series: &mut Series) {
    let name = |key: &str| format!("label_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let mut labels: Vec<_> = report.definition.meta.labels.iter().map(|(key, value)| (name(key), value)).collect();
    labels.sort();
    labels.dedup_by(|next, kept| next.0 == kept.0);
    series.add(&labels.iter().map(|(key, value)| (key.as_str(), *value)).collect::<Vec<_>>(), 1.0);
}

fn created(report: &Report, series: &mut Series) {
    if let Some(time) = report.definition.meta.creation_timestamp {
        series.add(&[], time.as_duration().as_secs_f64());
    }
}

#[test]
fn the_value_of_a_label_stays_text() {
    let mut series = Series { family: "selector", quota: "team", text: String::new() };
    series.add(&[("value", "a\"} 1\nb\\")], 1.0);
    assert_eq!(series.text, "openshift_clusterresourcequota_selector{name=\"team\",value=\"a\\\"} 1\\nb\\\\\"} 1.0\n");
}
