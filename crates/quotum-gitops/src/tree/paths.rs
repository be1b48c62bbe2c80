//! Paths as manifests write them, and as reports show them.

use std::path::{Component, Path, PathBuf};

/// `folder.join(path)` without any `.` or `..`, by the text alone. `None` if it climbs above the top of the disk.
pub(crate) fn join(folder: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
    let mut joined = folder.to_owned();
    for part in path.as_ref().components() {
        match part {
            Component::ParentDir => {
                if !joined.pop() {
                    return None;
                }
            }
            Component::CurDir => {}
            other => joined.push(other),
        }
    }
    Some(joined)
}

/// The absolute path of what a user named, with links resolved if it exists.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let here = || std::env::current_dir().unwrap_or_default();
    // A pipe such as /dev/fd/63 has no real path.
    path.canonicalize().ok().or_else(|| join(&here(), path)).unwrap_or_else(|| path.to_owned())
}

/// Relative to the working folder, if it lies under it.
pub(crate) fn shown(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    match path.strip_prefix(here) {
        Ok(inner) if inner.as_os_str().is_empty() => ".".into(),
        Ok(inner) => inner.to_owned(),
        Err(_) => path.to_owned(),
    }
}

/// An absolute path as reports show it: relative to the working folder, if it lies under it.
pub fn name(path: &Path) -> String {
    shown(path).to_string_lossy().into_owned()
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
