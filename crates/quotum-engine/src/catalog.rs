//! Which kinds exist, and which of them a quota key counts.

use std::sync::LazyLock;

use compact_str::ToCompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::Definition;
use crate::{GroupResource, Meta, Name, Release, names};

/// Group, its kinds that live in a namespace, and its other kinds.
const BUILT_IN: [(&str, &str, &str); 21] = [
    (
        "",
        "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota \
         Secret Service ServiceAccount",
        "ComponentStatus Namespace Node PersistentVolume",
    ),
    (
        "admissionregistration.k8s.io",
        "",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy \
         ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io", "", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "", "APIService"),
    ("apps", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""),
    ("autoscaling", "HorizontalPodAutoscaler", ""),
    ("batch", "CronJob Job", ""),
    ("certificates.k8s.io", "PodCertificateRequest", "CertificateSigningRequest ClusterTrustBundle"),
    ("coordination.k8s.io", "Lease", ""),
    ("discovery.k8s.io", "EndpointSlice", ""),
    ("flowcontrol.apiserver.k8s.io", "", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"),
    ("node.k8s.io", "", "RuntimeClass"),
    ("policy", "PodDisruptionBudget", "PodSecurityPolicy"),
    ("quota.openshift.io", "", "ClusterResourceQuota"),
    ("quotum.internal", "", "NamespaceDefaults"),
    ("rbac.authorization.k8s.io", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    (
        "resource.k8s.io",
        "ResourceClaim ResourceClaimTemplate",
        "DeviceClass DeviceTaintRule ResourcePoolStatusRequest ResourceSlice",
    ),
    ("scheduling.k8s.io", "", "PriorityClass"),
    ("storage.k8s.io", "CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"),
    ("storagemigration.k8s.io", "", "StorageVersionMigration"),
];

/// A kind as the API serves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// The plural with its group, as in messages and after `count/`: `deployments.apps`.
    pub name: Name,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
}

impl Resource {
    fn new(plural: &str, group: &str, namespaced: bool) -> Resource {
        Resource { name: GroupResource { plural, group }.to_compact_string(), namespaced }
    }

    /// Gives an object the namespace that it is stored in: none, its own, or else the default.
    pub fn place(&self, meta: &mut Meta, default_namespace: &str) {
        if !self.namespaced {
            meta.namespace = Name::default();
        } else if meta.namespace.is_empty() {
            meta.namespace = default_namespace.into();
        }
    }

    /// By the conventions that nearly every definition follows.
    fn guessed(group: &str, kind: &str, namespaced: bool) -> Resource {
        let singular = kind.to_ascii_lowercase();
        let plural = match singular.strip_suffix('y') {
            _ if matches!(singular.as_str(), "endpoints" | "namespacedefaults") => singular,
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if singular.ends_with(['s', 'x', 'z']) || singular.ends_with("ch") || singular.ends_with("sh") => {
                singular + "es"
            }
            _ => singular + "s",
        };
        Resource::new(&plural, group, namespaced)
    }
}

/// The built-in kinds, and the custom ones that it was told of.
#[derive(Clone, Debug)]
pub struct Catalog {
    by_kind: FxHashMap<(Name, Name), Resource>,
    countable: FxHashSet<Name>,
}

impl Default for Catalog {
    fn default() -> Catalog {
        let mut catalog = Catalog { by_kind: FxHashMap::default(), countable: FxHashSet::default() };
        for (group, namespaced, cluster_wide) in BUILT_IN {
            for (kinds, namespaced) in [(namespaced, true), (cluster_wide, false)] {
                for kind in kinds.split_whitespace() {
                    catalog.insert(group, kind, Resource::guessed(group, kind, namespaced));
                }
            }
        }
        catalog
    }
}

impl Catalog {
    /// The catalog of Kubernetes' own kinds.
    pub fn built_in() -> &'static Catalog {
        static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::default);
        &CATALOG
    }

    /// Whether the group is Kubernetes' own, so that the catalog knows all of its kinds.
    pub fn is_built_in_group(group: &str) -> bool {
        BUILT_IN.iter().any(|(known, ..)| *known == group)
    }

    /// Adds a kind, or replaces what was known of it.
    pub fn insert(&mut self, group: &str, kind: &str, resource: Resource) {
        if resource.namespaced && !matches!(resource.name.as_str(), "events" | "events.events.k8s.io") {
            self.countable.insert(resource.name.clone());
        }
        self.by_kind.insert((group.into(), kind.into()), resource);
    }

    /// Adds the kind of a CustomResourceDefinition.
    pub fn define(&mut self, definition: &Definition) {
        let resource = Resource::new(&definition.names.plural, &definition.group, definition.scope != "Cluster");
        self.insert(&definition.group, &definition.names.kind, resource);
    }

    /// The resource of a kind, if that is known. The core group's name is empty.
    pub fn get(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.by_kind.get(&(group.into(), kind.into()))
    }

    /// Takes a kind that nobody defined to exist. `has_namespace` says whether an object of it names a namespace.
    pub fn assume(&mut self, group: &str, kind: &str, has_namespace: bool) -> &Resource {
        if self.get(group, kind).is_none() {
            let cluster_wide = !has_namespace && kind.starts_with("Cluster") && kind != "Cluster";
            self.insert(group, kind, Resource::guessed(group, kind, !cluster_wide));
        }
        &self.by_kind[&(group.into(), kind.into())]
    }

    /// Takes a custom resource that only a quota's key names to be installed.
    pub fn assume_countable(&mut self, resource: &str) {
        self.countable.insert(resource.into());
    }

    /// The names that may follow `count/`.
    pub fn countable(&self) -> impl Iterator<Item = &Name> {
        self.countable.iter()
    }

    /// Whether the server counts anything for this quota key. If not, the key is accepted and has no entry in `used`.
    pub fn counts(&self, key: &str, release: Release) -> bool {
        resources_counted_by(key, release).any(|resource| self.countable.contains(resource))
    }
}

