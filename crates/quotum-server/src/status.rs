//! The status of a cluster quota, as it is stored.

use std::sync::Arc;

use jiff::Timestamp;
use quotum_engine::{Name, Quantity, ResourceList};
use serde::{Deserialize, Serialize};

/// Says what an applied copy was made from, so that the watch on the copies needs only their metadata.
pub const DIGEST_ANNOTATION: &str = "quotum.internal/digest";
/// A longer key is cut in the summary, so that kubectl's table fits a terminal.
const MAX_SUMMARY_KEY: usize = 28;

/// OpenShift's fields, with conditions and a summary added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub total: QuotaStatus,
    /// Sorted by name.
    pub namespaces: Vec<NamespaceStatus>,
    pub conditions: Vec<Condition>,
    pub summary: Summary,
}

/// The limits, and what is used of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuotaStatus {
    pub hard: Arc<ResourceList>,
    pub used: ResourceList,
}

/// What one namespace uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamespaceStatus {
    pub namespace: Name,
    pub status: QuotaStatus,
}

/// The columns of `kubectl get`, which can print a field but compute nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    /// How many namespaces the quota binds.
    pub namespaces: usize,
    /// The resource of which the largest part is used, as `requests.cpu 12/16`.
    pub fullest: String,
}

/// The value of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

/// A standard Kubernetes condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    status: ConditionStatus,
    reason: String,
    message: String,
    observed_generation: i64,
    last_transition_time: Timestamp,
}

impl Condition {
    /// A condition of the quota's `generation` that has begun to hold now.
    pub fn new(kind: &str, status: ConditionStatus, reason: &str, message: &str, generation: i64) -> Self {
        Self {
            kind: kind.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            observed_generation: generation,
            last_transition_time: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
        }
    }
}

impl Status {
    /// The namespaces in which the quota is promised to be enforced.
    pub fn listed(&self) -> impl Iterator<Item = &Name> {
        self.namespaces.iter().map(|entry| &entry.namespace)
    }

    /// A condition that has not flipped keeps its time.
    pub fn keep_times_of(&mut self, earlier: &Self) {
        for new in &mut self.conditions {
            if let Some(same) = earlier.conditions.iter().find(|old| old.kind == new.kind && old.status == new.status) {
                new.last_transition_time = same.last_transition_time;
            }
        }
    }
}

impl QuotaStatus {
    /// The key of which the largest part is used. Of equals, the first.
    pub fn fullest_key(&self) -> Option<&Name> {
        let part = |(key, used): &(&Name, &Quantity)| {
            if used.is_zero() { 0.0 } else { used.to_f64() / self.hard.amount(key).to_f64() }
        };
        self.used.iter().rev().max_by(|a, b| part(a).total_cmp(&part(b))).map(|(key, _)| key)
    }

    /// The text of [`Summary::fullest`].
    pub fn fullest(&self) -> String {
        let Some(key) = self.fullest_key() else { return String::new() };
        let mut shown = key.to_string();
        if key.chars().count() > MAX_SUMMARY_KEY {
            shown = key.chars().take(MAX_SUMMARY_KEY - 3).chain("...".chars()).collect();
        }
        format!("{shown} {}/{}", self.used.amount(key), self.hard.amount(key))
    }
}

/// Says that a selector matches namespaces which are never enforced.
pub fn selects_exempt_message(namespaces: &[&str]) -> String {
    format!("the selector matches {}, which quotum neither enforces nor counts", namespaces.join(" and "))
}

/// Joins the first few items, and counts the others.
pub fn join_some(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    let others = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(" and ");
    if others == 0 { shown } else { format!("{shown} and {others} more") }
}
