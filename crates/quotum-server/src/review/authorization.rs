//! Asks the API server what a user may do.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use quotum_cluster::Cluster;

use super::Refusal;
use super::wire::User;
use crate::home;

/// Of the cluster quota with this name, or with none of all.
pub async fn may_update_quota(cluster: &Cluster, user: &User, name: Option<&str>) -> Result<bool, Refusal> {
    let quotas = home::cluster_quotas();
    let attributes = ResourceAttributes {
        verb: Some("update".into()),
        group: Some(quotas.group),
        resource: Some(quotas.plural),
        name: name.map(Into::into),
        ..ResourceAttributes::default()
    };
    let spec = SubjectAccessReviewSpec {
        user: Some(user.username.clone()),
        uid: Some(user.uid.clone()),
        groups: Some(user.groups.clone()),
        extra: Some(user.extra.clone()),
        resource_attributes: Some(attributes),
        non_resource_attributes: None,
    };
    let question = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    match cluster.create::<SubjectAccessReview>("/apis/authorization.k8s.io/v1/subjectaccessreviews", &question).await {
        Ok(reply) => Ok(reply.status.is_some_and(|status| status.allowed)),
        Err(error) => {
            let message = format!("cannot check who may update clusterresourcequotas: {error}");
            Err(Refusal::Retry { message, seconds: 1 })
        }
    }
}
