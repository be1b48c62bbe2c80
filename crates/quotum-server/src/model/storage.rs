//! The pods in etcd, and the history of changes that a watch replays.

use std::collections::BTreeMap;

use crate::ledger::{Revision, Uid};

/// A pod at one revision.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Pod {
    pub revision: Revision,
    pub size: u64,
}

/// One change. Its resourceVersion is its place in the history, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Event {
    pub name: &'static str,
    pub pod: Pod,
    pub is_deletion: bool,
}

/// Every change so far.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Storage {
    pub events: Vec<Event>,
}

impl Storage {
    pub fn version(&self) -> usize {
        self.events.len()
    }

    /// What a list of this version holds.
    pub fn pods_at(&self, version: usize) -> BTreeMap<&'static str, Pod> {
        let mut pods = BTreeMap::new();
        for event in &self.events[..version] {
            if event.is_deletion {
                pods.remove(event.name);
            } else {
                pods.insert(event.name, event.pod);
            }
        }
        pods
    }

    /// A consistent read.
    pub fn get(&self, name: &str) -> Option<Pod> {
        let last = self.events.iter().rfind(|event| event.name == name)?;
        (!last.is_deletion).then_some(last.pod)
    }

    pub fn used(&self) -> u64 {
        self.pods_at(self.version()).values().map(|pod| pod.size).sum()
    }

    pub fn put(&mut self, name: &'static str, uid: Uid, size: u64) {
        let pod = Pod { revision: Revision { uid, version: self.version() as u64 + 1 }, size };
        self.events.push(Event { name, pod, is_deletion: false });
    }

    pub fn delete(&mut self, name: &'static str) {
        let pod = self.get(name).unwrap();
        self.put(name, pod.revision.uid, pod.size);
        self.events.last_mut().unwrap().is_deletion = true;
    }
}
