//! The two places that objects come from. Each answers for one kind in some namespaces.

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures::future::join_all;
use quotum_cluster::{Cluster, Discovery, Error, Query, Resource};
use quotum_engine::{Body, Catalog, GroupResource, Name, Object};
use quotum_manifest::{Input, Sources};
use quotum_plan::read_dump;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use super::progress::Progress;
use super::{Scope, Want, kinds};

/// Past this many namespaces, one list of the whole cluster is quicker than one each.
const MOST_SINGLE_LISTS: usize = 50;
pub const MOST_REQUESTS: usize = 16;

/// How reading went in one namespace, or in all.
pub type Outcome = (Option<Name>, Result<(), Error>);

pub struct Live {
    pub cluster: Cluster,
    runtime: Runtime,
    requests: Semaphore,
}

impl Live {
    pub fn connect(access: &quotum_cluster::Access) -> anyhow::Result<Live> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let cluster = runtime.block_on(Cluster::connect(access))?;
        Ok(Live { cluster, runtime, requests: Semaphore::new(MOST_REQUESTS) })
    }

    pub fn wait<T>(&self, work: impl AsyncFnOnce(&Progress) -> T) -> T {
        let progress = Progress::new();
        self.runtime.block_on(progress.during(work(&progress)))
    }

    pub fn discovery(&self) -> Result<&Discovery, Error> {
        self.wait(async |_| self.cluster.discovery().await)
    }

    /// May hand over objects of other namespaces too.
    pub async fn read(&self, want: &Want, on_page: &dyn Fn(&Resource, Vec<Object>)) -> Vec<Outcome> {
        let resource = match self.resolve(&want.resource).await {
            Ok(Some(resource)) => resource,
            other => return vec![(None, other.map(drop))],
        };
        let names = match &want.scope {
            Scope::Namespaces(names) if resource.namespaced || resource.kind == "Namespace" => names,
            _ => return vec![(None, self.list(resource, None, want, on_page).await)],
        };
        let whole =
            if names.len() > MOST_SINGLE_LISTS { Some(self.list(resource, None, want, on_page).await) } else { None };
        if let Some(outcome) = whole.filter(|outcome| !matches!(outcome, Err(Error::Forbidden(_)))) {
            return names.iter().map(|name| (Some(name.clone()), outcome.clone())).collect();
        }
        let single = async |name: &Name| (Some(name.clone()), self.list(resource, Some(name), want, on_page).await);
        join_all(names.iter().map(single)).await
    }

    async fn resolve(&self, name: &str) -> Result<Option<&Resource>, Error> {
        if let Some(resource) = kinds::stable(name) {
            return Ok(Some(resource));
        }
        let GroupResource { plural, group } = GroupResource::parse(name);
        Ok(self.cluster.discovery().await?.by_plural(group, plural))
    }

    async fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        want: &Want,
        on_page: &dyn Fn(&Resource, Vec<Object>),
    ) -> Result<(), Error> {
        let _permit = self.requests.acquire().await;
        let outcome = if let Some(name) = namespace
            && !resource.namespaced
        {
            // A tenant may get its own namespace, but list none.
            self.cluster.object(resource, name).await.map(|object| on_page(resource, vec![object]))
        } else {
            let labels = want.selector.as_ref().map(|selector| selector.text.as_str());
            let mut query = Query::new(resource.clone()).in_namespace(namespace).with_labels(labels);
            if let Some(fields) = want.fields {
                query = query.with_fields(fields);
            }
            let is_counted = kinds::is_only_counted(resource)
                || (want.only_to_count && !Catalog::is_built_in_group(&resource.group));
            let query = if is_counted { query.metadata_only() } else { query };
            self.cluster.list(&query, |page| on_page(resource, page)).await.map(drop)
        };
        let may_be_missing =
            matches!(&*resource.group, "quota.openshift.io" | "quotum.internal") || resource.kind == "Namespace";
        match outcome {
            Err(Error::NotFound(_)) if may_be_missing => Ok(()),
            // The server checks permission before it looks whether the kind exists.
            Err(Error::Forbidden(_)) if may_be_missing && !self.serves(resource).await => Ok(()),
            outcome => outcome,
        }
    }

    async fn serves(&self, resource: &Resource) -> bool {
        let discovery = self.cluster.discovery().await;
        discovery.ok().is_none_or(|discovery| discovery.by_plural(&resource.group, &resource.plural).is_some())
    }
}

/// The objects of a dump by kind, such as `deployments.apps`.
pub struct Dump {
    pub by_resource: BTreeMap<Name, Vec<Object>>,
    pub definitions: Vec<Object>,
}

impl Dump {
    pub fn load(paths: &[PathBuf], default_namespace: &str) -> anyhow::Result<Dump> {
        let inputs = paths.iter().cloned().map(Input::from).collect();
        let loaded = Sources::default().load(inputs, |item| Object::read(item.api_version, item.kind, item.node))?;
        let mut dump = Dump { by_resource: BTreeMap::new(), definitions: Vec::new() };
        for (resource, object) in read_dump(loaded.items, default_namespace) {
            if matches!(object.body, Body::Definition(_)) {
                dump.definitions.push(object.clone());
            }
            dump.by_resource.entry(resource).or_default().push(object);
        }
        // A server lists in this order.
        for objects in dump.by_resource.values_mut() {
            objects.sort_by(|a, b| (&a.meta.namespace, &a.meta.name).cmp(&(&b.meta.namespace, &b.meta.name)));
        }
        Ok(dump)
    }

    /// Nothing if the dump has no object of the kind anywhere, which need not mean that the cluster had none.
    pub fn take(&mut self, want: &Want) -> Option<Vec<Object>> {
        let is_wanted = |object: &mut Object| {
            home(object).is_none_or(|home| want.scope.contains(home))
                && want.selector.as_ref().is_none_or(|selector| selector.matches(object))
        };
        Some(self.by_resource.get_mut(&want.resource)?.extract_if(.., is_wanted).collect())
    }
}

/// The namespace that an object is in, or is.
pub fn home(object: &Object) -> Option<&str> {
    let name = if object.body == Body::Namespace { &object.meta.name } else { &object.meta.namespace };
    Some(name.as_str()).filter(|name| !name.is_empty())
}
