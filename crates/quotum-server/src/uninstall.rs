//! Takes the enforcer out of a cluster, and leaves no status that says otherwise.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use quotum_cluster::{Cluster, Query, Resource};
use serde_json::json;
use tokio::time::sleep;

use crate::home::{self, CLUSTER_ROLES, DEFAULT_NAMESPACE, Home, Identity, Stored};
use crate::install::registered_namespace;
use crate::status::{Condition, ConditionStatus, DIGEST_ANNOTATION};
use crate::{Error, lease};

/// Long enough for every replica to have read the Lease several times.
const STAND_DOWN: Duration = Duration::from_secs(3);
/// For the garbage collector to delete a webhook configuration whose owner is gone.
const COLLECTED_WITHIN: Duration = Duration::from_secs(30);
const WRITES_AT_ONCE: usize = 8;

/// What [`uninstall`] did.
#[derive(Debug, Default)]
pub struct Removal {
    /// As kubectl names them: `lease.coordination.k8s.io/quotum`.
    pub deleted: Vec<String>,
    /// A leader had not given up its lease. Its replicas now stay idle until one is restarted.
    pub retired_replicas: bool,
}

/// Removes the webhooks and the enforcer's own state. Quotas and their definitions stay, and say that they are not
/// enforced.
pub async fn uninstall(cluster: Cluster, namespace: Option<String>) -> Result<Removal, Error> {
    let mut home = Home::new(cluster, DEFAULT_NAMESPACE);
    if let Some(namespace) = namespace.or(registered_namespace(&home).await?) {
        home.namespace = namespace;
    }
    // A running replica would register again at once.
    let retired_replicas = lease::retire(&home).await.map_err(Error::step("stop the running replicas"))?;
    if retired_replicas {
        sleep(STAND_DOWN).await;
    }
    let mut deleted = delete_webhooks(&home).await?;
    let state = [
        ("clusterrole.rbac.authorization.k8s.io", format!("{CLUSTER_ROLES}/{}", home::VIEW_ROLE)),
        ("secret", format!("{}/{}", home.secrets(), home::SECRET)),
        ("lease.coordination.k8s.io", format!("{}/{}", home.leases(), home::NAME)),
    ];
    deleted.extend(delete(&home, state).await?);
    mark_quotas(&home.cluster).await?;
    Ok(Removal { deleted, retired_replicas })
}

/// Waits a little for the webhook to be gone, and then has every quota say that it is not enforced. Returns `false`,
/// having changed nothing, if the webhook stays.
pub async fn correct_statuses(cluster: Cluster) -> Result<bool, Error> {
    let (home, started) = (Home::new(cluster, DEFAULT_NAMESPACE), Instant::now());
    while home.find_identity(home::VALIDATING).await.map_err(Error::step("read the webhook configuration"))?.is_some() {
        if started.elapsed() >= COLLECTED_WITHIN {
            return Ok(false);
        }
        sleep(Duration::from_millis(500)).await;
    }
    mark_quotas(&home.cluster).await?;
    Ok(true)
}

/// What a replica does in the few seconds between the deletion of its namespace and the loss of its rights.
pub(crate) async fn leave_with_namespace(home: &Home) -> Result<(), Error> {
    delete_webhooks(home).await?;
    mark_quotas(&home.cluster).await
}

async fn delete_webhooks(home: &Home) -> Result<Vec<String>, Error> {
    let validating = "validatingwebhookconfiguration.admissionregistration.k8s.io";
    let webhooks = [
        (validating, home::VALIDATING.into()),
        ("mutatingwebhookconfiguration.admissionregistration.k8s.io", home::MUTATING.into()),
        (validating, home::VALIDATING_PREFLIGHT.into()),
    ];
    delete(home, webhooks).await
}

/// Takes kinds and paths, and returns the names of the objects that existed.
async fn delete(home: &Home, objects: [(&'static str, String); 3]) -> Result<Vec<String>, Error> {
    let mut deleted = Vec::new();
    for (kind, path) in objects {
        let object = format!("{kind}/{}", path.rsplit('/').next().unwrap_or_default());
        if home.cluster.delete(&path).await.map_err(Error::step(format!("delete {object}")))? {
            deleted.push(object);
        }
    }
    Ok(deleted)
}

/// Replaces every claim in the statuses that the enforcer wrote with the fact that nobody keeps them.
async fn mark_quotas(cluster: &Cluster) -> Result<(), Error> {
    mark(cluster, &home::cluster_quotas(), "/status", uninstalled).await?;
    mark(cluster, &home::applied_quotas(), "", uninstalled).await?;
    mark(cluster, &home::defaults(), "/status", no_longer_applied).await
}

async fn mark(
    cluster: &Cluster,
    resource: &Resource,
    subresource: &str,
    patch: fn(&Identity) -> serde_json::Value,
) -> Result<(), Error> {
    let failed = || Error::step(format!("say in the status of {resource} that quotum is uninstalled"));
    let listed = home::list_all::<Stored>(cluster, &Query::new(resource.clone()).metadata_only()).await;
    let objects = home::none_if_missing(listed).map_err(failed())?.unwrap_or_default();
    let mark = async |Stored { metadata }| {
        let namespace = resource.namespaced.then_some(metadata.namespace.as_str());
        let url = resource.path(namespace, Some(&metadata.name))? + subresource;
        home::none_if_missing(cluster.patch::<Stored>(&url, &patch(&metadata)).await).map(drop)
    };
    let marked = futures::stream::iter(objects).map(mark).buffer_unordered(WRITES_AT_ONCE);
    marked.try_collect::<()>().await.map_err(failed())
}

fn no_longer_applied(object: &Identity) -> serde_json::Value {
    let message = "quotum was uninstalled; the objects that it made stay, and no longer follow the templates";
    let applied = Condition::new("Applied", ConditionStatus::False, "Uninstalled", message, object.generation);
    json!({"status": {"conditions": [applied]}})
}

/// A merge patch. Without its digest, an applied copy is written again by the next leader.
fn uninstalled(object: &Identity) -> serde_json::Value {
    let condition =
        |kind, message| Condition::new(kind, ConditionStatus::False, "Uninstalled", message, object.generation);
    let conditions = [
        condition("Enforced", "quotum was uninstalled, so nothing enforces this quota"),
        condition("Counted", "quotum was uninstalled, so nothing counts what is used"),
    ];
    json!({
        "metadata": {"annotations": {DIGEST_ANNOTATION: null}},
        "status": {"total": {"used": null}, "namespaces": [], "summary": null, "conditions": conditions},
    })
}
