//! From what the user named to texts.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Error, limits};

const CHUNK_BYTES: usize = 1 << 20;

/// Something to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A file, which must hold manifests, or a folder, whose other files are skipped.
    Path(PathBuf),
    /// A file that was found in a folder, and is skipped if it is no manifest.
    Found(PathBuf),
    /// Standard input.
    Stdin,
    /// Manifests that are in memory already, such as a renderer's output.
    Text {
        /// What messages call it.
        name: String,
        /// The manifests.
        text: String,
    },
    /// A text that is skipped if it is no manifest, like a file that was found.
    FoundText {
        /// What messages call it.
        name: String,
        /// The manifests.
        text: String,
    },
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" { Self::Stdin } else { Self::Path(path) }
    }
}

impl Input {
    /// Replaces a folder by the files under it, in sorted order. Anything else stands for itself.
    pub fn expand(self) -> Result<Vec<Self>, Error> {
        let folder = match self {
            Self::Path(path) if path.is_dir() => path,
            other => return Ok(vec![other]),
        };
        // Ignore files are not obeyed: rendered manifests are often ignored by git, and applied all the same.
        let walk = ignore::WalkBuilder::new(&folder)
            .standard_filters(false)
            .follow_links(true)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let mut files = Vec::new();
        for entry in walk {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => files.push(entry.into_path()),
                Ok(_) => {}
                // A dangling link matters only if it is named like a manifest, which reading it will tell.
                Err(ignore::Error::WithPath { path, .. }) if !path.exists() => files.push(path),
                // A link back up the tree leads to files that are listed already.
                Err(error) if !error.is_io() => {}
                Err(error) => return Err(Error::in_file(&folder.to_string_lossy(), error)),
            }
        }
        files.sort_unstable();
        Ok(files.into_iter().map(Self::Found).collect())
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) | Self::Found(path) => path.to_string_lossy().into_owned(),
            Self::Stdin => "<stdin>".to_owned(),
            Self::Text { name, .. } | Self::FoundText { name, .. } => name.clone(),
        }
    }

    /// The text, ending in a line break. A found file that is not named like a manifest is left unread, as empty.
    pub fn into_text(self) -> io::Result<String> {
        let mut text = decode(match self {
            Self::Found(path) if !has_manifest_extension(&path) => return Ok(String::new()),
            Self::Path(path) | Self::Found(path) => read_file(&File::open(path)?)?,
            Self::Stdin => read_rest(io::stdin().lock(), Vec::new())?,
            Self::Text { text, .. } | Self::FoundText { text, .. } => text.into_bytes(),
        });
        check_size(text.len())?;
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(text)
    }
}

/// Whether a file in a folder is named so that it is read.
pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// A long file is read on several threads, since filling fresh memory takes a tenth of a whole check.
fn read_file(mut file: &File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let expected = usize::try_from(size).unwrap_or(usize::MAX);
    check_size(expected)?;
    // One more byte, so that a missing last line break does not cost a copy.
    if expected < 2 * CHUNK_BYTES {
        return read_rest(file, Vec::with_capacity(expected + 1));
    }
    let mut bytes = vec![0; expected + 1];
    bytes.pop();
    let chunks = bytes.par_chunks_mut(CHUNK_BYTES).enumerate();
    chunks.map(|(index, chunk)| file.read_exact_at(chunk, (index * CHUNK_BYTES) as u64)).collect::<io::Result<()>>()?;
    file.seek(SeekFrom::Start(size))?;
    read_rest(file, bytes)
}

fn read_rest(reader: impl Read, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    reader.take(limits::INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len())?;
    Ok(bytes)
}

fn check_size(bytes: usize) -> io::Result<()> {
    if bytes > limits::INPUT_BYTES {
        return Err(io::Error::other(format!("larger than the limit of {} GiB", limits::INPUT_BYTES >> 30)));
    }
    Ok(())
}

/// UTF-8 unless a byte order mark says otherwise, with bad bytes replaced. Clean UTF-8 is not copied.
fn decode(bytes: Vec<u8>) -> String {
    let decode = |bytes: &[u8]| Cow::into_owned(encoding_rs::UTF_8.decode(bytes).0);
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => text,
        Ok(text) => decode(text.as_bytes()),
        Err(error) => decode(error.as_bytes()),
    }
}
