//! The files that one run of a renderer may see.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use crate::obstacle::{Obstacle, Result};
use crate::tree::{File, Tree, paths};

/// The folder of a stage that stands for the top of the repository.
pub(super) const REPOSITORY: &str = "_repository";

/// A tree, and the folder that no path in it may lead out of.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub tree: &'a Tree,
    pub root: &'a Path,
}

impl Source<'_> {
    /// Where `path` leads from `folder`, or from the root if it begins with `/`.
    pub fn resolve(&self, folder: &Path, path: &str) -> Result<PathBuf> {
        let start = if path.starts_with('/') { self.root } else { folder };
        let joined = paths::join(start, path.trim_start_matches('/')).filter(|joined| self.holds(joined));
        joined.ok_or_else(|| outside(path))
    }

    /// Whether the path lies in the repository, also once its links are resolved.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.root) && self.tree.real(path).starts_with(self.root)
    }

    /// The folder at `path` from the root, which has to exist.
    pub fn folder(&self, path: &str) -> Result<PathBuf> {
        let folder = self.resolve(self.root, path)?;
        if !self.tree.is_folder(&folder) {
            return Err(Obstacle::Broken(format!("the repository has no folder {path}")));
        }
        Ok(self.tree.real(&folder))
    }

    /// The file at a path that [`Source::resolve`] gave, which has to exist.
    pub fn file(&self, path: &Path) -> Result<Arc<File>> {
        if !self.holds(path) {
            return Err(outside(&paths::name(path)));
        }
        // Reading a device or a pipe might never end.
        let file = if self.tree.is_file(path) { self.tree.file(path) } else { None };
        file.ok_or_else(|| Obstacle::Broken(format!("{} does not exist, or cannot be read", paths::name(path))))
    }

    /// Where a path of the repository lies in a stage.
    pub fn staged(&self, path: &Path) -> PathBuf {
        Path::new(REPOSITORY).join(path.strip_prefix(self.root).unwrap_or(path)).components().collect()
    }
}

pub(crate) fn outside(path: &str) -> Obstacle {
    Obstacle::Broken(format!("the path {path} leads outside the repository"))
}

/// Files by relative path.
#[derive(Default)]
pub(crate) struct Stage {
    files: BTreeMap<PathBuf, Arc<File>>,
    /// Links to folders, each with the folder that it leads to.
    links: BTreeMap<PathBuf, PathBuf>,
    /// Where users find the files, in the order in which they were added.
    pub origins: Vec<PathBuf>,
}

impl Stage {
    pub fn add(&mut self, path: PathBuf, file: Arc<File>) {
        let origin = file.path.clone();
        if self.files.insert(path, file).is_none() {
            self.origins.extend(origin);
        }
    }

    /// Adds what lies under `folder`, as `place`.
    pub fn add_folder(&mut self, source: Source, folder: &Path, place: &Path) -> Result<()> {
        for path in source.tree.files_under(folder)?.iter() {
            // A dangling link is no file.
            if source.tree.is_file(path) {
                self.add(place.join(path.strip_prefix(folder).unwrap_or(path)), source.file(path)?);
            }
        }
        Ok(())
    }

    pub fn add_link(&mut self, path: PathBuf, target: PathBuf) {
        self.links.insert(path, target);
    }

    pub fn file(&self, path: &Path) -> Option<&Arc<File>> {
        self.files.get(path)
    }

    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &Arc<File>)> {
        self.files.iter()
    }

    /// All that a tool can tell of the stage.
    pub(super) fn content(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.files.iter().flat_map(|(path, file)| [path.as_os_str().as_bytes(), file.digest.as_ref()]);
        let links = self.links.iter().flat_map(|(path, target)| [path, target].map(|it| it.as_os_str().as_bytes()));
        files.chain(links)
    }

    pub(super) fn write_to(&self, scratch: &Path) -> io::Result<()> {
        let mut last_folder = PathBuf::new();
        for (path, file) in &self.files {
            let path = scratch.join(path);
            if paths::parent(&path) != last_folder {
                paths::parent(&path).clone_into(&mut last_folder);
                fs::create_dir_all(&last_folder)?;
            }
            fs::write(path, &file.bytes)?;
        }
        for (path, target) in &self.links {
            let path = scratch.join(path);
            fs::create_dir_all(paths::parent(&path))?;
            if !path.exists() {
                std::os::unix::fs::symlink(scratch.join(target), path)?;
            }
        }
        Ok(())
    }
}
