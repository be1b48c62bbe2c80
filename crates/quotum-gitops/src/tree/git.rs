//! Asking Git. Only commands that write nothing are used, not even to the index.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const LINK_MODE: &[u8] = b":120000";
const SUBMODULE_MODE: &[u8] = b":160000";
const NO_MODE: &[u8] = b":000000";

/// What a revision has in the place of a file that may differ in the working tree.
pub(super) enum Earlier {
    Absent,
    File(Vec<u8>),
    Link(PathBuf),
}

fn git(root: &Path, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-C"]).arg(root).args(arguments).stdin(input);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// The address of each remote. Without Git there are none.
pub(super) fn remotes(root: &Path) -> Vec<String> {
    let listed = git(root, &["config", "--get-regexp", r"^remote\..*\.url$"], Stdio::null()).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// Each file that may differ between `revision` and the working tree. Files that Git ignores are taken to be the same.
pub(super) fn changes_since(root: &Path, revision: &str) -> Result<Vec<(PathBuf, Earlier)>> {
    let (tracked, untracked) = rayon::join(
        || tracked_changes(root, revision),
        || git(root, &["ls-files", "-z", "--others", "--exclude-standard"], Stdio::null()),
    );
    let mut changes = Vec::new();
    for path in untracked?.split(|byte| *byte == 0).filter(|path| !path.is_empty()) {
        changes.push((root.join(OsStr::from_bytes(path)), Earlier::Absent));
    }
    // These come last, since the revision may have a file that is untracked by now.
    changes.extend(tracked?);
    Ok(changes)
}

fn tracked_changes(root: &Path, revision: &str) -> Result<Vec<(PathBuf, Earlier)>> {
    let commit =
        git(root, &["rev-parse", "--verify", "--end-of-options", revision], Stdio::null()).with_context(|| {
            format!("--base: Git knows no revision {revision:?}; a shallow clone has to fetch it first")
        })?;
    let commit = String::from_utf8_lossy(&commit);
    let listed = git(root, &["diff-index", "-z", "--no-renames", commit.trim(), "--"], Stdio::null())?;
    let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();

    let (mut changes, mut stored) = (Vec::new(), Vec::new());
    let mut request = tempfile::tempfile()?;
    for entry in fields.chunks_exact(2) {
        // Each entry is `:OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS`, and then the path.
        let words: Vec<&[u8]> = entry[0].split(|byte| *byte == b' ').collect();
        let path = root.join(OsStr::from_bytes(entry[1]));
        match words[..] {
            [NO_MODE, ..] => changes.push((path, Earlier::Absent)),
            [mode, _, blob, ..] if mode != SUBMODULE_MODE => {
                request.write_all(&[blob, b"\n"].concat())?;
                stored.push((path, mode));
            }
            _ => {}
        }
    }
    request.rewind()?;
    let blobs = git(root, &["cat-file", "--batch=%(objectsize)"], request.into())?;
    let mut rest = blobs.as_slice();
    for (path, mode) in stored {
        let bytes = take_blob(&mut rest).with_context(|| format!("Git has no copy of {}", path.display()))?;
        let is_link = mode == LINK_MODE;
        changes.push((
            path,
            if is_link { Earlier::Link(OsStr::from_bytes(bytes).into()) } else { Earlier::File(bytes.into()) },
        ));
    }
    Ok(changes)
}

/// A blob comes as its size on a line, its bytes, and a line break.
fn take_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let header = rest.iter().position(|byte| *byte == b'\n')?;
    let size: usize = std::str::from_utf8(&rest[..header]).ok()?.parse().ok()?;
    let blob = rest.get(header + 1..header + 1 + size)?;
    *rest = rest.get(header + size + 2..)?;
    Some(blob)
}
