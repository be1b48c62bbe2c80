//! The objects that `serve` keeps in the cluster: their names, paths and metadata.

use std::sync::Arc;

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use parking_lot::Mutex;
use quotum_cluster::{Cluster, Error, Query, Resource};
use quotum_engine::Release;
use quotum_engine::namespace_defaults::NamespaceDefaults;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Where the Lease and the Secret are kept, unless the operator says otherwise.
pub const DEFAULT_NAMESPACE: &str = "quotum-system";
/// Of the Lease and both webhook configurations.
pub const NAME: &str = "quotum";
/// Of the webhook configuration with which a new replica tries its settings out.
pub const PREFLIGHT: &str = "quotum-preflight";
/// Holds the certificate authorities.
pub const SECRET: &str = "quotum-ca";
/// Lets tenants read applied copies, where the chart does not.
pub const VIEW_ROLE: &str = "quotum-view-applied";
/// The group and version of both kinds of cluster quota.
pub const QUOTA_API: &str = "quota.openshift.io/v1";

/// This and the next three are paths at the API server.
pub const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/quotum";
pub const VALIDATING_PREFLIGHT: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/quotum-preflight";
pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/quotum";
pub const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

/// The resource of ClusterResourceQuotas.
pub fn cluster_quotas() -> Resource {
    Resource::cluster_wide(QUOTA_API, "ClusterResourceQuota", "clusterresourcequotas")
}

/// The resource of their copies in namespaces.
pub fn applied_quotas() -> Resource {
    Resource::namespaced(QUOTA_API, "AppliedClusterResourceQuota", "appliedclusterresourcequotas")
}

/// The resource of NamespaceDefaults.
pub fn defaults() -> Resource {
    Resource::cluster_wide(NamespaceDefaults::API_VERSION, "NamespaceDefaults", "namespacedefaults")
}

/// Where the CustomResourceDefinition of this name is.
pub fn definition_path(name: &str) -> String {
    format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
}

/// One installation: a cluster, and the enforcer's namespace in it.
#[derive(Clone)]
pub struct Home {
    pub cluster: Cluster,
    pub namespace: String,
    /// The enforcer's objects are garbage-collected with this one.
    pub owner: Arc<Mutex<Option<OwnerReference>>>,
    pub release: Release,
    /// The namespaces that are neither enforced nor counted, so that a cluster and the enforcer can always start.
    pub never_enforced: Vec<String>,
}

/// Any object, read for its identity alone.
#[derive(Debug, Deserialize)]
pub struct Stored {
    pub metadata: Identity,
}

/// Names one revision of one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
}

impl Home {
    /// With no owner yet, and no exempt namespaces but those that every installation has.
    pub fn new(cluster: Cluster, namespace: &str) -> Self {
        let never_enforced = vec!["kube-system".into(), namespace.into()];
        Self {
            cluster,
            namespace: namespace.into(),
            owner: Arc::default(),
            release: Release::default(),
            never_enforced,
        }
    }

    /// The path of the Leases in the enforcer's namespace.
    pub fn leases(&self) -> String {
        format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.namespace)
    }

    /// The path of the Secrets in the enforcer's namespace.
    pub fn secrets(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets", self.namespace)
    }

    /// With a `version`, the write succeeds only if nobody else has written since.
    pub fn metadata(&self, name: &str, version: Option<&str>) -> ObjectMeta {
        ObjectMeta {
            name: Some(name.into()),
            resource_version: version.map(String::from),
            labels: Some([("app.kubernetes.io/managed-by".into(), NAME.into())].into()),
            owner_references: self.owner.lock().clone().map(|owner| vec![owner]),
            ..ObjectMeta::default()
        }
    }

    /// Reads an object that may not exist.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        none_if_missing(self.cluster.get(path).await)
    }

    /// Reads only the metadata of an object that may not exist.
    pub async fn find_identity(&self, path: &str) -> Result<Option<Identity>, Error> {
        none_if_missing(self.cluster.get_metadata(path).await.map(|stored: Stored| stored.metadata))
    }

    /// Creates `object` in `collection`, or replaces it if its metadata holds a version.
    pub async fn store<T>(&self, collection: &str, object: &T) -> Result<Identity, Error>
    where
        T: Metadata<Ty = ObjectMeta> + Serialize,
    {
        let stored: Stored = match object.metadata() {
            ObjectMeta { name: Some(name), resource_version: Some(_), .. } => {
                self.cluster.replace(&format!("{collection}/{name}"), object).await?
            }
            _ => self.cluster.create(collection, object).await?,
        };
        Ok(stored.metadata)
    }
}

/// Takes "not found" for an answer.
pub fn none_if_missing<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(None),
        found => found.map(Some),
    }
}

/// The value of one of an object's annotations.
pub fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    Some(metadata.annotations.as_ref()?.get(key)?)
}

/// Whether a write lost a race with another.
pub fn is_conflict(error: &Error) -> bool {
    matches!(error, Error::Status { code: 409, .. })
}

/// A resourceVersion, which within one resource is a number that only grows.
pub fn version(text: &str) -> u64 {
    text.parse().unwrap_or_default()
}

/// Reads one object consistently by a list, which needs no right beyond those for counting.
pub async fn find_in_list<T>(cluster: &Cluster, query: Query, name: &str) -> Result<Option<T>, Error>
where
    T: DeserializeOwned + Send + 'static,
{
    let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    let query = query.with_fields(&format!("metadata.name={escaped}"));
    Ok(list_all(cluster, &query).await?.pop())
}

/// Every object that the query matches.
pub async fn list_all<T: DeserializeOwned + Send + 'static>(cluster: &Cluster, query: &Query) -> Result<Vec<T>, Error> {
    let mut found = Vec::new();
    cluster.list_with(query, |raw| serde_json::from_str::<T>(raw.get()), |page| found.extend(page)).await?;
    Ok(found)
}
