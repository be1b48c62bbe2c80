//! `[[operators]]`: the pods that an operator makes for a custom resource, which then counts as a workload.

use anyhow::Context;
use quotum_engine::{Catalog, Name, Object, Quantity, Requirements};
use quotum_plan::{ObjectId, title};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::FILE_NAME;
use super::containers::{Role, Values};
use crate::input::Files;

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Operators(Vec<Operator>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct Operator {
    #[serde(deserialize_with = "custom_group")]
    group: Name,
    kind: Name,
    name: Option<Name>,
    replicas: Option<u32>,
    replicas_from: Option<String>,
    #[serde(default)]
    surge: u32,
    #[serde(deserialize_with = "some_containers")]
    containers: Vec<ContainerTable>,
    #[serde(default)]
    claims: Vec<ClaimTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct ContainerTable {
    name: Name,
    #[serde(default)]
    runs_as: Role,
    #[serde(default)]
    requests: Values,
    #[serde(default)]
    limits: Values,
    resources_from: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct ClaimTable {
    name: Name,
    storage: Option<Quantity>,
    storage_from: Option<String>,
    storage_class: Option<Name>,
    storage_class_from: Option<String>,
}

fn custom_group<'de, D: Deserializer<'de>>(from: D) -> Result<Name, D::Error> {
    let group = Name::deserialize(from)?;
    let is_custom = !group.contains('/') && !Catalog::is_built_in_group(&group);
    is_custom
        .then_some(group)
        .ok_or_else(|| D::Error::custom("expected the API group of a custom resource, without a version"))
}

fn some_containers<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ContainerTable>, D::Error> {
    let tables = Vec::<ContainerTable>::deserialize(from)?;
    let has_one = tables.iter().any(|table| !table.runs_as.is_init());
    has_one
        .then_some(tables)
        .ok_or_else(|| D::Error::custom("expected at least one container that is no init container or sidecar"))
}

/// The value at a path such as `spec.nodeSets.0.count`, if the resource has one.
fn field<T: DeserializeOwned>(resource: &Value, path: Option<&String>) -> anyhow::Result<Option<T>> {
    let Some(path) = path else { return Ok(None) };
    let value = resource.pointer(&format!("/{}", path.trim_start_matches('.').replace('.', "/")));
    Option::deserialize(value.unwrap_or(&Value::Null)).with_context(|| format!("`{path}`, which {FILE_NAME} names"))
}

impl ContainerTable {
    fn manifest(&self, resource: &Value) -> anyhow::Result<Value> {
        let mut values: Requirements = field(resource, self.resources_from.as_ref())?.unwrap_or_default();
        values.requests.fill_from(&self.requests.0);
        values.limits.fill_from(&self.limits.0);
        Ok(json!({"name": self.name, "resources": values, "restartPolicy": self.runs_as.restart_policy()}))
    }
}

impl ClaimTable {
    /// `None` for a resource that asks for no storage.
    fn volume(&self, resource: &Value) -> anyhow::Result<Option<Value>> {
        let class = field(resource, self.storage_class_from.as_ref())?.or(self.storage_class.clone());
        Ok(field(resource, self.storage_from.as_ref())?.or(self.storage.clone()).map(|size| {
            let spec = json!({"storageClassName": class, "resources": {"requests": {"storage": size}}});
            json!({"name": self.name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
        }))
    }
}

impl Operator {
    fn matches(&self, object: &Object) -> bool {
        self.kind == object.kind
            && self.group == object.group()
            && self.name.as_ref().is_none_or(|name| *name == object.meta.name)
    }

    /// The resource as it would be with `replicas` and a pod template. It gets a claim beside each pod.
    fn workload(&self, object: &Object, resource: &Value, with_claims: bool) -> anyhow::Result<Object> {
        let containers = |is_init: bool| {
            let tables = self.containers.iter().filter(|table| table.runs_as.is_init() == is_init);
            tables.map(|table| table.manifest(resource)).collect::<anyhow::Result<Vec<_>>>()
        };
        let claims = self.claims.iter().filter(|_| with_claims);
        let volumes: Vec<_> =
            claims.filter_map(|table| table.volume(resource).transpose()).collect::<Result<_, _>>()?;
        let document = json!({"spec": {
            "replicas": field(resource, self.replicas_from.as_ref())?.or(self.replicas).unwrap_or(1),
            "strategy": {"rollingUpdate": {"maxSurge": self.surge, "maxUnavailable": u32::from(self.surge == 0)}},
            "template": {"spec": {"initContainers": containers(true)?, "containers": containers(false)?, "volumes": volumes}},
        }});
        let body = Object::read(&object.api_version, &object.kind, &document)?.body;
        Ok(Object { body, ..object.clone() })
    }
}

impl Operators {
    /// Turns each declared resource into a workload, and says which those are.
    pub fn declare(
        &self,
        existing: &mut [Object],
        input: &mut [Object],
        namespace: &str,
        files: &Files,
    ) -> anyhow::Result<FxHashSet<ObjectId>> {
        let identity = |object: &Object| {
            let home = Some(object.meta.namespace.as_str()).filter(|home| !home.is_empty()).unwrap_or(namespace);
            [object.group(), &object.kind, home, &object.meta.name].map(Name::from)
        };
        let first_input = existing.len();
        let matching: Vec<_> = (existing.iter_mut().chain(input).enumerate())
            .filter_map(|(id, object)| Some((id, self.0.iter().find(|operator| operator.matches(object))?, object)))
            .collect();
        // What a cluster has made already comes with its claims, and is counted by them.
        let stored: FxHashSet<_> = (matching.iter())
            .filter(|(id, _, object)| *id < first_input && !object.meta.uid.is_empty())
            .map(|(_, _, object)| identity(object))
            .collect();
        let (mut declared, mut bodies) = (FxHashSet::default(), FxHashMap::default());
        // A cluster's copy has no fields to go by, and takes after the input's.
        for (id, operator, object) in matching.into_iter().rev() {
            let id = ObjectId::at(id);
            if let Some(origin) = files.origin(id) {
                let (resource, with_claims) = (files.sources.value(origin), !stored.contains(&identity(object)));
                *object = operator
                    .workload(object, &resource, with_claims)
                    .with_context(|| format!("{}:{}: {}", files.sources.name(origin), origin.line, title(object)))?;
                bodies.insert(identity(object), object.body.clone());
            } else if let Some(body) = bodies.remove(&identity(object)) {
                object.body = body;
            }
            declared.insert(id);
        }
        Ok(declared)
    }
}
