//! What loading hands to its caller.

use crate::{Node, SkipReason};

/// Where an object was read. Origins sort in input order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub(crate) source: u32,
    /// The first byte of its piece.
    pub(crate) piece: u32,
    pub(crate) slot: u32,
    /// The line of the object's `kind:`.
    pub line: u32,
}

/// One object, for as long as the caller's reader runs.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// The object's own, or that of its list.
    pub api_version: &'a str,
    /// The object's own, or that of its list's items.
    pub kind: &'a str,
    /// An item of a typed list may lack `apiVersion` and `kind` here.
    pub node: Node<'a>,
    /// Where it was read.
    pub origin: Origin,
}

/// What was read from some inputs.
#[derive(Debug)]
pub struct Loaded<T> {
    /// In input order, with lists flattened.
    pub items: Vec<T>,
    /// Of each item.
    pub origins: Vec<Origin>,
    /// The files of folders that were left out.
    pub skipped: Vec<Skipped>,
    /// The named inputs that hold nothing but white space.
    pub blank: Vec<String>,
    /// The text that kubectl would ignore.
    pub oddities: Vec<Oddity>,
}

impl<T> Default for Loaded<T> {
    fn default() -> Self {
        Loaded { items: Vec::new(), origins: Vec::new(), skipped: Vec::new(), blank: Vec::new(), oddities: Vec::new() }
    }
}

impl<T> Loaded<T> {
    /// Adds what was read later.
    pub fn append(&mut self, mut later: Loaded<T>) {
        // One file may hold a whole fleet, which is not worth copying.
        if self.items.is_empty() {
            self.items = later.items;
        } else {
            self.items.append(&mut later.items);
        }
        self.origins.append(&mut later.origins);
        self.skipped.append(&mut later.skipped);
        self.blank.append(&mut later.blank);
        self.oddities.append(&mut later.oddities);
    }
}

/// A file in a folder that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// As it was found.
    pub path: String,
    /// Why it was left out.
    pub reason: SkipReason,
}

/// Text that kubectl ignores without a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Oddity {
    /// The object that it is in or follows, or else its document.
    pub origin: Origin,
    /// The line on which it begins.
    pub line: u32,
    /// What is ignored.
    pub kind: OddityKind,
}

/// What kubectl ignores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OddityKind {
    /// This key overrides one of the same name above it.
    DuplicateKey(String),
    /// The same, for a key that may be a line of a Secret's or ConfigMap's text, and so is not named.
    DuplicateInSecret,
    /// The document has ended, at `...` or by its indentation, and no `---` begins another.
    DroppedText,
}
