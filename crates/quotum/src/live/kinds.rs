//! The kinds that are read most, at versions that need no discovery.

use std::sync::LazyLock;

use quotum_cluster::Resource;
use quotum_engine::{Catalog, GroupResource, group_of};

pub const PODS: &str = "pods";
pub const JOBS: &str = "jobs.batch";
pub const EVENTS: &str = "events";
pub const NODES: &str = "nodes";
pub const NAMESPACES: &str = "namespaces";
pub const QUOTAS: &str = "resourcequotas";
pub const LIMIT_RANGES: &str = "limitranges";
pub const DEVICE_CLASSES: &str = "deviceclasses.resource.k8s.io";
pub const CLUSTER_QUOTAS: &str = "clusterresourcequotas.quota.openshift.io";
pub const APPLIED_QUOTAS: &str = "appliedclusterresourcequotas.quota.openshift.io";
pub const NAMESPACE_DEFAULTS: &str = "namespacedefaults.quotum.internal";

const STABLE: [(&str, &str); 9] = [
    (
        "v1",
        "ConfigMap Event LimitRange Namespace Node PersistentVolumeClaim Pod ReplicationController ResourceQuota \
         Secret Service ServiceAccount",
    ),
    ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("batch/v1", "CronJob Job"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("quota.openshift.io/v1", "ClusterResourceQuota"),
    ("quotum.internal/v1alpha1", "NamespaceDefaults"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("storage.k8s.io/v1", "StorageClass"),
];

static RESOURCES: LazyLock<Vec<(String, Resource)>> = LazyLock::new(|| {
    let applied = "AppliedClusterResourceQuota";
    let mut resources = vec![Resource::namespaced("quota.openshift.io/v1", applied, "appliedclusterresourcequotas")];
    for (api_version, kinds) in STABLE {
        resources.extend(kinds.split_whitespace().filter_map(|kind| {
            let known = Catalog::built_in().get(group_of(api_version), kind)?;
            Some(Resource::new(api_version, kind, GroupResource::parse(&known.name).plural, known.namespaced))
        }));
    }
    resources.into_iter().map(|resource| (resource.to_string(), resource)).collect()
});

/// By plural and group, as in `deployments.apps`.
pub fn stable(name: &str) -> Option<&'static Resource> {
    RESOURCES.iter().find(|(known, _)| known == name).map(|(_, resource)| resource)
}

/// As kubectl's users type it: `deploy`, `Deployment`, `deployments.apps`.
pub fn stable_by_alias(typed: &str) -> Option<&'static Resource> {
    const SHORT_NAMES: [(&str, &str); 8] = [
        ("cj", "cronjob"),
        ("deploy", "deployment"),
        ("ds", "daemonset"),
        ("hpa", "horizontalpodautoscaler"),
        ("po", "pod"),
        ("rc", "replicationcontroller"),
        ("rs", "replicaset"),
        ("sts", "statefulset"),
    ];
    let typed = SHORT_NAMES.iter().find(|(short, _)| *short == typed).map_or(typed, |(_, long)| long);
    RESOURCES.iter().map(|(_, resource)| resource).find(|resource| resource.answers_to(typed))
}

/// Whether quotas see nothing of it but that it exists, so that its metadata will do.
pub fn is_only_counted(resource: &Resource) -> bool {
    match resource.group.as_str() {
        "" => matches!(resource.kind.as_str(), "Endpoints" | "PodTemplate" | "ServiceAccount"),
        "apps" | "resource.k8s.io" | "quota.openshift.io" => false,
        group => Catalog::is_built_in_group(group) && stable(&resource.to_string()).is_none(),
    }
}
