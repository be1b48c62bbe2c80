//! Which namespaces each cluster quota selects, without trying every quota on every namespace.

use quotum_engine::{Meta, NamespaceSelector};
use rustc_hash::FxHashMap;

/// Namespaces go by their position in the list that it was made from.
pub struct NamespaceIndex<'a> {
    namespaces: Vec<(&'a str, Option<&'a Meta>)>,
    /// By key and value, for labels and annotations alike.
    by_entry: FxHashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> NamespaceIndex<'a> {
    /// A namespace without a Namespace object is known only by the label that holds its name.
    pub fn new(namespaces: Vec<(&'a str, Option<&'a Meta>)>) -> NamespaceIndex<'a> {
        let mut by_entry: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (namespace, (name, meta)) in namespaces.iter().enumerate() {
            let declared = meta.iter().flat_map(|meta| meta.labels.iter().chain(meta.annotations.iter()));
            for entry in declared.chain([(Meta::NAME_LABEL, *name)]) {
                by_entry.entry(entry).or_default().push(namespace);
            }
        }
        NamespaceIndex { namespaces, by_entry }
    }

    /// Sorted. `published` are those that the cluster says the quota governs, which counts where labels are unknown.
    pub fn members(&self, selector: &NamespaceSelector, published: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut members = self.candidates(selector);
        members.retain(|namespace| match self.namespaces[*namespace] {
            (_, Some(meta)) => selector.selects(&meta.labels, &meta.annotations),
            (name, None) => selector.selects_by_name(name) == Some(true),
        });
        members.extend(published.filter(|namespace| self.namespaces[*namespace].1.is_none()));
        members.sort_unstable();
        members.dedup();
        members
    }

    fn candidates(&self, selector: &NamespaceSelector) -> Vec<usize> {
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
            None => (0..self.namespaces.len()).collect(),
        }
    }
}
