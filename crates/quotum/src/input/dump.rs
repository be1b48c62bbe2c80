//! The objects that `--state` and quotum.toml say exist already.

use std::path::{Path, PathBuf};

use anyhow::bail;
use quotum_engine::{Name, Object};
use quotum_gitops::{Folders, Pattern};
use quotum_manifest::{Input, Loaded, Sources};

use super::Existing;
use super::objects::ObjectReader;

struct Dump {
    /// It is the state of each cluster that has one of these paths. With no pattern, of every cluster.
    pattern: Option<Pattern>,
    loaded: Loaded<Object>,
}

#[derive(Default)]
pub struct Dumps(Vec<Dump>);

/// A command that fails leaves its pipe or its dump empty, and what is left to check may well fit.
pub fn refuse_blank<'a>(mut names: impl Iterator<Item = &'a String>) -> anyhow::Result<()> {
    match names.next() {
        Some(name) => bail!("{name}: there is no manifest in it; did the command that writes it fail?"),
        None => Ok(()),
    }
}

impl Dump {
    fn is_for(&self, path: &Path) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.covers(path))
    }

    fn is_for_any(&self, paths: &[&Path]) -> bool {
        self.pattern.is_none() || paths.iter().any(|path| self.is_for(path))
    }
}

impl Dumps {
    pub fn load(
        everywhere: &[PathBuf],
        folders: &Folders,
        sources: &mut Sources,
        reader: &ObjectReader,
    ) -> anyhow::Result<Dumps> {
        let by_path = folders.settings.iter().map(|settings| (Some(&settings.pattern), settings.state.as_slice()));
        let mut dumps = Vec::new();
        for (pattern, paths) in
            std::iter::once((None, everywhere)).chain(by_path).filter(|(_, paths)| !paths.is_empty())
        {
            let loaded = sources.load(paths.iter().cloned().map(Input::from).collect(), |item| reader.read(item))?;
            refuse_blank(loaded.blank.iter())?;
            dumps.push(Dump { pattern: pattern.cloned(), loaded });
        }
        Ok(Dumps(dumps))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some cluster quota or NamespaceDefaults may reach into any namespace.
    pub fn has_cluster_quota(&self) -> bool {
        let mut objects = self.0.iter().flat_map(|dump| &dump.loaded.items);
        objects.any(|object| object.namespace_selector().is_some())
    }

    /// The names of a namespace's Secrets, in the cluster of the application at `path`.
    pub fn secrets(&self, path: &Path, namespace: &str) -> Vec<Name> {
        let objects = self.0.iter().filter(|dump| dump.is_for(path)).flat_map(|dump| &dump.loaded.items);
        let is_here = |object: &&Object| object.kind == "Secret" && [namespace, ""].contains(&&*object.meta.namespace);
        objects.filter(is_here).map(|secret| secret.meta.name.clone()).collect()
    }

    /// A copy of the state of the cluster whose applications are at these paths.
    pub fn copy_for(&self, paths: &[&Path]) -> Existing {
        let mut existing = Existing::default();
        for Dump { loaded, .. } in self.0.iter().filter(|dump| dump.is_for_any(paths)) {
            existing.add(loaded.items.clone(), loaded);
        }
        existing
    }

    /// The same for the last cluster, which saves copying a dump that may be huge.
    pub fn take_for(&mut self, paths: &[&Path]) -> Existing {
        let mut existing = Existing::default();
        for Dump { loaded, .. } in self.0.iter_mut().filter(|dump| dump.is_for_any(paths)) {
            existing.add(std::mem::take(&mut loaded.items), loaded);
        }
        existing
    }
}
