//! What Kubernetes makes of a resource's name.

use crate::{Name, Side, label_keys};

/// Stands between a StorageClass's name and what a quota counts of it.
pub const BY_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
/// Follows a DeviceClass's name in the quota key for its devices.
pub const BY_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
/// With a DeviceClass's name after it, the extended resource by which a container can ask for any class's devices.
pub const DEVICE_CLASS_RESOURCE: &str = "deviceclass.resource.kubernetes.io/";
/// The resource of ResourceClaims, as after `count/`.
pub const RESOURCE_CLAIMS: &str = "resourceclaims.resource.k8s.io";

/// Quota keys that every container must give a value for.
pub const COMPULSORY: [&str; 6] = ["cpu", "limits.cpu", "limits.memory", "memory", "requests.cpu", "requests.memory"];

/// Quota keys that count objects and need no `count/`.
pub const COUNTS: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

/// Splits a quota key such as `limits.cpu` into a side and a pod's resource. A bare name means its request.
pub fn split_key(key: &str) -> (Side, &str) {
    match key.strip_prefix("limits.") {
        Some(resource) => (Side::Limits, resource),
        None => (Side::Requests, key.strip_prefix("requests.").unwrap_or(key)),
    }
}

/// The quota key for the requests of a pod's resource.
pub fn request_key(resource: &str) -> Name {
    Name::from_iter(["requests.", resource])
}

/// Whether the key is `requests.deviceclass.resource.kubernetes.io/<class>`.
pub fn is_device_class_request_key(key: &str) -> bool {
    key.strip_prefix("requests.").is_some_and(|resource| resource.starts_with(DEVICE_CLASS_RESOURCE))
}

/// Whether the key caps an extended resource, by its own name or by its DeviceClass's.
pub fn is_extended_key(key: &str) -> bool {
    (key.starts_with("requests.") && !is_native(key)) || is_device_class_request_key(key)
}

/// Whether the resource is huge pages of some size.
pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether Kubernetes itself defines the resource.
pub fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// A resource that a device plugin or an operator advertises, such as `nvidia.com/gpu`.
pub fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && label_keys::is_qualified(name)
}

/// Whether a request may be lower than its limit.
pub fn may_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

/// A resource whose limits a quota can cap.
pub fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
}

/// Whether a pod's own `resources` may set the resource.
pub fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

/// A key that sums up the requests or limits of pods, other than of an extended resource.
pub fn is_compute_key(key: &str) -> bool {
    let (side, resource) = split_key(key);
    is_compute(resource) || (side == Side::Requests && is_huge_pages(resource))
}

/// A key that a quota accepts without a `/` in it.
pub fn is_standard_key(key: &str) -> bool {
    is_compute_key(key) || key == "requests.storage" || COUNTS.contains(&key)
}

/// Whether the resource or quota key is measured in bytes.
pub fn is_bytes(key: &str) -> bool {
    let resource = split_key(key).1;
    matches!(resource, "memory" | "ephemeral-storage" | "storage")
        || is_huge_pages(resource)
        || key.ends_with("/requests.storage")
}
