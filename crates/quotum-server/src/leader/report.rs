//! What is said about a quota: in its status, its applied copies and its metrics.

use std::sync::Arc;

use jiff::Timestamp;
use quotum_engine::{Name, ResourceList};
use serde::{Deserialize, Serialize};

use crate::cache::directory::{Definition, StoredQuota};
use crate::cache::state::State;
use crate::ledger::{Account, SyncState, countable_by};
use crate::settings::Mode;

/// Leaves room for the rest of the object under 1 MiB.
const MAX_NAMESPACES_BYTES: usize = 800 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub total: QuotaStatus,
    /// Sorted by name.
    pub namespaces: Vec<NamespaceStatus>,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuotaStatus {
    pub hard: Arc<ResourceList>,
    pub used: ResourceList,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamespaceStatus {
    pub namespace: Name,
    pub status: QuotaStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    reason: String,
    message: String,
    observed_generation: i64,
    last_transition_time: Timestamp,
}

pub struct Report {
    pub definition: Arc<Definition>,
    /// Not cut to size.
    pub status: Status,
    /// Some selected namespace is not proven to reach the webhook yet, and is left out.
    pub partial: bool,
}

impl Status {
    pub fn listed(&self) -> impl Iterator<Item = &Name> {
        self.namespaces.iter().map(|share| &share.namespace)
    }

    fn add_condition(&mut self, quota: &Definition, kind: &str, holds: bool, reason: &str, message: String) {
        self.conditions.push(Condition {
            kind: kind.into(),
            status: if holds { "True" } else { "False" }.into(),
            reason: reason.into(),
            message,
            observed_generation: quota.generation,
            last_transition_time: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
        });
    }

    /// A condition that has not flipped keeps its time.
    pub fn keep_times_of(&mut self, earlier: &Self) {
        for new in &mut self.conditions {
            let same = earlier.conditions.iter().find(|old| old.kind == new.kind && old.status == new.status);
            new.last_transition_time = same.map_or(new.last_transition_time, |old| old.last_transition_time);
        }
    }
}

pub fn selects_exempt_message(namespaces: &[&str]) -> String {
    format!("the selector matches {}, which quotum neither enforces nor counts", namespaces.join(" and "))
}

impl Report {
    /// `None` while the quota is still being counted or registered.
    pub fn of(state: &State, quota: &StoredQuota, mode: Mode) -> Option<Self> {
        let definition = &quota.definition;
        let account = state.ledger.account(&definition.id())?;
        let proven = state.confirmed.as_ref().filter(|scope| {
            account.resources.is_subset(&scope.resources) && (scope.records_requester || !definition.needs_requester())
        });
        let sync_states =
            account.resources.iter().filter_map(|resource| Some((resource, state.ledger.sync_state(resource)?)));
        if (proven.is_none() && !state.unreachable)
            || sync_states.clone().any(|(_, sync_state)| *sync_state == SyncState::Pending)
        {
            return None;
        }

        let amounts = amounts_of(state, account);
        let listed =
            account.watched.iter().filter(|(name, _)| proven.is_some_and(|scope| !scope.exempt.contains(*name)));
        let namespaces =
            listed.map(|(name, used)| NamespaceStatus { namespace: name.clone(), status: amounts(used) }).collect();
        let mut status = Status { total: amounts(&account.existing), namespaces, conditions: Vec::new() };

        let (enforced, reason, message) = match (&definition.invalid, state.unreachable, mode) {
            (Some(invalid), ..) => (false, "Invalid", invalid.as_str()),
            (_, true, _) => (false, "WebhookUnreachable", "the API server cannot reach quotum's webhook"),
            (_, _, Mode::Warn) => (false, "WarnMode", "quotum warns of what does not fit, and admits it"),
            (_, _, Mode::Enforce) => (true, "Enforcing", "quotum refuses what does not fit in the listed namespaces"),
        };
        status.add_condition(definition, "Enforced", enforced, reason, message.into());
        let unreadable = sync_states.filter_map(|(resource, sync_state)| match sync_state {
            SyncState::Unreadable(cause) => Some(format!("cannot count {resource}: {cause}")),
            _ => None,
        });
        let unreadable = unreadable.collect::<Vec<_>>().join("; ");
        let reason = if unreadable.is_empty() { "Counted" } else { "Unreadable" };
        status.add_condition(definition, "Counted", unreadable.is_empty(), reason, unreadable);
        let exempt = state.directory.selected_but_exempt(&definition.selector);
        if !exempt.is_empty() {
            status.add_condition(
                definition,
                "SelectsExemptNamespaces",
                true,
                "NeverEnforced",
                selects_exempt_message(&exempt),
            );
        }
        status.keep_times_of(&quota.status);
        let partial = status.namespaces.len() < account.watched.len() && !state.unreachable;
        Some(Self { definition: definition.clone(), status, partial })
    }

    /// The status, cut to what can be stored.
    pub fn storable(&self) -> Status {
        let mut status = self.status.clone();
        let mut bytes = 0;
        let too_many = status.namespaces.iter().position(|share| {
            bytes += serde_json::to_vec(share).map_or(0, |json| json.len() + 1);
            bytes > MAX_NAMESPACES_BYTES
        });
        if let Some(kept) = too_many {
            let message = format!("status.namespaces lists only the first {kept}; all are enforced and in the total");
            status.namespaces.truncate(kept);
            status.add_condition(&self.definition, "NamespacesTruncated", true, "TooLarge", message);
        }
        status
    }
}

/// Gives each key that is counted an amount, zero included, and the others none.
fn amounts_of(state: &State, account: &Account) -> impl Fn(&ResourceList) -> QuotaStatus {
    let is_counted =
        |key: &&Name| matches!(countable_by(key).and_then(|r| state.ledger.sync_state(r)), Some(SyncState::Listed(_)));
    let keys: Vec<_> = account.spec.hard.names().filter(is_counted).cloned().collect();
    let hard = Arc::new(account.spec.hard.clone());
    move |used| QuotaStatus {
        hard: hard.clone(),
        used: keys.iter().map(|key| (key.clone(), used.amount(key).clone())).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_cut_before_a_mebibyte_and_says_so() {
        let quota = serde_json::value::to_raw_value(&json!({"metadata": {"name": "team"}})).unwrap();
        let definition = StoredQuota::decode(&quota).unwrap().definition;
        let list = json!({"pods": "1", "requests.cpu": "1", "requests.memory": "1Gi"});
        let amounts: QuotaStatus = serde_json::from_value(json!({"hard": list, "used": list})).unwrap();
        let stored = |namespaces: usize| {
            let share = |index| NamespaceStatus { namespace: format!("team-{index}").into(), status: amounts.clone() };
            let status = Status { namespaces: (0..namespaces).map(share).collect(), ..Status::default() };
            Report { definition: definition.clone(), status, partial: false }.storable()
        };
        assert_eq!((stored(1000).namespaces.len(), stored(1000).conditions), (1000, Vec::new()));
        let cut = stored(10_000);
        assert!(json!(cut).to_string().len() < 1 << 20 && cut.namespaces.len() > 4000);
        assert_eq!(cut.conditions[0].kind, "NamespacesTruncated");
    }
}
