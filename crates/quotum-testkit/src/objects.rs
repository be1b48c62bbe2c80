//! Builders of the objects that tests use most. Maps are written as `"cpu=1,memory=1Gi"`.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

/// The `apiVersion` of cluster quotas.
pub const QUOTA_API: &str = "quota.openshift.io/v1";

/// The image of the pods that are built here.
pub const IMAGE: &str = "registry.example/app:1";

/// `"a=1,b=2"` as a JSON object.
pub fn map(pairs: &str) -> Value {
    let pairs = pairs.split(',').filter(|pair| !pair.is_empty());
    pairs.map(|pair| pair.trim().split_once('=').expect("KEY=VALUE")).collect()
}

/// A name that no other test of this process has, for tests that share a plane.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// The documents of a YAML stream.
pub fn from_yaml(text: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text).unwrap_or_else(|error| panic!("{error}"));
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// An object with nothing but its identity. An empty namespace is left out, and a name that ends in `-` is generated.
pub fn reference(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let mut metadata = if name.ends_with('-') { json!({"generateName": name}) } else { json!({"name": name}) };
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

/// An object of any kind that lives in a namespace.
pub fn with_spec(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let mut object = reference(api_version, kind, namespace, name);
    object["spec"] = spec;
    object
}

/// A Namespace. Labels are written as `a=b,c=d`.
pub fn namespace(name: &str, labels: &str) -> Value {
    let mut namespace = reference("v1", "Namespace", "", name);
    namespace["metadata"]["labels"] = map(labels);
    namespace
}

/// One container, named `app`.
pub fn pod_spec(requests: &str, limits: &str) -> Value {
    let resources = json!({"requests": map(requests), "limits": map(limits)});
    json!({"containers": [{"name": "app", "image": IMAGE, "resources": resources}]})
}

/// A pod of one container. Amounts are written as `cpu=1,memory=1Gi`.
pub fn pod(namespace: &str, name: &str, requests: &str, limits: &str) -> Value {
    with_spec("v1", "Pod", namespace, name, pod_spec(requests, limits))
}

/// A Deployment, ReplicaSet or StatefulSet whose pods have the label `app=NAME`.
pub fn workload(kind: &str, namespace: &str, name: &str, replicas: u32, pod_spec: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    with_spec("apps/v1", kind, namespace, name, spec)
}

/// A ResourceQuota. `hard` is written as `pods=1,cpu=2`.
pub fn resource_quota(namespace: &str, name: &str, hard: &str) -> Value {
    with_spec("v1", "ResourceQuota", namespace, name, json!({"hard": map(hard)}))
}

/// A quota over the namespaces that have all these labels.
pub fn cluster_quota(name: &str, labels: &str, hard: &str) -> Value {
    let spec = json!({"selector": {"labels": {"matchLabels": map(labels)}}, "quota": {"hard": map(hard)}});
    with_spec(QUOTA_API, "ClusterResourceQuota", "", name, spec)
}

/// Default requests and a quota for the namespaces that have all these labels.
pub fn namespace_defaults(name: &str, labels: &str, default_request: &str, hard: &str) -> Value {
    let spec = json!({
        "selector": {"labels": {"matchLabels": map(labels)}},
        "limitRange": {"limits": [{"type": "Container", "defaultRequest": map(default_request)}]},
        "resourceQuota": {"hard": map(hard)},
    });
    with_spec("quotum.internal/v1alpha1", "NamespaceDefaults", "", name, spec)
}

/// Gives a user a ClusterRole, such as `view`, `edit` or `admin`, in one namespace.
pub fn role_binding(namespace: &str, user: &str, cluster_role: &str) -> Value {
    let group = "rbac.authorization.k8s.io";
    let mut binding = reference(&format!("{group}/v1"), "RoleBinding", namespace, &format!("{user}-{cluster_role}"));
    binding["roleRef"] = json!({"apiGroup": group, "kind": "ClusterRole", "name": cluster_role});
    binding["subjects"] = json!([{"apiGroup": group, "kind": "User", "name": user}]);
    binding
}

/// A CustomResourceDefinition at version `v1`. `scope` is `Namespaced` or `Cluster`.
pub fn definition(group: &str, kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec =
        json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]});
    with_spec("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.{group}"), spec)
}

/// The definitions of ClusterResourceQuota and AppliedClusterResourceQuota, as the enforcer installs them.
pub fn quota_definitions() -> Vec<Value> {
    let cluster = include_str!("../../quotum-server/crds/clusterresourcequotas.yaml");
    let applied = include_str!("../../quotum-server/crds/appliedclusterresourcequotas.yaml");
    [cluster, applied].into_iter().flat_map(from_yaml).collect()
}
