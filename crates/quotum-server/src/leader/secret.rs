//! The secret first segment of the webhook's path. The API server sends no credential, so this is what tells it
//! from other callers. It shows in tenants' errors during an outage, and is therefore changed often.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::{self, SystemRandom};

use crate::clock::Moment;

const LIFETIME: Duration = Duration::from_hours(1);
/// How long an old secret works once a probe has come by the new one, for API servers that lag.
const GRACE: Duration = Duration::from_secs(10);

pub struct Secrets {
    pub current: String,
    pub older: Vec<String>,
    rotate_at: Moment,
    retire_at: Option<Moment>,
}

pub fn random_token() -> String {
    let bytes = rand::generate::<[u8; 18]>(&SystemRandom::new()).expect("the system has a source of randomness");
    BASE64_URL_SAFE_NO_PAD.encode(bytes.expose())
}

impl Secrets {
    /// A new secret, beside those that the last leader accepted.
    pub fn after(older: Vec<String>, now: Moment) -> Self {
        Self { current: random_token(), older, rotate_at: now + LIFETIME, retire_at: None }
    }

    pub fn accepts(&self, offered: &str) -> bool {
        // Comparing digests keeps the time taken from saying how much of a guess was right.
        let offered = digest(&SHA256, offered.as_bytes());
        let mut known = std::iter::once(&self.current).chain(&self.older);
        known.any(|secret| digest(&SHA256, secret.as_bytes()).as_ref() == offered.as_ref())
    }

    pub fn rotate_soon(&mut self) {
        self.rotate_at = Moment::ZERO;
    }

    /// The API server has been seen to use the current secret.
    pub fn confirm(&mut self, now: Moment) {
        self.retire_at.get_or_insert(now + GRACE);
    }

    pub fn advance(&mut self, now: Moment) {
        let Some(retire_at) = self.retire_at else { return };
        if now >= retire_at {
            self.older.clear();
        }
        if now >= self.rotate_at {
            let mut older = std::mem::take(&mut self.older);
            older.push(std::mem::take(&mut self.current));
            *self = Self::after(older, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_lasts_an_hour_and_until_its_successor_is_in_use() {
        let mut secrets = Secrets::after(Vec::new(), Moment::ZERO);
        let first = secrets.current.clone();
        secrets.confirm(Moment::ZERO);
        secrets.advance(LIFETIME / 2);
        assert_eq!(secrets.current, first);

        secrets.advance(LIFETIME);
        secrets.advance(LIFETIME + GRACE);
        assert!(secrets.current != first && secrets.accepts(&first) && secrets.accepts(&secrets.current));

        secrets.confirm(LIFETIME + GRACE);
        secrets.advance(LIFETIME + GRACE * 2);
        assert!(!secrets.accepts(&first) && !secrets.accepts("") && secrets.accepts(&secrets.current));
    }
}
