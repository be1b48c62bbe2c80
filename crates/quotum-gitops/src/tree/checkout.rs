//! Where the repository begins, and which addresses mean it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Context;

use super::git::{self, Earlier};
use super::{File, Tree, paths};
use crate::obstacle::{Obstacle, Result};

/// The repository that holds the paths of a check.
pub struct Checkout {
    git_root: Option<PathBuf>,
    /// Where paths in manifests may start from when there are no remotes to go by, likeliest first.
    roots: Vec<PathBuf>,
    remotes: OnceLock<Vec<String>>,
}

impl Checkout {
    /// The repository around the first of these paths, or around the working folder for standard input.
    pub fn around(named: &[PathBuf]) -> Checkout {
        let here = paths::absolute(Path::new("."));
        let first = named.iter().find(|path| path.is_dir() || path.is_file());
        let path = first.map_or_else(|| here.clone(), |path| paths::absolute(path));
        let folder = if path.is_dir() { &path } else { paths::parent(&path) };
        let git_root = folder.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let mut roots = Vec::from_iter(git_root.clone());
        if folder.starts_with(&here) && git_root.as_ref().is_none_or(|root| here.starts_with(root)) {
            roots.push(here);
        }
        roots.push(folder.to_owned());
        roots.dedup();
        Checkout { git_root, roots, remotes: OnceLock::new() }
    }

    /// The files as `revision` has them. Neither they nor the working tree are written to.
    pub fn tree_at(&self, revision: &str, working: &Tree) -> anyhow::Result<Tree> {
        let root = self.git_root.as_ref().context("--base needs a Git repository, and the paths are in none")?;
        let mut tree = working.clone();
        let mut links = Vec::new();
        for (path, earlier) in git::changes_since(root, revision)? {
            match earlier {
                Earlier::Absent => drop(tree.replaced.insert(path, None)),
                // Git also lists a file that was only touched.
                Earlier::File(bytes) if working.file(&path).is_some_and(|now| now.bytes == bytes) => {
                    tree.replaced.remove(&path);
                }
                Earlier::File(bytes) => drop(tree.replaced.insert(path.clone(), Some(File::new(Some(path), bytes)))),
                Earlier::Link(target) => links.push((path, target)),
            }
        }
        for (path, target) in links {
            let target = paths::join(paths::parent(&path), target).filter(|target| target.starts_with(root));
            if let Some(file) = target.and_then(|target| tree.file(&target)) {
                tree.replaced.insert(path, Some(file));
            }
        }
        Ok(tree)
    }

    /// The folder that a chart or kustomization at `path` must keep within. Outside Git there is none.
    pub(crate) fn boundary_of(&self, path: &Path) -> &Path {
        self.git_root.as_deref().filter(|root| path.starts_with(root)).unwrap_or(Path::new("/"))
    }

    pub(crate) fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// The top of the repository at `url`, if that is this one. With no remotes, it is wherever `path` exists.
    pub(crate) fn root_of(&self, tree: &Tree, url: &str, path: &str) -> Result<&Path> {
        let remotes = self.remotes.get_or_init(|| self.git_root.iter().flat_map(|root| git::remotes(root)).collect());
        if remotes.iter().any(|remote| comparable(remote) == comparable(url)) {
            return Ok(&self.roots[0]);
        }
        // A clone of a folder says nothing of the address by which clusters know the repository.
        let has_address = remotes.iter().any(|remote| remote.contains(':') && !remote.starts_with("file:"));
        let root = if has_address { None } else { self.root_with(tree, path) };
        root.ok_or_else(|| Obstacle::LeftOut(format!("the source is another repository, {}", comparable(url))))
    }

    /// The first possible top of the repository under which `path` exists.
    pub(crate) fn root_with(&self, tree: &Tree, path: &str) -> Option<&Path> {
        let has_path = |root: &&Path| {
            // A path that climbs out is this repository's fault, and is reported as that.
            let path = paths::join(root, path.trim_start_matches('/')).filter(|path| path.starts_with(root));
            path.is_none_or(|path| tree.has(&path))
        };
        self.roots.iter().map(PathBuf::as_path).find(has_path)
    }
}

/// The host and path of a Git address, which HTTPS and SSH share. It has no login, so it can be shown.
fn comparable(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let authority = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    let address = match authority.split_once(':') {
        Some((host, owner)) if scheme.is_empty() => format!("{host}/{owner}/{path}"),
        Some((host, _port)) => format!("{host}/{path}"),
        None => format!("{authority}/{path}"),
    };
    address.trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn https_and_ssh_name_one_repository() {
        for url in [
            "https://git.example/Team/apps",
            "https://me:token@git.example/team/apps.git/",
            "git@git.example:team/apps.git",
            "ssh://git@git.example:2222/team/apps",
        ] {
            assert_eq!(super::comparable(url), "git.example/team/apps");
        }
    }
}
