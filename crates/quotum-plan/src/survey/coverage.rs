//! Where each kind was read in full, so that finding nothing there means that there is nothing.

use quotum_engine::Name;
use rustc_hash::{FxHashMap, FxHashSet};

/// Kinds go by their plural with its group, such as `deployments.apps`. No namespace means all of them.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    everywhere: FxHashSet<Name>,
    within: FxHashMap<Name, FxHashSet<Name>>,
}

impl Coverage {
    /// Notes that a resource was read in full, in one namespace or with `None` in all.
    pub fn add(&mut self, resource: &str, namespace: Option<&str>) {
        match namespace {
            Some(namespace) => self.within.entry(resource.into()).or_default().insert(namespace.into()),
            None => self.everywhere.insert(resource.into()),
        };
    }

    /// Whether it was, in this namespace or with `None` in all.
    pub fn has(&self, resource: &str, namespace: Option<&str>) -> bool {
        self.everywhere.contains(resource)
            || namespace.zip(self.within.get(resource)).is_some_and(|(namespace, read)| read.contains(namespace))
    }
}
