//! The enforcing webhook without a cluster, a network or a clock.

use std::time::Duration;

use quotum_engine::{Object, Release};
use serde_json::value::RawValue;

use crate::cache::directory::{Listed, StoredQuota};
use crate::cache::state::State;
use crate::clock::Moment;
use crate::ledger::{Handover, Wait};
use crate::review::enforcement::{self, Decision, Parsed};
use crate::review::{Answer, Hook, Refusal, Review};

const NOW: Moment = Duration::from_secs(1);

/// A leader's review handler over one namespace and one cluster quota, for fuzzing and tests.
pub struct Reviewer(State);

impl Reviewer {
    /// Takes a Namespace and a ClusterResourceQuota as JSON. Nothing is used at first.
    pub fn new(namespace: &str, quota: &str) -> serde_json::Result<Self> {
        let mut state = State::new(Release::default(), &[]);
        state.begin_term(Handover::default(), NOW);
        let State { directory, ledger, .. } = &mut state;
        let namespace = Object::read_new("v1", "Namespace", serde_json::from_str::<&RawValue>(namespace)?)?;
        directory.put_namespace(ledger, namespace.meta);
        directory.put_quota(ledger, StoredQuota::decode(serde_json::from_str(quota)?)?);
        directory.listed = Listed { namespaces: true, cluster_quotas: true, own_quotas: true };
        for resource in ledger.counted().clone().keys() {
            ledger.list_started(resource, NOW);
            ledger.list_done(resource, 1);
        }
        Ok(Self(state))
    }

    /// Answers any bytes with an AdmissionReview. What it allows stays reserved.
    pub fn review(&mut self, body: &[u8]) -> Vec<u8> {
        match Review::parse(body) {
            Ok(review) => self.answer(&review).unwrap_or_else(Answer::from).encode(&review.uid),
            Err(refusal) => Answer::from(refusal).encode(""),
        }
    }

    fn answer(&mut self, review: &Review<'_>) -> Result<Answer, Refusal> {
        let parsed = Parsed::read(review)?;
        if !parsed.is_known_to(&self.0, review) {
            return Ok(Hook::Enforce.not_ready());
        }
        let mut attributes = parsed.attributes(&self.0, review);
        loop {
            match enforcement::decide(&mut self.0, review, &parsed, &attributes, NOW) {
                Decision::Final(answer) | Decision::Provisional(answer, _) => return Ok(answer),
                // Nothing is ever stored here.
                Decision::ReadName => attributes.name_is_free = true,
                Decision::Wait(Wait::Sync | Wait::Definition) => return Ok(Hook::Enforce.not_ready()),
                Decision::Wait(Wait::Lease | Wait::Escrow) => {
                    let proposal = self.0.ledger.propose(NOW);
                    self.0.ledger.confirm(proposal);
                }
            }
        }
    }
}
