//! One parsed piece, as a flat array of nodes in document order.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::TextError;
use crate::limits::{self, narrow};

/// A string in [`Tape::strings`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Text {
    start: u32,
    pub len: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyState {
    Written,
    /// Brought in by `<<`.
    Merged,
    /// Overridden by a later key of the same name.
    Shadowed,
}

/// A collection is followed by the given number of slots: its elements, or its keys and values in turn.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Text),
    Key(Text, KeyState),
    Seq(u32),
    Map(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub value: Value,
    /// The node's bytes in the whole text. The JSON parser only tells them for strings without escapes.
    pub start: u32,
    pub end: u32,
}

impl Slot {
    /// How many slots the node takes, with its descendants.
    pub fn size(&self) -> usize {
        match self.value {
            Value::Seq(descendants) | Value::Map(descendants) => 1 + descendants as usize,
            _ => 1,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tape {
    pub slots: Vec<Slot>,
    strings: String,
    /// The keys that override one written above them.
    pub duplicates: Vec<Slot>,
    /// Where text follows that kubectl never reads.
    pub dropped: Option<usize>,
    /// The keys of the mapping being closed, kept for its allocation.
    keys: Vec<(usize, Text)>,
}

impl Tape {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.strings.clear();
        self.duplicates.clear();
        self.dropped = None;
    }

    pub fn store(&mut self, text: &str) -> Text {
        let start = narrow(self.strings.len());
        self.strings.push_str(text);
        Text { start, len: narrow(text.len()) }
    }

    pub fn text(&self, text: Text) -> &str {
        &self.strings[text.start as usize..][..text.len as usize]
    }

    pub fn is(&self, text: Text, other: &str) -> bool {
        text.len as usize == other.len() && self.text(text) == other
    }

    pub fn push(&mut self, value: Value, bytes: Range<usize>) {
        self.slots.push(Slot { value, start: narrow(bytes.start), end: narrow(bytes.end) });
    }

    /// Checks the limits on a node that reaches `depth`, with `more` slots beside those on the tape.
    pub fn check_room(&self, depth: usize, more: usize, offset: usize) -> Result<(), TextError> {
        if depth > limits::DEPTH {
            return Err(TextError::syntax(offset, format!("nested deeper than the limit of {} levels", limits::DEPTH)));
        }
        if self.slots.len() + more > limits::OBJECT_NODES {
            let cause = format!("more than the limit of {} keys and values in one object", limits::OBJECT_NODES);
            return Err(TextError::syntax(offset, cause));
        }
        Ok(())
    }

    /// Ends the collection at slot `index`, which holds every slot after it.
    pub fn close(&mut self, index: usize, end: usize) {
        let descendants = narrow(self.slots.len() - index - 1);
        let slot = &mut self.slots[index];
        slot.end = narrow(end);
        if let Value::Seq(_) = slot.value {
            slot.value = Value::Seq(descendants);
        } else {
            slot.value = Value::Map(descendants);
            self.shadow_repeated_keys(index);
        }
    }

    /// The last of several keys with one name wins, with no deep merge.
    fn shadow_repeated_keys(&mut self, map: usize) {
        const FEW: usize = 24;
        self.keys.clear();
        // Keys that differ in length or in their last byte mostly get different bits, and then need no comparing.
        let (mut index, mut bits) = (map + 1, 0_u64);
        while let Some(Slot { value: Value::Key(name, _), .. }) = self.slots.get(index) {
            self.keys.push((index, *name));
            let last_byte = self.text(*name).bytes().next_back().unwrap_or_default();
            bits |= 1 << ((name.len + 5 * u32::from(last_byte)) % u64::BITS);
            index += 1 + self.slots[index + 1].size();
        }
        if bits.count_ones() as usize == self.keys.len() {
            return;
        }
        let mut repeats = Vec::new();
        if self.keys.len() <= FEW {
            for (count, &(later, name)) in self.keys.iter().enumerate().skip(1) {
                let same = |other: Text| other.len == name.len && self.text(other) == self.text(name);
                repeats.extend(self.keys[..count].iter().rfind(|key| same(key.1)).map(|key| (key.0, later)));
            }
        } else {
            let mut seen = FxHashMap::default();
            for &(later, name) in &self.keys {
                repeats.extend(seen.insert(self.text(name), later).map(|earlier| (earlier, later)));
            }
        }
        for (earlier, later) in repeats {
            if let Value::Key(name, state) = self.slots[earlier].value {
                self.slots[earlier].value = Value::Key(name, KeyState::Shadowed);
                if state == KeyState::Written {
                    self.duplicates.push(self.slots[later]);
                }
            }
        }
    }
}
