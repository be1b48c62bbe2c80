//! The slim object model: only what quotas depend on or explain, and never the data of a Secret or ConfigMap.

mod autoscaler;
mod canary;
mod claim;
mod cluster;
mod daemon_nodes;
mod devices;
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
mod pod_hints;
mod pod_set;
mod pod_status;
mod probe;
mod quota;
mod read;
mod revision;
mod salvage;
mod service;
mod strategy;
mod workload;
mod workload_status;

pub use autoscaler::{Autoscaler, Target};
pub use canary::{CanaryStage, CanarySteps};
pub use claim::{Claim, ClaimSpec, ClaimStatus};
pub use cluster::{
    Definition, DefinitionNames, Node, NodeSpec, NodeStatus, PriorityClass, RuntimeClass, StorageClass, Taint,
};
pub use devices::{DeviceClass, Devices};
pub use event::{Event, InvolvedObject};
pub use job::{CronSettings, JobSettings};
pub use limit_range::{Bound, Limit, LimitRange};
pub use meta::{Meta, Owner};
pub use object::{Body, Object};
pub use patches::Patches;
pub use pod::{
    AddedContainer, Container, ContainerList, EphemeralVolume, Pod, PodDeviceClaim, PodSpec, Role, Template, Volume,
};
pub use pod_set::{Count, Later, Lifetime, Ordinals, PodSet, RevisionKind, RevisionMark, Revisions, Source};
pub use pod_status::{Condition, ContainerState, ContainerStatus, PodStatus, StateDetail};
pub use probe::Probe;
pub use quota::{NamespaceSelector, Quota, QuotaSpec, QuotaStatus};
pub use service::{Service, ServicePort};
pub(crate) use strategy::StrategySpec;
pub use strategy::{Portion, Strategy};
pub use workload::Workload;
pub use workload_status::WorkloadStatus;
