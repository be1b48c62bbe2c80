//! The objects to plan with, indexed.

use std::ops::{Index, Range};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use quotum_engine::model::Owner;
use quotum_engine::{Body, Catalog, LabelSelector, Meta, Name, Object, QuotaSpec, Resource, Usage};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use crate::hooks;
use crate::lots::Bundle;
use crate::orphans::Orphans;
use crate::quota_keys::assume_counted_resources;

/// A position among a scenario's objects: first those that exist, then the input.
pub type ObjectId = usize;
pub type NamespaceId = usize;
type KindId = usize;

/// What exists in a cluster, and what is about to be applied to it.
pub struct Scenario {
    objects: Vec<Object>,
    existing: usize,
    pub(crate) catalog: Catalog,
    kinds: IndexMap<(Name, Name), Kind, FxBuildHasher>,
    pub(crate) namespaces: IndexMap<Name, Namespace, FxBuildHasher>,
    entries: Vec<Entry>,
    /// The last object of each identity.
    latest: FxHashMap<(KindId, Option<NamespaceId>, Name), ObjectId>,
    repeats: Vec<(ObjectId, ObjectId)>,
    orphans: OnceLock<Orphans>,
    /// What the server enforces of the stored quotas whose status has not caught up with their spec.
    stale: FxHashMap<ObjectId, QuotaSpec>,
}

pub(crate) struct Kind {
    pub resource: Resource,
    /// The usage of any object of this kind that is only counted.
    pub counted: Bundle,
}

#[derive(Default)]
pub(crate) struct Namespace {
    /// Its Namespace object, with the labels and annotations that it has once the input is applied.
    pub declared: Option<(ObjectId, Meta)>,
    /// In order, without those that are ignored.
    pub objects: Vec<ObjectId>,
    /// The same without quotas and LimitRanges, which most quotas do not count.
    pub workloads_and_others: Vec<ObjectId>,
}

struct Entry {
    kind: KindId,
    namespace: Option<NamespaceId>,
    before: Option<ObjectId>,
    ignored: bool,
}

impl Index<ObjectId> for Scenario {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id]
    }
}

impl Scenario {
    /// Objects that name no namespace, and need one, go to `namespace`.
    pub fn new(mut objects: Vec<Object>, mut input: Vec<Object>, namespace: &str) -> Scenario {
        let existing = objects.len();
        if objects.is_empty() {
            objects = input;
        } else {
            objects.append(&mut input);
        }
        let mut scenario = Scenario {
            objects: Vec::new(),
            existing,
            catalog: Catalog::built_in().clone(),
            kinds: IndexMap::default(),
            namespaces: IndexMap::default(),
            entries: Vec::with_capacity(objects.len()),
            latest: FxHashMap::with_capacity_and_hasher(objects.len(), FxBuildHasher),
            repeats: Vec::new(),
            orphans: OnceLock::new(),
            stale: FxHashMap::default(),
        };
        for object in &objects {
            if let Body::Definition(definition) = &object.body {
                scenario.catalog.define(definition);
            }
        }
        for id in 0..objects.len() {
            let (earlier, rest) = objects.split_at_mut(id);
            scenario.enter(earlier, &mut rest[0], namespace);
        }
        for (id, object) in objects[..existing].iter().enumerate() {
            if let Some(hard) = object.enforced_hard()
                && let Some(quota) = object.quota().filter(|quota| quota.spec.hard != *hard)
            {
                scenario.stale.insert(id, QuotaSpec { hard: hard.clone(), ..quota.spec.clone() });
            }
        }
        scenario.objects = objects;
        assume_counted_resources(&mut scenario.catalog, &scenario.objects);
        scenario
    }

    fn kind_id(&mut self, object: &Object) -> KindId {
        let key = (Name::from(object.group()), object.kind.clone());
        self.kinds.get_index_of(&key).unwrap_or_else(|| {
            let resource = self.catalog.assume(&key.0, &key.1, !object.meta.namespace.is_empty()).clone();
            let counted = Arc::from([Usage::of_counted(&resource.name)]);
            self.kinds.insert_full(key, Kind { resource, counted }).0
        })
    }

