//! The kind of each object, and whether it lives in a namespace.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexMap;
use quotum_engine::{Body, Catalog, Name, Object, Resource, Usage};
use rustc_hash::FxBuildHasher;

use super::{KindId, ObjectId};
use crate::simulation::lots::Bundle;

/// The kinds of a list of objects. A custom kind follows its definition in the list, or else the usual conventions.
#[derive(Clone)]
pub struct Kinds {
    /// The built-in resources, and those of the list.
    pub(crate) catalog: Catalog,
    /// By API group and name.
    known: IndexMap<(Name, Name), Kind, FxBuildHasher>,
    by_object: Vec<KindId>,
}

#[derive(Clone)]
pub struct Kind {
    pub resource: Resource,
    /// The usage of any object of this kind that is only counted.
    pub counted: Bundle,
}

impl Kinds {
    pub fn of(objects: &[Object]) -> Kinds {
        let mut catalog = Catalog::built_in().clone();
        for object in objects {
            if let Body::Definition(definition) = &object.body {
                catalog.define(definition);
            }
        }
        let (mut known, mut by_object) = (IndexMap::default(), Vec::with_capacity(objects.len()));
        for object in objects {
            let entry = known.entry((Name::from(object.group()), object.kind.clone()));
            by_object.push(KindId::at(entry.index()));
            entry.or_insert_with(|| {
                let resource = catalog.assume(object.group(), &object.kind, !object.meta.namespace.is_empty()).clone();
                Kind { counted: Arc::from([Usage::of_counted(&resource.name)]), resource }
            });
        }
        Kinds { catalog, known, by_object }
    }

    /// Does what kubectl does with `-n`: an object that needs a namespace and names none gets this one, and a
    /// cluster-wide object loses its own.
    pub fn place(&self, objects: &mut [Object], default_namespace: &str) {
        for (object, kind) in objects.iter_mut().zip(&self.by_object) {
            self[*kind].resource.place(&mut object.meta, default_namespace);
        }
    }

    pub fn of_object(&self, id: ObjectId) -> KindId {
        self.by_object[id]
    }

    pub fn find(&self, group: &str, kind: &str) -> Option<KindId> {
        self.known.get_index_of(&(Name::from(group), Name::from(kind))).map(KindId::at)
    }

    /// The API groups that have a kind of this name.
    pub fn groups_of(&self, kind: &str) -> impl Iterator<Item = &Name> {
        self.known.keys().filter(move |(_, name)| name == kind).map(|(group, _)| group)
    }
}

impl Index<KindId> for Kinds {
    type Output = Kind;

    fn index(&self, id: KindId) -> &Kind {
        &self.known[id.position()]
    }
}
