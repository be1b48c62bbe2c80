//! Columns as kubectl prints them, and the formats that go with them.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use anstyle::Style;
use serde::Serialize;
use tabwriter::TabWriter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Wide,
    Json,
    Yaml,
}

impl Format {
    pub fn is_data(self) -> bool {
        matches!(self, Format::Json | Format::Yaml)
    }

    /// Writes YAML if that is the format, and JSON otherwise.
    pub fn write_data(self, out: &mut dyn Write, data: &impl Serialize) -> io::Result<()> {
        if self == Format::Yaml {
            let yaml = serde_saphyr::to_string(data).map_err(io::Error::other)?;
            // The YAML writer has no escapes for what reorders text. JSON has them, and is YAML too.
            if !yaml.chars().any(|c| c != '\n' && steers(c)) {
                return out.write_all(yaml.as_bytes());
            }
        }
        let mut out = json_writer(out);
        serde_json::to_writer_pretty(&mut out, data)?;
        writeln!(out).and_then(|()| out.flush())
    }
}

/// Where to serialize JSON: it escapes what [`steers`], and buffers, since the serializer writes a few bytes at a time.
pub fn json_writer(out: &mut dyn Write) -> impl Write {
    io::BufWriter::with_capacity(1 << 16, JsonEscaper(out))
}

/// Takes whole characters. Those that it escapes can only stand in strings, as line breaks there are escaped already.
struct JsonEscaper<'a>(&'a mut dyn Write);

impl Write for JsonEscaper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const DELETE: u8 = 0x7f;
        if bytes.iter().copied().max() < Some(DELETE) {
            self.0.write_all(bytes)?;
            return Ok(bytes.len());
        }
        let mut text = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, steering)) = text.char_indices().find(|(_, c)| *c != '\n' && steers(*c)) {
            write!(self.0, "{}\\u{:04x}", &text[..at], u32::from(steering))?;
            text = &text[at + steering.len_utf8()..];
        }
        self.0.write_all(text.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Someone else's text, with whatever would steer a terminal or break a line spelled out.
pub struct Inert<T>(pub T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        struct Escaping<'a, 'b>(&'a mut fmt::Formatter<'b>);
        impl fmt::Write for Escaping<'_, '_> {
            fn write_str(&mut self, mut text: &str) -> fmt::Result {
                while let Some((at, steering)) = text.char_indices().find(|(_, c)| steers(*c)) {
                    write!(self.0, "{}{}", &text[..at], steering.escape_default())?;
                    text = &text[at + steering.len_utf8()..];
                }
                self.0.write_str(text)
            }
        }
        write!(Escaping(f), "{}", self.0)
    }
}

/// Control characters, and those that reorder text.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A value, or a dash for none.
pub struct OrDash<T>(pub Option<T>);

impl<T: Display> Display for OrDash<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("-"),
        }
    }
}

pub struct Table {
    text: String,
    indent: &'static str,
    is_row_open: bool,
}

impl Table {
    pub fn new(indent: &'static str) -> Self {
        Table { text: String::new(), indent, is_row_open: false }
    }

    pub fn cell(&mut self, value: impl Display) -> &mut Self {
        self.styled(Style::new(), value)
    }

    pub fn cells(&mut self, values: impl IntoIterator<Item = impl Display>) -> &mut Self {
        values.into_iter().fold(self, Table::cell)
    }

    pub fn styled(&mut self, style: Style, value: impl Display) -> &mut Self {
        self.text.push_str(if self.is_row_open { "\t" } else { self.indent });
        self.is_row_open = true;
        let _ = write!(self.text, "{style}{}{style:#}", Inert(value));
        self
    }

    pub fn end_row(&mut self) {
        self.text.push('\n');
        self.is_row_open = false;
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        let mut columns = TabWriter::new(Vec::new()).padding(3).ansi(self.text.contains('\x1b'));
        columns.write_all(self.text.as_bytes())?;
        let aligned = columns.into_inner().map_err(|error| io::Error::other(error.to_string()))?;
        aligned.split_inclusive(|byte| *byte == b'\n').try_for_each(|line| {
            out.write_all(line.trim_ascii_end())?;
            out.write_all(b"\n")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_break_its_row_or_steer_the_terminal() {
        let mut table = Table::new("");
        table.cells(["NAME", "N"]).end_row();
        table.cells(["a\tb\n\x1b[2J\u{202e}é", "1"]).end_row();
        let mut out = Vec::new();
        table.write(&mut out).unwrap();
        let expected = "NAME                       N\na\\tb\\n\\u{1b}[2J\\u{202e}é   1\n";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
