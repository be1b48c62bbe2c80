//! From a review to the ledger, and from its verdict to an answer.

use jiff::Timestamp;
use quotum_engine::{Name, Quantity, Request, Usage};
use quotum_plan::Level;

use super::{Answer, Refusal, Review};
use crate::cache::state::State;
use crate::clock::Moment;
use crate::home;
use crate::ledger::{Attributes, Key, Ledger, Uid, Verdict, Wait, Write};
use crate::objects::{is_read_in_full, read_metadata};

/// kubectl tries ten times, which then outlasts the hold for an earlier leader.
const RETRY_INHERITED_SECONDS: u32 = 5;
const NEARLY_FULL_PERCENT: u64 = Level::CRITICAL_PERCENT;

pub fn read(review: &Review<'_>) -> Result<Attributes, Refusal> {
    let resource = review.resource_name();
    let now = Some(Timestamp::now());
    let read = |raw| {
        if is_read_in_full(&resource) {
            review.read(raw)
        } else {
            read_metadata(raw).map_err(|error| Refusal::unreadable("object", &error))
        }
    };
    let object = read(review.object)?;
    let mut request = Request::of(&object, &resource, now);
    let write = match review.old_object.map(read).transpose()? {
        Some(old) => {
            request.before = Some(Usage::of(&old, &resource, now));
            Write::Update { of_version: home::version(&old.meta.resource_version) }
        }
        None => Write::Create(Uid::of(&object.meta.uid)),
    };
    let key = Key { namespace: review.namespace.as_ref().into(), resource, name: object.meta.name };
    Ok(Attributes { key, write, request, dry_run: review.dry_run })
}

pub fn decide(state: &mut State, review: &Review<'_>, attributes: &Attributes, now: Moment) -> Result<Answer, Wait> {
    // A namespace can be used the moment it exists, a little before the watch shows it.
    if !state.directory.is_listed() || !state.directory.namespaces.contains_key(&attributes.key.namespace) {
        return Err(Wait::List);
    }
    match state.ledger.admit(attributes, now) {
        Verdict::Allow => {
            let mut warnings = filling_up(&state.ledger, attributes);
            if !warnings.is_empty() && review.user().is_controller() {
                warnings.clear();
            }
            Ok(Answer::warn(warnings))
        }
        Verdict::Deny { cause, unseen } => {
            let held = format!(
                "{unseen} of what is used belongs to requests that were admitted but are not stored yet; \
                 if they failed, that room is free again within a minute"
            );
            let warnings = Vec::from_iter((!unseen.is_empty()).then_some(held));
            Ok(Answer { warnings, ..Refusal::Forbidden(review.wording(&attributes.key.name, cause)).into() })
        }
        Verdict::Inherited { quota } => {
            let message = format!(
                "the room left in cluster quota {quota} is held for up to a minute, for requests that quotum's last \
                 leader may have admitted; try again"
            );
            Ok(Refusal::Retry { message, seconds: RETRY_INHERITED_SECONDS }.into())
        }
        Verdict::Wait(wait) => Err(wait),
    }
}

/// A warning for each cluster quota that an admitted write leaves nearly full.
fn filling_up(ledger: &Ledger, attributes: &Attributes) -> Vec<String> {
    let accounts = ledger.accounts_of(&attributes.key.namespace).filter(|(id, _)| id.is_cluster());
    let warnings = accounts.filter_map(|(id, account)| {
        let levels = account.spec.demand(&attributes.request).map(|(key, demand)| {
            let charged = account.charged.amount(key);
            (key, if attributes.dry_run { charged + &demand } else { charged.clone() }, account.spec.hard.amount(key))
        });
        nearly_full(id.name(), levels)
    });
    warnings.collect()
}

/// Takes each key with what will be used of it and its limit.
pub fn nearly_full<'a>(
    quota: &str,
    levels: impl Iterator<Item = (&'a Name, Quantity, &'a Quantity)>,
) -> Option<String> {
    let high = levels.filter(|(_, used, hard)| used.times(100) > hard.times(NEARLY_FULL_PERCENT));
    let high: Vec<_> = high.map(|(key, used, hard)| format!("{key} {used} of {hard}")).collect();
    (!high.is_empty())
        .then(|| format!("cluster quota {quota} is over {NEARLY_FULL_PERCENT}% full with this: {}", high.join(", ")))
}
