//! Keeps `openshift.io/requester` true, since per-user quotas select on it.

use std::collections::BTreeMap;

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use quotum_cluster::{Cluster, Error};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::wire::User;
use super::{Answer, Refusal, Review};
use crate::cache::directory::REQUESTER;
use crate::home;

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
    if asked.remove(REQUESTER) == expected {
        return Ok(Answer::default());
    }
    match may_edit_quotas(cluster, user).await {
        Ok(true) => Ok(Answer::default()),
        Ok(false) => Err(Refusal::Forbidden(format!(
            "namespaces {:?} is forbidden: the annotation {REQUESTER} records who created it, and only a user who may \
             update clusterresourcequotas can set it otherwise",
            review.name
        ))),
        Err(error) => {
            Err(Refusal::Retry { message: format!("cannot check who may set {REQUESTER}: {error}"), seconds: 1 })
        }
    }
}

async fn may_edit_quotas(cluster: &Cluster, user: User) -> Result<bool, Error> {
    let quotas = home::cluster_quotas();
    let attributes = ResourceAttributes {
        verb: Some("update".into()),
        group: Some(quotas.group),
        resource: Some(quotas.plural),
        ..ResourceAttributes::default()
    };
    let spec = SubjectAccessReviewSpec {
        user: Some(user.username),
        uid: Some(user.uid),
        groups: Some(user.groups),
        extra: Some(user.extra),
        resource_attributes: Some(attributes),
        non_resource_attributes: None,
    };
    let question = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    let reply: SubjectAccessReview =
        cluster.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &question).await?;
    Ok(reply.status.is_some_and(|status| status.allowed))
}
