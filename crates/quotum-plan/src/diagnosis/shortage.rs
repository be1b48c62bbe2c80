//! By how much a request exceeds a quota.

use quotum_engine::{Cause, Name, Object, Overrun, Quantity, ResourceList};
use serde::Serialize;

use crate::PolicyRefusal;

/// One key of a quota that is too full for a request.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shortage {
    /// The quota's key.
    pub resource: Name,
    /// What the refused request adds.
    pub requested: Quantity,
    /// What is in use before it.
    pub used: Quantity,
    /// The most that the quota allows.
    pub hard: Quantity,
    /// How much more the request needs.
    pub short_by: Quantity,
}

impl Shortage {
    fn new(Overrun { key, requested, used, hard }: Overrun) -> Self {
        Shortage { resource: key, short_by: &(&requested + &used) - &hard, requested, used, hard }
    }

    /// None unless the denial is for want of room.
    pub(super) fn in_denial(refusal: &PolicyRefusal) -> Vec<Shortage> {
        match &refusal.answer.cause {
            Cause::Exceeded { overruns, .. } => overruns.iter().cloned().map(Shortage::new).collect(),
            _ => Vec::new(),
        }
    }

    /// Of a request, by the quota's status.
    pub(super) fn by_status(quota: &Object, requested: &ResourceList) -> Vec<Shortage> {
        let Some(quota) = quota.quota() else { return Vec::new() };
        let mut shortages = Vec::new();
        for (key, amount) in requested.iter() {
            if let Some(hard) = quota.status.hard.get(key).or(quota.spec.hard.get(key)) {
                let (used, hard) = (quota.status.used.amount(key).clone(), hard.clone());
                shortages.push(Shortage::new(Overrun { key: key.clone(), requested: amount.clone(), used, hard }));
            }
        }
        shortages.retain(|shortage| shortage.short_by.is_positive());
        shortages
    }
}
