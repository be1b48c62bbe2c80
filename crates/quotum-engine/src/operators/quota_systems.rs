//! Other systems that bound what a namespace may use, whose bounds are not judged.

use serde_json::Value;

use super::context::document_of;
use crate::{Body, Object};

/// These have many uses, and only some of their objects set bounds.
pub(super) fn needs_document(group: &str, kind: &str) -> bool {
    matches!(
        (group, kind),
        ("kyverno.io", "ClusterPolicy" | "Policy")
            | ("policies.kyverno.io", "GeneratingPolicy" | "NamespacedGeneratingPolicy")
            | ("capsule.clastix.io", "Tenant" | "TenantResource" | "GlobalTenantResource")
            | ("management.cattle.io", "Project")
    )
}

fn speaks_of_bounds(value: &Value) -> bool {
    let text = value.to_string().to_lowercase();
    text.contains("resourcequota") || text.contains("limitrange")
}

/// What is not judged because of this object, such as `Kueue's quotas`.
pub fn quota_system(object: &Object) -> Option<&'static str> {
    const KUEUE: &str = "Kueue's quotas";
    const RANCHER: &str = "Rancher's project quotas";
    const KYVERNO: &str = "the quotas and LimitRanges that Kyverno generates";
    match object.body {
        Body::Namespace => return object.meta.annotations.get("field.cattle.io/resourceQuota").and(Some(RANCHER)),
        Body::Other | Body::PodMaker if object.api_version.contains('.') => {}
        _ => return None,
    }
    let spec = &document_of(object)["spec"];
    let (system, sets_bounds) = match (object.group(), object.kind.as_str()) {
        ("kueue.x-k8s.io", "ClusterQueue" | "LocalQueue" | "Cohort") => (KUEUE, true),
        ("hnc.x-k8s.io", "HierarchicalResourceQuota") => ("the quotas of hierarchical namespaces", true),
        ("capsule.clastix.io", kind) => {
            ("Capsule's quotas", kind.starts_with("ResourcePool") || speaks_of_bounds(spec))
        }
        ("management.cattle.io", "Project") => (RANCHER, speaks_of_bounds(spec)),
        ("policies.kyverno.io", _) => (KYVERNO, speaks_of_bounds(spec)),
        ("kyverno.io", _) => {
            (KYVERNO, spec["rules"].as_array()?.iter().any(|rule| speaks_of_bounds(&rule["generate"])))
        }
        _ => return None,
    };
    sets_bounds.then_some(system)
}
