//! Turns libyaml's events into a tape, with kubectl's rules for anchors and merges.

use std::ops::Range;

use libyaml_safer::{Encoding, Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use rustc_hash::FxHashMap;

use crate::error::{TextError, TextErrorKind};
use crate::feed::Feed;
use crate::limits::{self, narrow};
use crate::tape::{KeyState, Slot, Tape, Text, Value};
use crate::{Node, comments, panics, repair, scalar};

pub(crate) const NO_BREAK_SPACE: char = '\u{a0}';

/// A parser that keeps its buffers from one document to the next.
#[derive(Default)]
pub(crate) struct YamlParser<'t> {
    parser: Option<Parser<Feed<'t>>>,
    open: Vec<Open>,
}

impl<'t> YamlParser<'t> {
    /// Parses the first document in `text`, which ends in a line break and begins at byte `base` of its file.
    pub fn parse(&mut self, text: &'t str, base: usize, tape: &mut Tape) -> Result<(), TextError> {
        let first = self.parse_as(text, text, base, tape);
        if first.as_ref().is_err_and(|error| repair::may_mend(&error.cause)) {
            return YamlParser::default().parse_as(text, &repair::mend(text), base, tape);
        }
        first
    }

    fn parse_as(&mut self, text: &str, fed: &'t str, base: usize, tape: &mut Tape) -> Result<(), TextError> {
        let parser = self.parser.get_or_insert_with(Parser::new);
        parser.reset();
        parser.set_input(Feed(fed.as_bytes()));
        parser.set_encoding(Encoding::Utf8);
        tape.clear();
        self.open.clear();
        let mut builder = Builder {
            tape,
            text,
            is_mended: !std::ptr::eq(text, fed),
            base,
            open: &mut self.open,
            anchors: Anchors::default(),
        };
        panics::contain(|| builder.run(parser)).unwrap_or_else(|| Err(TextError::syntax(base, repair::PANICKED)))
    }
}

/// What an unfinished collection takes next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Element,
    Key,
    Value,
    /// The value of `<<`.
    Merge,
}

/// How a collection is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// By indentation.
    Block,
    /// In brackets or braces.
    Flow,
}

struct Open {
    index: usize,
    next: Next,
    style: Style,
    anchor: Option<String>,
    /// The deepest level reached inside.
    deepest: usize,
}

#[derive(Default)]
struct Anchors {
    /// `None` while the anchored node is unfinished.
    by_name: FxHashMap<String, Option<Anchor>>,
    /// Copies, because a merge moves what is on the tape.
    slots: Vec<Slot>,
    aliased_nodes: usize,
    aliased_bytes: usize,
}

#[derive(Clone)]
struct Anchor {
    slots: Range<usize>,
    levels: usize,
}

struct Builder<'b> {
    tape: &'b mut Tape,
    text: &'b str,
    /// Whether the parser is reading a rewritten copy of `text`.
    is_mended: bool,
    base: usize,
    open: &'b mut Vec<Open>,
    anchors: Anchors,
}

