//! Quotes the line of a field, and never a Secret's or a ConfigMap's value.

use std::ops::Range;

use crate::piece::{Piece, Syntax};
use crate::{Node, json};

/// The most bytes shown of a field, and of its line on either side of it.
const FIELD_BYTES: usize = 80;
const CONTEXT_BYTES: usize = 60;

/// One line of a source, or a window of it with `…` where it is cut.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// The number of the line, from 1.
    pub line: u32,
    /// The character of the source line at which the field begins, from 1.
    pub column: u32,
    /// The line, or the part of it that may be shown.
    pub text: String,
    /// The bytes of `key: value` in `text`, or of the key alone where the value is private or on other lines.
    pub span: Range<usize>,
}

/// Whether a Secret or a ConfigMap is anywhere in `object`. An item of a typed list names no kind, so it may be one.
pub(crate) fn may_hold_secrets(object: Node<'_>) -> bool {
    object.get("kind").is_none()
        || object.descendants().any(|node| matches!(node.as_str(), Some("Secret" | "ConfigMap")))
}

/// The first step of `path` under which such an object keeps values. kubectl copies them into an annotation.
pub(crate) fn private_step(path: &[impl AsRef<str>]) -> Option<usize> {
    path.iter().position(|step| matches!(step.as_ref(), "data" | "stringData" | "binaryData" | "annotations"))
}

/// Where the keys of `object` begin that may be lines of private text which lost their indentation: those after block
/// text, and those inside a value that should have been text.
pub(crate) fn private_keys(text: &str, object: Node<'_>) -> Vec<usize> {
    const OWN_KEYS: [&str; 8] = ["apiVersion", "binaryData", "data", "kind", "metadata", "name", "stringData", "type"];
    if !may_hold_secrets(object) {
        return Vec::new();
    }
    let nodes = || object.descendants();
    let is_block =
        |node: &Node| !node.is_key() && node.as_str().is_some() && text[node.start()..].starts_with(['|', '>']);
    let mut private: Vec<Node> = nodes().skip_while(|node| !is_block(node)).collect();
    for (key, section) in nodes().zip(nodes().skip(1)) {
        if key.is_key() && private_step(key.as_str().as_slice()).is_some() {
            for value in section.children() {
                private.extend(value.descendants().skip(1));
            }
        }
    }
    private.retain(|node| node.is_key() && node.as_str().is_some_and(|key| !OWN_KEYS.contains(&key)));
    private.into_iter().map(Node::start).collect()
}

/// Quotes the field at `path` in `object`, or its deepest ancestor that exists. The object itself is its `kind`.
/// `root` is the value of the whole piece, which is another when the object is an item of a list.
pub(crate) fn quote(text: &str, piece: &Piece, root: Node<'_>, object: Node<'_>, path: &[&str]) -> Excerpt {
    let is_root = root.index() == object.index();
    let (key, value, depth) = descend(object, path);
    let guarded = may_hold_secrets(object);
    let steps = [&path[..depth], key.and_then(Node::as_str).as_slice()].concat();
    let is_private = guarded && (private_step(&steps).is_some() || value.is_map() || value.is_seq());
    let start = key.unwrap_or(value).start();
    let key_end = key.map_or(start, Node::end);
    let bytes = piece.bytes();
    let line_start = text[bytes.start..start].rfind(['\n', '\r']).map_or(bytes.start, |at| bytes.start + at + 1);
    let line_end = text[start..bytes.end].find(['\n', '\r']).map_or(bytes.end, |at| start + at);
    let value_end = match (piece.syntax, key, text[key_end..].trim_start().strip_prefix(':')) {
        (Syntax::Json, Some(_), Some(rest)) => json::end_of_value(text, text.len() - rest.len()).unwrap_or(key_end),
        _ => value.end(),
    };
    let end = if is_private || !(key_end..=line_end).contains(&value_end) { key_end } else { value_end };
    let end = text.floor_char_boundary(end.min(line_end).min(start + FIELD_BYTES));

    // In flow style a line holds other fields too, and in a list other objects.
    let last = if piece.syntax == Syntax::Json { line_end } else { line_end.min(object.end()).max(end) };
    let before = &text[line_start..start];
    let is_indentation = before.len() <= CONTEXT_BYTES && before.chars().all(|c| matches!(c, ' ' | '\t' | '-'));
    let shown = if guarded || !is_root {
        let colon = usize::from(end == key_end && text[end..line_end].starts_with(':'));
        (if is_indentation { line_start } else { start })..end + colon
    } else {
        let first = text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES));
        first.max(line_start)..text.floor_char_boundary(end + CONTEXT_BYTES).min(last)
    };
    let position = piece.start.advance(text, start);
    let opening = if position.column as usize > text[shown.start..start].chars().count() + 1 { "…" } else { "" };
    let closing = if matches!(text[shown.end..line_end].trim(), "" | ",") { "" } else { "…" };
    let span_start = opening.len() + start - shown.start;
    Excerpt {
        line: position.line,
        column: position.column,
        text: [opening, &text[shown], closing].concat(),
        span: span_start..span_start + end - start,
    }
}

/// The key and the value that `path` leads to, and how many of its steps exist.
fn descend<'a>(object: Node<'a>, path: &[&str]) -> (Option<Node<'a>>, Node<'a>, usize) {
    let (mut key, mut value, mut depth) = (None, object, 0);
    for step in path {
        if let Some(entry) = value.entry(step) {
            (key, value) = (Some(entry.0), entry.1);
        } else if let Some(element) = step.parse().ok().and_then(|index| value.elements().nth(index)) {
            (key, value) = (None, element);
        } else {
            break;
        }
        depth += 1;
    }
    // A mapping with no key of its own is shown by one of its entries.
    if key.is_none() {
        let kind = if depth == 0 { value.entry("kind") } else { None };
        if let Some((first, inner)) = kind.or_else(|| value.entries().next()) {
            return (Some(first), inner, depth);
        }
    }
    (key, value, depth)
}
