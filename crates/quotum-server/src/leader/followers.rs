//! What a leader hears from its followers: whether one could take over, and what their certificates need.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::Term;
use crate::clock::{self, Moment};
use crate::timing::TICK;

/// A follower that has not been heard for this long is gone.
const SILENT_FOR: Duration = Duration::from_millis(1500);
/// Kubelets update the files of different pods minutes apart, and a replica that restarts is silent meanwhile.
const KEEP_FOR: Duration = Duration::from_mins(10);

/// What a follower tells its leader, again and again.
#[derive(Serialize, Deserialize)]
pub struct Heartbeat {
    pub standby: Standby,
    /// The name under which it would have the API server call.
    pub host: String,
    /// What the API server must trust for its certificates.
    pub authorities: Vec<String>,
}

impl Heartbeat {
    /// The leader holds each for this long, so that it can say at once when it lets go of the Lease.
    pub const EVERY: Duration = Duration::from_millis(500);
}

/// Whether a follower could take over.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standby {
    Ready,
    /// It is still listing, or trying its settings.
    Starting,
    /// It is stopping, or its settings do not work.
    Unfit,
}

/// The leader's answer to a [`Heartbeat`].
#[derive(Serialize, Deserialize)]
pub struct HeartbeatReply {
    /// The Lease is free, or another's.
    pub has_released: bool,
    /// Every name under which some replica would have the API server call.
    pub hosts: Vec<String>,
}

/// Texts that were lately in use, in the order in which they first were.
#[derive(Default)]
pub struct Recent(Vec<(String, Moment)>);

impl Recent {
    /// Notes that these are in use now.
    pub fn touch(&mut self, texts: impl IntoIterator<Item = String>, now: Moment) {
        for text in texts {
            match self.0.iter_mut().find(|(known, _)| *known == text) {
                Some((_, used)) => *used = now,
                None => self.0.push((text, now)),
            }
        }
        self.0.retain(|(_, used)| now < *used + KEEP_FOR);
    }

    /// Those that were in use within [`KEEP_FOR`] of the last touch.
    pub fn texts(&self) -> Vec<String> {
        self.0.iter().map(|(text, _)| text.clone()).collect()
    }
}

/// The sum of the heartbeats. The leader's own host and authorities are in it too.
#[derive(Default)]
pub struct Followers {
    pub hosts: Recent,
    pub authorities: Recent,
    last_ready: Moment,
    last_starting: Moment,
}

impl Term {
    /// Takes in a follower's heartbeat, and answers when it is time for the next or the term has ended.
    pub async fn answer_heartbeat(&self, heartbeat: Heartbeat) -> HeartbeatReply {
        let hosts = {
            let (mut followers, now) = (self.followers.lock(), clock::now());
            match heartbeat.standby {
                Standby::Ready => followers.last_ready = now,
                Standby::Starting => followers.last_starting = now,
                Standby::Unfit => {}
            }
            followers.authorities.touch(heartbeat.authorities, now);
            followers.hosts.touch([self.context.host(), heartbeat.host], now);
            followers.hosts.texts()
        };
        self.context.certificates.set_peer_hosts(hosts.clone());
        HeartbeatReply { has_released: timeout(Heartbeat::EVERY, self.ended.cancelled()).await.is_ok(), hosts }
    }

    /// Waits while the only followers are still starting, so that a hand-over makes no request wait for their lists.
    pub async fn wait_for_successor(&self) {
        let is_worth_waiting = || {
            let (followers, now) = (self.followers.lock(), clock::now());
            now < followers.last_starting + SILENT_FOR && now >= followers.last_ready + SILENT_FOR
        };
        while is_worth_waiting() && !self.ended.is_cancelled() {
            sleep(TICK).await;
        }
    }
}

#[test]
fn each_replaced_authority_is_trusted_for_ten_minutes() {
    let mut recent = Recent::default();
    let mut at = |minute, in_use: &str| {
        recent.touch([in_use.into()], Duration::from_mins(minute));
        recent.texts().concat()
    };
    assert_eq!(at(60, "A"), "A");
    assert_eq!(at(61, "B"), "AB");
    assert_eq!(at(65, "C"), "ABC");
    assert_eq!(at(70, "C"), "BC");
    assert_eq!(at(75, "C"), "C");
}
