//! Cluster-wide objects that bear on what is admitted.

use super::Scheduling;
use crate::{Name, ResourceList};

wire_struct! {
    /// A node, as far as it decides where pods may run.
    pub struct Node {
        /// What keeps pods off it.
        pub spec: NodeSpec,
        /// What it offers to pods.
        pub status: NodeStatus,
    }

    /// What keeps pods off a node.
    pub struct NodeSpec {
        /// Each repels the pods that do not tolerate it.
        pub taints: Vec<Taint>,
        /// Whether it is cordoned.
        pub unschedulable: bool,
    }

    /// A mark on a node that repels pods.
    pub struct Taint {
        /// What a toleration must name.
        pub key: Name,
        /// What a toleration with the operator `Equal` must give.
        pub value: Name,
        /// `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
        pub effect: Name,
    }

    /// What a node offers to pods.
    pub struct NodeStatus {
        /// Its capacity, less what is reserved for the system.
        pub allocatable: ResourceList,
    }

    /// A named priority for pods.
    pub struct PriorityClass {
        /// The priority of its pods.
        pub value: i32,
        /// Whether pods that name no class get this one.
        pub global_default: bool,
    }

    /// A class of volumes, as far as it decides whether a claim may grow.
    pub struct StorageClass {
        pub(crate) allow_volume_expansion: Option<bool>,
    }

    /// A container runtime, as far as it adds overhead to pods and places them.
    pub struct RuntimeClass {
        pub(crate) overhead: Overhead,
        pub(crate) scheduling: Scheduling,
    }

    pub(crate) struct Overhead {
        pub(crate) pod_fixed: ResourceList,
    }

    /// The spec of a CustomResourceDefinition.
    pub struct Definition {
        /// The API group of the kind that it defines.
        pub group: Name,
        /// What that kind is called.
        pub names: DefinitionNames,
        /// `Namespaced` or `Cluster`.
        pub scope: Name,
    }

    /// What a custom kind is called.
    pub struct DefinitionNames {
        /// As in a manifest.
        pub kind: Name,
        /// As in a URL, and after `count/`.
        pub plural: Name,
    }
}
