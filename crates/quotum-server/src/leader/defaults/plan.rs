//! What is out of line with the NamespaceDefaults, and what each one's status should say.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;
use quotum_engine::namespace_defaults::{Action, Decision, PolicyKind};
use quotum_engine::{Meta, Name, Object};
use serde_json::Value;

use super::Attempts;
use crate::cache::policies::StoredDefaults;
use crate::cache::state::State;
use crate::status::ConditionStatus::{False, True};
use crate::status::{Condition, DefaultsStatus, LeftAlone, keep_times};

/// After this many writes the plan is made again, so that a new namespace never waits behind a change to all.
const JOBS_A_ROUND: usize = 64;
const MOST_LEFT_ALONE: usize = 20;

/// One write in one namespace.
pub struct Job {
    pub namespace: Name,
    pub kind: PolicyKind,
    /// The resourceVersion of the object that is there, if any, and the generation of its template.
    pub seen: (Name, i64),
    /// `None` deletes.
    pub manifest: Option<Value>,
    /// The spec that quotum wrote last. `None` creates.
    pub written: Option<Value>,
    /// Whether it deletes what a NamespaceDefaults made that is gone.
    pub has_lost_its_source: bool,
}

/// One round's work.
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Those that differ from what is stored.
    pub statuses: BTreeMap<Name, DefaultsStatus>,
    /// Whether nothing is left to do until the cluster changes.
    pub is_settled: bool,
}

/// How one NamespaceDefaults fares over all namespaces.
#[derive(Default)]
struct Tally {
    namespaces: usize,
    left_alone: Vec<LeftAlone>,
    is_being_written: bool,
    failure: Option<String>,
}

/// A namespace that is out of line in one kind.
struct Outdated<'a> {
    namespace: &'a Meta,
    kind: PolicyKind,
    decision: Decision<'a>,
    action: Action<'a>,
    has_lost_its_source: bool,
}

impl Plan {
    /// `lacking` names a right that the enforcer needs and does not have. Attempts that have served are forgotten.
    /// What was made before `spared_before` outlasts its NamespaceDefaults.
    pub fn of(state: &State, attempts: &mut Attempts, lacking: Option<&str>, spared_before: Timestamp) -> Self {
        let (outdated, mut tallies) = survey(state, spared_before);
        let mut earlier = std::mem::take(attempts);
        let (mut due, is_in_line) = (Vec::new(), outdated.is_empty());
        for it in outdated {
            let key = (it.namespace.name.clone(), it.kind);
            let attempt = earlier.remove(&key).filter(|attempt| attempt.seen == it.seen());
            if let Some((source, _)) = it.decision.wanted {
                let tally = tallies.entry(&source.meta.name).or_default();
                match attempt.as_ref().and_then(|attempt| attempt.failure.as_ref()) {
                    Some(failure) => _ = tally.failure.get_or_insert_with(|| format!("in {}: {failure}", key.0)),
                    None => tally.is_being_written = true,
                }
            }
            if lacking.is_none() && attempt.as_ref().is_none_or(|attempt| Instant::now() >= attempt.not_again_before) {
                due.push(it);
            }
            attempts.extend(attempt.map(|attempt| (key, attempt)));
        }
        due.sort_by_key(|it| (!matches!(it.action, Action::Create(..)), Reverse(it.namespace.creation_timestamp)));

        let mut statuses = BTreeMap::new();
        for (name, stored) in &state.policies.defaults {
            let status = tallies.remove(name).unwrap_or_default().status(stored, lacking);
            statuses.extend(status.filter(|status| *status != stored.status).map(|status| (name.clone(), status)));
        }
        let waits_for_rights = lacking.is_some() && !state.policies.defaults.is_empty();
        let is_settled = is_in_line && statuses.is_empty() && !waits_for_rights;
        Self { jobs: due.iter().take(JOBS_A_ROUND).map(Outdated::job).collect(), statuses, is_settled }
    }
}

fn survey(
    State { directory, policies, .. }: &State,
    spared_before: Timestamp,
) -> (Vec<Outdated<'_>>, BTreeMap<&Name, Tally>) {
    let usable = policies.defaults.values().filter(|stored| stored.invalid.is_none()).map(|stored| &stored.object);
    let source_of = |written: &Object| policies.defaults.get(written.defaults_source()?);
    let is_frozen = |written: &Object| source_of(written).is_some_and(|source| source.invalid.is_some());
    let is_old = |written: &Object| written.meta.creation_timestamp < Some(spared_before);
    let (mut outdated, mut tallies) = (Vec::new(), BTreeMap::<&Name, Tally>::new());
    for (name, namespace) in &directory.namespaces {
        if namespace.deletion_timestamp.is_some() || directory.never_enforced.contains(name) {
            continue;
        }
        let mut counted_for = None;
        for kind in PolicyKind::BOTH {
            let decision = Decision::of(kind, namespace, usable.clone(), policies.in_namespace(name).iter());
            if let Some((source, _)) = decision.wanted {
                let tally = tallies.entry(&source.meta.name).or_default();
                tally.namespaces += usize::from(counted_for != Some(&source.meta.name));
                counted_for = Some(&source.meta.name);
                if let Some(theirs) = decision.gives_way_to
                    && tally.left_alone.len() < MOST_LEFT_ALONE
                {
                    let (kind, own_name) = (theirs.kind.clone(), theirs.meta.name.clone());
                    tally.left_alone.push(LeftAlone { namespace: name.clone(), kind, name: own_name });
                }
            }
            let Some(action) = decision.action() else { continue };
            let has_lost_its_source = decision.wanted.is_none() && decision.written.and_then(source_of).is_none();
            if !decision.written.is_some_and(|written| is_frozen(written) || has_lost_its_source && is_old(written)) {
                outdated.push(Outdated { namespace, kind, decision, action, has_lost_its_source });
            }
        }
    }
    (outdated, tallies)
}

impl Outdated<'_> {
    fn seen(&self) -> (Name, i64) {
        let version = self.decision.written.map(|written| written.meta.resource_version.clone());
        (version.unwrap_or_default(), self.decision.wanted.map_or(0, |(source, _)| source.meta.generation))
    }

    fn job(&self) -> Job {
        let namespace = self.namespace.name.clone();
        let manifest = match self.action {
            Action::Create(source, template) | Action::Update(source, template) => {
                Some(template.manifest(&source.meta.name, &namespace))
            }
            Action::Delete => None,
        };
        let written = self.decision.written.and_then(Object::unedited_defaults);
        Job {
            namespace,
            kind: self.kind,
            seen: self.seen(),
            manifest,
            written,
            has_lost_its_source: self.has_lost_its_source,
        }
    }
}

impl Tally {
    /// `None` while writes are under way, which is soon over.
    fn status(self, stored: &StoredDefaults, lacking: Option<&str>) -> Option<DefaultsStatus> {
        let (holds, reason, message) = match (&stored.invalid, lacking, self.failure) {
            (Some(cause), ..) => (False, "Invalid", cause.clone()),
            (_, Some(right), _) => (
                False,
                "Forbidden",
                format!("quotum may not {right}; install its chart with namespaceDefaults.enabled=true"),
            ),
            (.., Some(failure)) => (False, "Refused", failure),
            _ if self.is_being_written => return None,
            _ => (True, "Applied", "each selected namespace has the objects, or its own in their place".into()),
        };
        let mut conditions = vec![Condition::new("Applied", holds, reason, &message, stored.object.meta.generation)];
        keep_times(&mut conditions, &stored.status.conditions);
        Some(DefaultsStatus { namespaces: self.namespaces, left_alone: self.left_alone, conditions })
    }
}
