//! From a review to the ledger, and from its verdict to an answer.

use std::time::Duration;

use jiff::Timestamp;
use quotum_engine::{Cause, Name, Object, Quantity, ResourceList, names};
use quotum_plan::Level;
use serde::Deserialize;

use super::pods;
use super::wire::{Answer, Refusal, Review, WouldRefuse};
use crate::cache::Cache;
use crate::cache::state::State;
use crate::clock::Moment;
use crate::home;
use crate::ledger::{Attributes, Key, Ledger, QuotaId, Uid, Verdict, Wait, Write};
use crate::objects::{forget_verdict_on_earlier_resize, is_read_in_full, read_metadata};
use crate::status::join_some;

/// kubectl tries ten times, which then outlasts any hold.
const RETRY_HELD_SECONDS: u32 = 5;
/// A write that succeeds shows within milliseconds, so a refusal that blames reservations waits for them a little.
const WAIT_BEFORE_REFUSING: Duration = Duration::from_secs(2);
const WAIT_BEFORE_DEFERRING: Duration = Duration::from_secs(5);
/// A pod of very many containers can make a refusal longer than a status should be.
const MOST_RECORDED_CHARACTERS: usize = 800;
const NEARLY_FULL_PERCENT: u64 = Level::CRITICAL_PERCENT;

/// What the state says of a write.
pub enum Decision {
    Final(Answer),
    /// The answer, unless reservations settle within this time.
    Provisional(Answer, Duration),
    /// It takes a consistent read to say whether the name is free.
    ReadName,
    Wait(Wait),
}

/// A write under review, read as far as that needs no state.
pub struct Parsed {
    resource: Name,
    pub object: Object,
    pub old_object: Option<Object>,
}

impl Parsed {
    /// Reads only the metadata of an object that is only counted.
    pub fn read(review: &Review<'_>) -> Result<Self, Refusal> {
        let resource = review.resource_name();
        let read = |raw, is_being_resized| {
            if !is_read_in_full(&resource) {
                return read_metadata(raw).map_err(|error| Refusal::unreadable("object", &error));
            }
            let mut object = review.read(raw)?;
            forget_verdict_on_earlier_resize(&mut object, is_being_resized);
            Ok(object)
        };
        let object = read(review.object, review.sub_resource == "resize")?;
        Ok(Self { object, old_object: review.old_object.map(|raw| read(raw, false)).transpose()?, resource })
    }

    /// Whether the write can be charged yet.
    pub fn is_known_to(&self, state: &State, review: &Review<'_>) -> bool {
        state.directory.knows(&review.namespace)
            && (state.devices.has_classes || self.resource != names::RESOURCE_CLAIMS)
    }

    /// The write as the ledger sees it.
    pub fn attributes(&self, state: &State, review: &Review<'_>) -> Attributes {
        let (evaluator, now) = (&state.devices.evaluator, Some(Timestamp::now()));
        let mut request = evaluator.request(&self.object, &self.resource, now);
        // A new pod has its UID by now, but no scheduler has given it its `nodeName`.
        if let (Some(pod), None) = (self.object.pod(), &self.old_object)
            && !pod.spec.node_name.is_empty()
        {
            request.usage.traits = evaluator.pod_usage(&pod.spec).traits;
        }
        // Anyone can mark a claim as the scheduler's.
        if let Some(usage) = state.devices.usage_of_scheduled(&self.object)
            && review.user().is_control_plane()
        {
            request.usage = usage;
        }
        let write = match &self.old_object {
            Some(old) => {
                request.before = Some(evaluator.usage(old, &self.resource, now));
                Write::Update { of_version: home::version(&old.meta.resource_version) }
            }
            None => Write::Create(Uid::of(&self.object.meta.uid)),
        };
        let (resource, name) = (self.resource.clone(), self.object.meta.name.clone());
        let key = Key { namespace: review.namespace.as_ref().into(), resource, name };
        Attributes { key, write, request, dry_run: review.dry_run, name_is_free: false }
    }
}

