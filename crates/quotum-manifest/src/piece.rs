//! A stretch of text that can be parsed alone.

use std::ops::Range;
use std::sync::Arc;

use crate::error::TextError;
use crate::tape::Tape;
use crate::yaml::YamlParser;
use crate::{Node, comments, json, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Yaml,
    /// One element of a block sequence, with its dash.
    YamlItem,
    Json,
}

/// The type of a list, which its items take if they name none.
#[derive(Debug)]
pub(crate) struct ListType {
    pub api_version: String,
    pub kind: String,
}

/// A document, or one item of a list.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub start: Position,
    pub end: u32,
    /// Where the document around it begins.
    pub document: u32,
    pub syntax: Syntax,
    pub list: Option<Arc<ListType>>,
}

impl Piece {
    pub fn bytes(&self) -> Range<usize> {
        self.start.offset as usize..self.end as usize
    }

    pub fn parse<'t>(&self, text: &'t str, yaml: &mut YamlParser<'t>, tape: &mut Tape) -> Result<(), TextError> {
        let bytes = self.bytes();
        if bytes.len() > limits::OBJECT_BYTES {
            let cause = format!("one object is larger than the limit of {} MiB", limits::OBJECT_BYTES >> 20);
            return Err(TextError::syntax(bytes.start, cause));
        }
        if self.syntax == Syntax::Json {
            return json::parse(text, bytes, tape);
        }
        let start = bytes.start + comments::comment_header(&text[bytes.clone()]);
        yaml.parse(&text[start..bytes.end], start, tape)?;
        let whole_item = || tape.dropped.is_none() && tape.root().is_some_and(|root| root.elements().count() == 1);
        if self.syntax == Syntax::YamlItem && !whole_item() {
            return Err(TextError::syntax(bytes.start, "invalid YAML: this item of the list is badly indented"));
        }
        Ok(())
    }

    /// The piece's value, on the tape that it was parsed onto.
    pub fn root<'a>(&self, tape: &'a Tape) -> Option<Node<'a>> {
        if self.syntax == Syntax::YamlItem { tape.root()?.elements().next() } else { tape.root() }
    }
}

/// A byte of a text. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub offset: u32,
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1, column: 1 };

    /// The position of a later byte, at the cost of the distance to it.
    pub fn advance(self, text: &str, offset: usize) -> Self {
        let passed = text.as_bytes().get(self.offset as usize..offset).unwrap_or_default();
        let lines = limits::narrow(memchr::memchr_iter(b'\n', passed).count());
        let (column, last_line) =
            memchr::memrchr(b'\n', passed).map_or((self.column, passed), |at| (1, &passed[at + 1..]));
        let is_continuation = |byte: u8| byte & 0xC0 == 0x80;
        let characters = limits::narrow(last_line.iter().filter(|&&byte| !is_continuation(byte)).count());
        Self { offset: limits::narrow(offset), line: self.line + lines, column: column + characters }
    }
}
