//! Which namespaces each cluster quota selects, without trying every quota on every namespace.

use quotum_engine::{Meta, NamespaceSelector};
use rustc_hash::FxHashMap;

use super::{ClusterIndex, NamespaceId};

/// The namespaces of a cluster, by their labels and annotations.
pub struct NamespaceIndex<'a> {
    cluster: &'a ClusterIndex,
    /// By key and value, for labels and annotations alike.
    by_entry: FxHashMap<(&'a str, &'a str), Vec<NamespaceId>>,
}

impl<'a> NamespaceIndex<'a> {
    /// A namespace without a Namespace object is known only by the label that holds its name.
    pub fn new(cluster: &'a ClusterIndex) -> NamespaceIndex<'a> {
        let mut by_entry: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for namespace in cluster.namespace_ids() {
            let meta = cluster.namespace_meta(namespace);
            let declared = meta.iter().flat_map(|meta| meta.labels.iter().chain(meta.annotations.iter()));
            for entry in declared.chain([(Meta::NAME_LABEL, cluster.namespace_name(namespace).as_str())]) {
                by_entry.entry(entry).or_default().push(namespace);
            }
        }
        NamespaceIndex { cluster, by_entry }
    }

    /// Sorted. `published` are those that the cluster says the quota governs, which counts where labels are unknown.
    pub fn members(
        &self,
        selector: &NamespaceSelector,
        published: impl Iterator<Item = NamespaceId>,
    ) -> Vec<NamespaceId> {
        let mut members = self.candidates(selector);
        members.retain(|namespace| match self.cluster.namespace_meta(*namespace) {
            Some(meta) => selector.selects(&meta.labels, &meta.annotations),
            None => selector.selects_by_name(self.cluster.namespace_name(*namespace)) == Some(true),
        });
        members.extend(published.filter(|namespace| self.cluster.namespace_meta(*namespace).is_none()));
        members.sort_unstable();
        members.dedup();
        members
    }

    /// All that the selector selects, and maybe more.
    fn candidates(&self, selector: &NamespaceSelector) -> Vec<NamespaceId> {
        let having = |entry| self.by_entry.get(&entry).map_or(&[][..], Vec::as_slice);
        let labels = selector.labels.iter();
        let required = labels.clone().flat_map(|labels| labels.match_labels.iter()).chain(selector.annotations.iter());
        if let Some(fewest) = required.map(having).min_by_key(|namespaces| namespaces.len()) {
            return fewest.to_vec();
        }
        match labels.flat_map(|labels| &labels.match_expressions).find(|expression| expression.operator == "In") {
            Some(expression) => {
                expression.values.iter().flat_map(|value| having((&expression.key, value))).copied().collect()
            }
            None => self.cluster.namespace_ids().collect(),
        }
    }
}
