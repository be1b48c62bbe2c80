//! Puts what `serve` needs into a cluster, and takes it out again.

use std::sync::Arc;
use std::time::Duration;

use quotum_cluster::Cluster;
use quotum_engine::Release;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::home::{self, CLUSTER_ROLES, Home, Owner, Stored};
use crate::leader::NAMESPACE_ANNOTATION;
use crate::{Error, Settings, lease};

const DEFINITIONS: [&str; 2] =
    [include_str!("../crds/clusterresourcequotas.yaml"), include_str!("../crds/appliedclusterresourcequotas.yaml")];
/// Long enough for every replica to have read the Lease several times.
const STAND_DOWN: Duration = Duration::from_secs(3);
const DEFINITIONS_PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Whether the API server enforces cluster quotas itself. The quota API alone may be quotum's own.
pub(crate) async fn is_openshift(cluster: &Cluster) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Groups {
        groups: Vec<Group>,
    }
    #[derive(Deserialize)]
    struct Group {
        name: String,
    }
    let Groups { groups } = cluster.get("/apis").await?;
    Ok(["quota.openshift.io", "project.openshift.io"].iter().all(|name| groups.iter().any(|group| group.name == *name)))
}

pub(crate) async fn install(cluster: Cluster, settings: &Settings) -> Result<Home, Error> {
    let release = cluster.version().await?.to_string().parse().unwrap_or_default();
    let home = Home { cluster, namespace: settings.namespace.clone(), owner: Arc::default(), release };
    // Two leaders with a Lease each would both hand out the same room.
    if let Some(other) = registered_namespace(&home).await?.filter(|other| *other != home.namespace) {
        return Err(Error::InstalledElsewhere(other));
    }
    ensure_namespace(&home).await.map_err(Error::step(format!("create the namespace {}", home.namespace)))?;
    for definition in DEFINITIONS {
        let definition: Value = serde_saphyr::from_str(definition).expect("the built-in definitions are valid YAML");
        let name = definition["metadata"]["name"].as_str().unwrap_or_default();
        let path = format!("{DEFINITIONS_PATH}/{name}");
        let defined = define(&home.cluster, &path, &definition).await;
        defined.map_err(Error::step(format!("install the definition of {name}")))?;
    }
    if let Some(name) = &settings.owner_cluster_role {
        read_owner(&home, name).await.map_err(Error::step("read the ClusterRole of --owner-cluster-role"))?;
    } else if let Err(error) = let_tenants_read(&home).await {
        tracing::warn!(%error, "tenants need a role that lets them read appliedclusterresourcequotas");
    }
    Ok(home)
}

async fn read_owner(home: &Home, name: &str) -> Result<(), quotum_cluster::Error> {
    let uid = home.cluster.get::<Stored>(&format!("{CLUSTER_ROLES}/{name}")).await?.metadata.uid;
    *home.owner.lock() =
        Some(Owner { api_version: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name: name.into(), uid });
    Ok(())
}

/// A role that was deleted and made again has a new UID, and whatever names the old one is collected at once.
pub(crate) async fn follow_owner(home: &Home, settings: &Settings) {
    let Some(name) = &settings.owner_cluster_role else { return std::future::pending().await };
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        if let Err(error) = read_owner(home, name).await {
            tracing::warn!(%error, "cannot read the owning ClusterRole");
        }
    }
}

async fn registered_namespace(home: &Home) -> Result<Option<String>, Error> {
    let registered =
        home.find::<Value>(home::VALIDATING).await.map_err(Error::step("read the webhook configuration"))?;
    Ok(registered.unwrap_or_default()["metadata"]["annotations"][NAMESPACE_ANNOTATION].as_str().map(Into::into))
}

async fn define(cluster: &Cluster, path: &str, definition: &Value) -> Result<(), quotum_cluster::Error> {
    let mut stored: Value = cluster.apply(path, definition).await?;
    let is_established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
    let served = async {
        while !stored["status"]["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(is_established))
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
            stored = cluster.get(path).await?;
        }
        Ok(())
    };
    cluster.within(Duration::from_mins(1), served).await
}

async fn ensure_namespace(home: &Home) -> Result<(), quotum_cluster::Error> {
    if home.find::<Stored>(&format!("/api/v1/namespaces/{}", home.namespace)).await?.is_some() {
        return Ok(());
    }
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home.namespace}});
    match home.store("/api/v1/namespaces", &namespace).await {
        Err(error) if !home::is_conflict(&error) => Err(error),
        _ => Ok(()),
    }
}

async fn let_tenants_read(home: &Home) -> Result<Stored, quotum_cluster::Error> {
    let applied = home::applied_quotas();
    let mut metadata = home.metadata(home::VIEW_ROLE, None, &json!({}));
    for role in ["view", "edit", "admin"] {
        metadata["labels"][format!("rbac.authorization.k8s.io/aggregate-to-{role}")] = "true".into();
    }
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": metadata,
        "rules": [{"apiGroups": [applied.group], "resources": [applied.plural], "verbs": ["get", "list", "watch"]}],
    });
    home.cluster.apply(&format!("{CLUSTER_ROLES}/{}", home::VIEW_ROLE), &role).await
}

/// What [`uninstall`] did.
#[derive(Debug, Default)]
pub struct Removal {
    /// As kubectl names them: `lease.coordination.k8s.io/quotum`.
    pub deleted: Vec<String>,
    /// A leader had not given up its lease. Its replicas now stay idle until they are restarted.
    pub retired_replicas: bool,
}

/// Removes the webhooks and the enforcer's own state. Quotas and their definitions stay.
pub async fn uninstall(cluster: Cluster, namespace: Option<String>) -> Result<Removal, Error> {
    let mut home = Home { cluster, namespace: String::new(), owner: Arc::default(), release: Release::default() };
    let registered = registered_namespace(&home).await?;
    home.namespace = namespace.or(registered).unwrap_or_else(|| home::DEFAULT_NAMESPACE.into());

    // A running replica would register again at once.
    let retired_replicas = lease::retire(&home).await.map_err(Error::step("stop the running replicas"))?;
    if retired_replicas {
        tokio::time::sleep(STAND_DOWN).await;
    }
    let mut removal = Removal { deleted: Vec::new(), retired_replicas };
    for (kind, path) in [
        ("validatingwebhookconfiguration.admissionregistration.k8s.io", home::VALIDATING.into()),
        ("mutatingwebhookconfiguration.admissionregistration.k8s.io", home::MUTATING.into()),
        ("clusterrole.rbac.authorization.k8s.io", format!("{CLUSTER_ROLES}/{}", home::VIEW_ROLE)),
        ("secret", format!("{}/{}", home.secrets(), home::SECRET)),
        ("lease.coordination.k8s.io", format!("{}/{}", home.leases(), home::NAME)),
    ] {
        let object = format!("{kind}/{}", path.rsplit('/').next().unwrap_or_default());
        if home.cluster.delete(&path).await.map_err(Error::step(format!("delete {object}")))? {
            removal.deleted.push(object);
        }
    }
    Ok(removal)
}
