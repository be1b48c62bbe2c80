//! How a workload replaces its pods.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::{Name, Release};

/// A number of pods, or a percentage of the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    /// A number of pods.
    Pods(u64),
    /// A percentage of the replicas.
    Percent(u64),
}

impl Portion {
    /// The default of both bounds of a rolling update.
    pub const QUARTER: Portion = Portion::Percent(25);

    /// Whether it is no pod of any number of replicas.
    pub fn is_zero(self) -> bool {
        matches!(self, Portion::Pods(0) | Portion::Percent(0))
    }

    /// In pods, as for `maxSurge`.
    pub fn rounded_up(self, replicas: u64) -> u64 {
        match self {
            Portion::Pods(count) => count,
            Portion::Percent(percent) => percent.saturating_mul(replicas).div_ceil(100),
        }
    }

    /// In pods, as for `maxUnavailable`.
    pub fn rounded_down(self, replicas: u64) -> u64 {
        match self {
            Portion::Pods(count) => count,
            Portion::Percent(percent) => percent.saturating_mul(replicas) / 100,
        }
    }
}

impl<'de> Deserialize<'de> for Portion {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Portion, D::Error> {
        struct PortionVisitor;

        impl Visitor<'_> for PortionVisitor {
            type Value = Portion;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number of pods without quotes, or a percentage such as 25%")
            }

            fn visit_u64<E: de::Error>(self, count: u64) -> Result<Portion, E> {
                Ok(Portion::Pods(count))
            }

            fn visit_i64<E: de::Error>(self, count: i64) -> Result<Portion, E> {
                u64::try_from(count)
                    .map(Portion::Pods)
                    .map_err(|_| E::invalid_value(de::Unexpected::Signed(count), &self))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Portion, E> {
                let percent = text.strip_suffix('%').and_then(|number| number.parse().ok());
                percent.map(Portion::Percent).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
            }
        }

        from.deserialize_any(PortionVisitor)
    }
}

/// How a changed template reaches a workload's pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// New pods come while old ones go, within two bounds.
    Rolling {
        /// How many pods there may be beyond the replicas.
        surge: Portion,
        /// How many of the replicas may be missing or unready.
        unavailable: Portion,
    },
    /// All old pods go before any new one comes.
    Recreate,
    /// All new pods come before any old one goes: blue-green, or a canary that keeps its stable pods.
    SideBySide,
    /// A StatefulSet's way: each pod from the last down to `partition` goes, then comes back.
    OneByOne {
        /// The pods below this ordinal keep the old template.
        partition: u64,
        /// How many pods may go at once.
        unavailable: Portion,
    },
    /// A changed template reaches only pods that are made later.
    Never,
}

impl Strategy {
    /// As the server stores it, without what its release does not have.
    pub fn in_release(self, release: Release) -> Strategy {
        match self {
            Strategy::OneByOne { partition, .. } if !release.has_stateful_max_unavailable() => {
                Strategy::OneByOne { partition, unavailable: Portion::Pods(1) }
            }
            _ => self,
        }
    }
}

wire_struct! {
    /// `strategy` or `updateStrategy`, as the kinds of the group `apps` write it.
    pub(crate) struct StrategySpec {
        r#type: Name,
        pub rolling_update: Option<Bounds>,
    }

    pub(crate) struct Bounds {
        pub max_surge: Option<Portion>,
        pub max_unavailable: Option<Portion>,
        pub partition: u64,
    }
}

impl Bounds {
    /// A rolling update, with these defaults for the bounds that are left out.
    pub fn or(&self, surge: Portion, unavailable: Portion) -> Strategy {
        Strategy::Rolling {
            surge: self.max_surge.unwrap_or(surge),
            unavailable: self.max_unavailable.unwrap_or(unavailable),
        }
    }
}

impl StrategySpec {
    pub fn bounds(&self) -> Bounds {
        self.rolling_update.clone().unwrap_or_default()
    }

    /// With a Deployment's defaults.
    pub fn of_deployment(&self) -> Strategy {
        self.unless_named(self.bounds().or(Portion::QUARTER, Portion::QUARTER))
    }

    /// The kind's rolling update, unless `type` names another strategy.
    pub fn unless_named(&self, rolling: Strategy) -> Strategy {
        match self.r#type.as_str() {
            "OnDelete" => Strategy::Never,
            "Recreate" => Strategy::Recreate,
            _ => rolling,
        }
    }
}
