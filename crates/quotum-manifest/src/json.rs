//! Reads JSON through serde_json: onto a tape, or just far enough to find a list's items.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::TextError;
use crate::scalar;
use crate::tape::{KeyState, Tape, Value};

/// Parses the one value in `text[bytes]`.
pub(crate) fn parse(text: &str, bytes: Range<usize>, tape: &mut Tape) -> Result<(), TextError> {
    tape.clear();
    let mut builder = Builder { tape, text, offset: bytes.start, depth: 0, past_limit: None };
    let outcome = (&mut builder).deserialize(&mut serde_json::Deserializer::from_str(&text[bytes.clone()]));
    outcome.map_err(|error| builder.past_limit.unwrap_or_else(|| locate(text, bytes.start, &error)))
}

/// What is read of a top-level value to tell whether it is a list.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Envelope<'t> {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    #[serde(borrow)]
    pub items: Option<Vec<&'t RawValue>>,
}

/// Skims the value that begins at byte `start`, and tells where it ends.
pub(crate) fn skim(text: &str, start: usize) -> Result<(Envelope<'_>, usize), TextError> {
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
    match values.next() {
        Some(Ok(envelope)) if text[start..].starts_with('{') => Ok((envelope, start + values.byte_offset())),
        _ => Ok((Envelope::default(), end_of_value(text, start)?)),
    }
}

pub(crate) fn end_of_value(text: &str, start: usize) -> Result<usize, TextError> {
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    values.next().transpose().map_err(|error| locate(text, start, &error))?;
    Ok(start + values.byte_offset())
}

/// The bytes of `text` that `part` was borrowed from.
pub(crate) fn bytes_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn locate(text: &str, start: usize, error: &serde_json::Error) -> TextError {
    let lines_before: usize = text[start..].split_inclusive('\n').take(error.line().max(1) - 1).map(str::len).sum();
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(message.as_str(), |(problem, _)| problem);
    let offset = start + lines_before + error.column().saturating_sub(1);
    TextError::syntax(offset.min(text.len() - 1), format!("invalid JSON: {problem}"))
}

struct Builder<'b> {
    tape: &'b mut Tape,
    text: &'b str,
    /// The end of the last string that the parser lent, which is all it tells of positions.
    offset: usize,
    depth: usize,
    past_limit: Option<TextError>,
}

impl Builder<'_> {
    fn push<E: de::Error>(&mut self, value: Value, length: usize) -> Result<(), E> {
        if let Err(past_limit) = self.tape.check_room(self.depth, 0, self.offset) {
            self.past_limit = Some(past_limit);
            return Err(E::custom("past a limit"));
        }
        self.tape.push(value, self.offset..self.offset + length);
        self.offset += length;
        Ok(())
    }

    fn collect<E: de::Error>(&mut self, empty: Value, fill: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        let index = self.tape.slots.len();
        self.depth += 1;
        self.push(empty, 0)?;
        fill(self)?;
        self.depth -= 1;
        if let Some(first) = self.tape.slots.get(index + 1) {
            self.tape.slots[index].start = first.start;
        }
        self.tape.close(index, self.offset);
        Ok(())
    }
}

impl<'t> DeserializeSeed<'t> for &mut Builder<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'t>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'t> Visitor<'t> for &mut Builder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.push(Value::Null, 0)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.push(Value::Bool(value), 0)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.push(Value::Int(value), 0)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.push(scalar::whole(value), 0)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.push(scalar::number(value), 0)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        let stored = self.tape.store(value);
        self.push(Value::Str(stored), 0)
    }

    fn visit_borrowed_str<E: de::Error>(self, value: &'t str) -> Result<(), E> {
        self.offset = bytes_of(self.text, value).start - 1;
        let stored = self.tape.store(value);
        self.push(Value::Str(stored), value.len() + 2)
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut elements: A) -> Result<(), A::Error> {
        self.collect(Value::Seq(0), |builder| {
            while elements.next_element_seed(&mut *builder)?.is_some() {}
            Ok(())
        })
    }

    fn visit_map<A: MapAccess<'t>>(self, mut entries: A) -> Result<(), A::Error> {
        self.collect(Value::Map(0), |builder| {
            while entries.next_key_seed(&mut *builder)?.is_some() {
                if let Some(key) = builder.tape.slots.last_mut()
                    && let Value::Str(name) = key.value
                {
                    key.value = Value::Key(name, KeyState::Written);
                }
                entries.next_value_seed(&mut *builder)?;
            }
            Ok(())
        })
    }
}
