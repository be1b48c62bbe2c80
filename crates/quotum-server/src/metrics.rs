//! The counters that every replica keeps.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use quotum_engine::Name;

const DECISIONS: [&str; 5] = ["allowed", "denied", "warned", "retry", "malformed"];

/// They last as long as the process.
pub struct Metrics {
    decisions: Family<[(&'static str, &'static str); 1], Counter>,
    lists: Family<[(&'static str, String); 1], Counter>,
    would_refuse: Family<[(&'static str, String); 2], Counter>,
    /// The quotas and namespaces that `would_refuse` has a series for.
    on_trial: Mutex<BTreeSet<(Name, Name)>>,
    pub forwarded: Counter,
    pub expired: Counter,
    pub review_duration: Histogram,
}

/// Both are names that the API server has validated, so they need no escaping.
fn trial_labels(quota: &str, namespace: &str) -> [(&'static str, String); 2] {
    [("quota", quota.into()), ("namespace", namespace.into())]
}

impl Default for Metrics {
    fn default() -> Self {
        let (decisions, lists, would_refuse, on_trial, forwarded, expired) = Default::default();
        let review_duration = Histogram::new(exponential_buckets(0.000_062_5, 2.0, 18));
        let metrics = Self { decisions, lists, would_refuse, on_trial, forwarded, expired, review_duration };
        for decision in DECISIONS {
            metrics.decisions.get_or_create(&[("decision", decision)]).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    /// Counts one answer of the enforcing webhook.
    pub fn count_decision(&self, decision: &'static str) {
        self.decisions.get_or_create(&[("decision", decision)]).inc();
    }

    /// Counts one full list of a resource.
    pub fn count_list(&self, resource: &str) {
        self.lists.get_or_create(&[("resource", resource.into())]).inc();
    }

    /// Counts one request that a quota on trial would have refused.
    pub fn count_trial(&self, quota: &str, namespace: &str) {
        let mut on_trial = self.on_trial.lock();
        on_trial.insert((quota.into(), namespace.into()));
        self.would_refuse.get_or_create(&trial_labels(quota, namespace)).inc();
    }

    /// Drops the series of trials that have ended, and of namespaces that have left them.
    pub fn forget_trials(&self, goes_on: impl Fn(&Name, &Name) -> bool) {
        for (quota, namespace) in self.on_trial.lock().extract_if(.., |(quota, namespace)| !goes_on(quota, namespace)) {
            self.would_refuse.remove(&trial_labels(&quota, &namespace));
        }
    }

    /// A registry that holds these metrics.
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("quotum");
        registry.register("decisions", "Reviews of counted objects, by their answer", self.decisions.clone());
        registry.register("forwarded", "Reviews passed to the leader", self.forwarded.clone());
        let help = "Requests that a quota on trial would have refused";
        registry.register("trial_refusals", help, self.would_refuse.clone());
        registry.register("lists", "Full lists of a counted resource", self.lists.clone());
        registry.register("reservations_expired", "Allowed requests that failed later", self.expired.clone());
        registry.register("review_duration_seconds", "Time to answer a review", self.review_duration.clone());
        registry
    }
}
