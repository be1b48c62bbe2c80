//! All that a replica knows, behind one lock.

use std::collections::BTreeMap;

use quotum_cluster::Resource;
use quotum_engine::{Name, Release};

use super::add_ons::{AddOn, AddOns};
use super::devices::Devices;
use super::directory::Directory;
use super::policies::Policies;
use super::scope::Scope;
use crate::clock::Moment;
use crate::ledger::{Handover, Holders, Ledger, SyncState};

/// The cluster as this replica has seen it.
pub struct State {
    pub ledger: Ledger,
    pub directory: Directory,
    pub policies: Policies,
    pub devices: Devices,
    pub add_ons: AddOns,
    /// Where each counted resource was last found.
    pub located: BTreeMap<Name, Resource>,
    /// How many times this replica has taken the Lease.
    pub terms: u64,
    /// Grows when something changes that any quota's status may depend on.
    pub epoch: u64,
    /// What is proven, in this term, to reach the webhook.
    pub confirmed: Option<Scope>,
    /// The add-ons that the confirmed registration lets through during an outage.
    pub confirmed_add_ons: Vec<AddOn>,
    pub webhook: WebhookHealth,
    /// By cluster quota, who has held room in it for more than a moment.
    pub holders: BTreeMap<Name, Holders>,
}

/// What the leader's checks of the webhook have found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WebhookHealth {
    /// Probes have been failing for a while.
    pub unreachable: bool,
    /// Someone else has changed the webhooks, and they have not been restored yet.
    pub edited: bool,
}

impl State {
    /// Of a replica that has seen nothing yet.
    pub fn new(release: Release, never_enforced: &[String]) -> Self {
        Self {
            ledger: Ledger::new(release),
            directory: Directory::new(never_enforced),
            policies: Policies::default(),
            devices: Devices::new(release),
            add_ons: AddOns::default(),
            located: BTreeMap::new(),
            terms: 0,
            epoch: 0,
            confirmed: None,
            confirmed_add_ons: Vec::new(),
            webhook: WebhookHealth::default(),
            holders: BTreeMap::new(),
        }
    }

    /// Namespaces and cluster quotas are few enough to be listed again, which proves them current.
    pub fn begin_term(&mut self, handover: Handover, now: Moment) {
        self.ledger.begin_term(handover, now);
        self.directory.listed.namespaces = false;
        self.directory.listed.cluster_quotas = false;
        self.directory.trials.clear();
        self.terms += 1;
        self.confirmed = None;
        self.webhook = WebhookHealth::default();
        self.holders.clear();
    }

    /// Whether everything that can be listed has been.
    pub fn is_warm(&self) -> bool {
        let mut counted = self.ledger.counted().values();
        self.directory.is_listed()
            && counted.all(|counted| counted.sync_state != SyncState::Pending || counted.failure.is_some())
    }

    /// A probe has shown that the API server goes by `scope`.
    pub fn confirm(&mut self, scope: &Scope) {
        if self.confirmed.as_ref() != Some(scope) {
            self.confirmed = Some(scope.clone());
            self.epoch += 1;
        }
    }

    /// Changes what is known of the webhook. Returns whether that is news.
    pub fn update_webhook(&mut self, change: impl FnOnce(&mut WebhookHealth)) -> bool {
        let before = self.webhook;
        change(&mut self.webhook);
        if self.webhook != before {
            self.epoch += 1;
        }
        self.webhook != before
    }
}
