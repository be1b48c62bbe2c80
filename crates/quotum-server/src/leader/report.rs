//! What is said about a quota: in its status, its applied copies and its metrics.

use std::sync::Arc;

use quotum_engine::{Name, Release, ResourceList};
use quotum_plan::count_of;

use crate::cache::directory::{Definition, StoredQuota};
use crate::cache::scope::Scope;
use crate::cache::state::State;
use crate::context::Context;
use crate::ledger::{Account, Holders, SyncState, resources_of};
use crate::settings::Mode;
use crate::status::ConditionStatus::{False, True, Unknown};
use crate::status::{
    Condition, NamespaceStatus, QuotaStatus, Status, Summary, Trial, join_some, keep_times, selects_exempt_message,
};

/// Leaves room for the rest of the object under 1 MiB.
const MAX_NAMESPACES_BYTES: usize = 800 << 10;
const MOST_NAMESPACES_ON_TRIAL: usize = 20;

/// One quota at one moment.
pub struct Report {
    pub definition: Arc<Definition>,
    /// Not cut to size.
    pub status: Status,
    /// Some selected namespace is not proven to reach the webhook yet, and is left out.
    pub partial: bool,
}

impl Report {
    /// `None` while the quota is still being counted or registered.
    pub fn of(state: &State, quota: &StoredQuota, context: &Context) -> Option<Self> {
        let definition = &quota.definition;
        let account = state.ledger.account(&definition.id())?;
        let is_enough = |scope: &&Scope| account.resources.is_subset(&scope.resources) && scope.serves(definition);
        let proven = state.confirmed.as_ref().filter(is_enough);
        let is_being_counted = account.resources.iter().any(|resource| {
            let counted = &state.ledger.counted()[resource];
            counted.failure.is_none() && matches!(counted.sync_state, SyncState::Pending | SyncState::Behind)
        });
        // Once a status lists a namespace, an outage must no longer be able to lock its add-ons out.
        let fails_open = |namespace: &Name| proven.is_some_and(|scope| scope.on_trial.contains(namespace));
        let mut add_ons = state
            .add_ons
            .known()
            .filter(|it| account.watched.contains_key(&it.namespace) && !fails_open(&it.namespace));
        let is_registered = proven.is_some() && add_ons.all(|add_on| state.confirmed_add_ons.contains(add_on));
        if is_being_counted || (!is_registered && !state.webhook.unreachable) {
            return None;
        }

        let status_of = status_maker(state, account, context.home.release);
        let mut namespaces = Vec::new();
        for (name, used) in &account.watched {
            if proven.is_some_and(|scope| scope.reaches(name, account.mode)) {
                namespaces.push(NamespaceStatus { namespace: name.clone(), status: status_of(used) });
            }
        }
        let total = status_of(&account.existing);
        let summary = Summary { namespaces: account.watched.len(), fullest: total.fullest() };
        let partial = namespaces.len() < account.watched.len() && !state.webhook.unreachable;

        let mut conditions = vec![enforced(state, definition, context), counted(state, definition, account)];
        let exempt = state.directory.selected_but_exempt(&definition.selector);
        if !exempt.is_empty() {
            let message = selects_exempt_message(&exempt);
            conditions.push(Condition::new(
                "SelectsExemptNamespaces",
                True,
                "NeverEnforced",
                &message,
                definition.generation,
            ));
        }
        conditions.extend(state.holders.get(&definition.meta.name).map(|holders| room_held(holders, definition)));
        let trial = state.directory.trial_of(&definition.meta.name).map(|it| it.latest(MOST_NAMESPACES_ON_TRIAL));
        conditions.extend(trial.as_ref().map(|trial| would_refuse(trial, definition)));
        keep_times(&mut conditions, &quota.status.conditions);
        let status = Status { total, namespaces, conditions, summary, trial };
        Some(Self { definition: definition.clone(), status, partial })
    }

