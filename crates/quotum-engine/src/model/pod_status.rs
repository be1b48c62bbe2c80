//! What a pod's status says about its charge and its troubles.

use jiff::Timestamp;

use crate::{Name, Requirements, ResourceList};

wire_struct! {
    /// The fields of a pod's status that bear on its charge, or say why it does not run.
    pub struct PodStatus {
        /// `Pending`, `Running`, `Succeeded`, `Failed` or `Unknown`.
        pub phase: Name,
        /// Why it is in that phase, such as `Evicted`.
        pub reason: Name,
        /// The same, in a sentence.
        pub message: Box<str>,
        /// When a kubelet took it.
        pub start_time: Option<Timestamp>,
        /// Such as `PodScheduled` and `Ready`.
        pub conditions: Vec<Condition>,
        /// Of its containers.
        pub container_statuses: Vec<ContainerStatus>,
        /// Of its init containers and sidecars.
        pub init_container_statuses: Vec<ContainerStatus>,
        pub(crate) qos_class: Name,
        extended_resource_claim_status: Option<Box<ExtendedResourceClaim>>,
    }

    struct ExtendedResourceClaim {
        resource_claim_name: Name,
    }

    /// One entry of any object's `status.conditions`.
    pub struct Condition {
        /// Such as `Ready`.
        pub r#type: Name,
        /// `True`, `False` or `Unknown`.
        pub status: Name,
        /// One word for why.
        pub reason: Name,
        /// The same, in a sentence.
        pub message: Box<str>,
        /// When `status` last changed.
        pub last_transition_time: Option<Timestamp>,
        /// The generation of the spec that it is about, or 0 if it does not say.
        pub observed_generation: i64,
    }

    /// What the kubelet reports of a container.
    pub struct ContainerStatus {
        /// The container's name.
        pub name: Name,
        /// Whether it passes its readiness probe.
        pub ready: bool,
        /// What it runs with now, which differs from its spec during a resize.
        pub resources: Option<Requirements>,
        /// The requests that the node has set aside for it.
        pub allocated_resources: ResourceList,
        /// How often it has been started again.
        pub restart_count: u32,
        /// Its state now.
        pub state: ContainerState,
        /// How its previous run ended.
        pub last_state: ContainerState,
    }

    /// At most one of its fields is set.
    pub struct ContainerState {
        /// Set while it cannot start, or is backing off.
        pub waiting: Option<Box<StateDetail>>,
        /// Set while it runs.
        pub running: Option<Box<StateDetail>>,
        /// Set once it has ended.
        pub terminated: Option<Box<StateDetail>>,
    }

    /// What is known of a container's state.
    pub struct StateDetail {
        /// Such as `OOMKilled` or `CrashLoopBackOff`.
        pub reason: Name,
        /// The same, in a sentence.
        pub message: Box<str>,
        /// Of a container that has ended.
        pub exit_code: i32,
        /// When it began to run.
        pub started_at: Option<Timestamp>,
    }
}

impl PodStatus {
    /// Whether it has succeeded or failed, and so is only counted as an object.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Whether its `Ready` condition holds.
    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|condition| condition.status == "True")
    }

    /// The name of the ResourceClaim that the scheduler made for the pod's extended resources.
    pub fn extended_resource_claim(&self) -> Option<&Name> {
        self.extended_resource_claim_status.as_ref().map(|status| &status.resource_claim_name)
    }

    /// The condition of this type.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// The condition by which the kubelet says that its node can never give what a resize asks for.
    pub fn infeasible_resize(&self) -> Option<&Condition> {
        self.condition("PodResizePending").filter(|condition| condition.reason == "Infeasible")
    }

    /// The status of the container or init container of this name.
    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses).find(|status| status.name == name)
    }
}
