//! How a workload replaces its pods.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::Controller;
use crate::wire::Present;
use crate::{Name, Release};

/// A number of pods, or a percentage of the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    Pods(u64),
    Percent(u64),
}

impl Portion {
    pub fn rounded_up(self, replicas: u64) -> u64 {
        match self {
            Portion::Pods(count) => count,
            Portion::Percent(percent) => percent.saturating_mul(replicas).div_ceil(100),
        }
    }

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Rolling {
        surge: Portion,
        unavailable: Portion,
    },
    /// All old pods go before any new one comes.
    Recreate,
    /// All new pods come before any old one goes: blue-green, or a canary that keeps its stable pods.
    SideBySide,
    /// A StatefulSet's way: each pod from the last down to `partition` goes, then comes back.
    OneByOne {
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
    /// `strategy` or `updateStrategy`, in the spellings of all supported kinds.
    pub(super) struct StrategySpec {
        r#type: Name,
        rolling_update: Option<Bounds>,
        rolling_params: Bounds,
        canary: Bounds,
        blue_green: Option<Present>,
    }

    struct Bounds {
        max_surge: Option<Portion>,
        max_unavailable: Option<Portion>,
        partition: u64,
        traffic_routing: Option<Present>,
        dynamic_stable_scale: bool,
    }
}

impl Bounds {
    fn or(&self, surge: Portion, unavailable: Portion) -> Strategy {
        Strategy::Rolling {
            surge: self.max_surge.unwrap_or(surge),
            unavailable: self.max_unavailable.unwrap_or(unavailable),
        }
    }
}

impl StrategySpec {
    pub(super) fn has_rolling_bounds(&self) -> bool {
        self.rolling_update.is_some()
    }

    pub(super) fn for_controller(&self, controller: Controller) -> Strategy {
        const QUARTER: Portion = Portion::Percent(25);
        let rolling = self.rolling_update.clone().unwrap_or_default();
        let keeps_stable_pods = self.canary.traffic_routing.is_some() && !self.canary.dynamic_stable_scale;
        match controller {
            Controller::ReplicaSet | Controller::Job | Controller::CronJob => Strategy::Never,
            _ if self.r#type == "OnDelete" => Strategy::Never,
            _ if self.r#type == "Recreate" => Strategy::Recreate,
            Controller::StatefulSet => Strategy::OneByOne {
                partition: rolling.partition,
                unavailable: rolling.max_unavailable.unwrap_or(Portion::Pods(1)),
            },
            Controller::DaemonSet => rolling.or(Portion::Pods(0), Portion::Pods(1)),
            Controller::Rollout if self.blue_green.is_some() || keeps_stable_pods => Strategy::SideBySide,
            Controller::Rollout => self.canary.or(QUARTER, QUARTER),
            Controller::DeploymentConfig => self.rolling_params.or(QUARTER, QUARTER),
            Controller::Deployment | Controller::Custom => rolling.or(QUARTER, QUARTER),
        }
    }
}
