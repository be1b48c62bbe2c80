//! The objects to plan with.

use std::ops::{Deref, Index};
use std::sync::OnceLock;

use quotum_engine::operators::Installed;
use quotum_engine::{Body, LabelSelector, Object, QuotaSpec};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::defaults::Writes;
use super::kinds::Kinds;
use super::orphans::Orphans;
use super::{ClusterIndex, NamespaceId, ObjectId, Owners};
use crate::cluster::operators::Operated;

/// What exists in a cluster, and what is about to be applied to it. It has all the methods of its [`ClusterIndex`].
pub struct Scenario {
    objects: Vec<Object>,
    index: ClusterIndex,
    orphans: OnceLock<Orphans>,
    /// What the server enforces of the stored quotas whose status has not caught up with their spec.
    stale: FxHashMap<ObjectId, QuotaSpec>,
    pub(crate) operated: Operated,
}

impl Deref for Scenario {
    type Target = ClusterIndex;

    fn deref(&self) -> &ClusterIndex {
        &self.index
    }
}

impl Index<ObjectId> for Scenario {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id]
    }
}

impl Scenario {
    /// Objects that name no namespace, and need one, go to `namespace`. What NamespaceDefaults make follows the input.
    pub fn new(existing: Vec<Object>, mut input: Vec<Object>, namespace: &str) -> Scenario {
        let existing_count = existing.len();
        let mut objects = existing;
        if objects.is_empty() {
            objects = input;
        } else {
            objects.append(&mut input);
        }
        let kinds = Kinds::of(&objects);
        kinds.place(&mut objects, namespace);
        let mut index = ClusterIndex::new(&objects, kinds, existing_count);
        let writes = Writes::of(&objects, &index);
        if !writes.is_empty() {
            objects.extend(writes.made);
            index = ClusterIndex::without(&objects, Kinds::of(&objects), existing_count, &writes.deleted);
        }
        let mut stale = FxHashMap::default();
        for id in index.existing() {
            if let Some(hard) = objects[id].enforced_hard()
                && let Some(quota) = objects[id].quota().filter(|quota| quota.spec.hard != *hard)
            {
                stale.insert(id, QuotaSpec { hard: hard.clone(), ..quota.spec.clone() });
            }
        }
        let mut scenario = Scenario { objects, index, orphans: OnceLock::new(), stale, operated: Operated::default() };
        scenario.operate(&Installed::default());
        scenario
    }

    /// All that was given, each at the position of its id.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The id of an object that was borrowed from this scenario.
    pub(crate) fn id_of(&self, object: &Object) -> ObjectId {
        ObjectId::at(self.objects.element_offset(object).expect("one of the scenario's objects"))
    }

    pub(crate) fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id]
    }

    pub(crate) fn owners(&self) -> Owners<'_, '_> {
        Owners::new(&self.objects, &self.index)
    }

    /// Whether looking through it takes longer than starting threads.
    pub(crate) fn is_large(&self) -> bool {
        self.objects.len() >= 2000
    }

    /// Does two independent jobs, on two threads if the scenario is large.
    pub(crate) fn do_both<A: Send, B: Send>(
        &self,
        a: impl FnOnce() -> A + Send,
        b: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        if self.is_large() { rayon::join(a, b) } else { (a(), b()) }
    }

    /// The existing object that this one updates.
    pub fn stored(&self, id: ObjectId) -> Option<&Object> {
        self.back_from(self.before(id)).find(|id| self.exists(*id)).map(|id| &self[id])
    }

    /// Completes each update of an object that others have patched. `manifest` gives an input object as it was written.
    pub fn keep_patches(&mut self, manifest: impl Fn(ObjectId) -> Option<Value>) {
        for id in self.index.input() {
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
        self.latest_named(id, &self[id].meta.name)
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
        let (kind, name) = (&scaler.target.kind, &scaler.target.name);
        let found = self.groups_of(kind).flat_map(|group| self.versions(group, kind, namespace, name));
        found.filter(|id| self[*id].workload().is_some()).collect()
    }
}
