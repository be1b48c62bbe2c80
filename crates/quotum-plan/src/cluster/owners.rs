//! The walk from an object up its controllers.

use std::fmt;

use jiff::Timestamp;
use quotum_engine::{Evaluator, Object, Usage};
use serde::Serialize;

use super::{ClusterIndex, ObjectId};

/// Labels that end the name of a ReplicaSet, with the group and kind that put them there.
const HASH_LABELS: [(&str, &str, &str); 2] =
    [("pod-template-hash", "apps", "Deployment"), ("rollouts-pod-template-hash", "argoproj.io", "Rollout")];
/// Longer than any real chain of owners, and an end to a circular one.
pub const MOST_OWNERS: usize = 8;

/// Names an object within its namespace, whether or not the object was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectRef<'a> {
    /// Such as `Deployment`.
    pub kind: &'a str,
    /// Without its namespace.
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

/// Follows owner references among the objects that exist.
#[derive(Clone, Copy)]
pub struct Owners<'a, 'i> {
    objects: &'a [Object],
    index: &'i ClusterIndex,
}

impl<'a, 'i> Owners<'a, 'i> {
    pub fn new(objects: &'a [Object], index: &'i ClusterIndex) -> Self {
        Owners { objects, index }
    }

    /// The object's controller, if that was read.
    pub fn controller(self, id: ObjectId) -> Option<ObjectId> {
        self.lookup(id)?.1
    }

    /// The object's controller, then that one's, for as far as they were read. What a pod controls, such as a Spark
    /// driver's executors, is no replica of that pod's workload, so the walk ends before a pod.
    pub fn above(self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        let chain = std::iter::successors(self.controller(id), move |id| self.controller(*id));
        chain.take_while(move |id| self.objects[*id].pod().is_none()).take(MOST_OWNERS)
    }

    /// The topmost controller, which need not have been read, or else the object itself.
    pub fn top(self, id: ObjectId) -> ObjectRef<'a> {
        let last = self.above(id).last().unwrap_or(id);
        self.lookup(last).map_or(ObjectRef::to(&self.objects[last]), |(controller, _)| controller)
    }

    /// What quotas charge for an existing object, as `stored`. The scheduler's claim for a pod's extended resources
    /// leaves out what that pod is charged already.
    pub fn usage(self, id: ObjectId, stored: &Object, evaluator: &Evaluator, now: Option<Timestamp>) -> Usage {
        if let Some(owner) = stored.extended_resource_owner()
            && let Some(namespace) = self.index.namespace_of(id)
            && let Some(pod) = self.index.versions_of_owner(owner, namespace).last()
        {
            return evaluator.claim_usage_beside(stored, &self.objects[pod], now);
        }
        evaluator.usage(stored, &self.index.kind(id).resource.name, now)
    }

    /// What an object's controller is called, and its id if it was read.
    fn lookup(self, id: ObjectId) -> Option<(ObjectRef<'a>, Option<ObjectId>)> {
        let (object, namespace) = (&self.objects[id], self.index.namespace_of(id)?);
        // A static pod's owner is its node, which says nothing of what made it.
        let owner = object.meta.controller().filter(|owner| owner.kind != "Node")?;
        let find = |ObjectRef { group, kind, name }| {
            self.index.versions(group, kind, namespace, name).find(|version| self.index.exists(*version))
        };
        let named = ObjectRef { kind: &owner.kind, name: &owner.name, group: owner.group() };
        let found = find(named);
        if found.is_none()
            && named.kind == "ReplicaSet"
            && let Some(workload) = behind_replica_set(named.name, object)
        {
            return Some((workload, find(workload)));
        }
        Some((named, found))
    }
}

/// A pod's labels give its Deployment away, which saves reading ReplicaSets.
fn behind_replica_set<'a>(replica_set: &'a str, pod: &Object) -> Option<ObjectRef<'a>> {
    HASH_LABELS.into_iter().find_map(|(label, group, kind)| {
        let name = replica_set.strip_suffix(pod.meta.labels.get(label)?)?.strip_suffix('-')?;
        Some(ObjectRef { kind, name, group })
    })
}
