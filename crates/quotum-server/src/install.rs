//! Puts what `serve` needs into a cluster, and keeps it there.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, ObjectMeta, OwnerReference};
use quotum_cluster::Cluster;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::home::{self, CLUSTER_ROLES, Home, Stored};
use crate::timing::{BACKOFF, TICK, pause_after};
use crate::webhook::registered::Registered;
use crate::{Error, Settings};

const DEFINITIONS: [&str; 3] = [
    include_str!("../crds/clusterresourcequotas.yaml"),
    include_str!("../crds/appliedclusterresourcequotas.yaml"),
    include_str!("../crds/namespacedefaults.yaml"),
];
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// Argo CD marks what it manages with one of these annotations or labels.
const ARGO_MARKS: [&str; 3] =
    ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "app.kubernetes.io/instance"];

/// Whether the API server enforces cluster quotas itself. The quota API alone may be quotum's own.
pub async fn is_openshift(cluster: &Cluster) -> Result<bool, Error> {
    let APIGroupList { groups } = cluster.get("/apis").await?;
    Ok(["quota.openshift.io", "project.openshift.io"].iter().all(|name| groups.iter().any(|group| group.name == *name)))
}

/// Makes the namespace, the definitions and the tenants' role, unless the chart brought that.
pub async fn install(cluster: Cluster, settings: &Settings) -> Result<Home, Error> {
    let mut home = Home::new(cluster, &settings.namespace);
    home.release = home.cluster.version().await?;
    home.never_enforced.extend(settings.exempt_namespaces.iter().cloned());
    if let Some(warning) = home.release.warning() {
        tracing::warn!("{warning}");
    }
    // Two leaders with a Lease each would both hand out the same room.
    if let Some(other) = registered_namespace(&home).await?.filter(|other| *other != home.namespace) {
        return Err(Error::InstalledElsewhere(other));
    }
    ensure_namespace(&home).await.map_err(Error::step(format!("create the namespace {}", home.namespace)))?;
    for definition in Definition::all() {
        match definition.apply(&home).await {
            // Quotas are enforced without this one, so rights that predate it are enough.
            Err(error @ quotum_cluster::Error::Forbidden(_)) if definition.name == home::defaults().to_string() => {
                tracing::warn!(%error, "cannot define NamespaceDefaults");
            }
            applied => drop(applied.map_err(Error::step(format!("install the definition of {}", definition.name)))?),
        }
    }
    read_owner(&home, settings)
        .await
        .map_err(Error::step("read the namespace, or the ClusterRole of --owner-cluster-role"))?;
    if settings.owner_cluster_role.is_none()
        && let Err(error) = let_tenants_read(&home).await
    {
        tracing::warn!(%error, "tenants need a role that lets them read appliedclusterresourcequotas");
    }
    Ok(home)
}

/// The namespace from which the webhook was registered, if it was.
pub async fn registered_namespace(home: &Home) -> Result<Option<String>, Error> {
    let registered = Registered::read(home).await.map_err(Error::step("read the webhook configuration"))?;
    Ok(registered.map(|registered| registered.namespace).filter(|namespace| !namespace.is_empty()))
}

/// An owner that was deleted and made again has a new UID, and whatever names the old one is collected at once.
pub async fn follow_owner(home: &Home, settings: &Settings) {
    loop {
        sleep(CHECK_EVERY).await;
        if let Err(error) = read_owner(home, settings).await {
            tracing::warn!(%error, "cannot read the owner of the webhook");
        }
    }
}

/// The webhook must go with the ClusterRole, as in `helm uninstall`, and also with the namespace. An object goes only
/// with the last of its owners, so the two form a chain: the namespace owns the role, which owns the webhook.
async fn read_owner(home: &Home, settings: &Settings) -> Result<(), quotum_cluster::Error> {
    let namespace: Namespace = home.cluster.get(&format!("/api/v1/namespaces/{}", home.namespace)).await?;
    let Some(name) = &settings.owner_cluster_role else {
        *home.owner.lock() = Some(reference_to(&namespace));
        return Ok(());
    };
    let role_path = format!("{CLUSTER_ROLES}/{name}");
    let role: ClusterRole = home.cluster.get(&role_path).await?;
    let owner = Some(reference_to(&role));
    let is_new = std::mem::replace(&mut *home.owner.lock(), owner.clone()) != owner;
    // Argo CD never deletes an object that has an owner, which would leave the webhook behind with the Application.
    if is_new && role.metadata.owner_references.is_none() && !is_managed_by_argo(&role.metadata) {
        let patch = json!({"metadata": {"ownerReferences": [reference_to(&namespace)]}});
        if let Err(error) = home.cluster.patch::<Stored>(&role_path, &patch).await {
            tracing::warn!(%error, "cannot have the ClusterRole and the webhook deleted with the namespace");
        }
    }
    Ok(())
}

