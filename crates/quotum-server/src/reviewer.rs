//! The enforcing webhook without a cluster, a network or a clock.

use std::time::Duration;

use quotum_engine::Object;
use serde_json::value::RawValue;

use crate::cache::directory::{Directory, StoredQuota};
use crate::cache::state::State;
use crate::clock::Moment;
use crate::home::DEFAULT_NAMESPACE;
use crate::ledger::{Bounds, Ledger, Wait};
use crate::review::{Answer, Hook, Review, enforcement};

const NOW: Moment = Duration::from_secs(1);

/// A leader's review handler over one namespace and one cluster quota, for fuzzing and tests.
pub struct Reviewer(State);

impl Reviewer {
    /// Takes a Namespace and a ClusterResourceQuota as JSON. Nothing is used at first.
    pub fn new(namespace: &str, quota: &str) -> serde_json::Result<Self> {
        let mut ledger = Ledger::new(Bounds::default(), NOW);
        let mut directory = Directory::new(["kube-system", DEFAULT_NAMESPACE]);
        let namespace = Object::read_new("v1", "Namespace", serde_json::from_str::<&RawValue>(namespace)?)?;
        directory.put_namespace(&mut ledger, namespace.meta);
        directory.put_quota(&mut ledger, StoredQuota::decode(serde_json::from_str(quota)?)?);
        directory.unlisted = 0;
        for resource in ledger.generations().values() {
            ledger.list_started(resource, NOW);
            ledger.list_done(resource);
        }
        Ok(Self(State::new(ledger, directory)))
    }

    /// Answers any bytes with an AdmissionReview. What it allows stays reserved.
    pub fn review(&mut self, body: &[u8]) -> Vec<u8> {
        let review = match Review::parse(body) {
            Ok(review) => review,
            Err(refusal) => return Answer::from(refusal).encode(""),
        };
        let answer = enforcement::read(&review).map(|attributes| {
            loop {
                match enforcement::decide(&mut self.0, &review, &attributes, NOW) {
                    Ok(answer) => break answer,
                    Err(Wait::List | Wait::Definition) => break Hook::Enforce.not_ready(),
                    Err(Wait::Lease | Wait::Escrow) => {
                        let proposal = self.0.ledger.propose(NOW);
                        self.0.ledger.confirm(proposal);
                    }
                }
            }
        });
        answer.unwrap_or_else(Answer::from).encode(&review.uid)
    }
}
