//! Kinds that only discovery, or a dump's own content, can name.

use std::collections::BTreeSet;

use anyhow::Context;
use quotum_cluster::Resource;
use quotum_engine::model::{Definition, DefinitionNames};
use quotum_engine::{Body, Catalog, GroupResource, Meta, Object};

use super::reader::Source;
use super::source::Dump;
use super::{Reader, kinds};

impl Reader {
    /// The kind that a user typed.
    pub fn kind_named(&self, typed: &str) -> anyhow::Result<Resource> {
        let found = match (kinds::stable_by_alias(typed), &self.source) {
            (Some(stable), _) => Some(stable.clone()),
            (None, Source::Live(live)) => live.discovery()?.by_alias(typed).cloned(),
            (None, Source::Dump(dump)) => kinds_in(dump).map(|(kind, _)| kind).find(|kind| kind.answers_to(typed)),
        };
        found.with_context(|| {
            format!("there is no kind {typed:?}; name a workload as KIND/NAME, such as deployment/{typed}")
        })
    }

    /// Those of the custom kinds that there are, by group and kind. Built-in ones take no discovery.
    pub(super) fn served<'a>(&self, wanted: impl Iterator<Item = (&'a str, &'a str)>) -> anyhow::Result<Vec<Resource>> {
        let wanted: BTreeSet<_> = wanted.filter(|(group, _)| !Catalog::is_built_in_group(group)).collect();
        let is_wanted = |kind: &Resource| wanted.contains(&(kind.group.as_str(), kind.kind.as_str()));
        Ok(match &self.source {
            _ if wanted.is_empty() => Vec::new(),
            Source::Live(live) => live.discovery()?.resources().filter(|kind| is_wanted(kind)).cloned().collect(),
            Source::Dump(dump) => kinds_in(dump).map(|(kind, _)| kind).filter(is_wanted).collect(),
        })
    }

    /// The kinds of workload and autoscaler in a dump, where they cost nothing to find.
    pub(super) fn dumped_workloads(&self) -> Vec<String> {
        let Source::Dump(dump) = &self.source else { return Vec::new() };

        kinds_in(dump)
            .filter(|(_, objects)| objects.iter().any(super::deploy::bears_on_pods))
            .map(|(kind, _)| kind.to_string())
            .collect()
    }

    /// Adds definitions to the snapshot, from which the engine learns each kind's plural and scope.
    pub(super) fn learn_kinds(&mut self, kinds: &[Resource]) {
        for definition in kinds.iter().map(definition) {
            if !self.snapshot.objects.contains(&definition) {
                self.snapshot.objects.push(definition);
            }
        }
    }
}

fn kinds_in(dump: &Dump) -> impl Iterator<Item = (Resource, &[Object])> {
    dump.by_resource.iter().filter_map(|(name, objects)| {
        let (first, plural) = (objects.first()?, GroupResource::parse(name).plural);
        Some((
            Resource::new(&first.api_version, &first.kind, plural, !first.meta.namespace.is_empty()),
            objects.as_slice(),
        ))
    })
}

fn definition(kind: &Resource) -> Object {
    let names = DefinitionNames { kind: kind.kind.as_str().into(), plural: kind.plural.as_str().into() };
    let scope = if kind.namespaced { "Namespaced" } else { "Cluster" };
    Object {
        api_version: "apiextensions.k8s.io/v1".into(),
        kind: "CustomResourceDefinition".into(),
        meta: Meta { name: kind.to_string().into(), ..Meta::default() },
        body: Body::Definition(Box::new(Definition { group: kind.group.as_str().into(), names, scope: scope.into() })),
    }
}
