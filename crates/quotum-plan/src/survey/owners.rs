//! The walk from an object up its controllers.

use std::fmt;

use quotum_engine::Object;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Labels that end the name of a ReplicaSet, with the group and kind that put them there.
const HASH_LABELS: [(&str, &str, &str); 2] =
    [("pod-template-hash", "apps", "Deployment"), ("rollouts-pod-template-hash", "argoproj.io", "Rollout")];
/// Longer than any real chain of owners, and an end to a circular one.
const MOST_OWNERS: usize = 8;

/// Names an object within its namespace, whether or not the object was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectRef<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    /// Two API groups may have kinds of one name.
    #[serde(skip)]
    pub group: &'a str,
}

impl<'a> ObjectRef<'a> {
    /// The reference to this object itself.
    pub fn to(object: &'a Object) -> Self {
        ObjectRef { kind: &object.kind, name: &object.meta.name, group: object.group() }
    }
}

/// As kubectl takes it: `deployment/web`.
impl fmt::Display for ObjectRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)
    }
}

/// The objects of one namespace that could control others.
pub(crate) struct Owners<'a>(FxHashMap<ObjectRef<'a>, &'a Object>);

impl<'a> Owners<'a> {
    pub fn among(objects: impl Iterator<Item = &'a Object>) -> Self {
        Owners(objects.filter(|object| object.pod().is_none()).map(|object| (ObjectRef::to(object), object)).collect())
    }

    /// The object's controller, then that one's, for as far as they were read.
    pub fn above(&self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        let known_controller = |object: &&'a Object| self.0.get(&self.controller_of(object)?).copied();
        std::iter::successors(Some(object), known_controller).skip(1).take(MOST_OWNERS)
    }

    /// The topmost controller, which need not have been read, or else the object itself.
    pub fn top(&self, object: &'a Object) -> ObjectRef<'a> {
        let last = self.above(object).last().unwrap_or(object);
        self.controller_of(last).unwrap_or(ObjectRef::to(last))
    }

    fn controller_of(&self, object: &'a Object) -> Option<ObjectRef<'a>> {
        // A static pod's owner is its node, which says nothing of what made it.
        let owner = object.meta.controller().filter(|owner| owner.kind != "Node")?;
        let controller = ObjectRef { kind: &owner.kind, name: &owner.name, group: owner.group() };
        if controller.kind == "ReplicaSet" && !self.0.contains_key(&controller) {
            return Some(behind_replica_set(controller.name, object).unwrap_or(controller));
        }
        Some(controller)
    }
}

/// A pod's labels give its Deployment away, which saves reading ReplicaSets.
fn behind_replica_set<'a>(replica_set: &'a str, pod: &Object) -> Option<ObjectRef<'a>> {
    HASH_LABELS.into_iter().find_map(|(label, group, kind)| {
        let name = replica_set.strip_suffix(pod.meta.labels.get(label)?)?.strip_suffix('-')?;
        Some(ObjectRef { kind, name, group })
    })
}
