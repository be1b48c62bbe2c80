//! What a project wants of the rules: their levels and their thresholds.

use quotum_engine::{Labels, Qos};
use rustc_hash::FxHashMap;

use crate::rules::silencing::is_silenced;
use crate::{Finding, Level, Rule, Scenario, Severity};

/// What quotum.toml says of the rules.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `None` turns a rule off.
    pub levels: FxHashMap<Rule, Option<Severity>>,
    /// From which figures on some rules speak.
    pub thresholds: Thresholds,
    /// The classes that pods must have.
    pub qos: Vec<QosPolicy>,
}

/// Each in per cent.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// Use of a quota above this is nearly full.
    pub nearly_full: u64,
    /// One container may not be allowed this much of a quota.
    pub container_share: u64,
    /// How much of the nodes all quotas together may promise.
    pub promised: u64,
}

impl Default for Thresholds {
    fn default() -> Thresholds {
        Thresholds { nearly_full: Level::CRITICAL_PERCENT, container_share: 100, promised: 100 }
    }
}

/// The lowest class that pods may have in the namespaces with these labels.
#[derive(Clone, Debug)]
pub struct QosPolicy {
    /// A namespace must have all of them.
    pub namespace_labels: Labels,
    /// The lowest that is allowed.
    pub class: Qos,
}

impl Settings {
    /// Gives the finding its level. False if its rule is off, or is silenced by an object that it points at.
    pub fn apply(&self, finding: &mut Finding, scenario: &Scenario) -> bool {
        let Some(level) = self.levels.get(&finding.rule).copied().unwrap_or(Some(finding.severity)) else {
            return false;
        };
        finding.severity = level;
        !is_silenced(finding, scenario)
    }
}
