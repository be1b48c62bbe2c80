//! What an operator can see besides the resource that it acts on.

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Installed, Unknown};
use crate::{Body, Limit, Meta, Object};

/// Objects by kind and namespace, each in its last version.
#[derive(Default)]
pub struct Resources<'a> {
    by_kind: FxHashMap<(&'a str, &'a str), Vec<&'a Object>>,
    positions: FxHashMap<[&'a str; 4], usize>,
}

impl<'a> FromIterator<&'a Object> for Resources<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Object>>(objects: I) -> Resources<'a> {
        let mut resources = Resources::default();
        for object in objects {
            let Meta { namespace, name, .. } = &object.meta;
            let alike = resources.by_kind.entry((&object.kind, namespace)).or_default();
            let position =
                *resources.positions.entry([object.group(), &object.kind, namespace, name]).or_insert(alike.len());
            match alike.get_mut(position) {
                Some(earlier) => *earlier = object,
                None => alike.push(object),
            }
        }
        resources
    }
}

/// One resource with its surroundings.
pub struct Context<'a> {
    /// The resource, which has its namespace by now.
    pub object: &'a Object,
    /// The version of it that a cluster has stored, which may be the object itself.
    pub stored: Option<&'a Object>,
    /// Of its Namespace.
    pub namespace: Option<&'a Meta>,
    /// All that it may refer to.
    pub resources: &'a Resources<'a>,
    /// The cluster's own defaults.
    pub installed: &'a Installed,
    /// Reads YAML that a resource holds as text.
    pub read_yaml: fn(&str) -> Option<Value>,
}

impl<'a> Context<'a> {
    /// With `*` for what the server makes up.
    pub(crate) fn name(&self) -> String {
        self.object.meta.name_in_messages()
    }

    pub(crate) fn spec<T: DeserializeOwned + Default>(&self) -> Result<T, Unknown> {
        spec_of(self.object)
    }

    pub(crate) fn document(&self) -> &'a Value {
        document_of(self.object)
    }

    /// A field of the stored resource's status.
    pub(crate) fn status(&self, field: &str) -> &'a Value {
        self.stored.map_or(&Value::Null, |stored| &document_of(stored)["status"][field])
    }

    /// The objects of a kind in the resource's namespace.
    pub(crate) fn all(&self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let alike = self.resources.by_kind.get(&(kind, self.object.meta.namespace.as_str()));
        alike.into_iter().flatten().copied().filter(move |object| object.group() == group)
    }

    /// In the resource's namespace. A kind with `Cluster` in its name is cluster-wide, though without its definition
    /// it is given a namespace like any other.
    pub(crate) fn find(&self, group: &str, kind: &str, name: &str) -> Option<&'a Object> {
        let Resources { by_kind, positions } = self.resources;
        let is_wanted = |object: &&Object| object.group() == group && object.meta.name == name;
        if kind.starts_with("Cluster") || kind.starts_with("VirtualMachineCluster") {
            let alike = by_kind.iter().filter(|(key, _)| key.0 == kind).flat_map(|(_, objects)| objects);
            return alike.copied().filter(is_wanted).max_by_key(|object| &object.meta.namespace);
        }
        let namespace = self.object.meta.namespace.as_str();
        let position = *positions.get(&[group, kind, namespace, name])?;
        Some(by_kind.get(&(kind, namespace))?[position])
    }

    /// The spec of an object that the resource refers to.
    pub(crate) fn referred<T: DeserializeOwned + Default>(
        &self,
        group: &str,
        kind: &str,
        name: &str,
    ) -> Result<T, Unknown> {
        let object = self.find(group, kind, name).ok_or_else(|| Unknown::missing(kind, name))?;
        spec_of(object).map_err(|Unknown(reason)| Unknown(format!("in {kind} {name}, {reason}")))
    }

    /// The items for containers in the namespace's LimitRanges.
    pub(crate) fn container_limits(&self) -> Vec<&'a Limit> {
        let mut limits = Vec::new();
        for object in self.all("", "LimitRange") {
            if let Body::LimitRange(range) = &object.body {
                limits.extend(range.for_containers());
            }
        }
        limits
    }
}

pub(crate) fn document_of(object: &Object) -> &Value {
    object.meta.document.as_deref().unwrap_or(&Value::Null)
}

pub(super) fn spec_of<T: DeserializeOwned + Default>(object: &Object) -> Result<T, Unknown> {
    crate::wire::or_default(&document_of(object)["spec"])
        .map_err(|error| Unknown(format!("its spec does not read: {error}")))
}
