//! Lists of the engine's objects, and of the metrics API's readings.

use quotum_engine::{Meta, Name, Object, ResourceList};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Cluster, Error, Query, Resource};

/// What a pod or a node uses now. Memory is the working set.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Names the pod or the node.
    pub metadata: Meta,
    /// Only a node has it.
    pub usage: ResourceList,
    /// Only a pod has them.
    pub containers: Vec<ContainerReading>,
}

/// What one container uses now.
#[derive(Debug, Deserialize)]
pub struct ContainerReading {
    /// The container's name.
    pub name: Name,
    /// Its CPU and memory.
    pub usage: ResourceList,
}

impl Cluster {
    /// Hands over each page's objects, and returns the list's resourceVersion.
    pub async fn list(&self, query: &Query, on_page: impl FnMut(Vec<Object>)) -> Result<String, Error> {
        let (api_version, kind) = (query.resource.api_version(), query.resource.kind.clone());
        self.list_with(query, move |item| Object::read(&api_version, &kind, item), on_page).await
    }

    /// Reads one object of a cluster-wide kind.
    pub async fn object(&self, resource: &Resource, name: &str) -> Result<Object, Error> {
        let text: Box<RawValue> = self.get(&resource.path(None, Some(name))?).await?;
        Object::read(&resource.api_version(), &resource.kind, &*text).map_err(|error| Error::decode(resource, &error))
    }

    /// The metrics API's readings for the pods or nodes that `query` lists.
    pub async fn readings(&self, query: &Query, on_page: impl FnMut(Vec<Reading>)) -> Result<(), Error> {
        let mut query = query.clone();
        query.resource.group = "metrics.k8s.io".into();
        query.resource.version = "v1beta1".into();
        self.list_with(&query, |item| Reading::deserialize(item), on_page).await.map(drop)
    }
}
