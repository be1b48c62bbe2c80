//! Finding the folders that define the same object, and so cannot be meant for one cluster.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use quotum_engine::{Body, Object};
use quotum_manifest::Origin;
use rustc_hash::FxBuildHasher;

use super::Group;
use crate::follow::declared::Kind;
use crate::{Application, Identity, Manifests, differ};

/// An object that several groups define in ways that exclude each other.
pub(super) struct Contest {
    /// Such as `Deployment shop/web`.
    pub title: String,
    pub sides: Vec<Side>,
}

pub(super) struct Side {
    pub group: usize,
    /// Equal for the sides that agree.
    pub version: usize,
    /// What tells its path from those of the other sides, such as `staging`.
    pub label: String,
}

struct Definition<'a> {
    group: usize,
    application: &'a Application,
    object: &'a Object,
    origin: Origin,
}

/// Whether two versions of the object can show that folders are alternatives.
fn is_telling(object: &Object, application: &Application) -> bool {
    match object.body {
        Body::Pod(_)
        | Body::Workload(_)
        | Body::Autoscaler(_)
        | Body::LimitRange(_)
        | Body::Quota(_)
        | Body::NamespaceDefaults(_)
        | Body::ClusterQuota(_) => !object.meta.name.is_empty(),
        Body::Node(_) | Body::PriorityClass(_) | Body::RuntimeClass(_) | Body::StorageClass(_) => true,
        // Applications that share a namespace often each bring it, with labels of their own.
        Body::Namespace => application.is_plain_file(),
        _ => Kind::of(object).is_some(),
    }
}

pub(super) fn contests(groups: &[Group], applications: &[Application], manifests: &Manifests) -> Vec<Contest> {
    let mut definitions: IndexMap<Identity, Vec<Definition>, FxBuildHasher> = IndexMap::default();
    for (position, group) in groups.iter().enumerate() {
        for application in group.applications.iter().map(|it| &applications[*it]) {
            let entries = application.batches.iter().flat_map(|batch| manifests[*batch].entries());
            for (object, origin) in entries.filter(|(object, _)| is_telling(object, application)) {
                let known = definitions.entry(Identity::of(object, &application.namespace)).or_default();
                if known.last().is_none_or(|last| last.group != position) {
                    known.push(Definition { group: position, application, object, origin });
                }
            }
        }
    }
    let mut contests = Vec::new();
    for (identity, definitions) in definitions {
        if definitions.len() < 2 || definitions.iter().all(|it| groups[it.group].name.is_some()) {
            continue;
        }
        let versions = versions(&definitions, manifests);
        if versions.iter().any(|version| *version != 0) {
            let paths: Vec<&Path> =
                definitions.iter().map(|it| groups[it.group].folder.unwrap_or(&it.application.path)).collect();
            let sides = definitions.iter().zip(versions).zip(labels(&paths));
            let sides = sides.map(|((it, version), label)| Side { group: it.group, version, label }).collect();
            let name = [identity.namespace.as_str(), &identity.name].join("/");
            contests.push(Contest { title: format!("{} {}", identity.kind, name.trim_start_matches('/')), sides });
        }
    }
    contests
}

/// For each definition, the position of the first one that it agrees with.
fn versions(definitions: &[Definition], manifests: &Manifests) -> Vec<usize> {
    /// Hundreds of folders may each have their own version, and comparing every pair would take too long.
    const COMPARED: usize = 8;
    let agree = |a: &Definition, b: &Definition| {
        // Two overlays of one workload are alternatives, even while they happen to be alike.
        let are_overlays = !a.application.is_plain_file() && !b.application.is_plain_file();
        if Kind::of(a.object).is_some() {
            return !are_overlays
                && manifests.sources.value(a.origin)["spec"] == manifests.sources.value(b.origin)["spec"];
        }
        if are_overlays && a.object.pod_spec().is_some() {
            return false;
        }
        !differ((a.object, a.origin), (b.object, b.origin), &manifests.sources)
    };
    let version = |(position, definition): (usize, &Definition)| {
        definitions[..position.min(COMPARED)].iter().position(|earlier| agree(earlier, definition)).unwrap_or(position)
    };
    definitions.iter().enumerate().map(version).collect()
}

/// Each path without the folders that all of them begin or end with.
fn labels(paths: &[&Path]) -> Vec<String> {
    let names: Vec<Vec<_>> = paths.iter().map(|path| path.iter().collect()).collect();
    let mut rests: Vec<&[_]> = names.iter().map(Vec::as_slice).collect();
    while rests.iter().all(|rest| rest.len() > 1 && rest.first() == rests[0].first()) {
        rests = rests.iter().map(|rest| &rest[1..]).collect();
    }
    while rests.iter().all(|rest| rest.len() > 1 && rest.last() == rests[0].last()) {
        rests = rests.iter().map(|rest| &rest[..rest.len() - 1]).collect();
    }
    let label = |(rest, path): (&&[_], &&Path)| {
        let label = rest.iter().collect::<PathBuf>();
        // Paths with nothing in common keep their start, which is of no interest.
        if label.is_absolute() { crate::tree::paths::name(path) } else { label.to_string_lossy().into_owned() }
    };
    rests.iter().zip(paths).map(label).collect()
}
