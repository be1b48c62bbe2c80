//! Quotas on trial. They count and judge like any other, but never refuse a write or make it wait.

use quotum_engine::{Cause, Name};

use super::admit::{Layers, judge_layer};
use super::escrow::WRITE_LIFETIME;
use super::slot::{Reservation, Slot};
use super::{Attributes, Ledger, SyncState};
use crate::clock::Moment;

impl Ledger {
    /// For a write that has been allowed: each quota on trial that would have refused it, and why.
    ///
    /// The write is reserved, so that the next one of a burst sees it. That needs no escrow, since it adds nothing to a
    /// quota that is enforced and has not reserved it already.
    pub fn try_out(&mut self, attributes: &Attributes, now: Moment) -> Vec<(Name, Cause)> {
        let Attributes { key, request, write, .. } = attributes;
        let is_counted =
            self.counted.get(&key.resource).is_some_and(|it| matches!(it.sync_state, SyncState::Synced(_)));
        if !is_counted || !self.accounts_of(&key.namespace).any(|(_, account)| account.is_on_trial()) {
            return Vec::new();
        }
        let free = Slot::default();
        let slot = self.slot(key).unwrap_or(&free);
        let Layers { own, on_trial, .. } = self.layers(slot, attributes);
        // The server is about to refuse it anyway.
        if judge_layer(&own, request).is_err() {
            return Vec::new();
        }
        let mut refusals = Vec::new();
        for view in &on_trial {
            if let Err((_, cause)) = judge_layer(std::slice::from_ref(view), request) {
                refusals.push((view.id.name().clone(), cause));
            }
        }
        if !attributes.dry_run && !slot.shows(*write) && on_trial.iter().any(|view| view.is_drawn_on(request)) {
            let reservation =
                Reservation { write: *write, usage: request.usage.clone(), deadline: now + WRITE_LIFETIME };
            self.change(key, |slot| slot.reserve(reservation));
        }
        refusals
    }
}
