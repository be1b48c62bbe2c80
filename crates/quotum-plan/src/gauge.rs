//! How full one key of a quota is.

use quotum_engine::Quantity;
use serde::Serialize;

/// How full one key of a quota is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Below [`Level::HIGH_PERCENT`].
    Ok,
    /// From there.
    High,
    /// From [`Level::CRITICAL_PERCENT`].
    Critical,
}

impl Level {
    /// Where [`Level::High`] begins.
    pub const HIGH_PERCENT: u64 = 80;
    /// Where [`Level::Critical`] begins.
    pub const CRITICAL_PERCENT: u64 = 85;
}

/// One line of a quota.
#[derive(Clone, Debug, Serialize)]
pub struct Gauge<'a> {
    /// The quota's key.
    pub resource: &'a str,
    /// Unknown when neither the status nor the objects could tell.
    pub used: Option<Quantity>,
    /// Its limit.
    pub hard: &'a Quantity,
    /// Rounded down. A limit of zero has none.
    pub percent: Option<u64>,
    /// How full that is.
    pub level: Level,
    /// The server accepts this key and counts nothing for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

impl<'a> Gauge<'a> {
    pub(crate) fn new(resource: &'a str, used: Option<Quantity>, hard: &'a Quantity, ignored: bool) -> Self {
        let percent = used.as_ref().and_then(|used| used.percent_of(hard));
        let mut gauge = Gauge { resource, used, hard, percent, level: Level::Ok, ignored };
        gauge.level = match gauge.fullness() {
            Some(Level::CRITICAL_PERCENT..) => Level::Critical,
            Some(Level::HIGH_PERCENT..) => Level::High,
            _ => Level::Ok,
        };
        gauge
    }

    /// For sorting. A limit of zero is a ban, and only full once something is over it.
    pub fn fullness(&self) -> Option<u64> {
        self.percent.or_else(|| self.used.as_ref().filter(|used| used.is_positive()).map(|_| u64::MAX))
    }

    /// Never less than zero.
    pub fn left(&self) -> Option<Quantity> {
        self.used.as_ref().map(|used| (self.hard - used).max(Quantity::ZERO).in_notation(self.hard.notation()))
    }
}
