//! Pods and their templates.

use jiff::SignedDuration;

use super::placement::{Affinity, Toleration};
use super::{Claim, Meta, PodStatus, Probe};
use crate::{Labels, Name, Requirements, ResourceList};

wire_struct! {
    pub struct Pod {
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct Template {
        pub metadata: Meta,
        pub spec: PodSpec,
    }

    pub struct PodSpec {
        pub containers: Vec<Container>,
        pub init_containers: Vec<Container>,
        /// Pod-level resources. Even an empty value changes the QoS class.
        pub resources: Option<Requirements>,
        pub overhead: ResourceList,
        pub active_deadline_seconds: Option<i64>,
        pub termination_grace_period_seconds: Option<i64>,
        pub restart_policy: Name,
        pub priority_class_name: Name,
        pub priority: Option<i32>,
        pub runtime_class_name: Name,
        pub volumes: Vec<Volume>,
        pub resource_claims: Vec<PodDeviceClaim>,
        pub node_name: Name,
        pub host_network: bool,
        pub(crate) node_selector: Labels,
        pub(crate) tolerations: Vec<Toleration>,
        pub(crate) affinity: Option<Box<Affinity>>,
    }

    pub struct Container {
        pub name: Name,
        pub resources: Requirements,
        pub restart_policy: Name,
        pub startup_probe: Option<Box<Probe>>,
        pub readiness_probe: Option<Box<Probe>>,
    }

    pub struct Volume {
        pub name: Name,
        pub ephemeral: Option<Box<EphemeralVolume>>,
    }

    pub struct EphemeralVolume {
        pub volume_claim_template: Claim,
    }

    pub struct PodDeviceClaim {
        pub name: Name,
        pub resource_claim_template_name: Name,
    }
}

impl Container {
    /// The longest that its probes expect it to be unready after it has started.
    pub fn time_to_become_ready(&self) -> SignedDuration {
        self.startup_probe.as_deref().map_or(SignedDuration::ZERO, Probe::time_to_fail)
            + self.readiness_probe.as_deref().map_or(SignedDuration::ZERO, Probe::time_to_succeed)
    }

    /// Whether this init container keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl PodSpec {
    /// How long a deleted pod may go on running, and holding its quota.
    pub fn grace_period_seconds(&self) -> u64 {
        self.termination_grace_period_seconds.map_or(30, |seconds| u64::try_from(seconds).unwrap_or(1))
    }

    /// Init containers first.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.init_containers.iter().chain(&self.containers)
    }

    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.init_containers.iter_mut().chain(&mut self.containers)
    }

    /// The generic ephemeral volumes, each of which gets a claim named `<pod>-<volume>`.
    pub fn ephemeral_claims(&self) -> impl Iterator<Item = (&Name, &Claim)> {
        self.volumes.iter().filter_map(|volume| Some((&volume.name, &volume.ephemeral.as_ref()?.volume_claim_template)))
    }

    /// Takes the notations that a template has after being stored.
    pub(crate) fn store(&mut self) {
        for container in self.all_containers_mut() {
            container.resources.store();
        }
        if let Some(own) = &mut self.resources {
            own.store();
        }
    }
}
