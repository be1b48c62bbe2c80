//! What the layout of a repository says of the plain files that no deployer takes.

use std::path::Path;

use quotum_engine::{Body, Name, Object};
use rustc_hash::FxHashMap;

use super::Follower;
use crate::render::kustomize;
use crate::roots::Format;

impl Follower<'_, '_> {
    fn objects_of(&self, root: usize) -> impl Iterator<Item = &Object> {
        self.applications[root].batches.iter().flat_map(|batch| &self.manifests[*batch].loaded.items)
    }

    /// A folder that is named after a Namespace which it declares is applied with `kubectl --namespace`.
    pub(super) fn infer_namespaces(&mut self, plain: &[usize]) {
        let mut by_folder: FxHashMap<&Path, Name> = FxHashMap::default();
        let found = || plain.iter().map(|root| (*root, &self.roots[*root].0)).filter(|(_, root)| !root.is_named);
        for (position, root) in found() {
            let is_own =
                |object: &&Object| object.body == Body::Namespace && root.folder().ends_with(&*object.meta.name);
            by_folder.extend(self.objects_of(position).find(is_own).map(|it| (root.folder(), it.meta.name.clone())));
        }
        if by_folder.is_empty() {
            return;
        }
        for (position, root) in found() {
            let is_set = self.context.settings.folders.namespace_of(&root.path, root.folder()).is_some();
            if let (false, Some(name)) = (is_set, root.path.ancestors().find_map(|folder| by_folder.get(folder))) {
                self.applications[position].namespace.clone_from(name);
            }
        }
    }

    /// Where Argo CD or Flux deploys, what lies unused below a kustomization or in a hidden folder is a leftover patch or
    /// a test's input. Policies and declarations count all the same, since to miss one would hide trouble.
    pub(super) fn drop_stray_files(&mut self) {
        if self.ids.is_empty() {
            return;
        }
        let mut is_aside: FxHashMap<&Path, bool> = FxHashMap::default();
        for (position, (root, _)) in self.roots.iter().enumerate() {
            if root.format != Format::Plain || root.is_named || self.applications[position].is_dropped {
                continue;
            }
            let mut folders = root.path.ancestors().skip(1).take(root.depth.saturating_sub(1));
            let is_stray = folders.any(|folder| {
                let is_hidden = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
                *is_aside
                    .entry(folder)
                    .or_insert_with(|| is_hidden || kustomize::marker_in(self.context.tree, folder).is_some())
            });
            let counts = |object: &Object| {
                object.quota().is_some()
                    || matches!(object.body, Body::LimitRange(_) | Body::NamespaceDefaults(_))
                    || crate::declares_applications(object)
            };
            self.applications[position].is_dropped = is_stray && !self.objects_of(position).any(counts);
        }
    }
}
