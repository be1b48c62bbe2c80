//! What a cluster charges for an object, which depends on its release and on its DeviceClasses.

use compact_str::format_compact;
use jiff::Timestamp;

use crate::device_classes::DeviceClasses;
use crate::model::{Body, Claim, Devices, Object, PodSpec};
use crate::usage::{Request, Usage, unspecified};
use crate::{Name, Placement, Qos, Quantity, Release, ResourceList, Side, Traits, names};

/// Works out what objects are charged in one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evaluator {
    release: Release,
    device_classes: DeviceClasses,
}

impl Evaluator {
    /// Knows no DeviceClass yet.
    pub fn new(release: Release) -> Evaluator {
        Evaluator { release, device_classes: DeviceClasses::default() }
    }

    /// The release that it follows.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Takes note of a DeviceClass, or of its new version. Other objects are ignored.
    pub fn learn(&mut self, object: &Object) {
        if let Body::DeviceClass(class) = &object.body {
            self.device_classes.insert(&object.meta, class);
        }
    }

    /// Takes note that a DeviceClass was deleted.
    pub fn forget_device_class(&mut self, name: &str) {
        self.device_classes.remove(name);
    }

    /// Whether a DeviceClass of this name was learned.
    pub fn knows_device_class(&self, name: &str) -> bool {
        self.device_classes.contains(name)
    }

    /// `resource` is the object's plural with its group, such as `deployments.apps`. With a time, a pod whose deletion
    /// is overdue by then counts as ended.
    ///
    /// A ResourceClaim is charged in full. If it has an [`Object::extended_resource_owner`], look for that pod and
    /// call [`Evaluator::claim_usage_beside`].
    pub fn usage(&self, object: &Object, resource: &str, now: Option<Timestamp>) -> Usage {
        match &object.body {
            Body::Pod(pod) => {
                let is_overdue = now.zip(object.meta.charged_until()).is_some_and(|(now, until)| now > until);
                let is_stored = !object.meta.uid.is_empty();
                let placement = if is_stored { Placement::of_stored(&pod.spec) } else { Placement::of_new(&pod.spec) };
                let totals = Side::BOTH.map(|side| pod.total(side, self.release));
                let mut usage = self.usage_of_totals(&pod.spec, &totals, pod.qos(self.release), placement);
                if is_overdue || pod.status.is_finished() {
                    usage.amounts.retain(|key, _| key == "count/pods");
                    usage.amounts.share();
                }
                usage
            }
            Body::Claim(claim) => self.claim_usage(claim),
            Body::Service(service) => Usage::of_service(service),
            Body::DeviceClaim(devices) => self.device_usage(devices),
            _ => Usage::of_counted(resource),
        }
    }

    /// The request that creates the object. For an update, set its `before`.
    pub fn request(&self, object: &Object, resource: &str, now: Option<Timestamp>) -> Request {
        let unspecified = object.pod().map(|pod| unspecified(&pod.spec)).unwrap_or_default();
        Request { usage: self.usage(object, resource, now), before: None, unspecified }
    }

    /// The request that creates a pod whose spec has passed [`crate::Admission`].
    pub fn pod_request(&self, spec: &PodSpec) -> Request {
        Request { usage: self.pod_usage(spec), before: None, unspecified: unspecified(spec) }
    }

    /// Of a new pod whose spec has passed [`crate::Admission`].
    pub fn pod_usage(&self, spec: &PodSpec) -> Usage {
        self.usage_of_totals(spec, &Side::BOTH.map(|side| spec.total(side)), spec.qos(), Placement::of_new(spec))
    }

