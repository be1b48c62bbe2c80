//! Cuts a file that is one long list between its items.

use std::fs::File;
use std::io::Read as _;
use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::{Cutter, Slice};
use crate::limits::{self, narrow};
use crate::piece::{ListType, Piece, Position, Syntax};
use crate::{json, split};

const WINDOW_BYTES: u64 = 512 << 10;
/// The most that may stand before a list's first item.
const HEAD_BYTES: u64 = 4 << 10;

/// The items that a buffer holds whole.
struct Items {
    ranges: Vec<Range<usize>>,
    /// Where the rest begins: the next item, or what follows the last.
    rest: usize,
    is_last: bool,
}

pub(super) struct ListCutter<'f> {
    file: &'f File,
    syntax: Syntax,
    /// What stands before the first item.
    head: String,
    /// The list's type as far as its head tells. kubectl prints `kind: List` last.
    list: Arc<ListType>,
    /// What has been read and not yet cut off, and where that begins.
    buffer: Vec<u8>,
    position: Position,
    is_after_an_item: bool,
    is_past_the_items: bool,
    is_at_end_of_file: bool,
}

impl<'f> ListCutter<'f> {
    /// `None` unless the file begins like a JSON or block-style YAML list.
    pub fn new(file: &'f File) -> Option<Self> {
        let mut buffer = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut buffer).ok()?;
        let start = buffer.utf8_chunks().next()?.valid();
        let (syntax, head) = if start.starts_with('{') {
            let (_, after_key) = start.split_once("\"items\"")?;
            let items = after_key.trim_start().strip_prefix(':')?.trim_start().strip_prefix('[')?;
            let head = &start[..start.len() - items.len()];
            // With these brackets it is whole only if `items` is at the top.
            serde_json::from_str::<IgnoredAny>(&format!("{head}]}}")).ok()?;
            (Syntax::Json, head)
        } else {
            (Syntax::YamlItem, &start[..split::items_line(start)?.end])
        };
        let head = head.to_owned();
        let untyped = ListType { api_version: String::new(), kind: "List".into() };
        let list =
            Arc::new(list_type(syntax, &head, if syntax == Syntax::Json { "]}" } else { "" }).unwrap_or(untyped));
        // A slice of YAML begins with the line break before its first item.
        let cut = head.len() - usize::from(syntax == Syntax::YamlItem);
        let position = Position::START.advance(&head, cut);
        buffer.drain(..cut);
        Some(ListCutter {
            file,
            syntax,
            head,
            list,
            buffer,
            position,
            is_after_an_item: false,
            is_past_the_items: false,
            is_at_end_of_file: false,
        })
    }

    /// Reads on, by more when one item is longer than a window.
    fn fill(&mut self) -> Option<()> {
        if self.buffer.len() > limits::OBJECT_BYTES {
            return None;
        }
        let wanted = WINDOW_BYTES.max(self.buffer.len() as u64);
        self.buffer.reserve(usize::try_from(wanted).ok()?);
        let read = self.file.take(wanted).read_to_end(&mut self.buffer).ok()?;
        self.is_at_end_of_file = (read as u64) < wanted;
        Some(())
    }

    fn yaml_items(&self) -> Option<Items> {
        let lines = str::from_utf8(&self.buffer[..=memchr::memrchr(b'\n', &self.buffer)?]).ok()?;
        let mut starts = split::item_starts(lines, 1)?;
        let is_last = self.is_at_end_of_file || starts.last() != Some(&lines.len());
        if !is_last {
            // The last item may go on in what is not read yet.
            starts.pop();
        }
        Some(Items { ranges: starts.windows(2).map(|item| item[0]..item[1]).collect(), rest: *starts.last()?, is_last })
    }

    fn json_items(&self) -> Option<Items> {
        let skip_blanks = |from: usize| self.buffer.len() - self.buffer[from..].trim_ascii_start().len();
        let mut items = Items { ranges: Vec::new(), rest: 0, is_last: false };
        loop {
            let mut start = skip_blanks(items.rest);
            match (self.buffer.get(start), self.is_after_an_item || !items.ranges.is_empty()) {
                (None, _) => return Some(items),
                (Some(b']'), _) => return Some(Items { is_last: true, ..items }),
                (Some(b','), true) => start = skip_blanks(start + 1),
                (Some(_), true) => return None,
                (Some(_), false) => {}
            }
            let mut values = serde_json::Deserializer::from_slice(&self.buffer[start..]).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => items.rest = start + values.byte_offset(),
                Some(Err(error)) if !error.is_eof() => return None,
                _ => return Some(items),
            }
            items.ranges.push(start..items.rest);
        }
    }

    fn cut_off(&mut self, items: &Items) -> Option<Slice> {
        let kept = items.rest - usize::from(self.syntax == Syntax::YamlItem);
        let rest = self.buffer[kept..].to_vec();
        let mut bytes = std::mem::replace(&mut self.buffer, rest);
        bytes.truncate(items.rest);
        let text = String::from_utf8(bytes).ok()?;
        let start = self.position.offset;
        let mut position = Position { offset: 0, ..self.position };
        let mut pieces = Vec::with_capacity(items.ranges.len());
        for range in &items.ranges {
            position = position.advance(&text, range.start);
            let (end, list) = (narrow(range.end), Some(self.list.clone()));
            pieces.push(Piece { start: position, end, document: position.offset, syntax: self.syntax, list });
        }
        self.position = Position { offset: start + narrow(kept), ..position.advance(&text, kept) };
        Some(Slice { start, text, pieces })
    }
}

impl Cutter for ListCutter<'_> {
    /// Whether nothing but the rest of the list's own fields follows its items, and its type is the one assumed.
    fn has_ended_well(&mut self) -> bool {
        if !self.is_past_the_items || self.fill().is_none() || !self.is_at_end_of_file {
            return false;
        }
        let found = str::from_utf8(&self.buffer).ok().and_then(|tail| list_type(self.syntax, &self.head, tail));
        found.is_some_and(|ListType { api_version, kind }| {
            kind == self.list.kind && (kind == "List" || api_version == self.list.api_version)
        })
    }
}

impl Iterator for ListCutter<'_> {
    type Item = Slice;

    fn next(&mut self) -> Option<Slice> {
        while !self.is_past_the_items {
            self.fill()?;
            let items = if self.syntax == Syntax::Json { self.json_items()? } else { self.yaml_items()? };
            if !items.ranges.is_empty() {
                let slice = self.cut_off(&items)?;
                (self.is_after_an_item, self.is_past_the_items) = (true, items.is_last);
                return Some(slice);
            }
            self.is_past_the_items = items.is_last;
            if self.is_at_end_of_file {
                break;
            }
        }
        None
    }
}

/// The type of the list that has this before and after its items, if that is all there is to the file.
fn list_type(syntax: Syntax, head: &str, tail: &str) -> Option<ListType> {
    if syntax == Syntax::Json {
        let envelope = [head, tail].concat();
        let json::Envelope { api_version, kind, items } = serde_json::from_str(&envelope).ok()?;
        return items.and(Some(ListType { api_version: api_version?, kind: kind? }));
    }
    let is_plain = head.starts_with(|first: char| first.is_ascii_alphabetic())
        && [head, tail].iter().all(|part| !part.contains("\n---"))
        && (tail.is_empty() || tail.ends_with('\n'));
    if is_plain { split::list_type(head, split::items_line(head)?.start, tail) } else { None }
}
