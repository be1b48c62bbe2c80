//! The slim object model: only what quotas depend on or explain, and never the data of a Secret or ConfigMap.

mod autoscaler;
mod canary;
mod claim;
mod cluster;
mod daemon_nodes;
mod dependent;
pub(crate) mod devices;
mod event;
mod job;
pub(crate) mod kinds;
mod limit_range;
mod managers;
mod meta;
mod object;
mod patches;
mod placement;
mod pod;
pub(crate) mod pod_builder;
pub(crate) mod pod_hints;
mod pod_set;
mod pod_status;
mod probe;
mod quota;
pub(crate) mod revision;
pub(crate) mod salvage;
mod service;
mod software;
mod strategy;
mod workload;
mod workload_status;

pub use autoscaler::{Autoscaler, Target};
pub use canary::{CanaryStage, CanarySteps};
pub use claim::{Claim, ClaimSpec, ClaimStatus};
pub use cluster::{
    Definition, DefinitionNames, Node, NodeSpec, NodeStatus, PriorityClass, RuntimeClass, StorageClass, Taint,
};
pub use dependent::{Dependent, LaterPods};
pub use devices::{DeviceClass, Devices};
pub use event::{Event, InvolvedObject};
pub use job::{CronSettings, JobSettings};
pub use limit_range::{Bound, Limit, LimitRange};
pub use meta::{Meta, Owner};
pub use object::{Body, Object};
pub use patches::Patches;
pub use placement::Scheduling;
pub(crate) use placement::{Affinity, Toleration};
pub use pod::{
    AddedContainer, Container, ContainerList, EphemeralVolume, Pod, PodDeviceClaim, PodSpec, Role, Template, Volume,
};
pub use pod_set::{Count, Later, Lifetime, Ordinals, PodSet, RevisionKind, RevisionMark, Revisions, Source};
pub use pod_status::{Condition, ContainerState, ContainerStatus, PodStatus, StateDetail};
pub use probe::Probe;
pub use quota::{NamespaceSelector, Quota, QuotaSpec, QuotaStatus};
pub use service::{Service, ServicePort};
pub use software::{ContainerDefault, ContainerSource, Setting, Software, ValueAnnotation};
pub(crate) use strategy::StrategySpec;
pub use strategy::{Portion, Strategy};
pub use workload::Workload;
pub use workload_status::WorkloadStatus;
