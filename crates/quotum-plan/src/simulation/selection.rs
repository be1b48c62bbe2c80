//! Which namespaces each cluster quota selects, without trying every quota on every namespace.

use quotum_engine::{Meta, NamespaceSelector};
use rustc_hash::FxHashMap;

use crate::Scenario;
use crate::scenario::NamespaceId;

pub struct NamespaceIndex<'a> {
    scenario: &'a Scenario,
    /// By key and value, for labels and annotations alike.
    by_entry: FxHashMap<(&'a str, &'a str), Vec<NamespaceId>>,
}

impl<'a> NamespaceIndex<'a> {
    pub fn new(scenario: &'a Scenario) -> NamespaceIndex<'a> {
        let mut by_entry: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (namespace, name) in scenario.namespaces.keys().enumerate() {
            let declared = scenario
                .namespace_meta(namespace)
                .into_iter()
                .flat_map(|meta| meta.labels.iter().chain(meta.annotations.iter()));
            for entry in declared.chain([(Meta::NAME_LABEL, name.as_str())]) {
                by_entry.entry(entry).or_default().push(namespace);
            }
        }
        NamespaceIndex { scenario, by_entry }
    }

    /// A namespace without a Namespace object is known only by the label that holds its name.
    pub fn selected_by(&self, selector: &NamespaceSelector) -> Vec<NamespaceId> {
        let mut selected = self.candidates(selector);
        selected.sort_unstable();
        selected.dedup();
        selected.retain(|namespace| match self.scenario.namespace_meta(*namespace) {
            Some(meta) => selector.selects(&meta.labels, &meta.annotations),
            None => selector.selects_by_name(self.scenario.namespace_name(*namespace)) == Some(true),
        });
        selected
    }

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
            None => (0..self.scenario.namespaces.len()).collect(),
        }
    }
}
