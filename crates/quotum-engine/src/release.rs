//! Where Kubernetes releases differ.

use std::fmt;
use std::str::FromStr;

/// A minor release of Kubernetes 1, with its default feature gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u16);

impl Default for Release {
    fn default() -> Release {
        Release(34)
    }
}

impl Release {
    /// The newest release whose rules are known. A later one is treated like it.
    pub const NEWEST: Release = Release(37);

    /// The sentence that warns of a release after [`Release::NEWEST`].
    pub fn warning(self) -> Option<String> {
        let newest = Release::NEWEST;
        (self > newest).then(|| format!("Kubernetes {self} is newer than quotum knows, so it follows {newest}"))
    }

    /// Before, a claim's request may never go down, not even to give up a growth that failed.
    pub(crate) fn recovers_from_failed_growth(self) -> bool {
        self.0 >= 32
    }

    /// Before, a StatefulSet's `revisionHistoryLimit` is not among the fields that may change.
    pub(crate) fn lets_history_limit_change(self) -> bool {
        self.0 >= 33
    }

    /// Init containers that keep running are stable from here on, and Istio waits for that.
    pub fn has_stable_sidecars(self) -> bool {
        self.0 >= 33
    }

    /// Before, a quota with the scope `VolumeAttributesClass` is invalid.
    pub fn has_volume_attributes_scope(self) -> bool {
        self.0 >= 33
    }

    /// Before, quotas let a pod's update pass even when it moves the pod into their scope.
    pub fn judges_pod_updates(self) -> bool {
        self.0 >= 33
    }

    /// Before, the server drops a pod's `spec.resources`.
    pub fn has_pod_level_resources(self) -> bool {
        self.0 >= 34
    }

    /// Before, the server drops a claim's `volumeAttributesClassName`, and no claim is in any scope.
    pub fn has_volume_attributes_classes(self) -> bool {
        self.0 >= 34
    }

    /// Before, a StatefulSet with an invalid template is accepted, and its pods or claims are refused.
    pub(crate) fn validates_stateful_templates(self) -> bool {
        self.0 >= 34
    }

    /// Before, the server has no ResourceClaims or ResourceClaimTemplates to count.
    pub(crate) fn has_device_claims(self) -> bool {
        self.0 >= 34
    }

    /// Before, an init container's `restartPolicy` can only be `Always`.
    pub(crate) fn accepts_any_restart_policy(self) -> bool {
        self.0 >= 34
    }

    /// Before, validation errors show values in Go's syntax.
    pub(crate) fn shows_values_as_json(self) -> bool {
        self.0 >= 34
    }

    /// Before, no pod is charged under `requests.deviceclass.resource.kubernetes.io/<class>`.
    pub fn counts_device_class_requests(self) -> bool {
        self.0 >= 35
    }

    /// Before, validation errors speak of a "qualified name", and give its length in characters.
    pub(crate) fn speaks_of_label_keys(self) -> bool {
        self.0 >= 35
    }

    /// Before, the devices of a ResourceClaim do not count as extended resources, and no pod gets a claim for one.
    pub fn has_extended_resource_claims(self) -> bool {
        self.0 >= 36
    }

    /// Before, an autoscaler without `maxReplicas` is told that 0 is invalid.
    pub(crate) fn requires_max_replicas(self) -> bool {
        self.0 >= 36
    }

    /// Before, an autoscaler's bounds are checked by handwritten code, in other words and in another order.
    pub(crate) fn validates_autoscalers_declaratively(self) -> bool {
        self.0 >= 37
    }

    /// Before, an autoscaler's `minReplicas` may not be 0.
    pub(crate) fn scales_to_zero(self) -> bool {
        self.0 >= 37
    }

    /// Before, a pod's own resources get their defaults ahead of the LimitRange's, and its limits get none.
    pub(crate) fn defaults_pod_level_resources_last(self) -> bool {
        self.0 >= 37
    }

    /// Before, an empty `spec.resources` makes a pod BestEffort whatever its containers ask for.
    pub(crate) fn ignores_empty_pod_level_resources(self) -> bool {
        self.0 >= 37
    }

    /// Before, a pod that is being resized is charged the sum of each container's largest value.
    pub(crate) fn charges_the_largest_sum_in_a_resize(self) -> bool {
        self.0 >= 37
    }

    /// Before, one error about a StatefulSet's `spec` stands for all the fields that may not change.
    pub(crate) fn names_immutable_stateful_fields(self) -> bool {
        self.0 >= 37
    }

    /// Before, the server has no PodCertificateRequests to count.
    pub(crate) fn has_pod_certificate_requests(self) -> bool {
        self.0 >= 37
    }

    /// Before, a StatefulSet replaces one pod at a time whatever its `maxUnavailable` says.
    pub(crate) fn has_stateful_max_unavailable(self) -> bool {
        self.0 >= 37
    }
}

impl FromStr for Release {
    type Err = String;

    /// Reads `1.31`, `1.31.4` and a server's `v1.31.4-eks-2d5f260`.
    fn from_str(text: &str) -> Result<Release, String> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        minor.map(Release).ok_or_else(|| format!("{text:?} is not a Kubernetes version, such as 1.34"))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
