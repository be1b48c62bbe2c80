//! A namespace's objects, gathered under the workloads that made them.

use std::cell::LazyCell;

use indexmap::IndexMap;
use quotum_engine::{Qos, Usage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ObjectRef, Owners, Survey};

/// Objects of one holder that are all charged the same.
pub(super) struct Holding<'a> {
    /// The topmost controller of the objects, or the one object itself.
    pub holder: ObjectRef<'a>,
    pub usage: Usage,
    /// Only a pod has one.
    pub qos: Option<Qos>,
    pub count: u64,
}

/// A namespace's holdings that are all charged the same, so that each quota has to look at only one of them.
pub(super) struct UsageGroup {
    pub usage: Usage,
    /// How many objects they have in all.
    pub count: u64,
    /// Positions among the namespace's holdings.
    pub holdings: Vec<usize>,
}

impl<'a> Survey<'a> {
    pub(super) fn usage_groups(&self, namespace: &str) -> &[UsageGroup] {
        let Some(contents) = self.namespaces.get(namespace) else { return &[] };
        contents.usage_groups.get_or_init(|| {
            let mut groups: IndexMap<&Usage, UsageGroup, FxBuildHasher> = IndexMap::default();
            for (position, Holding { usage, count, .. }) in self.holdings(namespace).iter().enumerate() {
                let empty = || UsageGroup { usage: usage.clone(), count: 0, holdings: Vec::new() };
                let group = groups.entry(usage).or_insert_with(empty);
                group.count += count;
                group.holdings.push(position);
            }
            groups.into_values().collect()
        })
    }

    pub(super) fn holdings(&self, namespace: &str) -> &[Holding<'a>] {
        self.namespaces.get(namespace).map_or(&[], |contents| contents.holdings.get_or_init(|| self.gather(namespace)))
    }

    fn gather(&self, namespace: &str) -> Vec<Holding<'a>> {
        let mut alike: FxHashMap<(ObjectRef<'a>, Option<Qos>, Usage), usize> = FxHashMap::default();
        let mut holdings: Vec<Holding<'a>> = Vec::new();
        let pods = LazyCell::new(|| {
            let pods = self.objects_in(namespace).filter(|object| object.pod().is_some());
            pods.map(|pod| (&pod.meta.name, pod)).collect::<FxHashMap<_, _>>()
        });
        let owners = Owners::among(self.objects_in(namespace));
        for object in self.objects_in(namespace) {
            let Some(resource) = self.catalog.get(object.group(), &object.kind) else { continue };
            let usage = match object.extended_resource_owner().and_then(|owner| pods.get(&owner.name)) {
                Some(pod) => self.evaluator.claim_usage_beside(object, pod, self.now),
                None => self.evaluator.usage(object, &resource.name, self.now),
            };
            let key = (owners.top(object), object.pod().map(|pod| pod.qos(self.evaluator.release())), usage);
            let index = *alike.entry(key).or_insert_with_key(|(holder, qos, usage)| {
                holdings.push(Holding { holder: *holder, usage: usage.clone(), qos: *qos, count: 0 });
                holdings.len() - 1
            });
            holdings[index].count += 1;
        }
        holdings
    }
}
