//! Refuses an object that no cluster could take by that name, which would otherwise pass uncounted.

use quotum_engine::{Catalog, Object};
use quotum_plan::nearest;

/// The kinds whose misspelling would change a verdict.
const JUDGED: [(&str, &[&str]); 7] = [
    (
        "v1",
        &[
            "LimitRange",
            "Namespace",
            "PersistentVolumeClaim",
            "Pod",
            "ReplicationController",
            "ResourceQuota",
            "Service",
            "Secret",
            "ConfigMap",
        ],
    ),
    ("apps/v1", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("batch/v1", &["CronJob", "Job"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("apps.openshift.io/v1", &["DeploymentConfig"]),
    ("quota.openshift.io/v1", &["ClusterResourceQuota"]),
    ("quotum.internal/v1alpha1", &["NamespaceDefaults"]),
];

pub fn check(object: &Object) -> Result<(), String> {
    if object.meta.display_name().is_empty() {
        return Err("the object has no metadata.name".into());
    }
    // A server has taken an object that has a UID.
    if !object.meta.namespace.is_empty() && object.meta.uid.is_empty() {
        check_namespace(&object.meta.namespace)?;
    }
    check_kind(object)
}

pub fn check_namespace(name: &str) -> Result<(), String> {
    dns_label(name).map(drop).map_err(|rule| format!("{name:?} cannot name a namespace: {rule}"))
}

fn check_kind(object: &Object) -> Result<(), String> {
    let (group, kind) = (object.group(), object.kind.as_str());
    // A custom resource's group has a dot, and its kind may be anything.
    if Catalog::built_in().get(group, kind).is_some() || (group.contains('.') && !Catalog::is_built_in_group(group)) {
        return Ok(());
    }
    let meant = nearest(kind, JUDGED.iter().flat_map(|(_, kinds)| kinds.iter().copied()));
    match meant.and_then(|meant| Some((JUDGED.iter().find(|(_, kinds)| kinds.contains(&meant))?.0, meant))) {
        Some((api_version, kind)) => Err(format!(
            "{} has no such kind: write `apiVersion: {api_version}` and `kind: {kind}`",
            object.api_version
        )),
        None if !kind.is_ascii() => Err("a kind has only ASCII letters and digits".into()),
        None => Ok(()),
    }
}

pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if (1..=63).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text {
        return Ok(text.into());
    }
    Err("expected at most 63 lower-case letters, digits and '-', with no '-' at either end")
}
