//! Where a pod may run: what DaemonSets and the CrossNamespacePodAffinity scope go by.

use super::{Meta, Taint};
use crate::labels::satisfies;
use crate::wire::Present;
use crate::{Expression, Name};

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
    pub(super) fn tolerates(&self, taint: &Taint) -> bool {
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

impl Affinity {
    /// Whether a term about other pods looks beyond the pod's own namespace.
    pub(crate) fn is_cross_namespace(&self) -> bool {
        [&self.pod_affinity, &self.pod_anti_affinity].into_iter().any(|affinity| {
            let preferred = affinity.preferred.iter().map(|weighted| &weighted.pod_affinity_term);
            let mut terms = affinity.required.iter().chain(preferred);
            terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
        })
    }

    /// Whether a node meets the required node affinity.
    pub(super) fn allows(&self, node: &Meta) -> bool {
        let required = self.node_affinity.required.as_ref();
        required.is_none_or(|selector| selector.node_selector_terms.iter().any(|term| term.matches(node)))
    }
}
