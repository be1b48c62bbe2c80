//! Where a pod may run: what DaemonSets and scopes go by.

use super::{Meta, PodSpec, Taint};
use crate::labels::satisfies;
use crate::wire::Present;
use crate::{Expression, Labels, Name};

wire_struct! {
    /// The fields that place a pod, as RuntimeClasses and operators' resources have them too.
    pub struct Scheduling {
        node_selector: Labels,
        tolerations: Vec<Toleration>,
        affinity: Option<Box<Affinity>>,
    }

    #[derive(Eq, Hash)]
    pub(crate) struct Toleration {
        pub key: Name,
        pub operator: Name,
        pub value: Name,
        pub effect: Name,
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

impl PodSpec {
    /// Adds to where the pod may run. What it says itself goes first.
    pub fn schedule_by(&mut self, scheduling: &Scheduling) {
        if !scheduling.node_selector.is_empty() {
            self.node_selector = scheduling.node_selector.iter().chain(self.node_selector.iter()).collect();
        }
        self.tolerations.extend_from_slice(&scheduling.tolerations);
        if self.affinity.is_none() {
            self.affinity.clone_from(&scheduling.affinity);
        }
    }

    /// The node selector's entries and the tolerations that this pod has and its template lacks.
    pub fn scheduling_beyond(&self, template: &PodSpec) -> Scheduling {
        let added_labels = self.node_selector.iter().filter(|(key, _)| template.node_selector.get(key).is_none());
        let added_tolerations = self.tolerations.iter().filter(|added| !template.tolerations.contains(added));
        Scheduling {
            node_selector: added_labels.collect(),
            tolerations: added_tolerations.cloned().collect(),
            affinity: None,
        }
    }
}

impl Scheduling {
    /// Takes from `other` each field that this one leaves out.
    pub(crate) fn or(self, other: &Scheduling) -> Scheduling {
        Scheduling {
            node_selector: if self.node_selector.is_empty() { other.node_selector.clone() } else { self.node_selector },
            tolerations: if self.tolerations.is_empty() { other.tolerations.clone() } else { self.tolerations },
            affinity: self.affinity.or_else(|| other.affinity.clone()),
        }
    }

    /// For a resource that has the node affinity beside the other two fields.
    pub(crate) fn with_affinity(self, affinity: Affinity) -> Scheduling {
        Scheduling { affinity: Some(Box::new(affinity)), ..self }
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

    /// What each term of the required node affinity says of labels.
    pub(crate) fn required_label_terms(&self) -> impl Iterator<Item = &[Expression]> {
        let terms = self.node_affinity.required.iter().flat_map(|selector| &selector.node_selector_terms);
        terms.map(|term| term.match_expressions.as_slice())
    }

    /// Whether a node meets the required node affinity.
    pub(super) fn allows(&self, node: &Meta) -> bool {
        let required = self.node_affinity.required.as_ref();
        required.is_none_or(|selector| selector.node_selector_terms.iter().any(|term| term.matches(node)))
    }
}
