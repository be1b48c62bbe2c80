//! The webhooks, as told apart by their paths.

use std::time::Duration;

use super::wire::{Answer, Refusal};
use crate::settings::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook<'a> {
    /// Admits or refuses what adds usage.
    Enforce,
    /// The same where every cluster quota is on trial, so that it fails open.
    Trial,
    /// Keeps a namespace in its quotas.
    Membership,
    /// Keeps a pod that names its node in the budget of a tainted pool.
    NodeName,
    /// Records who created a namespace.
    Requester,
    /// Warns about workloads that will not fit.
    Advise,
    /// Checks cluster quotas and NamespaceDefaults themselves.
    Validate,
    /// Echoes its nonce, to show that the API server gets through.
    Probe(&'a str),
}

impl<'a> Hook<'a> {
    /// Where the API server posts to this webhook.
    pub fn path(self, secret: &str) -> String {
        match self {
            Self::Enforce => format!("/{secret}/enforce"),
            Self::Trial => format!("/{secret}/trial"),
            Self::Membership => format!("/{secret}/membership"),
            Self::NodeName => format!("/{secret}/node-name"),
            Self::Requester => format!("/{secret}/requester"),
            Self::Advise => format!("/{secret}/advise"),
            Self::Validate => format!("/{secret}/validate"),
            Self::Probe(nonce) => format!("/{secret}/probe.{nonce}"),
        }
    }

    /// The secret and the hook of a path. Whatever comes before them is the path of `--url`.
    pub fn of(path: &'a str) -> Option<(&'a str, Self)> {
        let mut segments = path.rsplit('/');
        let hook = match segments.next()? {
            "enforce" => Self::Enforce,
            "trial" => Self::Trial,
            "membership" => Self::Membership,
            "node-name" => Self::NodeName,
            "requester" => Self::Requester,
            "advise" => Self::Advise,
            "validate" => Self::Validate,
            other => Self::Probe(other.strip_prefix("probe.")?),
        };
        Some((segments.next()?, hook))
    }

    /// Whether a request must not pass unseen.
    pub fn guards(self) -> bool {
        matches!(self, Self::Enforce | Self::Membership | Self::Requester)
    }

    /// How long the API server waits.
    pub fn timeout(self, mode: Mode) -> Duration {
        Duration::from_secs(if self.guards() && mode == Mode::Enforce { 10 } else { 2 })
    }

    /// How long a review is held. A timeout at the API server would show the secret path to the tenant.
    pub fn patience(self, mode: Mode) -> Duration {
        self.timeout(mode) * 4 / 5
    }

    /// The answer when patience has run out.
    pub fn not_ready(self) -> Answer {
        let message = "quotum is changing leader or catching up with the cluster; try again".into();
        if self.guards() { Refusal::Retry { message, seconds: 1 }.into() } else { Answer::default() }
    }
}
