//! What kinds a cluster serves, from its aggregated discovery documents.

use kube::core::discovery::v2::APIGroupDiscoveryList;

use crate::{Error, Resource};

/// Every resource that can be listed, each at its preferred version, core kinds first.
#[derive(Debug)]
pub struct Discovery {
    entries: Vec<Entry>,
    api_versions: Vec<String>,
}

#[derive(Debug)]
struct Entry {
    resource: Resource,
    short_names: Vec<String>,
}

impl Discovery {
    /// From the answers for `/api` and `/apis`.
    pub(crate) fn new(core: APIGroupDiscoveryList, groups: APIGroupDiscoveryList) -> Result<Discovery, Error> {
        if core.items.is_empty() {
            return Err(Error::decode("/api", &"it has no aggregated discovery, which came with Kubernetes 1.27"));
        }
        let mut entries: Vec<Entry> = Vec::new();
        let mut api_versions = Vec::new();
        for group in core.items.into_iter().chain(groups.items) {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            let first = entries.len();
            // Versions come in order of preference.
            for version in group.versions {
                let number = version.version.as_deref().unwrap_or_default();
                let api_version = if name.is_empty() { number.into() } else { format!("{name}/{number}") };
                let kinds = version.resources.iter().filter_map(|found| found.response_kind.as_ref()?.kind.as_ref());
                api_versions.extend(kinds.map(|kind| format!("{api_version}/{kind}")));
                api_versions.push(api_version);
                for found in version.resources.into_iter().filter(|r| r.verbs.iter().any(|verb| verb == "list")) {
                    let resource = Resource {
                        group: name.clone(),
                        version: version.version.clone().unwrap_or_default(),
                        kind: found.response_kind.and_then(|response| response.kind).unwrap_or_default(),
                        plural: found.resource.unwrap_or_default(),
                        namespaced: found.scope.as_deref() == Some("Namespaced"),
                    };
                    if entries[first..].iter().all(|known| known.resource.plural != resource.plural) {
                        entries.push(Entry { resource, short_names: found.short_names });
                    }
                }
            }
        }
        Ok(Discovery { entries, api_versions })
    }

    /// Each `GROUP/VERSION` and `GROUP/VERSION/KIND` that is served, as Helm lists them for a chart.
    pub fn api_versions(&self) -> &[String] {
        &self.api_versions
    }

    /// All of them, in that order.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.entries.iter().map(|entry| &entry.resource)
    }

    /// The resource whose objects are of this kind.
    pub fn by_kind(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.resources().find(|resource| resource.group == group && resource.kind == kind)
    }

    /// The resource of this name.
    pub fn by_plural(&self, group: &str, plural: &str) -> Option<&Resource> {
        self.resources().find(|resource| resource.group == group && resource.plural == plural)
    }

    /// Finds a kind as kubectl's users type it: `ro`, `rollout`, `Rollout`, `rollouts.argoproj.io`.
    pub fn by_alias(&self, typed: &str) -> Option<&Resource> {
        let is_meant =
            |entry: &&Entry| entry.resource.answers_to(typed) || entry.short_names.iter().any(|short| short == typed);
        self.entries.iter().find(is_meant).map(|entry| &entry.resource)
    }
}
