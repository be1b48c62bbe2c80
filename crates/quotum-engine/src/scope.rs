//! Which objects a scoped quota applies to.

use crate::labels::satisfies;
use crate::{Name, Placement};

/// A set of objects to which a quota can be restricted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Pods with an `activeDeadlineSeconds`.
    Terminating,
    /// Pods without one.
    NotTerminating,
    /// Pods of that QoS class.
    BestEffort,
    /// Pods of the other two classes.
    NotBestEffort,
    /// Pods, by the name of their PriorityClass.
    PriorityClass,
    /// Pods whose affinity or anti-affinity looks at other namespaces.
    CrossNamespacePodAffinity,
    /// Claims, by the name of their VolumeAttributesClass.
    VolumeAttributesClass,
    /// Pods that could run on a node with some label. Only quotum's cluster quotas have it.
    NodeLabel,
    /// Pods that could run on a node with some taint. Only quotum's cluster quotas have it.
    Toleration,
}

impl Scope {
    /// Pairs of which no object has both.
    pub const OPPOSITES: [[&str; 2]; 2] = [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]];

    /// The scope that a quota means by this name, if there is one.
    pub fn named(name: &str) -> Option<Scope> {
        Some(match name {
            "Terminating" => Scope::Terminating,
            "NotTerminating" => Scope::NotTerminating,
            "BestEffort" => Scope::BestEffort,
            "NotBestEffort" => Scope::NotBestEffort,
            "PriorityClass" => Scope::PriorityClass,
            "CrossNamespacePodAffinity" => Scope::CrossNamespacePodAffinity,
            "VolumeAttributesClass" => Scope::VolumeAttributesClass,
            "NodeLabel" => Scope::NodeLabel,
            "Toleration" => Scope::Toleration,
            _ => return None,
        })
    }
}

wire_struct! {
    /// A quota's `scopeSelector`.
    pub struct ScopeSelector {
        /// An object must meet all of them to count.
        pub match_expressions: Vec<ScopeExpression>,
    }

    /// One term of a scope selector.
    pub struct ScopeExpression {
        /// The name of a [`Scope`].
        pub scope_name: Name,
        /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
        pub operator: Name,
        /// Classes, node labels or taints. Validation shows an absent list otherwise than an empty one.
        pub values: Option<Vec<Name>>,
    }
}

/// All that scopes can see of an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Traits {
    /// In no scope, so that only quotas without scopes count it.
    #[default]
    None,
    /// A pod.
    Pod {
        /// Whether it has an `activeDeadlineSeconds`.
        terminating: bool,
        /// Whether its QoS class is BestEffort.
        best_effort: bool,
        /// Whether its affinity or anti-affinity looks at other namespaces.
        cross_namespace_affinity: bool,
        /// Empty if it has none.
        priority_class: Name,
        /// Which nodes its spec rules out.
        placement: Placement,
    },
    /// A PersistentVolumeClaim.
    Claim {
        /// The VolumeAttributesClasses that it has, wants or is moving to.
        attributes_classes: Vec<Name>,
    },
    /// A ResourceClaim whose devices count as extended resources. It is in no scope either.
    DeviceClaim {
        /// A quota that has no key for claims looks at this one only if it has one of these keys.
        request_keys: Vec<Name>,
    },
}

impl Traits {
    pub(crate) fn are_in(&self, scope: &str, operator: &str, values: &[Name]) -> bool {
        let Some(scope) = Scope::named(scope) else { return false };
        match self {
            Traits::Pod { terminating, best_effort, cross_namespace_affinity, priority_class, placement } => {
                match scope {
                    Scope::Terminating => *terminating,
                    Scope::NotTerminating => !terminating,
                    Scope::BestEffort => *best_effort,
                    Scope::NotBestEffort => !best_effort,
                    Scope::CrossNamespacePodAffinity => *cross_namespace_affinity,
                    Scope::PriorityClass => {
                        satisfies(operator, values, Some(priority_class.as_str()).filter(|name| !name.is_empty()))
                    }
                    Scope::NodeLabel => placement.allows_labels(operator, values),
                    Scope::Toleration => placement.allows_taints(values),
                    Scope::VolumeAttributesClass => false,
                }
            }
            Traits::Claim { attributes_classes } if scope == Scope::VolumeAttributesClass => {
                match attributes_classes.as_slice() {
                    [] => satisfies(operator, values, None),
                    classes => classes.iter().any(|class| satisfies(operator, values, Some(class))),
                }
            }
            Traits::Claim { .. } | Traits::DeviceClaim { .. } | Traits::None => false,
        }
    }
}
