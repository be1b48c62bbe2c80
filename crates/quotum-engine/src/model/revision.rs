//! Tells whether two pod templates are the same, when one is as written and the other as the server returns it.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use serde_json::{Map, Value};

use crate::Quantity;

/// Parent field, field, and the value that the server gives it. A parent of `*` is any.
const DEFAULTS: [(&str, &str, &str); 27] = [
    ("spec", "dnsPolicy", "ClusterFirst"),
    ("spec", "restartPolicy", "Always"),
    ("spec", "schedulerName", "default-scheduler"),
    ("spec", "terminationGracePeriodSeconds", "30"),
    ("*", "terminationMessagePath", "/dev/termination-log"),
    ("*", "terminationMessagePolicy", "File"),
    ("*", "timeoutSeconds", "1"),
    ("*", "periodSeconds", "10"),
    ("*", "successThreshold", "1"),
    ("*", "failureThreshold", "3"),
    ("*", "defaultMode", "420"),
    ("ports", "protocol", "TCP"),
    ("httpGet", "scheme", "HTTP"),
    ("httpGet", "path", "/"),
    ("fieldRef", "apiVersion", "v1"),
    ("resourceFieldRef", "divisor", "0"),
    ("serviceAccountToken", "expirationSeconds", "3600"),
    ("spec", "volumeMode", "Filesystem"),
    ("azureDisk", "cachingMode", "ReadWrite"),
    ("azureDisk", "fsType", "ext4"),
    ("azureDisk", "kind", "Shared"),
    ("iscsi", "iscsiInterface", "default"),
    ("rbd", "keyring", "/etc/ceph/keyring"),
    ("rbd", "pool", "rbd"),
    ("rbd", "user", "admin"),
    ("scaleIO", "fsType", "xfs"),
    ("scaleIO", "storageMode", "ThinProvisioned"),
];

pub(crate) const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// Added by controllers and by `kubectl rollout restart`. A manifest without them is not changed for that.
const MARKS: [&str; 4] = ["$patch", "pod-template-hash", "rollouts-pod-template-hash", RESTARTED_AT];

/// Fields whose `false` or `0` the server drops. Elsewhere such a value means something.
const DROPPED_WHEN_ZERO: [&str; 13] = [
    "failureThreshold",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "periodSeconds",
    "readOnly",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "timeoutSeconds",
    "tty",
];

/// Equal for templates that differ only in what the server fills in, and in the marks of controllers and restarts.
pub(crate) fn hash(mut template: Value) -> u64 {
    normalize("template", &mut template);
    FxBuildHasher.hash_one(template)
}

fn normalize(parent: &str, value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                normalize(parent, item);
            }
        }
        Value::Object(fields) => {
            drop_derived_fields(fields);
            for (field, value) in fields.iter_mut() {
                normalize(field, value);
                if (matches!(parent, "requests" | "limits") || matches!(field.as_str(), "sizeLimit" | "divisor"))
                    && let Ok(amount) = serde_json::from_value::<Quantity>(value.clone())
                {
                    *value = amount.rounded_up_to_milli().in_notation(crate::Notation::Decimal).to_string().into();
                }
            }
            fields.retain(|field, value| !says_nothing(parent, field, value));
        }
        _ => {}
    }
}

/// Defaults that depend on a sibling field.
fn drop_derived_fields(fields: &mut Map<String, Value>) {
    if let Some(alias) = fields.remove("serviceAccount") {
        fields.entry("serviceAccountName").or_insert(alias);
    }
    // Of a container, and of an image volume.
    for (image, policy) in [("image", "imagePullPolicy"), ("reference", "pullPolicy")] {
        let Some(image) = fields.get(image).and_then(Value::as_str) else { continue };
        let (name, digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
        let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
        let default = if tag == Some("latest") || (tag.is_none() && !digest) { "Always" } else { "IfNotPresent" };
        if fields.get(policy).is_some_and(|policy| policy == default) {
            fields.remove(policy);
        }
    }
}

fn says_nothing(parent: &str, field: &str, value: &Value) -> bool {
    let is_default =
        |text: &str| DEFAULTS.iter().any(|&(p, f, default)| f == field && (p == "*" || p == parent) && default == text);
    MARKS.contains(&field)
        || match value {
            Value::Null => true,
            Value::Array(items) => items.is_empty(),
            // An empty selector selects all, and a pod's own empty `resources` changes its QoS class.
            Value::Object(fields) => {
                fields.is_empty()
                    && !matches!((parent, field), (_, "namespaceSelector" | "labelSelector") | ("spec", "resources"))
            }
            Value::Bool(set) => !set && DROPPED_WHEN_ZERO.contains(&field),
            Value::Number(number) => {
                is_default(&number.to_string()) || (*value == 0 && DROPPED_WHEN_ZERO.contains(&field))
            }
            Value::String(text) => {
                is_default(text)
                    || (text.is_empty() && !matches!(parent, "labels" | "annotations" | "matchLabels" | "nodeSelector"))
            }
        }
}
