//! Standard error. When it is full or closed there is nowhere left to say so, and the exit code must not change.

use std::fmt::Display;
use std::io::{self, Write};

use crate::table::Inert;

/// Writes one line, which may hold anyone's text.
pub fn line(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", Inert(text));
}

/// Writes one line that begins with `warning:`.
pub fn warn(text: impl Display) {
    line(format_args!("warning: {text}"));
}
