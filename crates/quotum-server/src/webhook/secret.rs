//! The secret first segment of the webhook's path. The API server sends no credential, so this is what tells it
//! from other callers. It shows in tenants' errors during an outage, and is therefore changed often.

use std::time::Duration;

use ring::digest::{SHA256, digest};
use ring::rand::{self, SystemRandom};

use crate::clock::Moment;

const LIFETIME: Duration = Duration::from_hours(1);
/// How long an old secret works once a probe has come by the new one, for API servers that lag.
const GRACE: Duration = Duration::from_secs(10);
/// Far more than the rotations that fit into [`GRACE`], unless leaders keep failing before their first probe.
const MAX_KEPT: usize = 64;

/// The secrets that a leader accepts, and when they change.
pub struct Secrets {
    /// The next, the current and the older ones. The next is stored one revision before it is used, so that a successor
    /// knows it even if this leader's last write lands after the successor has read.
    accepted: Vec<String>,
    rotate_at: Moment,
    retire_at: Option<Moment>,
}

/// In lower case, since each segment of a Service's webhook path must be a DNS name.
pub fn random_token() -> String {
    let bytes = rand::generate::<[u8; 16]>(&SystemRandom::new()).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_be_bytes(bytes.expose()))
}

/// Compares digests, so that the time taken does not say how much of a guess was right.
pub fn is_among(offered: &str, secrets: &[String]) -> bool {
    let offered = digest(&SHA256, offered.as_bytes());
    secrets.iter().any(|secret| digest(&SHA256, secret.as_bytes()).as_ref() == offered.as_ref())
}

impl Secrets {
    /// Moves on from the secrets that were [`Secrets::stored`] last.
    pub fn after(stored: &str, now: Moment) -> Self {
        let earlier = stored.split(',').filter(|secret| !secret.is_empty()).take(MAX_KEPT).map(String::from);
        let mut accepted: Vec<_> = std::iter::once(random_token()).chain(earlier).collect();
        accepted.resize_with(accepted.len().max(2), random_token);
        Self { accepted, rotate_at: now + LIFETIME, retire_at: None }
    }

    /// The secret that the webhook is registered with.
    pub fn current(&self) -> &str {
        &self.accepted[1]
    }

    /// All accepted secrets, for a successor.
    pub fn stored(&self) -> String {
        self.accepted.join(",")
    }

    /// Whether a caller knows one of the secrets.
    pub fn accepts(&self, offered: &str) -> bool {
        is_among(offered, &self.accepted)
    }

    /// Has the secret changed as soon as the current one is known to be in use.
    pub fn rotate_soon(&mut self) {
        self.rotate_at = Moment::ZERO;
    }

    /// The API server has been seen to use the current secret.
    pub fn confirm(&mut self, now: Moment) {
        self.retire_at.get_or_insert(now + GRACE);
    }

    /// Retires and rotates what is due.
    pub fn advance(&mut self, now: Moment) {
        let Some(retire_at) = self.retire_at else { return };
        if now >= retire_at {
            self.accepted.truncate(2);
        }
        if now >= self.rotate_at {
            *self = Self::after(&self.stored(), now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_lasts_an_hour_and_until_its_successor_is_in_use() {
        let mut secrets = Secrets::after("", Moment::ZERO);
        let first = secrets.current().to_owned();
        secrets.confirm(Moment::ZERO);
        secrets.advance(LIFETIME / 2);
        assert_eq!(secrets.current(), first);

        secrets.advance(LIFETIME);
        secrets.advance(LIFETIME + GRACE);
        assert!(secrets.current() != first && secrets.accepts(&first) && secrets.accepts(secrets.current()));

        secrets.confirm(LIFETIME + GRACE);
        secrets.advance(LIFETIME + GRACE * 2);
        assert!(!secrets.accepts(&first) && !secrets.accepts("") && secrets.accepts(secrets.current()));
    }

    #[test]
    fn a_successor_accepts_every_recent_secret_and_the_one_that_a_late_write_brings() {
        let mut leader = Secrets::after("", Moment::ZERO);
        let mut used = vec![leader.current().to_owned()];
        for _ in 0..10 {
            let successor = Secrets::after(&leader.stored(), Moment::ZERO);
            leader.confirm(Moment::ZERO);
            leader.rotate_soon();
            leader.advance(Moment::ZERO);
            assert!(!used.iter().any(|secret| secret == leader.current()));
            used.push(leader.current().into());
            assert!(used.iter().all(|secret| successor.accepts(secret)));
        }
    }
}