    fn namespace_id(&mut self, name: &Name) -> NamespaceId {
        self.namespaces
            .get_index_of(name)
            .unwrap_or_else(|| self.namespaces.insert_full(name.clone(), Namespace::default()).0)
    }

    fn enter(&mut self, earlier: &[Object], object: &mut Object, default_namespace: &str) {
        let (id, kind) = (earlier.len(), self.kind_id(object));
        self.kinds[kind].resource.place(&mut object.meta, default_namespace);
        let namespace = (!object.meta.namespace.is_empty()).then(|| self.namespace_id(&object.meta.namespace));
        let ignored = if id >= self.existing {
            hooks::is_test(object)
        } else {
            // In the manifests of an earlier release, which have no uid, such hooks have ended.
            object.meta.uid.is_empty() && (hooks::is_test(object) || hooks::is_passing(object))
        };
        let mut entry = Entry { kind, namespace, before: None, ignored };
        if !entry.ignored && !object.meta.name.is_empty() {
            let latest = self.latest.entry((kind, namespace, object.meta.name.clone())).or_insert(id);
            entry.before = Some(*latest).filter(|before| *before != id);
            match entry.before {
                // A dump that holds an object twice says no more than its first copy.
                Some(_) if id < self.existing => entry.ignored = true,
                Some(before) if before >= self.existing => {
                    self.repeats.push((before, id));
                    entry.ignored = earlier[before] == *object;
                }
                _ => {}
            }
            if !entry.ignored {
                *latest = id;
            }
        }
        if !entry.ignored {
            if let Some(namespace) = namespace {
                self.namespaces[namespace].objects.push(id);
                if !matches!(object.body, Body::Quota(_) | Body::LimitRange(_)) {
                    self.namespaces[namespace].workloads_and_others.push(id);
                }
            } else if object.body == Body::Namespace {
                self.declare(id, &object.meta);
            }
        }
        self.entries.push(entry);
    }

