//! Keeps `openshift.io/requester` true, since per-user quotas select on it.

use std::collections::BTreeMap;

use quotum_cluster::Cluster;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::authorization::may_update_quota;
use super::{Answer, Refusal, Review};
use crate::cache::directory::REQUESTER;

fn annotations(namespace: &RawValue) -> Result<Option<BTreeMap<String, String>>, Refusal> {
    #[derive(Deserialize)]
    struct Namespace {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        annotations: Option<BTreeMap<String, String>>,
    }
    let parsed = serde_json::from_str::<Namespace>(namespace.get());
    parsed.map(|namespace| namespace.metadata.annotations).map_err(|error| Refusal::unreadable("namespace", &error))
}

/// Annotates a new namespace, and refuses a false annotation.
pub async fn answer(cluster: &Cluster, review: &Review<'_>) -> Result<Answer, Refusal> {
    let user = review.user();
    let mut asked = annotations(review.object)?.unwrap_or_default();
    let expected = match review.old_object {
        Some(old) => annotations(old)?.unwrap_or_default().remove(REQUESTER),
        None if asked.contains_key(REQUESTER) => Some(user.username.clone()),
        None => {
            asked.insert(REQUESTER.into(), user.username);
            let patch = json!([{"op": "add", "path": "/metadata/annotations", "value": asked}]);
            return Ok(Answer { patch: Some(patch), ..Answer::default() });
        }
    };
    if asked.remove(REQUESTER) == expected || may_update_quota(cluster, &user, None).await? {
        return Ok(Answer::default());
    }
    Err(Refusal::Forbidden(format!(
        "namespaces {:?} is forbidden: the annotation {REQUESTER} records who created it, and only a user who may \
         update clusterresourcequotas can set it otherwise",
        review.name
    )))
}
