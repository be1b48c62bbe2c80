//! Why input could not be read.

use std::fmt::{self, Display, Write};

use serde::de::{Expected, Unexpected};

/// Input that cannot be read. It never quotes a Secret's or a ConfigMap's value.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The path as the user gave it.
    pub file: String,
    /// Absent when the file as a whole could not be read.
    pub line: Option<u32>,
    /// What went wrong.
    pub cause: String,
}

impl Error {
    pub(crate) fn in_file(file: &str, cause: impl Display) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.to_string() }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_visibly(f, &self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        f.write_str(": ")?;
        write_visibly(f, &self.cause)
    }
}

/// Escapes control characters, which a terminal would obey.
fn write_visibly(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    for character in text.chars() {
        if character.is_control() {
            write!(f, "{}", character.escape_debug())?;
        } else {
            f.write_char(character)?;
        }
    }
    Ok(())
}

/// An object that does not have the shape its reader wants. [`serde::de::Error::custom`] makes one.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    pub(crate) message: String,
    /// The innermost node that was being read.
    pub(crate) slot: Option<u32>,
}

impl ReadError {
    pub(crate) fn or_at(mut self, slot: u32) -> Self {
        self.slot.get_or_insert(slot);
        self
    }
}

impl serde::de::Error for ReadError {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: message.to_string(), slot: None }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        const LONGEST_QUOTED: usize = 60;
        let found = match found {
            Unexpected::Unit => "null".to_owned(),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a mapping".to_owned(),
            Unexpected::Str(text) if text.len() > LONGEST_QUOTED => "a string".to_owned(),
            other => format!("the {other}"),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list",
            "a borrowed string" => "a string",
            "i32" | "i64" | "u32" | "u64" => "a whole number",
            name if name == "a map" || name.starts_with("struct ") => "a mapping",
            name => name,
        };
        Self::custom(format_args!("expected {expected}, found {found}"))
    }
}

/// Why a file in a folder is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipReason {
    /// It does not try to be a manifest.
    NotAManifest,
    /// It has placeholders that something is meant to fill.
    Template,
    /// It is meant to be merged into another object.
    Patch,
}

/// A failure at a byte of a text, before that text's name and line are looked up.
#[derive(Debug)]
pub(crate) struct TextError {
    pub offset: usize,
    pub kind: TextErrorKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextErrorKind {
    /// The text could not be parsed. `context` is where the unfinished construct began.
    Syntax { context: usize },
    /// It parsed, and is a broken manifest.
    Invalid,
    /// It is something that a folder may hold beside its manifests.
    Skippable(SkipReason),
}

impl TextError {
    pub fn syntax(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, kind: TextErrorKind::Syntax { context: offset }, cause: cause.into() }
    }

    pub fn invalid(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, kind: TextErrorKind::Invalid, cause: cause.into() }
    }

    pub fn skippable(offset: usize, reason: SkipReason, cause: impl Into<String>) -> Self {
        Self { offset, kind: TextErrorKind::Skippable(reason), cause: cause.into() }
    }

    pub fn is_syntax(&self) -> bool {
        matches!(self.kind, TextErrorKind::Syntax { .. })
    }
}