    /// Applying a Namespace keeps the labels and annotations that others gave it.
    fn declare(&mut self, id: ObjectId, meta: &Meta) {
        let namespace = self.namespace_id(&meta.name);
        let declared = &mut self.namespaces[namespace].declared;
        let merged = declared.as_ref().map_or_else(|| meta.clone(), |(_, before)| meta.applied_over(before));
        *declared = Some((id, merged));
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Whether looking through it takes longer than starting threads.
    pub(crate) fn is_large(&self) -> bool {
        self.objects.len() >= 2000
    }

    pub fn exists(&self, id: ObjectId) -> bool {
        id < self.existing
    }

    fn counted(&self, ids: Range<ObjectId>) -> impl Iterator<Item = ObjectId> + Clone {
        ids.filter(|id| !self.entries[*id].ignored)
    }

    pub fn existing(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.counted(0..self.existing)
    }

    /// In order, without Helm's test hooks and without repeats that change nothing.
    pub fn input(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.counted(self.existing..self.objects.len())
    }

    /// What exists, then the input.
    pub fn all(&self) -> impl Iterator<Item = ObjectId> + Clone {
        self.counted(0..self.objects.len())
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

    /// The existing object that this one updates.
    pub fn stored(&self, id: ObjectId) -> Option<&Object> {
        self.back_from(self.before(id)).find(|id| self.exists(*id)).map(|id| &self[id])
    }

    /// Completes each update of an object that others have patched. `manifest` gives an input object as it was written.
    pub fn keep_patches(&mut self, manifest: impl Fn(ObjectId) -> Option<Value>) {
        for id in self.existing..self.objects.len() {
            if let Some(stored) = self.stored(id).filter(|stored| stored.meta.patches.is_some())
                && let Some(Ok(body)) = manifest(id).map(|manifest| stored.read_update(manifest))
            {
                self.objects[id].body = body;
            }
        }
    }

    /// What the server enforces of an existing ResourceQuota, where that is not its spec.
    pub(crate) fn stale_spec(&self, id: ObjectId) -> Option<&QuotaSpec> {
        self.stale.get(&id)
    }

    /// Whether the input brings this quota or LimitRange, or gives it another spec.
    pub(crate) fn changes(&self, policy: ObjectId) -> bool {
        if self.exists(policy) {
            return false;
        }
        let Some(before) = self.before(policy) else { return true };
        match (self[policy].quota(), self[before].quota()) {
            (Some(new), Some(old)) => new.spec != old.spec || new.selector != old.selector,
            _ => self[policy].body != self[before].body,
        }
    }

    /// Whether the input has no later version of this object.
    pub(crate) fn is_latest(&self, id: ObjectId) -> bool {
        self.latest_of(id) == id
    }

    pub(crate) fn latest_of(&self, id: ObjectId) -> ObjectId {
        let Entry { kind, namespace, .. } = self.entries[id];
        self.latest.get(&(kind, namespace, self[id].meta.name.clone())).copied().unwrap_or(id)
    }

    pub(crate) fn kind(&self, id: ObjectId) -> &Kind {
        &self.kinds[self.entries[id].kind]
    }

    pub(crate) fn namespace_of(&self, id: ObjectId) -> Option<NamespaceId> {
        self.entries[id].namespace
    }

    pub(crate) fn namespace_name(&self, namespace: NamespaceId) -> &Name {
        self.namespaces.get_index(namespace).expect("ids are positions").0
    }

    pub(crate) fn namespace_ids(&self) -> impl Iterator<Item = NamespaceId> + use<> {
        0..self.namespaces.len()
    }

    /// In order, without those that are ignored.
    pub(crate) fn objects_in(&self, namespace: NamespaceId) -> &[ObjectId] {
        &self.namespaces[namespace].objects
    }

    /// The last Namespace object of this name.
    pub(crate) fn namespace_object(&self, namespace: NamespaceId) -> Option<ObjectId> {
        self.namespaces[namespace].declared.as_ref().map(|(id, _)| *id)
    }

    pub(crate) fn namespace_meta(&self, namespace: NamespaceId) -> Option<&Meta> {
        self.namespaces[namespace].declared.as_ref().map(|(_, meta)| meta)
    }

    /// Each version of the object with this identity, newest first.
    pub(crate) fn versions(
        &self,
        group: &str,
        kind: &str,
        namespace: NamespaceId,
        name: &str,
    ) -> impl Iterator<Item = ObjectId> + use<'_> {
        let kind = self.kinds.get_index_of(&(Name::from(group), Name::from(kind)));
        let latest = kind.and_then(|kind| self.latest.get(&(kind, Some(namespace), name.into())).copied());
        self.back_from(latest)
    }

    pub(crate) fn versions_of_owner(
        &self,
        owner: &Owner,
        namespace: NamespaceId,
    ) -> impl Iterator<Item = ObjectId> + use<'_> {
        self.versions(owner.group(), &owner.kind, namespace, &owner.name)
    }

    /// What a selector matches in a namespace, of the objects that a controller could adopt.
    pub(crate) fn orphans(&self, namespace: NamespaceId, selector: &LabelSelector) -> impl Iterator<Item = ObjectId> {
        let candidates = self.orphans.get_or_init(|| Orphans::of(self)).candidates(namespace, selector);
        candidates.into_iter().filter(|id| selector.matches(&self[*id].meta.labels))
    }

    /// The workloads that an autoscaler's reference may mean, newest first. Such references often misname the group.
    pub(crate) fn scale_targets(&self, autoscaler: ObjectId) -> Vec<ObjectId> {
        let (Body::Autoscaler(scaler), Some(namespace)) = (&self[autoscaler].body, self.namespace_of(autoscaler))
        else {
            return Vec::new();
        };
        let groups = self.kinds.keys().filter(|(_, kind)| *kind == scaler.target.kind);
        let found = groups.flat_map(|(group, kind)| self.versions(group, kind, namespace, &scaler.target.name));
        found.filter(|id| self[*id].workload().is_some()).collect()
    }
}
