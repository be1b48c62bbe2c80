//! Objects by identity and by namespace. Scenarios and surveys are both views of this.

use std::ops::Range;

use indexmap::IndexMap;
use quotum_engine::model::Owner;
use quotum_engine::{Body, Catalog, Meta, Name, Object};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::kinds::{Kind, Kinds};
use super::quota_keys::assume_counted_resources;
use super::{KindId, NamespaceId, ObjectId, hooks};

/// Finds objects in a list that holds first what exists, and then the input.
///
/// An object's identity is its API group, kind, namespace and name. Objects of one identity are its versions.
#[derive(Clone)]
pub struct ClusterIndex {
    /// How many of the objects exist.
    existing: usize,
    kinds: Kinds,
    namespaces: IndexMap<Name, Namespace, FxBuildHasher>,
    entries: Vec<Entry>,
    latest: FxHashMap<(KindId, Option<NamespaceId>, Name), ObjectId>,
    repeats: Vec<(ObjectId, ObjectId)>,
}

#[derive(Clone, Default)]
struct Namespace {
    /// Its last Namespace object, with the labels and annotations that it has once the input is applied.
    declared: Option<(ObjectId, Meta)>,
    objects: Vec<ObjectId>,
    /// The same without quotas and LimitRanges, which most quotas do not count.
    workloads_and_others: Vec<ObjectId>,
}

#[derive(Clone)]
struct Entry {
    namespace: Option<NamespaceId>,
    before: Option<ObjectId>,
    is_ignored: bool,
}

/// Readies the objects of one or more dumps, each with the name of its resource, such as `deployments.apps`.
///
/// It gives them their namespaces and drops repeats, just as a [`Scenario`](crate::Scenario) does with what exists.
pub fn read_dump(mut objects: Vec<Object>, default_namespace: &str) -> impl Iterator<Item = (Name, Object)> + use<> {
    let kinds = Kinds::of(&objects);
    kinds.place(&mut objects, default_namespace);
    let index = ClusterIndex::new(&objects, kinds, objects.len());
    objects.into_iter().enumerate().filter_map(move |(position, object)| {
        let id = ObjectId::at(position);
        if index.entries[id].is_ignored { None } else { Some((index.kind(id).resource.name.clone(), object)) }
    })
}

impl ClusterIndex {
    /// For objects that all exist, and that are in their namespaces already.
    pub(crate) fn of_existing(objects: &[Object]) -> ClusterIndex {
        ClusterIndex::new(objects, Kinds::of(objects), objects.len())
    }

    pub(super) fn new(objects: &[Object], kinds: Kinds, existing: usize) -> ClusterIndex {
        ClusterIndex::without(objects, kinds, existing, &FxHashSet::default())
    }

    /// As if the `deleted` objects were not in the list.
    pub(super) fn without(
        objects: &[Object],
        mut kinds: Kinds,
        existing: usize,
        deleted: &FxHashSet<ObjectId>,
    ) -> ClusterIndex {
        assume_counted_resources(&mut kinds.catalog, objects);
        let mut index = ClusterIndex {
            existing,
            kinds,
            namespaces: IndexMap::default(),
            entries: Vec::with_capacity(objects.len()),
            latest: FxHashMap::with_capacity_and_hasher(objects.len(), FxBuildHasher),
            repeats: Vec::new(),
        };
        for id in (0..objects.len()).map(ObjectId::at) {
            if deleted.contains(&id) {
                index.entries.push(Entry { namespace: None, before: None, is_ignored: true });
            } else {
                index.add_version(objects, id);
            }
        }
        for id in (0..objects.len()).map(ObjectId::at) {
            if !index.entries[id].is_ignored {
                index.add_to_namespace(&objects[id], id);
            }
        }
        index
    }

    fn add_namespace(&mut self, name: &Name) -> NamespaceId {
        if let Some(known) = self.find_namespace(name) {
            return known;
        }
        NamespaceId::at(self.namespaces.insert_full(name.clone(), Namespace::default()).0)
    }

    fn add_version(&mut self, objects: &[Object], id: ObjectId) {
        let object = &objects[id];
        let mut entry = Entry { namespace: None, before: None, is_ignored: self.is_absent_hook(object, id) };
        if !object.meta.namespace.is_empty() {
            entry.namespace = Some(self.add_namespace(&object.meta.namespace));
        } else if object.body == Body::Namespace && !entry.is_ignored {
            self.add_namespace(&object.meta.name);
        }
        if !entry.is_ignored && !object.meta.name.is_empty() {
            let identity = (self.kinds.of_object(id), entry.namespace, object.meta.name.clone());
            let latest = self.latest.entry(identity).or_insert(id);
            let before = *latest;
            if before == id {
                // This is the first version.
            } else if id.position() < self.existing {
                // Dumps overlap, as `get all` does with `get pods`. The later copy stays.
                self.entries[before].is_ignored = true;
            } else {
                entry.before = Some(before);
                if before.position() >= self.existing {
                    self.repeats.push((before, id));
                    entry.is_ignored = objects[before] == *object;
                }
            }
            if !entry.is_ignored {
                *latest = id;
            }
        }
        self.entries.push(entry);
    }

    /// Whether this is a Helm hook that installing does not apply, or that has ended since the last release.
    fn is_absent_hook(&self, object: &Object, id: ObjectId) -> bool {
        if !self.exists(id) {
            return hooks::is_test(object);
        }
        // The manifests of an earlier release have no uid.
        object.meta.uid.is_empty() && (hooks::is_test(object) || hooks::is_passing(object))
    }

