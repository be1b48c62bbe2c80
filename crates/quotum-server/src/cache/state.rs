//! All that a leader knows, behind one lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use quotum_cluster::Resource;
use quotum_engine::Name;

use super::directory::Directory;
use crate::leader::report::Report;
use crate::ledger::Ledger;
use crate::webhook::configuration::Scope;

pub struct State {
    pub ledger: Ledger,
    pub directory: Directory,
    /// Where each counted resource was last found.
    pub located: BTreeMap<Name, Resource>,
    /// What is proven to reach the webhook.
    pub confirmed: Option<Scope>,
    /// Probes have been failing for a while.
    pub unreachable: bool,
    /// Grows when something changes that any quota's status may depend on.
    pub epoch: u64,
    /// The latest of each quota.
    pub reports: BTreeMap<Name, Arc<Report>>,
}

impl State {
    pub fn new(ledger: Ledger, directory: Directory) -> Self {
        let (located, reports) = Default::default();
        Self { ledger, directory, located, confirmed: None, unreachable: false, epoch: 0, reports }
    }

    pub fn wanted_scope(&self) -> Scope {
        let resources = self.ledger.counted().map(|(resource, _)| resource.clone()).collect();
        let records_requester = self.directory.quotas.values().any(|quota| quota.definition.needs_requester());
        // With nothing to enforce, new namespaces need not rewrite the configuration.
        let exempt = self.ledger.counted().next().map(|_| self.directory.exempt(&self.ledger)).unwrap_or_default();
        Scope { resources, exempt, records_requester }
    }

    pub fn confirm(&mut self, scope: &Scope) {
        if self.confirmed.as_ref() != Some(scope) {
            self.confirmed = Some(scope.clone());
            self.epoch += 1;
        }
    }

    /// Returns whether that is news.
    pub fn set_unreachable(&mut self, unreachable: bool) -> bool {
        let changed = std::mem::replace(&mut self.unreachable, unreachable) != unreachable;
        self.epoch += u64::from(changed);
        changed
    }
}