    fn usage_of_totals(
        &self,
        spec: &PodSpec,
        [requests, limits]: &[ResourceList; 2],
        qos: Qos,
        placement: Placement,
    ) -> Usage {
        let mut amounts: Vec<(Name, Quantity)> = Vec::with_capacity(12);
        amounts.extend(["count/pods", "pods"].map(|key| (key.into(), Quantity::from(1))));
        for (name, amount) in requests.iter() {
            let is_standard = names::is_compute(name) || names::is_huge_pages(name);
            if is_standard {
                amounts.push((name.clone(), amount.clone()));
            }
            if is_standard
                || names::is_extended(name)
                || (name.starts_with(names::DEVICE_CLASS_RESOURCE) && self.release.counts_device_class_requests())
            {
                amounts.push((names::request_key(name), amount.clone()));
            }
        }
        for (name, amount) in limits.iter().filter(|(name, _)| names::is_compute(name)) {
            amounts.push((Name::from_iter(["limits.", name]), amount.clone()));
        }
        let traits = Traits::Pod {
            terminating: spec.active_deadline_seconds.is_some_and(|seconds| seconds >= 0),
            best_effort: qos == Qos::BestEffort,
            cross_namespace_affinity: spec.affinity.as_ref().is_some_and(|affinity| affinity.is_cross_namespace()),
            priority_class: spec.priority_class_name.clone(),
            placement,
        };
        let mut amounts: ResourceList = amounts.into_iter().collect();
        amounts.share();
        Usage { amounts, traits }
    }

    /// Of a PersistentVolumeClaim.
    pub fn claim_usage(&self, claim: &Claim) -> Usage {
        let usage = Usage::of_claim(claim);
        if self.release.has_volume_attributes_classes() { usage } else { Usage { traits: Traits::None, ..usage } }
    }

    /// Of a ResourceClaim that asks for these devices.
    pub fn device_usage(&self, devices: &Devices) -> Usage {
        self.device_usage_beyond(devices, &ResourceList::new())
    }

    /// Of a ResourceClaim, given the pod that its [`Object::extended_resource_owner`] names. What the pod is charged
    /// for an extended resource is not charged to the claim again.
    ///
    /// Until a pod's status names its claim, the server exempts only the oldest of those that name the pod. That is
    /// left to the caller.
    pub fn claim_usage_beside(&self, claim: &Object, pod: &Object, now: Option<Timestamp>) -> Usage {
        let is_owner = claim.extended_resource_owner().is_some_and(|owner| owner.uid == pod.meta.uid);
        let named = pod.pod().and_then(|pod| pod.status.extended_resource_claim());
        match &claim.body {
            Body::DeviceClaim(devices) if is_owner && named.is_none_or(|name| *name == claim.meta.name) => {
                self.device_usage_beyond(devices, &self.usage(pod, "pods", now).amounts)
            }
            _ => self.usage(claim, names::RESOURCE_CLAIMS, now),
        }
    }

    /// Of the ResourceClaim that the scheduler makes for a pod with this usage, if a DeviceClass provides one of its
    /// extended resources. The pod is admitted without the claim, but is not scheduled.
    pub fn extended_resource_claim(&self, pod: &Usage) -> Option<Usage> {
        if !self.release.has_extended_resource_claims() {
            return None;
        }
        let mut devices = Devices::new();
        for (key, amount) in pod.amounts.iter() {
            if let Some(class) = key.strip_prefix("requests.").and_then(|name| self.device_classes.providing(name))
                && amount.is_positive()
            {
                *devices.entry(class) += amount;
            }
        }
        (!devices.is_empty()).then(|| self.device_usage_beyond(&devices, &pod.amounts))
    }

    fn device_usage_beyond(&self, devices: &Devices, charged_to_pod: &ResourceList) -> Usage {
        let mut usage = Usage::of_counted(names::RESOURCE_CLAIMS);
        for (class, count) in devices.iter() {
            usage.amounts.insert(&format_compact!("{class}{}", names::BY_DEVICE_CLASS), count.clone());
        }
        if !self.release.has_extended_resource_claims() {
            return usage;
        }
        let mut extended = ResourceList::new();
        for (class, count) in devices.iter() {
            for key in self.device_classes.request_keys(class) {
                // Of two classes with one extended resource the server keeps either count, so the larger is safe.
                if count > extended.amount(&key) {
                    extended.insert(&key, count.clone());
                }
            }
        }
        for (key, count) in extended.iter() {
            let rest = count - charged_to_pod.amount(key);
            if rest.is_positive() {
                usage.amounts.insert(key, rest);
            }
        }
        usage.traits = Traits::DeviceClaim { request_keys: self.device_classes.keys_that_match_claims(devices) };
        usage
    }
}
