//! Pods, ReplicaSets and ControllerRevisions that have no controller, by their labels.

use quotum_engine::{LabelSelector, Name, Object};
use rustc_hash::FxHashMap;

use crate::cluster::NamespaceId;
use crate::{ObjectId, Scenario};

#[derive(Default)]
pub struct Orphans(FxHashMap<NamespaceId, Index>);

#[derive(Default)]
struct Index {
    all: Vec<ObjectId>,
    by_label: FxHashMap<(Name, Name), Vec<ObjectId>>,
}

fn is_orphan(object: &Object, exists: bool) -> bool {
    let is_adoptable = match object.pod() {
        Some(pod) => !pod.status.is_finished(),
        None => exists && matches!(object.kind.as_str(), "ReplicaSet" | "ControllerRevision"),
    };
    is_adoptable && object.meta.controller().is_none() && object.meta.deletion_timestamp.is_none()
}

impl Orphans {
    pub fn of(scenario: &Scenario) -> Orphans {
        let mut orphans = Orphans::default();
        for id in scenario.all().filter(|id| is_orphan(&scenario[*id], scenario.exists(*id))) {
            let Some(namespace) = scenario.namespace_of(id) else { continue };
            if !scenario.is_latest(id) {
                continue;
            }
            let index = orphans.0.entry(namespace).or_default();
            index.all.push(id);
            for (key, value) in scenario[id].meta.labels.iter() {
                index.by_label.entry((key.into(), value.into())).or_default().push(id);
            }
        }
        orphans
    }

    /// All that the selector matches, and maybe more. The server accepts no workload whose selector is empty.
    pub fn candidates(&self, namespace: NamespaceId, selector: &LabelSelector) -> Vec<ObjectId> {
        let Some(index) = self.0.get(&namespace) else { return Vec::new() };
        if *selector == LabelSelector::default() {
            return Vec::new();
        }
        let with_label =
            |key: &str, value: &str| index.by_label.get(&(key.into(), value.into())).map_or(&[][..], Vec::as_slice);
        let by_labels = selector.match_labels.iter().map(|(key, value)| vec![with_label(key, value)]);
        let lists = selector.match_expressions.iter().filter(|expression| expression.operator == "In");
        let by_lists = lists.map(|list| list.values.iter().map(|value| with_label(&list.key, value)).collect());
        let fewest = by_labels.chain(by_lists).min_by_key(|parts| parts.iter().map(|ids| ids.len()).sum::<usize>());
        let mut ids = fewest.map_or_else(|| index.all.clone(), |parts| parts.concat());
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
