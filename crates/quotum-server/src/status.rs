//! The statuses of cluster quotas and NamespaceDefaults, as they are stored.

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

/// What a quota on trial would have refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Trial {
    pub would_refuse: u64,
    /// Sorted by name.
    pub namespaces: Vec<NamespaceTrial>,
}

/// The same in one namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamespaceTrial {
    pub namespace: Name,
    pub would_refuse: u64,
    pub last_time: Timestamp,
    pub last_message: String,
}

/// What has become of a NamespaceDefaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DefaultsStatus {
    pub namespaces: usize,
    pub left_alone: Vec<LeftAlone>,
    pub conditions: Vec<Condition>,
}

/// An object that somebody else wrote or edited, and that a template gives way to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftAlone {
    pub namespace: Name,
    pub kind: Name,
    pub name: Name,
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
            last_transition_time: this_second(),
        }
    }
}

impl Status {
    /// The namespaces in which the quota is promised to be enforced.
    pub fn listed(&self) -> impl Iterator<Item = &Name> {
        self.namespaces.iter().map(|entry| &entry.namespace)
    }
}

/// A condition that has not flipped keeps its time.
pub fn keep_times(conditions: &mut [Condition], earlier: &[Condition]) {
    for new in conditions {
        if let Some(same) = earlier.iter().find(|old| old.kind == new.kind && old.status == new.status) {
            new.last_transition_time = same.last_transition_time;
        }
    }
}

/// The time, as precisely as Kubernetes keeps it.
fn this_second() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl Trial {
    /// Counts one request.
    pub fn record(&mut self, namespace: &Name, message: &str) {
        let position = self.namespaces.binary_search_by(|entry| entry.namespace.cmp(namespace)).unwrap_or_else(|gap| {
            self.namespaces.insert(gap, NamespaceTrial { namespace: namespace.clone(), ..NamespaceTrial::default() });
            gap
        });
        let entry = &mut self.namespaces[position];
        (entry.last_time, entry.last_message) = (this_second(), message.into());
        entry.would_refuse += 1;
        self.would_refuse += 1;
    }

    /// With only the namespaces that had a request last.
    pub fn latest(&self, most: usize) -> Self {
        let mut latest: Vec<_> = self.namespaces.iter().collect();
        latest.sort_by_key(|entry| std::cmp::Reverse(entry.last_time));
        latest.truncate(most);
        latest.sort_by_key(|entry| &entry.namespace);
        Self { would_refuse: self.would_refuse, namespaces: latest.into_iter().cloned().collect() }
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
