//! A namespace's objects, gathered under the workloads that made them.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fmt;

use quotum_engine::{Object, Qos, Usage};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Survey;

/// Labels that end the name of a ReplicaSet, and the kind that puts them there.
const HASH_LABELS: [(&str, &str); 2] = [("pod-template-hash", "Deployment"), ("rollouts-pod-template-hash", "Rollout")];
/// Longer than any real chain of owners, and an end to a circular one.
const MOST_OWNERS: usize = 8;

/// The topmost controller of an object, or the object itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Holder<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

/// As kubectl takes it: `deployment/web`.
impl fmt::Display for Holder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)
    }
}

/// Objects of one holder that are all charged the same.
pub(super) struct Holding<'a> {
    pub holder: Holder<'a>,
    pub usage: Usage,
    /// Only a pod has one.
    pub qos: Option<Qos>,
    pub count: u64,
}

impl<'a> Survey<'a> {
    pub(super) fn holdings(&self, namespace: &str) -> &[Holding<'a>] {
        self.namespaces.get(namespace).map_or(&[], |contents| contents.holdings.get_or_init(|| self.gather(namespace)))
    }

    fn gather(&self, namespace: &str) -> Vec<Holding<'a>> {
        let mut alike: FxHashMap<(Holder<'a>, Option<Qos>, Usage), usize> = FxHashMap::default();
        let mut holdings: Vec<Holding<'a>> = Vec::new();
        let pods = LazyCell::new(|| {
            let pods = self.objects_in(namespace).filter(|object| object.pod().is_some());
            pods.map(|pod| (&pod.meta.name, pod)).collect::<FxHashMap<_, _>>()
        });
        for (holder, object) in self.held_in(namespace) {
            let Some(resource) = self.catalog.get(object.group(), &object.kind) else { continue };
            let usage = match object.extended_resource_owner().and_then(|owner| pods.get(&owner.name)) {
                Some(pod) => self.evaluator.claim_usage_beside(object, pod, self.now),
                None => self.evaluator.usage(object, &resource.name, self.now),
            };
            let key = (holder, object.pod().map(|pod| pod.qos(self.evaluator.release())), usage);
            let index = *alike.entry(key).or_insert_with_key(|(_, qos, usage)| {
                holdings.push(Holding { holder, usage: usage.clone(), qos: *qos, count: 0 });
                holdings.len() - 1
            });
            holdings[index].count += 1;
        }
        holdings
    }

    /// Each object of the namespace with its holder.
    pub fn held_in(&self, namespace: &str) -> impl Iterator<Item = (Holder<'a>, &'a Object)> {
        let owners = self.objects_in(namespace).filter(|object| object.pod().is_none());
        let owners: BTreeMap<Holder<'a>, &'a Object> = owners.map(|object| (Holder::itself(object), object)).collect();
        self.objects_in(namespace).map(move |object| (Holder::of(object, &owners), object))
    }
}

impl<'a> Holder<'a> {
    pub fn itself(object: &'a Object) -> Self {
        Holder { kind: &object.kind, name: &object.meta.name }
    }

    fn of(mut object: &'a Object, known: &BTreeMap<Holder<'a>, &'a Object>) -> Self {
        for _ in 0..MOST_OWNERS {
            // A static pod's owner is its node.
            let Some(owner) = object.meta.controller().filter(|owner| owner.kind != "Node") else { break };
            let holder = Holder { kind: &owner.kind, name: &owner.name };
            match known.get(&holder) {
                Some(owner) => object = owner,
                None => return holder.behind_replica_set(object).unwrap_or(holder),
            }
        }
        Holder::itself(object)
    }

    /// A pod's labels give its Deployment away, which saves reading ReplicaSets.
    fn behind_replica_set(self, pod: &Object) -> Option<Self> {
        HASH_LABELS.into_iter().filter(|_| self.kind == "ReplicaSet").find_map(|(label, kind)| {
            Some(Holder { kind, name: self.name.strip_suffix(pod.meta.labels.get(label)?)?.strip_suffix('-')? })
        })
    }
}
