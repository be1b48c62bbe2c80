//! A namespace's objects, gathered under the workloads that made them.

use indexmap::IndexMap;
use quotum_engine::{Qos, Usage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ObjectRef, Survey};
use crate::cluster::Owners;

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
        let owners = Owners::new(self.objects, &self.index);
        for &id in self.ids_in(namespace) {
            let object = &self.objects[id];
            let usage = owners.usage(id, object, &self.evaluator, self.now);
            let key = (owners.top(id), object.pod().map(|pod| pod.qos(self.evaluator.release())), usage);
            let index = *alike.entry(key).or_insert_with_key(|(holder, qos, usage)| {
                holdings.push(Holding { holder: *holder, usage: usage.clone(), qos: *qos, count: 0 });
                holdings.len() - 1
            });
            holdings[index].count += 1;
        }
        holdings
    }
}
