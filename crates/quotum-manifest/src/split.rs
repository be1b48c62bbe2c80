//! Cuts a text into pieces: documents where kubectl cuts them, and long lists into their items.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use crate::comments::first_content;
use crate::error::TextError;
use crate::json;
use crate::limits::narrow;
use crate::piece::{ListType, Piece, Position, Syntax};
use crate::tape::Tape;
use crate::yaml::YamlParser;

/// A YAML list shorter than this is parsed whole.
const LONG_LIST: usize = 16 << 10;

pub(crate) struct Split {
    pub pieces: Vec<Piece>,
    /// What stopped the splitting, after those pieces.
    pub error: Option<TextError>,
}

/// The documents of `text`, which ends in a line break. A JSON list comes as its items.
pub(crate) fn documents(text: &str) -> Split {
    let mut cutter = Cutter { text, position: Position::START, pieces: Vec::new() };
    let error = if text.trim_start().starts_with('{') { cutter.json() } else { cutter.yaml(0) }.err();
    Split { pieces: cutter.pieces, error }
}

/// The documents in a part of a YAML file, which begins at `start` and ends in a line break.
pub(crate) fn yaml_documents(text: &str, start: Position) -> Result<Vec<Piece>, TextError> {
    let mut cutter = Cutter { text, position: start, pieces: Vec::new() };
    cutter.yaml(0)?;
    Ok(cutter.pieces)
}

/// The items of a long list in block style, told apart by their dashes alone.
///
/// A dash can also stand inside quotes or brackets, and an alias can reach into another item. Then some item fails
/// to parse, and the caller must parse the document whole.
pub(crate) fn list_items(text: &str, document: &Piece) -> Option<Vec<Piece>> {
    let bytes = document.bytes();
    if document.syntax != Syntax::Yaml || bytes.len() < LONG_LIST {
        return None;
    }
    let body = &text[bytes.clone()];
    let Range { start: key, end: first } = items_line(body)?;
    let starts = item_starts(body, first)?;
    let list = Arc::new(list_type(&body[..first], key, &body[*starts.last()?..])?);
    let mut cutter = Cutter { text, position: document.start, pieces: Vec::with_capacity(starts.len()) };
    for item in starts.windows(2) {
        cutter.cut(bytes.start + item[0]..bytes.start + item[1], bytes.start, Syntax::YamlItem, Some(&list));
    }
    Some(cutter.pieces)
}

/// The first line that begins with `items:`, with its line break.
pub(crate) fn items_line(body: &str) -> Option<Range<usize>> {
    let key = if body.starts_with("items:") { 0 } else { memmem::find(body.as_bytes(), b"\nitems:")? + 1 };
    Some(key..key + body[key..].find('\n')? + 1)
}

/// Where each element of the block sequence at `from` begins, and last where the sequence ends.
pub(crate) fn item_starts(body: &str, from: usize) -> Option<Vec<usize>> {
    let is_dash = |rest: &[u8]| matches!(rest, [b'-', b' ' | b'\r' | b'\n', ..]);
    let first = from + first_content(&body[from..])?;
    let indent = first - body[..first].rfind('\n')? - 1;
    let mut starts = Vec::new();
    let mut end = body.len();
    for line in memchr::memchr_iter(b'\n', &body.as_bytes()[from - 1..]).map(|at| from + at) {
        let rest = &body.as_bytes()[line..];
        let spaces = rest.iter().take(indent + 1).take_while(|&&byte| byte == b' ').count();
        if spaces > indent || matches!(rest.get(spaces), None | Some(b'#' | b'\r' | b'\n')) {
            continue;
        }
        if spaces < indent || !is_dash(&rest[spaces..]) {
            end = line;
            break;
        }
        starts.push(line);
    }
    // Only the next top-level key may end the list.
    let ends_well = body[end..].chars().next().is_none_or(char::is_alphabetic);
    starts.push(end);
    (starts.len() > 1 && ends_well).then_some(starts)
}

