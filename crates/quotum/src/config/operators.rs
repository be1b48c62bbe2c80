//! `[[operators]]`: the pods that an operator makes for a custom resource, which then counts as a workload.

use anyhow::{Context, ensure};
use quotum_engine::model::{
    Claim, Count, EphemeralVolume, PodSet, Portion, Role, Source, Strategy, Template, Volume, Workload,
};
use quotum_engine::operators::{ContainerSource, Setting};
use quotum_engine::{Body, Catalog, FieldPath, Name, Object, Quantity, Requirements};
use quotum_plan::{ObjectId, title};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::FILE_NAME;
use super::containers::Values;
use crate::input::Files;

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Operators(Vec<Operator>);

#[derive(Deserialize)]
#[serde(try_from = "OperatorTable")]
struct Operator {
    group: Name,
    kind: Name,
    name: Option<Name>,
    pod_sets: Vec<PodSetTable>,
}

/// It has one pod set's keys itself, or a list of `pod-sets`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct OperatorTable {
    #[serde(deserialize_with = "custom_group")]
    group: Name,
    kind: Name,
    name: Option<Name>,
    replicas: Option<u32>,
    replicas_from: Option<String>,
    surge: Option<u32>,
    #[serde(default, deserialize_with = "some_containers")]
    containers: Vec<ContainerTable>,
    #[serde(default)]
    claims: Vec<ClaimTable>,
    #[serde(default)]
    pod_sets: Vec<PodSetTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct PodSetTable {
    /// With paths in braces, such as `{metadata.name}-{item.name}`.
    name: String,
    for_each: Option<String>,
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
    if group.contains('/') || Catalog::is_built_in_group(&group) {
        return Err(D::Error::custom("expected the API group of a custom resource, without a version"));
    }
    Ok(group)
}

fn some_containers<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ContainerTable>, D::Error> {
    let tables = Vec::<ContainerTable>::deserialize(from)?;
    if tables.iter().all(|table| table.runs_as != Role::Container) {
        return Err(D::Error::custom("expected at least one container that is no init container or sidecar"));
    }
    Ok(tables)
}

impl TryFrom<OperatorTable> for Operator {
    type Error = &'static str;

    fn try_from(table: OperatorTable) -> Result<Operator, &'static str> {
        let OperatorTable { group, kind, name, replicas, replicas_from, surge, containers, claims, mut pod_sets } =
            table;
        let has_own_keys = replicas.or(surge).is_some() || replicas_from.is_some() || !claims.is_empty();
        match (containers.is_empty(), pod_sets.is_empty()) {
            (true, true) => return Err("missing field `containers`, or `pod-sets`"),
            (true, false) if !has_own_keys => {}
            (false, true) => {
                let surge = surge.unwrap_or(0);
                pod_sets.push(PodSetTable {
                    name: String::new(),
                    for_each: None,
                    replicas,
                    replicas_from,
                    surge,
                    containers,
                    claims,
                });
            }
            _ => return Err("beside `pod-sets`, the keys that describe pods belong in each of them"),
        }
        Ok(Operator { group, kind, name, pod_sets })
    }
}

/// A resource, or one item of a list in it, in which paths are looked up.
struct Scope<'a> {
    resource: &'a Value,
    /// What a path that starts with `item` is under.
    item: Option<FieldPath>,
}

impl Scope<'_> {
    /// From text such as `spec.nodeSets.0.count` or `item.count`.
    fn path(&self, text: &str) -> FieldPath {
        let mut steps = text.trim_start_matches('.').split('.').peekable();
        let mut path = match &self.item {
            Some(item) if steps.next_if_eq(&"item").is_some() => item.clone(),
            _ => FieldPath::ROOT,
        };
        for step in steps {
            path = step.parse().map_or_else(|_| path.key(step), |index| path.index(index));
        }
        path
    }

    /// The value at a path, if the resource has one.
    fn field<T: DeserializeOwned>(&self, text: Option<&str>) -> anyhow::Result<Option<T>> {
        let Some(text) = text else { return Ok(None) };
        let value = self.resource.pointer(&self.path(text).pointer()).unwrap_or(&Value::Null);
        Option::deserialize(value).with_context(|| format!("`{text}`, which {FILE_NAME} names"))
    }

    /// Fills in the paths that stand in braces.
    fn name(&self, pattern: &str) -> anyhow::Result<Name> {
        let (mut name, mut rest) = (Name::default(), pattern);
        while let Some((before, (path, after))) =
            rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            name.push_str(before);
            name.push_str(&self.field::<String>(Some(path))?.unwrap_or_default());
            rest = after;
        }
        Ok(name + rest)
    }
}

/// Whether a resource's pods bring their claims, which those of a stored one have already.
#[derive(Clone, Copy, PartialEq)]
enum Claims {
    New,
    Existing,
}

