//! Reads no more of an object than its usage depends on, so that an odd value elsewhere in it changes nothing.

use quotum_engine::model::Condition;
use quotum_engine::{Body, Object, Quantity, QuantityError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// The fields that map resources to quantities.
const RESOURCE_LISTS: [&str; 6] = ["requests", "limits", "overhead", "allocatedResources", "hard", "used"];
/// More than any cluster quota can allow, and far enough below the engine's limit for sums of it to be read back.
const VAST: &str = "1e300";

/// Whether the usage of this resource depends on more than its existence.
pub fn is_read_in_full(resource: &str) -> bool {
    matches!(resource, "pods" | "services" | "persistentvolumeclaims" | "resourceclaims.resource.k8s.io")
}

/// Reads an object of any kind, as far as counting it needs.
pub fn read_metadata(raw: &RawValue) -> serde_json::Result<Object> {
    Object::read_new("v1", "PartialObjectMetadata", raw)
}

/// The server stores values that the engine refuses, such as `1e500`. One such object must neither stop the counting of
/// all, nor hide the rest of what it uses.
pub fn read_stored(api_version: &str, kind: &str, raw: &RawValue) -> serde_json::Result<Object> {
    let read = |raw: &RawValue| Object::read_new(api_version, kind, raw);
    read(raw).or_else(|_| {
        let (object, outcome) = match with_quantities_capped(raw).and_then(|capped| read(&capped)) {
            Ok(object) => (object, format!("a quantity is too large to read; counting it as {VAST}")),
            Err(_) => (read_metadata(raw)?, "cannot read an object; only counting it".into()),
        };
        tracing::warn!(kind, namespace = %object.meta.namespace, name = %object.meta.name, "{outcome}");
        Ok(object)
    })
}

/// An infeasible resize is not charged. But until the kubelet has judged the next one, it may well get its room.
pub fn forget_verdict_on_earlier_resize(object: &mut Object, is_being_resized: bool) {
    let Body::Pod(pod) = &mut object.body else { return };
    let is_stale = |condition: &Condition| (1..object.meta.generation).contains(&condition.observed_generation);
    if pod.status.infeasible_resize().is_some_and(|condition| is_being_resized || is_stale(condition)) {
        pod.status.conditions.retain(|condition| condition.r#type != "PodResizePending");
    }
}

fn with_quantities_capped(raw: &RawValue) -> serde_json::Result<Box<RawValue>> {
    #[derive(Deserialize, Serialize)]
    struct Parts<'a> {
        /// Its `managedFields` can be nested too deeply for a `Value`.
        #[serde(borrow)]
        metadata: &'a RawValue,
        #[serde(default)]
        spec: Value,
        #[serde(default)]
        status: Value,
    }
    let mut parts: Parts = serde_json::from_str(raw.get())?;
    cap_quantities(&mut parts.spec, false);
    cap_quantities(&mut parts.status, false);
    to_raw_value(&parts)
}

fn cap_quantities(value: &mut Value, in_resource_list: bool) {
    match value {
        Value::String(text) if in_resource_list && text.parse::<Quantity>() == Err(QuantityError::TooLong) => {
            *text = VAST.into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| cap_quantities(item, false)),
        Value::Object(fields) => {
            for (key, field) in fields {
                cap_quantities(field, in_resource_list || RESOURCE_LISTS.contains(&key.as_str()));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use quotum_engine::{Evaluator, Traits, Usage};
    use serde_json::json;

    use super::*;

    fn usage(kind: &str, resource: &str, object: &Value) -> Usage {
        Evaluator::default().usage(&read_stored("v1", kind, &to_raw_value(object).unwrap()).unwrap(), resource, None)
    }

    #[test]
    fn a_vast_quantity_hides_neither_the_others_nor_the_scopes() {
        let nested = (0..150).fold(json!({}), |inner, _| json!({"f:a": inner}));
        let container = json!({"name": "app", "resources": {"requests": {"cpu": "2", "memory": "1e500"}}});
        let pod = json!({
            "metadata": {"name": "odd", "managedFields": [{"fieldsV1": nested}]},
            "spec": {"containers": [container], "priorityClassName": "1e500"},
        });
        let Usage { amounts, traits } = usage("Pod", "pods", &pod);
        assert_eq!(["cpu", "memory"].map(|key| amounts.amount(key).to_string()), ["2", "1e300"]);
        assert!(matches!(traits, Traits::Pod { priority_class, .. } if priority_class == "1e500"));
    }

    #[test]
    fn a_claim_is_charged_a_vast_allocation() {
        let claim = json!({"metadata": {"name": "odd"}, "status": {"allocatedResources": {"storage": "1e500"}}});
        let amounts = usage("PersistentVolumeClaim", "persistentvolumeclaims", &claim).amounts;
        assert_eq!(amounts.amount("requests.storage").to_string(), "1e300");
    }

    #[test]
    fn an_object_that_is_unreadable_otherwise_is_still_counted() {
        let pod = json!({"metadata": {"name": "odd"}, "spec": {"containers": 1}});
        assert_eq!(usage("Pod", "pods", &pod), Usage::of_counted("pods"));
    }
}
