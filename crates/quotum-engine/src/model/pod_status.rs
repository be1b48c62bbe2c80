//! What a pod's status says about its charge and its troubles.

use jiff::Timestamp;

use crate::{Name, Requirements, ResourceList};

wire_struct! {
    pub struct PodStatus {
        pub phase: Name,
        pub reason: Name,
        pub message: Box<str>,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<Condition>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub(crate) qos_class: Name,
        extended_resource_claim_status: Option<Box<ExtendedResourceClaim>>,
    }

    struct ExtendedResourceClaim {
        resource_claim_name: Name,
    }

    pub struct Condition {
        pub r#type: Name,
        pub status: Name,
        pub reason: Name,
        pub message: Box<str>,
        pub last_transition_time: Option<Timestamp>,
    }

    pub struct ContainerStatus {
        pub name: Name,
        pub ready: bool,
        pub resources: Option<Requirements>,
        pub allocated_resources: ResourceList,
        pub restart_count: u32,
        pub state: ContainerState,
        pub last_state: ContainerState,
    }

    pub struct ContainerState {
        pub waiting: Option<Box<StateDetail>>,
        pub running: Option<Box<StateDetail>>,
        pub terminated: Option<Box<StateDetail>>,
    }

    pub struct StateDetail {
        pub reason: Name,
        pub message: Box<str>,
        pub exit_code: i32,
        pub started_at: Option<Timestamp>,
    }
}

impl PodStatus {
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

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses).find(|status| status.name == name)
    }
}
