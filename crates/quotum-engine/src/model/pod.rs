//! Pods and their templates.

use jiff::SignedDuration;

use super::placement::{Affinity, Toleration};
use super::{Claim, Meta, PodStatus, Probe};
use crate::{Labels, Name, Requirements, ResourceList};

wire_struct! {
    /// A pod's spec and status.
    pub struct Pod {
        /// What it asks for.
        pub spec: PodSpec,
        /// What has become of it. Empty in a manifest.
        pub status: PodStatus,
    }

    /// A pod template.
    pub struct Template {
        /// The labels and annotations of its pods.
        pub metadata: Meta,
        /// The spec of its pods, before admission.
        pub spec: PodSpec,
    }

    /// The fields of a pod's spec that bear on its charge, its scopes, its place and its life.
    pub struct PodSpec {
        /// Those that run side by side.
        pub containers: Vec<Container>,
        /// Those that run first, one after another, and the sidecars.
        pub init_containers: Vec<Container>,
        /// Pod-level resources. Even an empty value changes the QoS class.
        pub resources: Option<Requirements>,
        /// What its RuntimeClass adds.
        pub overhead: ResourceList,
        /// Setting it puts the pod in the scope `Terminating`.
        pub active_deadline_seconds: Option<i64>,
        /// See [`PodSpec::grace_period_seconds`], which knows the default.
        pub termination_grace_period_seconds: Option<i64>,
        /// `Always`, `OnFailure` or `Never`. Empty stands for `Always`.
        pub restart_policy: Name,
        /// Empty for none. Admission fills in the default class.
        pub priority_class_name: Name,
        /// The value of its class, in a stored pod.
        pub priority: Option<i32>,
        /// Empty for the default runtime.
        pub runtime_class_name: Name,
        /// Only the ephemeral ones are charged.
        pub volumes: Vec<Volume>,
        /// The devices that it asks for.
        pub resource_claims: Vec<PodDeviceClaim>,
        /// Empty until it is scheduled.
        pub node_name: Name,
        /// Whether it uses its node's network.
        pub host_network: bool,
        pub(crate) node_selector: Labels,
        pub(crate) tolerations: Vec<Toleration>,
        pub(crate) affinity: Option<Box<Affinity>>,
    }

    /// A container or an init container.
    pub struct Container {
        /// Unique within its pod.
        pub name: Name,
        /// Its requests and limits.
        pub resources: Requirements,
        /// `Always` makes an init container a sidecar.
        pub restart_policy: Name,
        /// Says how long it may take to start.
        pub startup_probe: Option<Box<Probe>>,
        /// Says how long it may take to become ready after that.
        pub readiness_probe: Option<Box<Probe>>,
    }

    /// A pod's volume.
    pub struct Volume {
        /// Unique within its pod.
        pub name: Name,
        /// Set for a generic ephemeral volume.
        pub ephemeral: Option<Box<EphemeralVolume>>,
    }

    /// A volume whose claim comes and goes with its pod.
    pub struct EphemeralVolume {
        /// What that claim is made from.
        pub volume_claim_template: Claim,
    }

    /// An entry of a pod's `resourceClaims`.
    pub struct PodDeviceClaim {
        /// Unique within its pod.
        pub name: Name,
        /// The template from which each pod gets a claim. Empty if it names an existing claim.
        pub resource_claim_template_name: Name,
    }
}

/// One of a pod's two lists of containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContainerList {
    /// `containers`
    Containers,
    /// `initContainers`, which also holds the sidecars.
    InitContainers,
}

impl ContainerList {
    /// Its field in a pod's spec.
    pub fn field(self) -> &'static str {
        match self {
            ContainerList::Containers => "containers",
            ContainerList::InitContainers => "initContainers",
        }
    }
}

/// A container that a pod gets although its manifest lacks it.
#[derive(Clone, Debug, PartialEq)]
pub struct AddedContainer {
    /// With the values that it comes with.
    pub container: Container,
    /// Where in the pod it goes.
    pub list: ContainerList,
}

/// How a container runs in its pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// For as long as the pod does.
    #[default]
    Container,
    /// To its end, before the containers start.
    Init,
    /// As an init container that keeps running.
    Sidecar,
}

impl Role {
    /// A container that runs so, with the list that it belongs in.
    pub fn container(self, name: &str, resources: Requirements) -> AddedContainer {
        let restart_policy = if self == Role::Sidecar { "Always" } else { "" }.into();
        let list = if self == Role::Container { ContainerList::Containers } else { ContainerList::InitContainers };
        AddedContainer {
            container: Container { name: name.into(), resources, restart_policy, ..Container::default() },
            list,
        }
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

    /// The same, to be changed.
    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.init_containers.iter_mut().chain(&mut self.containers)
    }

    /// Whether any of its containers, init containers too, has this name.
    pub fn has_container(&self, name: &str) -> bool {
        self.all_containers().any(|container| container.name == name)
    }

    /// An init container goes first, so that a sidecar runs beside the pod's own init containers.
    pub fn add(&mut self, added: AddedContainer) {
        match added.list {
            ContainerList::Containers => self.containers.push(added.container),
            ContainerList::InitContainers => self.init_containers.insert(0, added.container),
        }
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
