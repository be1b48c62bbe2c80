//! Whether the enforcer may write LimitRanges and ResourceQuotas, which its chart grants only when asked.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use quotum_cluster::{Cluster, Error};
use quotum_engine::namespace_defaults::PolicyKind;

const ASK_EVERY: Duration = Duration::from_secs(3);

/// What the API server last said.
#[derive(Default)]
pub struct Rights {
    lacking: Option<String>,
    asked_at: Option<Instant>,
}

impl Rights {
    /// The first right that is missing, as `create limitranges`.
    pub fn lacking(&self) -> Option<&str> {
        self.lacking.as_deref()
    }

    /// Asks again, unless it has just done so.
    pub async fn have_changed(&mut self, cluster: &Cluster) -> bool {
        if self.asked_at.is_some_and(|time| time.elapsed() < ASK_EVERY) {
            return false;
        }
        self.asked_at = Some(Instant::now());
        let needed = PolicyKind::BOTH.map(|kind| ["create", "patch", "delete"].map(|verb| (verb, kind.plural())));
        match try_join_all(needed.as_flattened().iter().map(|(verb, plural)| if_lacking(cluster, verb, plural))).await {
            Ok(answers) => {
                let before = std::mem::replace(&mut self.lacking, answers.into_iter().flatten().next());
                before != self.lacking
            }
            Err(error) => {
                tracing::warn!(%error, "cannot ask whether it may write the objects of NamespaceDefaults");
                false
            }
        }
    }
}

async fn if_lacking(cluster: &Cluster, verb: &str, plural: &str) -> Result<Option<String>, Error> {
    let attributes =
        ResourceAttributes { verb: Some(verb.into()), resource: Some(plural.into()), ..ResourceAttributes::default() };
    let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), non_resource_attributes: None };
    let question = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
    let reply: SelfSubjectAccessReview =
        cluster.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &question).await?;
    Ok(if reply.status.is_some_and(|status| status.allowed) { None } else { Some(format!("{verb} {plural}")) })
}
