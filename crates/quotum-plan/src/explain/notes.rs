//! What a finding about a refusal says beyond its message: who holds the quota, and what time has to do with it.

use quotum_engine::{Cause, Overrun, counted_by};

use super::fixes;
use super::refused::RefusedObject;
use crate::simulation::RestingState;
use crate::simulation::ahead::{PileUp, PodSetId};
use crate::simulation::books::Account;
use crate::simulation::history::Limits;
use crate::wording::title_beside;
use crate::{ObjectId, Scenario, list_of};

/// How many of the stopped objects, and of the largest consumers, a finding names.
const NAMED: usize = 5;

pub fn for_group(resting: &RestingState, group: &[&RefusedObject]) -> Vec<String> {
    let (scenario, first, mut notes) = (resting.scenario(), group[0], Vec::new());
    if group.len() > 1 {
        let described = group[1..].iter().map(|refused| refused.describe_beside(scenario, first));
        notes.push(format!("also, {}", list_of(described, NAMED)));
    }
    if let Some(pile_up) = first.pile_up {
        notes.extend(on_history(scenario, first, pile_up));
    } else if let Cause::Exceeded { overruns, .. } = &first.refusal.answer.cause
        && let Some(account) = resting.books().account_of(first.refusal.by)
    {
        let account = &resting.books().accounts[account];
        notes.extend(holders(resting, account, first, &overruns[0]));
        notes.extend(on_unexplained_use(scenario, account, first, &overruns[0]));
        notes.extend(fixes::note_on_init_containers(resting, first));
    }
    notes.extend(first.refusal.by.and_then(|policy| scenario[policy].quota()?.spec.way_out_of_pool()));
    notes.extend(fixes::notes_on_added_containers(first));
    notes.extend(on_scaling_to_zero(&first.refusal.answer.cause));
    notes.extend(on_termination(first));
    notes.extend(on_meeting(scenario, first));
    if scenario.stored(first.object).is_some_and(|stored| stored.meta.patches.is_some()) {
        notes.push("others have patched its copy in the cluster, and what the manifest omits of that stays".into());
    }
    notes
}

fn on_history(scenario: &Scenario, refused: &RefusedObject, pile_up: &PileUp) -> Vec<String> {
    let mut keepers = pile_up.keepers.clone();
    keepers.sort_by(|a, b| b.1.cmp(&a.1));
    let limits = |id: PodSetId| scenario[id.object].pod_sets().get(id.position).and_then(Limits::of);
    let described = keepers.iter().map(|(id, amount)| {
        let reason = match limits(*id) {
            Some(Limits::Revisions(limit)) => format!("the current revision and {limit} old"),
            Some(Limits::Jobs { successful, failed }) => format!("{successful} successful Jobs and {failed} failed"),
            None => "Helm's history".into(),
        };
        format!("{} ({amount}, for {reason})", title_beside(&scenario[id.object], &scenario[refused.object]))
    });
    let mut notes = vec![format!("in the end {} is taken by {}", pile_up.key, list_of(described, NAMED))];
    if keepers.iter().any(|(id, _)| limits(*id).is_none()) {
        notes.push("a lower `--history-max` makes Helm keep fewer Secrets".into());
    }
    notes
}

fn on_scaling_to_zero(cause: &Cause) -> Option<String> {
    let Cause::Invalid(errors) = cause else { return None };
    let note = "Kubernetes 1.37 allows that, as does the feature gate HPAScaleToZero; for such a cluster, pass \
                `--kube-version 1.37`";
    errors.iter().any(|error| error.field == "spec.minReplicas").then(|| note.into())
}

fn on_termination(refused: &RefusedObject) -> Option<String> {
    let rollout = refused.rollout.filter(|rollout| rollout.waits_for_termination)?;
    Some(format!(
        "a terminating pod holds its quota for up to {} s, and a refused controller may back off for as long again",
        rollout.grace_seconds
    ))
}

fn on_meeting(scenario: &Scenario, refused: &RefusedObject) -> Option<String> {
    let others = refused.meets?.iter().filter(|id| **id != refused.object);
    let names = list_of(others.map(|id| title_beside(&scenario[*id], &scenario[refused.object])), NAMED);
    Some(if names.is_empty() {
        "its `activeDeadlineSeconds` lets a Job run past the next firing, and its `concurrencyPolicy` is `Allow`".into()
    } else {
        format!(
            "its schedule meets that of {names}; a refused Job waits for theirs to end, unless its deadline comes first"
        )
    })
}

/// Tells a state that lacks objects from a status that is out of date.
fn on_unexplained_use(
    scenario: &Scenario,
    account: &Account,
    refused: &RefusedObject,
    overrun: &Overrun,
) -> Option<String> {
    let (object, key) = (&scenario[refused.object], &overrun.key);
    let (_, unexplained) = account.unexplained.iter().find(|(namespace, _)| *namespace == object.meta.namespace)?;
    if !unexplained.amount(key).is_positive() {
        return None;
    }
    let mut existing = scenario.objects_in(refused.namespace?).iter().filter(|id| scenario.exists(**id));
    if existing.clone().any(|id| Some(scenario.kind(*id).resource.name.as_str()) == counted_by(key)) {
        return Some(format!(
            "`status.used` has {} of {key} that no object explains: a create that failed stays charged until the quota \
             controller counts again, within 5 minutes",
            unexplained.amount(key)
        ));
    }
    // A dump that lacks a whole kind leaves its objects in the quota's status, and the input then brings them again.
    let has_kind = existing.any(|id| scenario[*id].kind == object.kind);
    (!has_kind)
        .then(|| format!("the state holds no {}, so this one is counted twice if it exists already", object.kind))
}

enum Consumer<'a> {
    Object(ObjectId),
    /// What a status counts in a namespace beyond the objects given, or with no name in those that it does not list.
    Unexplained(&'a str),
}

/// Names what takes up the key that ran out, largest first.
fn holders(resting: &RestingState, account: &Account, refused: &RefusedObject, overrun: &Overrun) -> Option<String> {
    let (scenario, key) = (resting.scenario(), &overrun.key);
    let objects = resting.holders(account, key).map(|(id, amount)| (amount, Consumer::Object(id)));
    let unexplained = account
        .unexplained
        .iter()
        .map(|(namespace, used)| (used.amount(key).clone(), Consumer::Unexplained(namespace)));
    let mut held: Vec<_> = objects.chain(unexplained).filter(|(amount, _)| amount.is_positive()).collect();
    held.sort_by(|a, b| b.0.cmp(&a.0));
    let names = held.iter().map(|(amount, holder)| match holder {
        Consumer::Object(id) => format!("{} ({amount})", title_beside(&scenario[*id], &scenario[refused.object])),
        Consumer::Unexplained("") => format!("other namespaces ({amount})"),
        Consumer::Unexplained(namespace) => format!("other objects in {namespace} ({amount})"),
    });
    (!held.is_empty()).then(|| format!("{key} is taken by {}", list_of(names, NAMED)))
}
