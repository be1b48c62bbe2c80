//! A view of one value on a tape.

use std::fmt;
use std::ops::Range;

use crate::limits::narrow;
use crate::tape::{KeyState, Slot, Tape, Value};

/// A value as kubectl would send it, with scalars resolved, aliases expanded and overridden keys gone.
///
/// It is a [`serde::Deserializer`] that lends its strings and skips what is ignored at no cost. As in Go, a null
/// field is a missing one, and null read as a string, list or mapping is an empty one.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tape: &'a Tape,
    index: usize,
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({})", self.index)
    }
}

impl Tape {
    /// The top node, unless the piece held only comments.
    pub fn root(&self) -> Option<Node<'_>> {
        (!self.slots.is_empty()).then(|| Node::new(self, 0))
    }
}

impl<'a> Node<'a> {
    pub(crate) fn new(tape: &'a Tape, index: usize) -> Self {
        Self { tape, index }
    }

    /// The value of `key`, if this is a mapping that has it.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The value under several nested keys.
    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The text of a string or a key.
    pub fn as_str(self) -> Option<&'a str> {
        match self.value() {
            Value::Str(text) | Value::Key(text, _) => Some(self.tape.text(text)),
            _ => None,
        }
    }

    /// Whether it is null, as an empty value is.
    pub fn is_null(self) -> bool {
        matches!(self.value(), Value::Null)
    }

    /// The elements of a list. Anything else has none.
    pub fn elements(self) -> impl Iterator<Item = Self> + Clone {
        self.children_in(if self.is_seq() { self.slots() } else { 0..0 })
    }

    /// The keys and values of a mapping, in the order written. Anything else has none.
    pub fn entries(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let mut children = self.children_in(if self.is_map() { self.slots() } else { 0..0 });
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
            .filter(|(key, _)| !matches!(key.value(), Value::Key(_, KeyState::Shadowed)))
    }

    /// The elements of a list, or the keys and values of a mapping in turn, overridden ones included.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.children_in(self.slots())
    }

    /// The nodes one level below the first of these slots.
    fn children_in(self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Self> + Clone {
        let mut next = start + 1;
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self::new(self.tape, next))?;
            next += child.slot().size();
            Some(child)
        })
    }

    pub(crate) fn entry(self, name: &str) -> Option<(Self, Self)> {
        self.entries().find(|(key, _)| matches!(key.value(), Value::Key(text, _) if self.tape.is(text, name)))
    }

    /// The string at `key`, unless it is empty.
    pub(crate) fn text_at(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// This node and every node under it, keys and overridden entries included.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Self> {
        self.slots().map(move |index| Self::new(self.tape, index))
    }

    /// The keys and indices that lead from here to the node at slot `target`, and the last node on that way.
    pub(crate) fn path_to(self, target: u32) -> (Vec<String>, Self) {
        let holds = |node: &Self| node.slots().contains(&(target as usize));
        let (mut path, mut node) = (Vec::new(), self);
        loop {
            let entry = node.entries().find(|(key, value)| holds(key) || holds(value));
            let step = entry.map(|(key, value)| (key.as_str().unwrap_or_default().to_owned(), value));
            let element = || node.elements().enumerate().find(|(_, element)| holds(element));
            let Some((name, child)) = step.or_else(|| element().map(|(at, child)| (at.to_string(), child))) else {
                return (path, node);
            };
            path.push(name);
            node = child;
        }
    }

    pub(crate) fn is_key(self) -> bool {
        matches!(self.value(), Value::Key(..))
    }

    pub(crate) fn is_map(self) -> bool {
        matches!(self.value(), Value::Map(_))
    }

    pub(crate) fn is_seq(self) -> bool {
        matches!(self.value(), Value::Seq(_))
    }

    pub(crate) fn value(self) -> Value {
        self.slot().value
    }

    pub(crate) fn index(self) -> u32 {
        narrow(self.index)
    }

    pub(crate) fn slots(self) -> Range<usize> {
        self.index..self.index + self.slot().size()
    }

    /// Where the node begins in the whole text.
    pub(crate) fn start(self) -> usize {
        self.slot().start as usize
    }

    pub(crate) fn end(self) -> usize {
        self.slot().end as usize
    }

    fn slot(self) -> &'a Slot {
        &self.tape.slots[self.index]
    }
}