impl ClaimTable {
    /// `None` for a resource that asks for no storage.
    fn volume(&self, scope: &Scope) -> anyhow::Result<Option<Volume>> {
        let Some(size) = scope.field(self.storage_from.as_deref())?.or(self.storage.clone()) else { return Ok(None) };
        let mut claim = Claim::default();
        claim.spec.resources.requests.insert("storage", size);
        claim.spec.storage_class_name = scope.field(self.storage_class_from.as_deref())?.or(self.storage_class.clone());
        let ephemeral = Some(Box::new(EphemeralVolume { volume_claim_template: claim }));
        Ok(Some(Volume { name: self.name.clone(), ephemeral }))
    }
}

impl PodSetTable {
    fn pod_set(&self, scope: &Scope, claims: Claims) -> anyhow::Result<PodSet> {
        let (mut template, mut source) = (Template::default(), Source::default());
        for table in &self.containers {
            let mut values: Requirements = scope.field(table.resources_from.as_deref())?.unwrap_or_default();
            values.requests.fill_from(&table.requests.0);
            values.limits.fill_from(&table.limits.0);
            let container = table.runs_as.container(&table.name, values).container;
            let spec = &mut template.spec;
            let list = if table.runs_as == Role::Container { &mut spec.containers } else { &mut spec.init_containers };
            list.push(container);
            if let Some(path) = &table.resources_from {
                let setting = Setting::Field(scope.path(path));
                source.containers.push(ContainerSource { container: table.name.clone(), added_by: None, setting });
            }
        }
        if claims == Claims::New {
            for table in &self.claims {
                template.spec.volumes.extend(table.volume(scope)?);
            }
        }
        source.count = self.replicas_from.as_deref().map(|path| scope.path(path));
        let replicas: u32 = scope.field(self.replicas_from.as_deref())?.or(self.replicas).unwrap_or(1);
        let count = Count::Replicas(Some(i32::try_from(replicas).unwrap_or(i32::MAX)));
        let (surge, unavailable) = (Portion::Pods(self.surge.into()), Portion::Pods((self.surge == 0).into()));
        let (name, strategy) = (scope.name(&self.name)?, Strategy::Rolling { surge, unavailable });
        Ok(PodSet { name, strategy, source, ..PodSet::new(count, template) })
    }
}

impl Operator {
    fn matches(&self, object: &Object) -> bool {
        self.kind == object.kind
            && self.group == object.group()
            && self.name.as_ref().is_none_or(|name| *name == object.meta.name)
    }

    fn body(&self, resource: &Value, claims: Claims) -> anyhow::Result<Body> {
        let (whole, mut sets) = (Scope { resource, item: None }, Vec::new());
        for table in &self.pod_sets {
            let Some(list) = &table.for_each else {
                sets.push(table.pod_set(&whole, claims)?);
                continue;
            };
            for index in 0..whole.field::<Vec<Value>>(Some(list))?.map_or(0, |items| items.len()) {
                sets.push(table.pod_set(&Scope { resource, item: Some(whole.path(list).index(index)) }, claims)?);
            }
        }
        let mut names = FxHashSet::default();
        for set in &sets {
            ensure!(names.insert(&set.name), "{FILE_NAME} gives two of its pod sets the name {:?}", set.name);
        }
        Ok(if sets.is_empty() { Body::Other } else { Body::Workload(Box::new(Workload::new(sets))) })
    }
}

impl Operators {
    /// Whether an object is a resource whose pods are declared.
    pub fn declares(&self, object: &Object) -> bool {
        self.0.iter().any(|operator| operator.matches(object))
    }

    /// Turns each declared resource into a workload. A declaration goes before what is known of an operator.
    pub fn declare(
        &self,
        existing: &mut [Object],
        input: &mut [Object],
        namespace: &str,
        files: &Files,
    ) -> anyhow::Result<()> {
        let identity = |object: &Object| {
            let home = Some(object.meta.namespace.as_str()).filter(|home| !home.is_empty()).unwrap_or(namespace);
            [object.group(), &object.kind, home, &object.meta.name].map(Name::from)
        };
        let first_input = existing.len();
        let matching: Vec<_> = (existing.iter_mut().chain(input).enumerate())
            .filter_map(|(id, object)| Some((id, self.0.iter().find(|operator| operator.matches(object))?, object)))
            .collect();
        let stored: FxHashSet<_> = (matching.iter())
            .filter(|(id, _, object)| *id < first_input && !object.meta.uid.is_empty())
            .map(|(_, _, object)| identity(object))
            .collect();
        let mut bodies = FxHashMap::default();
        for (id, operator, object) in matching.into_iter().rev() {
            let claims = if stored.contains(&identity(object)) { Claims::Existing } else { Claims::New };
            let document = object.meta.document.take();
            if let Some(origin) = files.origin(ObjectId::at(id)) {
                let place = || format!("{}:{}: {}", files.sources.name(origin), origin.line, title(object));
                object.body = operator.body(&files.sources.value(origin), claims).with_context(place)?;
                bodies.insert(identity(object), object.body.clone());
            } else if let Some(document) = document {
                object.body =
                    operator.body(&document, claims).with_context(|| format!("{} in the cluster", title(object)))?;
            } else if let Some(body) = bodies.remove(&identity(object)) {
                // A cluster's copy whose fields could not be read takes after the input's.
                object.body = body;
            }
        }
        Ok(())
    }
}