/// Judges a write, and reserves what it allows.
pub fn decide(
    state: &mut State,
    review: &Review<'_>,
    parsed: &Parsed,
    attributes: &Attributes,
    now: Moment,
) -> Decision {
    if !state.directory.is_listed() {
        return Decision::Wait(Wait::Sync);
    }
    if let Err(refusal) = pods::check_charge(&state.ledger, review, parsed, attributes) {
        return Decision::Final(refusal.into());
    }
    let defer = |message| Answer::from(Refusal::Retry { message, seconds: RETRY_HELD_SECONDS });
    match state.ledger.admit(attributes, now) {
        Verdict::Allow => Decision::Final(allow(state, review, attributes, now)),
        Verdict::Deny { quota, cause, held } => {
            deny(wording(&state.ledger, review, &attributes.key, &quota, cause), &held)
        }
        Verdict::Inherited { quota } => Decision::Final(defer(format!(
            "the room left in cluster quota {quota} is held for up to a minute, for requests that quotum's last \
             leader may have admitted; try again"
        ))),
        Verdict::OverHalf { quota, held } => {
            let message = format!(
                "{held} of cluster quota {quota} is held by namespace {}, for requests that were admitted but are not \
                 stored, and one namespace may hold at most half of the free room; if another webhook or the server \
                 refused them, that room is free again within a minute",
                attributes.key.namespace
            );
            Decision::Provisional(defer(message), WAIT_BEFORE_DEFERRING)
        }
        Verdict::NameInUse => Decision::ReadName,
        Verdict::Wait(wait) => Decision::Wait(wait),
    }
}

fn allow(state: &mut State, review: &Review<'_>, attributes: &Attributes, now: Moment) -> Answer {
    let (key, mut answer) = (&attributes.key, Answer::default());
    for (quota, cause) in state.ledger.try_out(attributes, now) {
        let message = wording(&state.ledger, review, key, &QuotaId::Cluster(quota.clone()), cause);
        let refusal = WouldRefuse { quota, message: message.chars().take(MOST_RECORDED_CHARACTERS).collect() };
        if !attributes.dry_run {
            state.directory.record_trial(&refusal.quota, &key.namespace, &refusal.message);
        }
        answer.warnings.push(refusal.warning());
        answer.would_refuse.push(refusal);
    }
    if answer.warnings.is_empty() {
        answer.warnings = filling_up(&state.ledger, attributes);
    }
    if !answer.warnings.is_empty() && review.user().is_controller() {
        answer.warnings.clear();
    }
    answer
}

/// The server's own message, and for the budget of a node pool how to pin the pod elsewhere.
fn wording(ledger: &Ledger, review: &Review<'_>, key: &Key, quota: &QuotaId, cause: Cause) -> String {
    let message = review.wording(&key.name, cause);
    match ledger.account(quota).and_then(|account| account.spec.way_out_of_pool()) {
        Some(way_out) => format!("{message}; {way_out}"),
        None => message,
    }
}

fn deny(message: String, held: &[(Name, ResourceList)]) -> Decision {
    if held.is_empty() {
        return Decision::Final(Refusal::Forbidden(message).into());
    }
    let holders =
        held.iter().map(|(namespace, amounts)| format!("{amounts} of what is used is held by namespace {namespace}"));
    let note = format!(
        "{}, for requests that were admitted but are not stored; if they failed, that room is free again within a minute",
        join_some(holders)
    );
    // A controller's event keeps only the message, and kubectl puts a warning where it is not overlooked.
    let refusal = Refusal::Forbidden(format!("{message}; {note}"));
    Decision::Provisional(Answer { warnings: vec![note], ..refusal.into() }, WAIT_BEFORE_REFUSING)
}

/// Refuses a create as the server would, if a consistent read finds another object under its name.
pub async fn check_name(cache: &Cache, Attributes { key, write, .. }: &Attributes) -> Result<(), Refusal> {
    #[derive(Deserialize)]
    struct Existing {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        uid: String,
        deletion_timestamp: Option<String>,
    }
    let Key { resource, name, .. } = key;
    match cache.read::<Existing>(key).await {
        Ok(Some(Existing { metadata })) if *write != Write::Create(Uid::of(&metadata.uid)) => {
            let prefix = if metadata.deletion_timestamp.is_some() { "object is being deleted: " } else { "" };
            let message = format!("{prefix}{resource} {name:?} already exists");
            Err(Refusal::AlreadyExists { message, resource: resource.clone(), name: name.clone() })
        }
        Ok(_) => Ok(()),
        Err(error) => {
            tracing::warn!(%error, "cannot read whether a name is in use");
            Err(Refusal::Retry {
                message: format!("cannot tell whether {resource} {name:?} exists; try again"),
                seconds: 1,
            })
        }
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
        nearly_full(&format!("cluster quota {}", id.name()), levels)
    });
    warnings.collect()
}

/// Takes the words for a quota, and each key with what will be used of it and its limit.
pub fn nearly_full<'a>(
    quota: &str,
    levels: impl Iterator<Item = (&'a Name, Quantity, &'a Quantity)>,
) -> Option<String> {
    let high = levels.filter(|(_, used, hard)| used.times(100) > hard.times(NEARLY_FULL_PERCENT));
    let high: Vec<_> = high.map(|(key, used, hard)| format!("{key} {used} of {hard}")).collect();
    (!high.is_empty()).then(|| format!("{quota} is over {NEARLY_FULL_PERCENT}% full with this: {}", high.join(", ")))
}
