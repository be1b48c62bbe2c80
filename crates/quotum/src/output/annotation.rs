//! A finding as CI systems want it: plain lines, tied to a file in the repository.

use std::fs;
use std::path::Path;

use quotum_plan::{At, Finding, Place};

use super::{Position, remarks};
use crate::input::Files;
use crate::table::Inert;

/// A line of a file, with the path relative to the working folder if it lies under it.
pub struct Anchor {
    pub path: String,
    pub line: u32,
}

/// A place in rendered or piped text is anchored in its template, since no reviewer can open the text itself.
pub fn anchor(files: &Files, place: &Place) -> Option<Anchor> {
    let Position { file, line, template } = Position::of(files, place);
    let (path, line) = match (file.filter(|file| Path::new(file).exists()), template) {
        (Some(file), _) => (file, line),
        (None, template) => (template?, line_in_template(template?, place)),
    };
    let path = Path::new(path);
    let relative = path.is_absolute().then(std::env::current_dir).and_then(|here| path.strip_prefix(here.ok()?).ok());
    let path = relative.or_else(|| path.strip_prefix(".").ok()).unwrap_or(path);
    Some(Anchor { path: path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), line: line.unwrap_or(1) })
}

/// The line that writes the place's field, if only one does.
fn line_in_template(template: &str, place: &Place) -> Option<u32> {
    let At::Field(_, path) = &place.at else { return None };
    let key = format!("{}:", path.last_key().unwrap_or("kind"));
    // The name comes from a comment in the input, so it may be that of a device.
    let text = Path::new(template).is_file().then(|| fs::read_to_string(template).ok())??;
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| line.trim_start_matches([' ', '-']).starts_with(&key));
    lines.next().filter(|_| lines.next().is_none()).map(|(number, _)| number)
}

/// The message, then the server's words, the notes and the fixes, a line each.
pub fn full_text(finding: &Finding) -> String {
    let remarks = remarks(finding).map(|(name, text)| format!("\n{name}: {}", Inert(text)));
    std::iter::once(Inert(&finding.message).to_string()).chain(remarks).collect()
}
