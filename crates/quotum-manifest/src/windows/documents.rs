//! Cuts a file of many YAML documents between them.

use std::fs::File;
use std::io::Read as _;

use memchr::memmem;

use super::{Cutter, Slice};
use crate::limits::narrow;
use crate::piece::Position;
use crate::split;

/// Small enough to keep all threads busy to the end, and to be read again for the sake of one object.
const WINDOW_BYTES: usize = 32 << 10;
/// A longer document is a list, whose items the ordinary way reads on all threads.
const LONG_DOCUMENT_BYTES: usize = 4 << 20;

pub(super) struct DocumentCutter<'f> {
    file: &'f File,
    /// What has been read and not yet cut off, and where that begins.
    buffer: Vec<u8>,
    position: Position,
    is_at_end_of_file: bool,
    has_given_up: bool,
}

impl<'f> DocumentCutter<'f> {
    pub fn new(file: &'f File) -> Self {
        DocumentCutter {
            file,
            buffer: Vec::new(),
            position: Position::START,
            is_at_end_of_file: false,
            has_given_up: false,
        }
    }

    /// Reads on until the buffer holds a whole document, and tells where the last whole one ends.
    fn fill(&mut self) -> Option<usize> {
        while self.buffer.len() < LONG_DOCUMENT_BYTES {
            let wanted = WINDOW_BYTES.max(self.buffer.len());
            self.buffer.reserve(wanted);
            self.is_at_end_of_file = self.file.take(wanted as u64).read_to_end(&mut self.buffer).ok()? < wanted;
            if self.is_at_end_of_file {
                if !self.buffer.ends_with(b"\n") {
                    self.buffer.push(b'\n');
                }
                return Some(self.buffer.len());
            }
            if let Some(line_break) = memmem::rfind(&self.buffer, b"\n---") {
                return Some(line_break + 1);
            }
        }
        None
    }

    fn cut_off(&mut self) -> Option<Slice> {
        let end = self.fill()?;
        let rest = self.buffer.split_off(end);
        let text = String::from_utf8(std::mem::replace(&mut self.buffer, rest)).ok()?;
        let start = self.position.offset;
        // At the start of a file, these two change how all of it is read.
        if start == 0 && (text.starts_with('\u{feff}') || text.trim_start().starts_with('{')) {
            return None;
        }
        let within = Position { offset: 0, ..self.position };
        let pieces = split::yaml_documents(&text, within).ok()?;
        let last = pieces.last().map_or(within, |piece| piece.start);
        self.position = Position { offset: start + narrow(end), ..last.advance(&text, end) };
        Some(Slice { start, text, pieces })
    }
}

impl Iterator for DocumentCutter<'_> {
    type Item = Slice;

    fn next(&mut self) -> Option<Slice> {
        if self.is_at_end_of_file || self.has_given_up {
            return None;
        }
        let slice = self.cut_off();
        self.has_given_up = slice.is_none();
        slice
    }
}

impl Cutter for DocumentCutter<'_> {
    fn has_ended_well(&mut self) -> bool {
        self.is_at_end_of_file && !self.has_given_up
    }
}
