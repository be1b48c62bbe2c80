//! One key of a quota: what is needed of it, and the value that it should have.

use quotum_engine::{Name, Quantity};

use super::{Stage, meter};
use crate::{ObjectId, units};

/// One key of a quota.
pub struct Line {
    /// Such as `requests.cpu`.
    pub key: Name,
    /// What is used when every workload has all its pods.
    pub at_rest: Quantity,
    /// The most that the workloads, as they are now, will ask for.
    pub modelled: Quantity,
    /// When the modelled need is greatest, and through which workload if it is one.
    pub peak: (Stage, Option<ObjectId>),
    /// `None` when nobody looked at the past.
    pub observed: Option<Observed>,
    /// The larger of the modelled and the observed peak.
    pub need: Quantity,
    /// The value that the key should have.
    pub suggested: Quantity,
    /// Its value in the quota that is there.
    pub in_place: Option<Quantity>,
}

/// What monitoring has seen of one key.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The most that was used, if anything was recorded.
    pub peak: Option<Quantity>,
    /// More may have been wanted, since the record is short or a quota was full. The key is then not lowered.
    pub is_lower_bound: bool,
}

impl Line {
    /// Whether the past asks for more than the model.
    pub fn is_set_by_observation(&self) -> bool {
        self.need > self.modelled
    }

    /// Settles `need` and `suggested`.
    pub(super) fn suggest(&mut self, headroom: u32) {
        if let Some(Observed { peak: Some(peak), .. }) = &self.observed
            && *peak > self.modelled
        {
            self.need = units::exact(&self.key, peak);
        }
        self.suggested = if headroom == 0 {
            self.need.clone()
        } else {
            units::round(&self.key, &self.need.scaled(100 + u64::from(headroom), 100))
        };
        // What nothing here uses is not this sizing's to take away.
        let must_not_shrink = self.need.is_zero()
            || (headroom > 0 && meter::grows_unseen(&self.key))
            || self.observed.as_ref().is_some_and(|observed| observed.is_lower_bound);
        if let Some(hard) = &self.in_place
            && must_not_shrink
            && *hard >= self.suggested
        {
            self.suggested = hard.clone();
        }
    }
}