fn is_managed_by_argo(metadata: &ObjectMeta) -> bool {
    let mut marks = metadata.annotations.iter().chain(&metadata.labels).flatten();
    marks.any(|(key, _)| ARGO_MARKS.contains(&key.as_str()))
}

fn reference_to<T: k8s_openapi::Metadata<Ty = ObjectMeta>>(object: &T) -> OwnerReference {
    let ObjectMeta { name, uid, .. } = object.metadata().clone();
    let (name, uid) = (name.unwrap_or_default(), uid.unwrap_or_default());
    OwnerReference { api_version: T::API_VERSION.into(), kind: T::KIND.into(), name, uid, ..OwnerReference::default() }
}

/// Applies the definitions once in each term, in case an older replica has restarted, and again whenever one was deleted.
/// Never returns.
pub async fn keep_definitions(home: Home) {
    let mut definitions = Definition::all().map(|definition| (definition, None));
    let mut backoff = BACKOFF;
    loop {
        sleep(CHECK_EVERY).await;
        for (definition, last_uid) in &mut definitions {
            let restored = async {
                let uid = home.find_identity(&definition.path()).await?.map(|stored| stored.uid);
                if uid.is_none() || uid != *last_uid {
                    *last_uid = Some(definition.apply(&home).await?);
                }
                Ok(())
            };
            if let Err(error) = restored.await {
                pause_after("restore a definition", &error, &mut backoff).await;
            }
        }
    }
}

/// One of the built-in CustomResourceDefinitions.
struct Definition {
    name: String,
    manifest: Value,
}

impl Definition {
    fn all() -> [Self; 3] {
        DEFINITIONS.map(|text| {
            let manifest: Value = serde_saphyr::from_str(text).expect("the built-in definitions are valid YAML");
            Self { name: manifest["metadata"]["name"].as_str().unwrap_or_default().into(), manifest }
        })
    }

    fn path(&self) -> String {
        home::definition_path(&self.name)
    }

    /// Waits until its kind is served, and returns its UID.
    async fn apply(&self, home: &Home) -> Result<String, quotum_cluster::Error> {
        let is_established = |stored: &Value| {
            let mut conditions = stored["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
        };
        let served = async {
            let mut stored: Value = home.cluster.apply(&self.path(), &self.manifest).await?;
            while !is_established(&stored) {
                sleep(TICK).await;
                stored = home.cluster.get(&self.path()).await?;
            }
            Ok(stored["metadata"]["uid"].as_str().unwrap_or_default().into())
        };
        home.cluster.within(Duration::from_mins(1), served).await
    }
}

async fn ensure_namespace(home: &Home) -> Result<(), quotum_cluster::Error> {
    if home.find_identity(&format!("/api/v1/namespaces/{}", home.namespace)).await?.is_some() {
        return Ok(());
    }
    let metadata = ObjectMeta { name: Some(home.namespace.clone()), ..ObjectMeta::default() };
    match home.store("/api/v1/namespaces", &Namespace { metadata, ..Namespace::default() }).await {
        Err(error) if !home::is_conflict(&error) => Err(error),
        _ => Ok(()),
    }
}

async fn let_tenants_read(home: &Home) -> Result<Stored, quotum_cluster::Error> {
    let applied = home::applied_quotas();
    let mut metadata = home.metadata(home::VIEW_ROLE, None);
    for role in ["view", "edit", "admin"] {
        let label = format!("rbac.authorization.k8s.io/aggregate-to-{role}");
        metadata.labels.get_or_insert_default().insert(label, "true".into());
    }
    let may_read = PolicyRule {
        api_groups: Some(vec![applied.group]),
        resources: Some(vec![applied.plural]),
        verbs: ["get", "list", "watch"].map(String::from).into(),
        ..PolicyRule::default()
    };
    let role = ClusterRole { metadata, rules: Some(vec![may_read]), aggregation_rule: None };
    home.cluster.apply(&format!("{CLUSTER_ROLES}/{}", home::VIEW_ROLE), &role).await
}
