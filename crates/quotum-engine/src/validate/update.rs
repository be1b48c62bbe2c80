//! What an update may not change, of the fields that quotas read. The server adds a diff or the whole value to some of
//! these messages.

use super::Errors;
use crate::model::{Claim, Container, PodSpec};
use crate::{Requirements, Side};

/// Whether an update states an amount that the stored object lacks. What it omits stays, as defaults do.
fn changes(new: &Requirements, stored: &Requirements) -> bool {
    let differs = |side| new.side(side).iter().any(|(name, amount)| stored.side(side).get(name) != Some(amount));
    Side::BOTH.into_iter().any(differs)
}

impl Errors {
    pub(super) fn check_pod_update(&mut self, spec: &PodSpec, before: &PodSpec) {
        let is_changed = |new: &Container| {
            before
                .all_containers()
                .find(|old| old.name == new.name)
                .is_none_or(|old| changes(&new.resources, &old.resources))
        };
        let changes_own = |own| changes(own, before.resources.as_ref().unwrap_or(&Requirements::default()));
        if spec.all_containers().any(is_changed)
            || (self.release.has_pod_level_resources() && spec.resources.as_ref().is_some_and(changes_own))
        {
            self.add(
                "spec",
                "Forbidden: pod updates may not change fields other than `spec.containers[*].image`,\
                 `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to \
                 existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was \
                 previously negative)",
            );
        }
    }

    /// A `before` that is only a manifest is taken to be bound, at the size that it asks for.
    pub(super) fn check_claim_update(&mut self, claim: &Claim, before: &Claim) {
        let (new, old) = (&claim.spec, &before.spec);
        let is_bound = matches!(before.status.phase.as_str(), "Bound" | "");
        let changes_class =
            new.storage_class_name.as_ref().zip(old.storage_class_name.as_ref()).is_some_and(|(a, b)| a != b);
        let changes_volume = claim.size() != before.size()
            || !["", &old.volume_attributes_class_name].contains(&new.volume_attributes_class_name.as_str());
        if changes_class || (changes_volume && !is_bound) {
            self.add(
                "spec",
                "Forbidden: spec is immutable after creation except resources.requests and volumeAttributesClassName \
                 for bound claims",
            );
        }
        if let Some((class, _)) = claim.annotated_class().zip(before.annotated_class()).filter(|(new, old)| new != old)
        {
            self.invalid("metadata.annotations.volume.beta.kubernetes.io/storage-class", class, "field is immutable");
        }
        if claim.size() < before.size() {
            let field = "spec.resources.requests.storage";
            let capacity =
                if before.status.phase.is_empty() { before.size() } else { before.status.capacity.amount("storage") };
            if !self.release.recovers_from_failed_growth() {
                self.add(field, "Forbidden: field can not be less than previous value");
            } else if claim.size() <= capacity {
                self.add(field, "Forbidden: field can not be less than status.capacity");
            }
        }
    }
}
