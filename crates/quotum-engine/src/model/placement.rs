//! Where a pod may run: what DaemonSets and the CrossNamespacePodAffinity scope go by.

use super::{Meta, Node, PodSpec, Taint};
use crate::labels::satisfies;
use crate::wire::Present;
use crate::{Expression, Name};

/// The DaemonSet controller adds tolerations for these to every pod, with this effect.
const DAEMON_TOLERATIONS: [(&str, &str); 6] = [
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    ("node.kubernetes.io/unschedulable", "NoSchedule"),
];
const HOST_NETWORK_TOLERATION: (&str, &str) = ("node.kubernetes.io/network-unavailable", "NoSchedule");

wire_struct! {
    pub(crate) struct Toleration {
        key: Name,
        operator: Name,
        value: Name,
        effect: Name,
    }

    #[expect(clippy::struct_field_names, reason = "they are Kubernetes' names")]
    pub(crate) struct Affinity {
        node_affinity: NodeAffinity,
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
    }

    struct NodeSelector {
        node_selector_terms: Vec<NodeTerm>,
    }

    struct NodeTerm {
        match_expressions: Vec<Expression>,
        match_fields: Vec<Expression>,
    }

    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<WeightedPodTerm>,
    }

    struct WeightedPodTerm {
        pod_affinity_term: PodTerm,
    }

    struct PodTerm {
        namespaces: Vec<Name>,
        namespace_selector: Option<Present>,
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl NodeTerm {
    fn matches(&self, node: &Meta) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|expression| expression.matches(&node.labels))
            && self.match_fields.iter().all(|field| satisfies(&field.operator, &field.values, Some(&node.name)))
    }
}

impl PodSpec {
    pub(crate) fn has_cross_namespace_affinity(&self) -> bool {
        self.affinity.iter().flat_map(|affinity| [&affinity.pod_affinity, &affinity.pod_anti_affinity]).any(
            |affinity| {
                let preferred = affinity.preferred.iter().map(|weighted| &weighted.pod_affinity_term);
                affinity
                    .required
                    .iter()
                    .chain(preferred)
                    .any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
            },
        )
    }

    /// Whether a DaemonSet with this template wants a pod on the node.
    pub fn daemon_runs_on(&self, meta: &Meta, node: &Node) -> bool {
        let required = self.affinity.as_ref().and_then(|affinity| affinity.node_affinity.required.as_ref());
        let tolerated = |taint: &Taint| {
            let identity = (taint.key.as_str(), taint.effect.as_str());
            taint.effect == "PreferNoSchedule"
                || DAEMON_TOLERATIONS.contains(&identity)
                || (self.host_network && identity == HOST_NETWORK_TOLERATION)
                || self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
        };
        (self.node_name.is_empty() || self.node_name == meta.name)
            && meta.labels.includes(&self.node_selector)
            && required.is_none_or(|selector| selector.node_selector_terms.iter().any(|term| term.matches(meta)))
            && node.spec.taints.iter().all(tolerated)
    }
}