impl Builder<'_> {
    fn run(&mut self, parser: &mut Parser<Feed<'_>>) -> Result<(), TextError> {
        loop {
            // Events are read where they lie: moving one just after the parser has written it stalls the processor.
            let mut parsed = parser.parse();
            let Event { data, start_mark, end_mark, .. } = parsed.as_mut().map_err(|error| self.locate(error))?;
            let bytes = self.offset(*start_mark)..self.offset(*end_mark);
            match data {
                EventData::Scalar { anchor, tag, value, style, .. } => {
                    self.scalar(anchor.as_deref(), tag.as_deref(), value, *style, bytes)?;
                }
                EventData::MappingStart { anchor, style, .. } => {
                    let style = if *style == MappingStyle::Flow { Style::Flow } else { Style::Block };
                    self.start(Next::Key, style, anchor.as_deref(), bytes)?;
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    let style = if *style == SequenceStyle::Flow { Style::Flow } else { Style::Block };
                    self.start(Next::Element, style, anchor.as_deref(), bytes)?;
                }
                EventData::MappingEnd | EventData::SequenceEnd => self.end(bytes.end)?,
                EventData::Alias { anchor } => self.alias(anchor, bytes)?,
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::DocumentEnd { .. } => {
                    let rest = self.text.get(bytes.end - self.base..).unwrap_or_default();
                    self.tape.dropped = comments::first_content(rest).map(|at| bytes.end + at);
                    return Ok(());
                }
                EventData::StreamEnd => return Ok(()),
            }
        }
    }

    fn offset(&self, mark: libyaml_safer::Mark) -> usize {
        self.base + usize::try_from(mark.index).unwrap_or_default()
    }

    fn locate(&self, error: &libyaml_safer::Error) -> TextError {
        let Some(mark) = error.problem_mark() else {
            let at = self.text.find(|c: char| c.is_control() && !c.is_whitespace()).unwrap_or_default();
            let hint = if self.text[at..].starts_with('\0') { " (UTF-16 needs a byte order mark)" } else { "" };
            return TextError::syntax(self.base + at, format!("invalid YAML: {}{hint}", error.problem()));
        };
        let context = self.offset(error.context_mark().unwrap_or(mark));
        let mut offset = self.offset(mark);
        let problem = if self.text.get(offset - self.base..).is_some_and(|rest| rest.starts_with('\t')) {
            "found a tab where only spaces are allowed"
        } else {
            error.problem()
        };
        // These are noticed long after the line that caused them.
        if offset - self.base >= self.text.len() || problem == "could not find expected ':'" {
            offset = context.min(self.base + self.text.len().saturating_sub(1));
        }
        let during = error
            .context()
            .filter(|context| !context.ends_with("next token"))
            .map(|context| format!(" {context}"))
            .unwrap_or_default();
        TextError { offset, kind: TextErrorKind::Syntax { context }, cause: format!("invalid YAML: {problem}{during}") }
    }

    fn written(&self, bytes: &Range<usize>) -> &str {
        self.text.get(bytes.start - self.base..bytes.end - self.base).unwrap_or_default()
    }

    fn next(&self) -> Next {
        self.open.last().map_or(Next::Element, |open| open.next)
    }

    fn scalar(
        &mut self,
        anchor: Option<&str>,
        tag: Option<&str>,
        text: &mut String,
        style: ScalarStyle,
        bytes: Range<usize>,
    ) -> Result<(), TextError> {
        let refuse = |cause| TextError::syntax(bytes.start, cause);
        let plain = style == ScalarStyle::Plain;
        if plain && self.is_mended && bytes.len() == text.len() {
            *text = self.written(&bytes).replace('\n', " ");
        }
        // libyaml has grown more lenient than the copy in kubectl.
        if plain && self.open.last().is_some_and(|open| open.style == Style::Flow) && text.contains('?') {
            return Err(refuse("invalid YAML: quote a value that holds '?' inside brackets or braces"));
        }
        // Such a key lands in the wrong mapping, where the server refuses it and a reader here would not see it.
        if plain && text.starts_with(NO_BREAK_SPACE) && self.next() == Next::Key {
            return Err(refuse("only spaces may indent a key"));
        }
        let has_escapes = style == ScalarStyle::DoubleQuoted && bytes.len() != text.len() + 2;
        if has_escapes && repair::escapes(self.written(&bytes)).any(|(_, escaped)| escaped == b'/') {
            return Err(refuse(r"invalid YAML: kubectl does not know the escape \/"));
        }
        let resolved = match tag {
            Some(tag) => scalar::resolve_tagged(tag, text).map_err(refuse)?,
            None if plain => scalar::resolve(text),
            None => None,
        };
        if matches!(resolved, Some(Value::Float(value)) if !value.is_finite()) && self.next() != Next::Key {
            return Err(refuse("infinity and NaN cannot be sent as JSON: quote the value"));
        }
        let value = resolved.unwrap_or_else(|| Value::Str(self.tape.store(text)));
        let index = self.tape.slots.len();
        self.tape.check_room(0, self.anchors.slots.len(), bytes.start)?;
        self.tape.push(value, bytes);
        if let Some(name) = anchor {
            self.remember(name.to_owned(), index, 0);
        }
        if plain
            && text == "<<"
            && let Some(open) = self.open.last_mut().filter(|open| open.next == Next::Key)
        {
            open.next = Next::Merge;
            return Ok(());
        }
        self.place(index)
    }

    fn start(&mut self, next: Next, style: Style, anchor: Option<&str>, bytes: Range<usize>) -> Result<(), TextError> {
        if self.next() == Next::Key {
            return Err(TextError::syntax(bytes.start, "a key is a list or a mapping"));
        }
        let depth = self.open.len() + 1;
        self.tape.check_room(depth, self.anchors.slots.len(), bytes.start)?;
        let anchor = anchor.map(str::to_owned);
        if let Some(name) = &anchor {
            self.anchors.by_name.insert(name.clone(), None);
        }
        self.open.push(Open { index: self.tape.slots.len(), next, style, anchor, deepest: depth });
        self.tape.push(if next == Next::Key { Value::Map(0) } else { Value::Seq(0) }, bytes);
        Ok(())
    }

    fn end(&mut self, offset: usize) -> Result<(), TextError> {
        let Some(Open { index, anchor, deepest, .. }) = self.open.pop() else { return Ok(()) };
        self.tape.close(index, offset);
        // An anchor of the same name inside this node came later, and stands.
        if let Some(name) = anchor.filter(|name| matches!(self.anchors.by_name.get(name), Some(None))) {
            self.remember(name, index, deepest - self.open.len());
        }
        self.reach(deepest);
        self.place(index)
    }

    fn reach(&mut self, depth: usize) {
        if let Some(open) = self.open.last_mut() {
            open.deepest = open.deepest.max(depth);
        }
    }

    fn remember(&mut self, name: String, index: usize, levels: usize) {
        let start = self.anchors.slots.len();
        self.anchors.slots.extend_from_slice(&self.tape.slots[index..]);
        self.anchors.by_name.insert(name, Some(Anchor { slots: start..self.anchors.slots.len(), levels }));
    }

    fn alias(&mut self, name: &str, bytes: Range<usize>) -> Result<(), TextError> {
        // The name is left out of these messages, as it may be an unquoted password that begins with `*`.
        let Anchor { slots, levels } = match self.anchors.by_name.get(name) {
            Some(Some(anchor)) => anchor.clone(),
            Some(None) => return Err(TextError::syntax(bytes.start, "an alias stands inside its own anchor")),
            None => return Err(TextError::syntax(bytes.start, "an alias names no anchor above it in its document")),
        };
        let (index, depth) = (self.tape.slots.len(), self.open.len() + levels);
        self.tape.check_room(depth, self.anchors.slots.len() + slots.len(), bytes.start)?;
        let copied = &self.anchors.slots[slots];
        let text_len = |slot: &Slot| match slot.value {
            Value::Str(text) | Value::Key(text, _) => text.len as usize,
            _ => 0,
        };
        self.anchors.aliased_nodes += copied.len() - 1;
        self.anchors.aliased_bytes += copied.iter().map(text_len).sum::<usize>();
        if limits::too_aliased(self.anchors.aliased_nodes, index + copied.len())
            || self.anchors.aliased_bytes > limits::ALIASED_BYTES
        {
            return Err(TextError::syntax(bytes.start, "aliases expand this document past the limit"));
        }
        self.tape.slots.extend_from_slice(copied);
        (self.tape.slots[index].start, self.tape.slots[index].end) = (narrow(bytes.start), narrow(bytes.end));
        self.reach(depth);
        self.place(index)
    }

    /// Gives the finished node at `index` its part in the collection around it.
    #[inline]
    fn place(&mut self, index: usize) -> Result<(), TextError> {
        let Some(open) = self.open.last_mut() else { return Ok(()) };
        match open.next {
            Next::Element => {}
            Next::Value => open.next = Next::Key,
            Next::Merge => {
                open.next = Next::Key;
                return self.merge(index);
            }
            Next::Key => {
                open.next = Next::Value;
                let name = match self.tape.slots[index].value {
                    Value::Str(name) => name,
                    _ => self.name_of_key(index)?,
                };
                self.tape.slots[index].value = Value::Key(name, KeyState::Written);
            }
        }
        Ok(())
    }

    /// Of a key that is not a string.
    #[cold]
    fn name_of_key(&mut self, index: usize) -> Result<Text, TextError> {
        let Slot { value, start, .. } = self.tape.slots[index];
        Ok(self.tape.store(&scalar::key_name(value).map_err(|cause| TextError::syntax(start as usize, cause))?))
    }

    /// Replaces `<<` and its value, at `index`, by that value's entries. They override the keys above them.
    #[cold]
    fn merge(&mut self, index: usize) -> Result<(), TextError> {
        let value = Node::new(self.tape, index);
        let mappings = if value.is_seq() { value.elements().collect() } else { vec![value] };
        if !mappings.iter().all(|mapping| mapping.is_map()) {
            return Err(TextError::syntax(value.start(), "the value of << must be a mapping or a list of mappings"));
        }
        let mut entries = Vec::new();
        // The first of several mappings wins, so it goes last.
        for (key, value) in mappings.iter().rev().flat_map(|mapping| mapping.entries()) {
            let mut slot = self.tape.slots[key.slots().start];
            if let Value::Key(name, _) = slot.value {
                slot.value = Value::Key(name, KeyState::Merged);
            }
            entries.push(slot);
            entries.extend_from_slice(&self.tape.slots[value.slots()]);
        }
        self.tape.slots.truncate(index - 1);
        self.tape.slots.append(&mut entries);
        Ok(())
    }
}