    fn add_to_namespace(&mut self, object: &Object, id: ObjectId) {
        if let Some(namespace) = self.entries[id].namespace {
            let namespace = &mut self.namespaces[namespace.position()];
            namespace.objects.push(id);
            if !matches!(object.body, Body::Quota(_) | Body::LimitRange(_)) {
                namespace.workloads_and_others.push(id);
            }
        } else if object.body == Body::Namespace {
            let declared = &mut self.namespaces[&object.meta.name].declared;
            // Applying a Namespace keeps the labels and annotations that others gave it.
            let meta = match declared {
                Some((_, before)) => object.meta.applied_over(before),
                None => object.meta.clone(),
            };
            *declared = Some((id, meta));
        }
    }

    /// Whether the object is in the cluster already, and not of the input.
    pub fn exists(&self, id: ObjectId) -> bool {
        id.position() < self.existing
    }

    fn not_ignored(&self, positions: Range<usize>) -> impl Iterator<Item = ObjectId> + Clone {
        positions.map(ObjectId::at).filter(|id| !self.entries[*id].is_ignored)
    }

    /// In order, with only the last copy of an object that is given twice.
    pub fn existing(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.not_ignored(0..self.existing)
    }

    /// In order, without Helm's test hooks and without repeats that change nothing.
    pub fn input(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.not_ignored(self.existing..self.entries.len())
    }

    /// What exists, then the input.
    pub fn all(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.not_ignored(0..self.entries.len())
    }

    /// Pairs of input objects with one identity.
    pub fn repeats(&self) -> &[(ObjectId, ObjectId)] {
        &self.repeats
    }

    /// The object that this one updates.
    pub fn before(&self, id: ObjectId) -> Option<ObjectId> {
        self.entries[id].before
    }

    /// An object and the versions before it, newest first.
    pub(crate) fn back_from(&self, id: Option<ObjectId>) -> impl Iterator<Item = ObjectId> + use<'_> {
        std::iter::successors(id, |id| self.before(*id))
    }

    /// The last version of the object that has this id and this name.
    pub(super) fn latest_named(&self, id: ObjectId, name: &Name) -> ObjectId {
        let identity = (self.kinds.of_object(id), self.namespace_of(id), name.clone());
        self.latest.get(&identity).copied().unwrap_or(id)
    }

    /// The last version of the cluster-wide object with this identity.
    pub(super) fn latest_cluster_wide(&self, group: &str, kind: &str, name: &str) -> Option<ObjectId> {
        self.latest.get(&(self.kinds.find(group, kind)?, None, name.into())).copied()
    }

    /// Each version of the object with this identity, newest first.
    pub(crate) fn versions(
        &self,
        group: &str,
        kind: &str,
        namespace: NamespaceId,
        name: &str,
    ) -> impl Iterator<Item = ObjectId> + use<'_> {
        let kind = self.kinds.find(group, kind);
        self.back_from(kind.and_then(|kind| self.latest.get(&(kind, Some(namespace), name.into())).copied()))
    }

    pub(crate) fn versions_of_owner(
        &self,
        owner: &Owner,
        namespace: NamespaceId,
    ) -> impl Iterator<Item = ObjectId> + use<'_> {
        self.versions(owner.group(), &owner.kind, namespace, &owner.name)
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.kinds.catalog
    }

    pub(crate) fn kind(&self, id: ObjectId) -> &Kind {
        &self.kinds[self.kinds.of_object(id)]
    }

    pub(super) fn groups_of(&self, kind: &str) -> impl Iterator<Item = &Name> {
        self.kinds.groups_of(kind)
    }

    /// `None` for a cluster-wide object.
    pub(crate) fn namespace_of(&self, id: ObjectId) -> Option<NamespaceId> {
        self.entries[id].namespace
    }

    pub(crate) fn namespace_count(&self) -> usize {
        self.namespaces.len()
    }

    /// Every namespace that some object is in, or declares.
    pub(crate) fn namespace_ids(&self) -> impl Iterator<Item = NamespaceId> + Clone + use<> {
        (0..self.namespaces.len()).map(NamespaceId::at)
    }

    pub(crate) fn find_namespace(&self, name: &str) -> Option<NamespaceId> {
        self.namespaces.get_index_of(name).map(NamespaceId::at)
    }

    pub(crate) fn namespace_name(&self, namespace: NamespaceId) -> &Name {
        self.namespaces.get_index(namespace.position()).expect("ids are positions").0
    }

    /// In order, without those that are ignored.
    pub(crate) fn objects_in(&self, namespace: NamespaceId) -> &[ObjectId] {
        &self.namespaces[namespace.position()].objects
    }

    /// The same without quotas and LimitRanges.
    pub(crate) fn workloads_and_others_in(&self, namespace: NamespaceId) -> &[ObjectId] {
        &self.namespaces[namespace.position()].workloads_and_others
    }

    /// The last Namespace object of this name.
    pub(crate) fn namespace_object(&self, namespace: NamespaceId) -> Option<ObjectId> {
        self.namespaces[namespace.position()].declared.as_ref().map(|(id, _)| *id)
    }

    /// Its labels and annotations once the input is applied. `None` without a Namespace object.
    pub(crate) fn namespace_meta(&self, namespace: NamespaceId) -> Option<&Meta> {
        self.namespaces[namespace.position()].declared.as_ref().map(|(_, meta)| meta)
    }
}
