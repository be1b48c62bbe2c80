//! The counters that every replica keeps.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

const DECISIONS: [&str; 5] = ["allowed", "denied", "warned", "retry", "malformed"];

/// They last as long as the process.
pub struct Metrics {
    decisions: Family<[(&'static str, &'static str); 1], Counter>,
    lists: Family<[(&'static str, String); 1], Counter>,
    pub forwarded: Counter,
    pub expired: Counter,
    pub review_duration: Histogram,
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
    /// Counts one answer of the enforcing webhook.
    pub fn count_decision(&self, decision: &'static str) {
        self.decisions.get_or_create(&[("decision", decision)]).inc();
    }

    /// Counts one full list of a resource.
    pub fn count_list(&self, resource: &str) {
        self.lists.get_or_create(&[("resource", resource.into())]).inc();
    }

    /// A registry that holds these metrics.
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("quotum");
        registry.register("decisions", "Reviews of counted objects, by their answer", self.decisions.clone());
        registry.register("forwarded", "Reviews passed to the leader", self.forwarded.clone());
        registry.register("lists", "Full lists of a counted resource", self.lists.clone());
        registry.register("reservations_expired", "Allowed requests that failed later", self.expired.clone());
        registry.register("review_duration_seconds", "Time to answer a review", self.review_duration.clone());
        registry
    }
}