/// Every resource whose objects a quota key is charged for: [`counted_by`], and for an extended resource also
/// ResourceClaims, in the releases in which their devices count as one.
pub fn resources_counted_by(key: &str, release: Release) -> impl Iterator<Item = &str> {
    let resource = counted_by(key).filter(|resource| match *resource {
        "podcertificaterequests.certificates.k8s.io" => release.has_pod_certificate_requests(),
        names::RESOURCE_CLAIMS | "resourceclaimtemplates.resource.k8s.io" => release.has_device_claims(),
        _ => release.counts_device_class_requests() || !names::is_device_class_request_key(key),
    });
    let has_devices = resource == Some("pods") && names::is_extended_key(key) && release.has_extended_resource_claims();
    resource.into_iter().chain(has_devices.then_some(names::RESOURCE_CLAIMS))
}

/// The resource (`pods`, `deployments.apps`) whose objects a quota key would be charged for.
pub fn counted_by(key: &str) -> Option<&str> {
    // Most keys are too short to name a class, and setting up the search takes long.
    let by_class =
        if key.len() >= names::BY_STORAGE_CLASS.len() { key.split_once(names::BY_STORAGE_CLASS) } else { None };
    if let Some(resource) = key.strip_prefix("count/") {
        Some(resource)
    } else if matches!(by_class.map_or(key, |(_, counted)| counted), "requests.storage" | "persistentvolumeclaims") {
        Some("persistentvolumeclaims")
    } else if key.ends_with(names::BY_DEVICE_CLASS) {
        Some(names::RESOURCE_CLAIMS)
    } else if names::is_compute_key(key) || names::is_extended_key(key) {
        Some("pods")
    } else if names::COUNTS.contains(&key) {
        key.split('.').next()
    } else {
        None
    }
}
