//! Reads a long file a window at a time, so that its text is never in memory whole.
//!
//! This is only a shortcut. At anything unusual, errors included, it gives up and the file is read the ordinary way.

mod documents;
mod list;

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use self::documents::DocumentCutter;
use self::list::ListCutter;
use crate::found::{Found, Joiner};
use crate::limits;
use crate::piece::Piece;
use crate::reader::{Read, Reader};

/// A shorter file is read whole.
const LONG_FILE_BYTES: usize = 8 << 20;
/// Hardly any manifest is shorter.
const SHORT_OBJECT_BYTES: usize = 256;

/// A stretch of a source's text, with the pieces in it. Their offsets count from its start.
pub(crate) struct Window {
    /// Where it begins in its source.
    pub start: u32,
    pub pieces: Vec<Piece>,
    text: Text,
}

enum Text {
    Kept(String),
    /// Read again when a finding quotes it.
    InFile {
        file: Arc<File>,
        length: usize,
        hash: u64,
        reread: OnceLock<Option<String>>,
    },
}

impl Window {
    /// The one window of a source that is kept in memory.
    pub fn whole(text: String, pieces: Vec<Piece>) -> Window {
        Window { start: 0, pieces, text: Text::Kept(text) }
    }

    /// `None` if the file has changed since it was read.
    pub fn text(&self) -> Option<&str> {
        match &self.text {
            Text::Kept(text) => Some(text),
            Text::InFile { file, length, hash, reread } => {
                let read_again = || {
                    let mut bytes = vec![0; *length];
                    file.read_exact_at(&mut bytes, self.start.into()).ok()?;
                    String::from_utf8(bytes).ok().filter(|text| FxBuildHasher.hash_one(text) == *hash)
                };
                reread.get_or_init(read_again).as_deref()
            }
        }
    }
}

/// Whole documents, or whole items of a list.
struct Slice {
    start: u32,
    text: String,
    pieces: Vec<Piece>,
}

/// Yields a file's slices until it ends, or until something unusual comes.
trait Cutter: Iterator<Item = Slice> + Send {
    /// Whether the slices were all that the file holds.
    fn has_ended_well(&mut self) -> bool;
}

/// The objects and windows of a long file that is one JSON or block-style YAML list, or many YAML documents.
/// `None` for any other.
pub(crate) fn read<T: Send>(path: &Path, source: u32, read: &Read<'_, T>) -> Option<(Vec<Window>, Found<T>)> {
    // Opening a pipe here would take its text away from the ordinary way.
    let size = usize::try_from(path.metadata().ok().filter(std::fs::Metadata::is_file)?.len()).ok()?;
    if !(LONG_FILE_BYTES..=limits::INPUT_BYTES).contains(&size) {
        return None;
    }
    let long = LongFile { file: Arc::new(File::open(path).ok()?), size, source, read };
    if let Some(list) = ListCutter::new(&long.file).and_then(|cutter| long.read_slices(cutter)) {
        return Some(list);
    }
    (&*long.file).rewind().ok()?;
    long.read_slices(DocumentCutter::new(&long.file))
}

struct LongFile<'r, T> {
    file: Arc<File>,
    size: usize,
    source: u32,
    read: &'r Read<'r, T>,
}

impl<T: Send> LongFile<'_, T> {
    fn read_slices(&self, mut cutter: impl Cutter) -> Option<(Vec<Window>, Found<T>)> {
        // Room that is never written to takes no memory, whereas growing would hold two copies at once.
        let read_so_far = Mutex::new((Joiner::with_room_for(self.size / SHORT_OBJECT_BYTES), Vec::new()));
        cutter.by_ref().enumerate().par_bridge().try_for_each(|(number, slice)| {
            let (window, found) = self.read_slice(slice)?;
            let (joiner, windows) = &mut *read_so_far.lock().unwrap_or_else(PoisonError::into_inner);
            windows.push(window);
            joiner.take(number, Ok(found)).ok()
        })?;
        let (joiner, mut windows) = read_so_far.into_inner().unwrap_or_else(PoisonError::into_inner);
        windows.sort_unstable_by_key(|window| window.start);
        cutter.has_ended_well().then(|| (windows, joiner.finish()))
    }

    fn read_slice(&self, Slice { start, text, pieces }: Slice) -> Option<(Window, Found<T>)> {
        let reader = Reader { text: &text, source: self.source, start, read: self.read };
        let mut found = reader.read_batch(&pieces).ok().filter(|found| found.foreign.is_none())?;
        // A last line break that the file lacks cannot be read from it again.
        let text = if start as usize + text.len() > self.size {
            Text::Kept(text)
        } else {
            let (length, hash) = (text.len(), FxBuildHasher.hash_one(&text));
            Text::InFile { file: self.file.clone(), length, hash, reread: OnceLock::new() }
        };
        Some((Window { start, pieces: std::mem::take(&mut found.pieces), text }, found))
    }
}
