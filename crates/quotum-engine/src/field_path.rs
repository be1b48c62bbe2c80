//! Where a value stands in a manifest.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::Name;

/// One step down into a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathStep<'a> {
    /// The field of a mapping.
    Key(&'a str),
    /// The item of a list.
    Index(usize),
}

#[derive(Clone, Debug)]
enum OwnedStep {
    Key(Name),
    Index(usize),
}

/// A path of keys and indices, such as `spec.containers[0].resources`. The empty one is the object as a whole.
#[derive(Clone, Debug, Default)]
pub struct FieldPath {
    /// The first keys, with dots between them. Most paths are no more than this, and so allocate nothing.
    fields: &'static str,
    rest: Vec<OwnedStep>,
}

impl FieldPath {
    /// The object as a whole.
    pub const ROOT: FieldPath = FieldPath::of("");

    /// From the names of fields with dots between them, such as `spec.template`.
    pub const fn of(fields: &'static str) -> FieldPath {
        FieldPath { fields, rest: Vec::new() }
    }

    /// Reads a path as the server's validation writes it: `spec.limits[0].max[example.com/gpu]`.
    pub fn parse(text: &str) -> FieldPath {
        let mut path = FieldPath::ROOT;
        for piece in text.split(']') {
            let (fields, subscript) = piece.split_once('[').unwrap_or((piece, ""));
            for field in fields.split('.').filter(|field| !field.is_empty()) {
                path = path.key(field);
            }
            if !subscript.is_empty() {
                path = subscript.parse().map_or_else(|_| path.key(subscript), |index| path.index(index));
            }
        }
        path
    }

    fn extended(&self, step: OwnedStep) -> FieldPath {
        let mut rest = Vec::with_capacity(self.rest.len() + 1);
        rest.extend_from_slice(&self.rest);
        rest.push(step);
        FieldPath { fields: self.fields, rest }
    }

    /// The path to a field of the mapping that is here. The key may have dots in it.
    pub fn key(&self, key: &str) -> FieldPath {
        self.extended(OwnedStep::Key(key.into()))
    }

    /// The path to an item of the list that is here.
    pub fn index(&self, index: usize) -> FieldPath {
        self.extended(OwnedStep::Index(index))
    }

    /// From the top of the object down.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = PathStep<'_>> + Clone {
        let fields = self.fields.split_terminator('.').map(PathStep::Key);
        fields.chain(self.rest.iter().map(|step| match step {
            OwnedStep::Key(key) => PathStep::Key(key),
            OwnedStep::Index(index) => PathStep::Index(*index),
        }))
    }

    /// The key that it ends with, if it ends with one.
    pub fn last_key(&self) -> Option<&str> {
        match self.steps().next_back()? {
            PathStep::Key(key) => Some(key),
            PathStep::Index(_) => None,
        }
    }

    /// Whether it leads to `outer`, or to something within that.
    pub fn starts_with(&self, outer: &FieldPath) -> bool {
        let mut steps = self.steps();
        outer.steps().all(|step| steps.next() == Some(step))
    }

    /// Whether it goes through a field of this name.
    pub fn has_key(&self, key: &str) -> bool {
        self.steps().any(|step| step == PathStep::Key(key))
    }

    /// Each step as text, for what looks paths up in a document.
    pub fn texts(&self) -> Vec<Name> {
        self.steps().map(|step| compact_str::format_compact!("{step}")).collect()
    }

    /// Sets the value here in a document, and makes the mappings on the way. The index after a list's last adds an item.
    pub fn set_in(&self, document: &mut Value, value: Value) -> Option<()> {
        let mut place = document;
        for step in self.steps() {
            place = match step {
                PathStep::Key(key) if place.is_object() || place.is_null() => &mut place[key],
                PathStep::Key(_) => return None,
                PathStep::Index(index) => {
                    let items = place.as_array_mut()?;
                    if index == items.len() {
                        items.push(Value::Null);
                    }
                    items.get_mut(index)?
                }
            };
        }
        *place = value;
        Some(())
    }

    /// As a JSON pointer, such as `/spec/hard/count~1pods`.
    pub fn pointer(&self) -> String {
        self.steps().flat_map(|step| ["/".into(), step.to_string().replace('~', "~0").replace('/', "~1")]).collect()
    }
}

impl PartialEq for FieldPath {
    fn eq(&self, other: &FieldPath) -> bool {
        self.steps().eq(other.steps())
    }
}

impl Eq for FieldPath {}

impl<'a> FromIterator<PathStep<'a>> for FieldPath {
    fn from_iter<I: IntoIterator<Item = PathStep<'a>>>(steps: I) -> FieldPath {
        let owned = steps.into_iter().map(|step| match step {
            PathStep::Key(key) => OwnedStep::Key(key.into()),
            PathStep::Index(index) => OwnedStep::Index(index),
        });
        FieldPath { fields: "", rest: owned.collect() }
    }
}

impl fmt::Display for PathStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PathStep::Key(key) => f.write_str(key),
            PathStep::Index(index) => write!(f, "{index}"),
        }
    }
}

/// As the server's validation writes it.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.rest.is_empty() {
            return f.write_str(self.fields);
        }
        for (position, step) in self.steps().enumerate() {
            match step {
                PathStep::Key(key) if !key.contains('.') => write!(f, "{}{key}", if position == 0 { "" } else { "." })?,
                _ => write!(f, "[{step}]")?,
            }
        }
        Ok(())
    }
}

/// As a list of strings, indices too.
impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.texts())
    }
}
