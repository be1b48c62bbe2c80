//! What a pod's status says about its charge and its troubles.

use crate::{Name, Requirements, ResourceList};

wire_struct! {
    pub struct PodStatus {
        pub phase: Name,
        pub reason: Name,
        pub message: Box<str>,
        pub conditions: Vec<Condition>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
    }

    pub struct Condition {
        pub r#type: Name,
        pub status: Name,
        pub reason: Name,
        pub message: Box<str>,
    }

    pub struct ContainerStatus {
        pub name: Name,
        pub resources: Option<Requirements>,
        pub allocated_resources: ResourceList,
        pub restart_count: u32,
        pub state: ContainerState,
        pub last_state: ContainerState,
    }

    pub struct ContainerState {
        pub waiting: Option<Box<StateDetail>>,
        pub terminated: Option<Box<StateDetail>>,
    }

    pub struct StateDetail {
        pub reason: Name,
        pub message: Box<str>,
        pub exit_code: i32,
    }
}

impl PodStatus {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses).find(|status| status.name == name)
    }
}
