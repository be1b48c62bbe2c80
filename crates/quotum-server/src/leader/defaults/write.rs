//! One write of a default object. Each holds only while the object is as it was seen, so no edit is ever lost.

use quotum_cluster::{Cluster, Error, Resource};
use quotum_engine::namespace_defaults::OBJECT_NAME;
use serde_json::{Value, json};

use super::plan::Job;
use crate::home::Stored;

/// Creates, updates or deletes.
pub async fn run(
    cluster: &Cluster,
    Job { namespace, kind, seen: (version, _), manifest, written, .. }: &Job,
) -> Result<(), Error> {
    let resource = Resource::new("v1", kind.kind(), kind.plural(), true);
    let path = resource.path(Some(namespace), Some(OBJECT_NAME))?;
    match (manifest, written) {
        (None, _) => cluster.delete_unchanged(&path, version).await,
        (Some(manifest), None) => {
            cluster.create::<Stored>(&resource.path(Some(namespace), None)?, manifest).await.map(drop)
        }
        (Some(manifest), Some(written)) => {
            let metadata = json!({"resourceVersion": version, "annotations": manifest["metadata"]["annotations"]});
            let change = json!({"metadata": metadata, "spec": replacing(written, &manifest["spec"])});
            match cluster.patch::<Stored>(&path, &change).await {
                // A quota's `scopes` cannot change, so the next round makes it anew.
                Err(Error::Status { code: 422, message }) if message.contains("field is immutable") => {
                    cluster.delete_unchanged(&path, version).await
                }
                outcome => outcome.map(drop),
            }
        }
    }
}

/// The merge patch that turns `old` into `new`.
fn replacing(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = new.clone();
    for (key, was) in old {
        patch.insert(key.clone(), new.get(key).map_or(Value::Null, |is| replacing(was, is)));
    }
    patch.into()
}

#[test]
fn a_patch_removes_what_the_template_has_dropped() {
    let old = json!({"hard": {"pods": 1, "cpu": 2}, "scopeSelector": {"matchExpressions": []}});
    let patch = json!({"hard": {"pods": 3, "cpu": null, "memory": 4}, "scopeSelector": null});
    assert_eq!(replacing(&old, &json!({"hard": {"pods": 3, "memory": 4}})), patch);
}