    /// The status, cut to what can be stored.
    pub fn storable(&self) -> Status {
        let Status { total, namespaces, conditions, summary, trial } = &self.status;
        let mut status = Status {
            total: total.clone(),
            namespaces: Vec::new(),
            conditions: conditions.clone(),
            summary: summary.clone(),
            trial: trial.clone(),
        };
        let mut bytes = 0;
        for entry in namespaces {
            bytes += serde_json::to_vec(entry).map_or(0, |json| json.len() + 1);
            if bytes > MAX_NAMESPACES_BYTES {
                let kept = status.namespaces.len();
                let message =
                    format!("status.namespaces lists only the first {kept}; all are enforced and in the total");
                let generation = self.definition.generation;
                status.conditions.push(Condition::new("NamespacesTruncated", True, "TooLarge", &message, generation));
                break;
            }
            status.namespaces.push(entry.clone());
        }
        status
    }
}

fn enforced(state: &State, quota: &Definition, context: &Context) -> Condition {
    let condition =
        |status, reason, message: &str| Condition::new("Enforced", status, reason, message, quota.generation);
    if let Some(cause) = &quota.invalid {
        condition(False, "Invalid", cause)
    } else if state.webhook.unreachable {
        condition(False, "WebhookUnreachable", &context.unreachable_message())
    } else if quota.mode() == Mode::Warn {
        condition(False, "WarnMode", "this quota is on trial: quotum warns of what does not fit, and admits it")
    } else if context.mode == Mode::Warn {
        condition(False, "WarnMode", "quotum warns of what does not fit, and admits it")
    } else if state.webhook.edited {
        let message = "something keeps changing quotum's webhook configuration, so some requests may pass unseen";
        condition(Unknown, "WebhookEdited", message)
    } else {
        condition(True, "Enforcing", "quotum refuses what does not fit in the listed namespaces")
    }
}

fn counted(state: &State, quota: &Definition, account: &Account) -> Condition {
    let mut failures = Vec::new();
    for resource in account.resources.iter() {
        if let Some(cause) = &state.ledger.counted()[resource].failure {
            failures.push(format!("cannot count {resource}: {cause}"));
        }
    }
    let (status, reason) = if failures.is_empty() { (True, "Counted") } else { (False, "Unreadable") };
    Condition::new("Counted", status, reason, &failures.join("; "), quota.generation)
}

/// Applied copies have the conditions too, so this names no namespace and no object.
fn would_refuse(trial: &Trial, quota: &Definition) -> Condition {
    let message = format!("it would have refused {}", count_of(trial.would_refuse, "request"));
    Condition::new("WouldRefuse", True, "OnTrial", &message, quota.generation)
}

fn room_held(holders: &Holders, quota: &Definition) -> Condition {
    let mut parts = Vec::new();
    if !holders.namespaces.is_empty() {
        let namespaces = join_some(holders.namespaces.iter().map(|name| format!("namespace {name}")));
        parts.push(format!("by {namespaces}, for requests that were admitted but are not stored"));
    }
    if holders.earlier_leader {
        parts.push("for requests that quotum's last leader may have admitted".into());
    }
    let message = format!("room is held {}; it is free again within a minute", parts.join(", and "));
    let reason = if holders.namespaces.is_empty() { "LeaderChanged" } else { "UnconfirmedRequests" };
    Condition::new("RoomHeld", True, reason, &message, quota.generation)
}

/// Gives each key that is counted an amount, zero included, and the others none.
fn status_maker(state: &State, account: &Account, release: Release) -> impl Fn(&ResourceList) -> QuotaStatus {
    let is_counted = |key: &&Name| {
        let counted: Vec<_> = resources_of(key, release).map(|resource| &state.ledger.counted()[resource]).collect();
        counted.iter().all(|counted| counted.failure.is_none())
            && counted.iter().any(|counted| matches!(counted.sync_state, SyncState::Synced(_)))
    };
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
