//! Objects whose controller makes pods.

use super::{PodSet, WorkloadStatus};
use crate::FieldPath;

/// What any kind of workload is read into. Each kind has its file in `kinds`.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// An autoscaler scales the first of them.
    pub pod_sets: Vec<PodSet>,
    /// Whether rollouts are held back by `spec.paused`.
    pub paused: bool,
    /// Empty in a manifest.
    pub status: WorkloadStatus,
    /// Whether `rollingUpdate` stands beside the strategy `Recreate`, which validation refuses.
    pub(crate) has_needless_bounds: bool,
}

impl Workload {
    /// With no status. Amounts take the notations that they have after being stored.
    pub fn new(mut pod_sets: Vec<PodSet>) -> Workload {
        for set in &mut pod_sets {
            set.template.spec.store();
            for claim in &mut set.claim_templates {
                claim.spec.resources.store();
            }
        }
        Workload { pod_sets, paused: false, status: WorkloadStatus::default(), has_needless_bounds: false }
    }

    /// The position of the set that a field of the manifest is about.
    pub fn position_at(&self, path: &FieldPath) -> usize {
        let is_about = |PodSet { source, .. }: &PodSet| {
            [&source.template, &source.count, &source.rolling_update]
                .into_iter()
                .flatten()
                .any(|own| path.starts_with(own))
        };
        self.pod_sets.iter().position(is_about).unwrap_or(0)
    }

    /// The position of the set that an existing pod or revision belongs to, which the start of its name tells.
    pub fn position_of(&self, name: &str) -> usize {
        let matching = self.pod_sets.iter().enumerate().filter(|(_, set)| name.starts_with(set.name.as_str()));
        matching.max_by_key(|(_, set)| (set.later.is_none(), set.name.len())).map_or(0, |(position, _)| position)
    }
}
