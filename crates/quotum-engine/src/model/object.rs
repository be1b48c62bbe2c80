//! An object of any kind.

use super::{
    Autoscaler, Claim, Definition, DeviceClass, Devices, Event, LimitRange, Meta, Node, Owner, Pod, PodSet, PodSpec,
    PriorityClass, Quota, RuntimeClass, Service, StorageClass, Workload,
};
use crate::groups::group_of;
use crate::namespace_defaults::NamespaceDefaults;
use crate::{FieldPath, Name, NamespaceSelector, ResourceList};

/// Any Kubernetes object, cut down to what quotas depend on or explain.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// As in a manifest: `v1`, `apps/v1`.
    pub api_version: Name,
    /// Such as `Deployment`.
    pub kind: Name,
    /// Its `metadata`.
    pub meta: Meta,
    /// The rest, by kind.
    pub body: Body,
}

/// What is kept of an object beside its metadata.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// A Pod.
    Pod(Box<Pod>),
    /// A PersistentVolumeClaim.
    Claim(Box<Claim>),
    /// A Service.
    Service(Box<Service>),
    /// A ResourceClaim.
    DeviceClaim(Devices),
    /// A ResourceClaimTemplate.
    DeviceClaimTemplate(Devices),
    /// A DeviceClass.
    DeviceClass(DeviceClass),
    /// An object of any kind whose controller makes pods that can be counted.
    Workload(Box<Workload>),
    /// A ControllerRevision that has no controller, as the pod set that it records. Only after [`Object::read`].
    Revision(Box<PodSet>),
    /// A HorizontalPodAutoscaler or a ScaledObject.
    Autoscaler(Box<Autoscaler>),
    /// A LimitRange.
    LimitRange(LimitRange),
    /// A ResourceQuota.
    Quota(Box<Quota>),
    /// A ClusterResourceQuota.
    ClusterQuota(Box<Quota>),
    /// A tenant's view of a cluster quota.
    AppliedQuota(Box<Quota>),
    /// The LimitRange and ResourceQuota that selected namespaces get.
    NamespaceDefaults(Box<NamespaceDefaults>),
    /// A Namespace, of which only the metadata matters.
    Namespace,
    /// A Node.
    Node(Box<Node>),
    /// A PriorityClass.
    PriorityClass(PriorityClass),
    /// A RuntimeClass.
    RuntimeClass(RuntimeClass),
    /// A StorageClass.
    StorageClass(StorageClass),
    /// A CustomResourceDefinition.
    Definition(Box<Definition>),
    /// An Event of the core group.
    Event(Box<Event>),
    /// A custom resource that looks as if its operator made pods, but has no template to count them by.
    PodMaker,
    /// Anything that is only counted.
    Other,
}

impl Object {
    /// Its API group. The core group's name is empty.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// The body, if it is a Pod.
    pub fn pod(&self) -> Option<&Pod> {
        if let Body::Pod(pod) = &self.body { Some(pod) } else { None }
    }

    /// The body, if it is a PersistentVolumeClaim.
    pub fn claim(&self) -> Option<&Claim> {
        if let Body::Claim(claim) = &self.body { Some(claim) } else { None }
    }

    /// The body, if it is a workload.
    pub fn workload(&self) -> Option<&Workload> {
        if let Body::Workload(workload) = &self.body { Some(workload) } else { None }
    }

    /// A HorizontalPodAutoscaler or a ScaledObject.
    pub fn autoscaler(&self) -> Option<&Autoscaler> {
        if let Body::Autoscaler(autoscaler) = &self.body { Some(autoscaler) } else { None }
    }

    /// A ResourceQuota, a ClusterResourceQuota or an applied one.
    pub fn quota(&self) -> Option<&Quota> {
        match &self.body {
            Body::Quota(quota) | Body::ClusterQuota(quota) | Body::AppliedQuota(quota) => Some(quota),
            _ => None,
        }
    }

    /// Of a cluster quota or a NamespaceDefaults.
    pub fn namespace_selector(&self) -> Option<&NamespaceSelector> {
        match &self.body {
            Body::NamespaceDefaults(defaults) => Some(&defaults.selector),
            _ => self.quota()?.selector.as_ref(),
        }
    }

    /// Whether it is a cluster quota that only warns.
    pub fn is_on_trial(&self) -> bool {
        matches!(self.body, Body::ClusterQuota(_) | Body::AppliedQuota(_)) && self.meta.asks_for_trial()
    }

    /// For a ResourceClaim that the scheduler made for a pod's extended resources, that pod.
    pub fn extended_resource_owner(&self) -> Option<&Owner> {
        let is_marked = matches!(self.body, Body::DeviceClaim(_))
            && self.meta.annotations.get("resource.kubernetes.io/extended-resource-claim") == Some("true");
        self.meta.controller().filter(|owner| is_marked && owner.api_version == "v1" && owner.kind == "Pod")
    }

    /// Where a quota's `hard` and scopes stand.
    pub fn quota_spec_path(&self) -> FieldPath {
        FieldPath::of(if matches!(self.body, Body::Quota(_)) { "spec" } else { "spec.quota" })
    }

    /// Where a key of a quota stands.
    pub fn hard_path(&self, key: &str) -> FieldPath {
        self.quota_spec_path().key("hard").key(key)
    }

    /// The limits that the server enforces of a stored ResourceQuota, which are those of its status. `None` for a
    /// manifest, which has neither a status nor a uid, and binds by its spec.
    pub fn enforced_hard(&self) -> Option<&ResourceList> {
        let Body::Quota(quota) = &self.body else { return None };
        let is_uncounted = !self.meta.uid.is_empty() && quota.status.used.is_empty();
        (is_uncounted || !quota.status.hard.is_empty()).then_some(&quota.status.hard)
    }

    /// `Complete` or `Failed`, for a Job that has finished.
    pub fn job_outcome(&self) -> Option<&str> {
        let held = self.workload()?.status.conditions.iter().filter(|condition| condition.status == "True");
        held.map(|condition| condition.r#type.as_str()).find(|kind| matches!(*kind, "Complete" | "Failed"))
    }

    /// The same, to be changed.
    pub fn quota_mut(&mut self) -> Option<&mut Quota> {
        match &mut self.body {
            Body::Quota(quota) | Body::ClusterQuota(quota) | Body::AppliedQuota(quota) => Some(quota),
            _ => None,
        }
    }

    /// Whether it is a PriorityClass with `globalDefault`.
    pub fn is_default_priority_class(&self) -> bool {
        matches!(&self.body, Body::PriorityClass(class) if class.global_default)
    }

    /// Of a workload. Any other object has none.
    pub fn pod_sets(&self) -> &[PodSet] {
        self.workload().map_or(&[], |workload| &workload.pod_sets)
    }

    /// A workload's first pod set, which is the only one of every built-in kind.
    pub fn first_pod_set(&self) -> Option<&PodSet> {
        self.pod_sets().first()
    }

    /// The spec of a pod, or of the pods of each of a workload's sets.
    pub fn pod_specs(&self) -> impl Iterator<Item = &PodSpec> {
        self.pod().map(|pod| &pod.spec).into_iter().chain(self.pod_sets().iter().map(|set| &set.template.spec))
    }

    /// The first of those.
    pub fn pod_spec(&self) -> Option<&PodSpec> {
        self.pod_specs().next()
    }
}
