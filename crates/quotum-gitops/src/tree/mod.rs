//! The files of a repository: as they are on disk, or as a Git revision has them.

mod checkout;
mod git;
pub(crate) mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{borrow::Cow, fs};

use quotum_manifest::Input;
use ring::digest::{Digest, SHA256, digest};

pub use self::checkout::Checkout;
use crate::memo::Memo;
use crate::obstacle::Result;

/// The content of a file.
pub(crate) struct File {
    /// Where a user finds it. One that was pulled or made up has no such place.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

impl File {
    pub fn new(path: Option<PathBuf>, bytes: impl Into<Vec<u8>>) -> Arc<File> {
        let bytes = bytes.into();
        Arc::new(File { path, digest: digest(&SHA256, &bytes), bytes })
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// What was learned of the disk. Many overlays share a base, and two revisions share most files.
#[derive(Default)]
struct Disk {
    real_paths: Memo<PathBuf, PathBuf>,
    files: Memo<PathBuf, Option<Arc<File>>>,
    listings: Memo<PathBuf, Result<Arc<[PathBuf]>>>,
}

/// Files by absolute path.
#[derive(Clone)]
pub struct Tree {
    disk: Option<Arc<Disk>>,
    /// Where the tree differs from the disk. `None` is a file that it lacks.
    replaced: BTreeMap<PathBuf, Option<Arc<File>>>,
}

impl Tree {
    /// The files as they are on disk.
    pub fn working() -> Tree {
        Tree { disk: Some(Arc::default()), replaced: BTreeMap::new() }
    }

    /// These files and no others.
    pub(crate) fn of_files(files: impl IntoIterator<Item = (PathBuf, Arc<File>)>) -> Tree {
        Tree { disk: None, replaced: files.into_iter().map(|(path, file)| (path, Some(file))).collect() }
    }

    /// Whether this tree differs from the disk in that file.
    pub fn differs_in(&self, path: &Path) -> bool {
        !self.replaced.is_empty() && self.replaced.contains_key(&self.real(path))
    }

    /// The text of a file, if the tree has it.
    pub fn text(&self, path: &Path) -> Option<String> {
        Some(self.file(path)?.text().into_owned())
    }

    /// The path with its links resolved, as far as it exists.
    pub(crate) fn real(&self, path: &Path) -> PathBuf {
        let (Some(disk), Some(parent), Some(name)) = (&self.disk, path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        disk.real_paths.get(path.to_owned(), || {
            let path = self.real(parent).join(name);
            if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
        })
    }

    pub(crate) fn file(&self, path: &Path) -> Option<Arc<File>> {
        let real = self.real(path);
        if let Some(file) = self.replaced.get(&real) {
            return file.clone();
        }
        let from_disk = || Some(File::new(Some(real.clone()), fs::read(path).ok()?));
        self.disk.as_ref()?.files.get(real.clone(), from_disk)
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        if self.differs_in(path) { self.file(path).is_some() } else { self.disk.is_some() && path.is_file() }
    }

    /// As in Git, a folder all of whose files are gone is gone too.
    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        if self.replaced_under(path).next().is_none() {
            return self.disk.is_some() && path.is_dir();
        }
        self.replaced_under(path).any(|(_, is_there)| is_there)
            || self.files_under(path).is_ok_and(|files| !files.is_empty())
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.is_file(path) || self.is_folder(path)
    }

    /// Each replaced file under a folder, and whether the tree has it.
    fn replaced_under(&self, folder: &Path) -> impl Iterator<Item = (PathBuf, bool)> {
        let real = if self.replaced.is_empty() { PathBuf::new() } else { self.real(folder) };
        let later = self.replaced.range::<Path, _>((std::ops::Bound::Excluded(&*real), std::ops::Bound::Unbounded));
        later.map_while(move |(path, file)| Some((folder.join(path.strip_prefix(&real).ok()?), file.is_some())))
    }

    /// Every file under a folder, in sorted order.
    pub(crate) fn files_under(&self, folder: &Path) -> Result<Arc<[PathBuf]>> {
        let on_disk = match &self.disk {
            Some(disk) => disk.listings.get(folder.to_owned(), || list(folder))?,
            None => Arc::default(),
        };
        if self.replaced_under(folder).next().is_none() {
            return Ok(on_disk);
        }
        let mut files: BTreeSet<PathBuf> = on_disk.iter().cloned().collect();
        for (path, is_there) in self.replaced_under(folder) {
            if is_there {
                files.insert(path);
            } else {
                files.remove(&path);
            }
        }
        Ok(files.into_iter().collect())
    }

    /// What to load in place of `input`, which names the file at `path` on disk.
    pub(crate) fn input(&self, path: &Path, input: Input) -> Input {
        if !self.differs_in(path) {
            return input;
        }
        let (name, text) = (input.name(), self.text(path).unwrap_or_default());
        match input {
            Input::Found(_) if !quotum_manifest::has_manifest_extension(path) => {
                Input::FoundText { name, text: String::new() }
            }
            Input::Found(_) => Input::FoundText { name, text },
            _ => Input::Text { name, text },
        }
    }
}

fn list(folder: &Path) -> Result<Arc<[PathBuf]>> {
    let inputs = Input::Path(folder.to_owned()).expand()?;
    Ok(inputs.into_iter().filter_map(|input| if let Input::Found(path) = input { Some(path) } else { None }).collect())
}