/// Reads what stands around a list's items. `head` ends with the line of `items:`, which begins at `key`.
pub(crate) fn list_type(head: &str, key: usize, tail: &str) -> Option<ListType> {
    if first_content(&head[key + "items:".len()..]).is_some() {
        return None;
    }
    let envelope = [head, tail].concat();
    let mut tape = Tape::default();
    YamlParser::default().parse(&envelope, 0, &mut tape).ok()?;
    if !tape.duplicates.is_empty() || tape.dropped.is_some() {
        return None;
    }
    let root = tape.root()?;
    root.entry("items").filter(|(found, value)| found.start() == key && value.is_null())?;
    Some(ListType { api_version: root.text_at("apiVersion")?.to_owned(), kind: root.text_at("kind")?.to_owned() })
}

struct Cutter<'t> {
    text: &'t str,
    position: Position,
    pieces: Vec<Piece>,
}

impl Cutter<'_> {
    fn cut(&mut self, bytes: Range<usize>, document: usize, syntax: Syntax, list: Option<&Arc<ListType>>) {
        self.position = self.position.advance(self.text, bytes.start);
        let (end, document) = (narrow(bytes.end), narrow(document));
        self.pieces.push(Piece { start: self.position, end, document, syntax, list: list.cloned() });
    }

    fn yaml(&mut self, from: usize) -> Result<(), TextError> {
        let text = self.text;
        let later = memmem::find_iter(&text.as_bytes()[from..], b"\n---").map(|at| from + at + 1);
        let mut start = from;
        for separator in text[from..].starts_with("---").then_some(from).into_iter().chain(later) {
            self.yaml_document(start..separator);
            let line = text[separator..].split_inclusive('\n').next().unwrap_or_default();
            if line["---".len()..].trim_start().chars().next().is_some_and(|next| next != '#') {
                return Err(TextError::syntax(separator, "invalid YAML: only a comment may follow --- on its line"));
            }
            start = separator + line.len();
        }
        self.yaml_document(start..text.len());
        Ok(())
    }

    fn yaml_document(&mut self, bytes: Range<usize>) {
        let body = self.text[bytes.clone()].trim_start_matches('\u{feff}');
        if !body.is_empty() {
            let start = bytes.end - body.len();
            self.cut(start..bytes.end, start, Syntax::Yaml, None);
        }
    }

    /// Concatenated JSON values. Until two have been read, the rest may still be YAML.
    fn json(&mut self) -> Result<(), TextError> {
        let text = self.text;
        let (mut from, mut count) = (0, 0);
        while let Some(start) = text[from..].find(|c: char| !c.is_ascii_whitespace()).map(|at| from + at) {
            let (envelope, end) = match json::skim(text, start) {
                Ok(skimmed) if count > 1 || text[start..].starts_with('{') => skimmed,
                Err(error) if count > 1 || !self.reads_as_yaml(start) => return Err(error),
                _ => return self.yaml(text[from..start].rfind('\n').map_or(start, |at| from + at + 1)),
            };
            if let json::Envelope { api_version: Some(api_version), kind: Some(kind), items: Some(items) } = envelope {
                let list = Arc::new(ListType { api_version, kind });
                for item in items {
                    self.cut(json::bytes_of(text, item.get()), start, Syntax::Json, Some(&list));
                }
            } else {
                self.cut(start..end, start, Syntax::Json, None);
            }
            (from, count) = (end, count + 1);
        }
        Ok(())
    }

    /// Whether YAML's complaint is the more useful one about text that is not JSON. It is not where the text
    /// begins like JSON and YAML cannot read it either.
    fn reads_as_yaml(&self, start: usize) -> bool {
        let rest = &self.text[start..];
        if !rest.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"')) {
            return true;
        }
        let end = memmem::find(rest.as_bytes(), b"\n---").map_or(rest.len(), |at| at + 1);
        end <= crate::limits::OBJECT_BYTES && YamlParser::default().parse(&rest[..end], 0, &mut Tape::default()).is_ok()
    }
}
