//! A finding as CI systems want it: plain lines, tied to a file in the repository.

use std::fs;
use std::path::Path;

use quotum_gitops::Failure;
use quotum_plan::{At, Place};

use super::{Entry, Position, Report, remarks, shown_places};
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
    Some(anchor_in(path, line))
}

/// The first of a finding's places that is in a file, or else the file that its application is made from.
pub fn main_anchor(report: &Report, entry: Entry) -> Option<Anchor> {
    let files = entry.cluster.files();
    let places = &entry.finding.places;
    shown_places(entry.finding).iter().find_map(|place| anchor(files, place)).or_else(|| {
        let position = places.iter().filter_map(Place::object).find_map(|id| files.applications[id])?;
        let application = &report.checked().repository.current.applications[position];
        let declaring = application.declared_by.as_ref().map(|it| (it.file.clone(), it.line));
        let own = application.files.first().map(|file| (quotum_gitops::name_of(file), None));
        let (file, line) = declaring.into_iter().chain(own).find(|(file, _)| Path::new(file).is_file())?;
        Some(anchor_in(&file, line))
    })
}

/// A failure in rendered text is anchored in the file that the text came from, if it names one.
pub fn failure_anchor(failure: &Failure) -> Option<Anchor> {
    let (file, line) =
        failure.file.strip_suffix(" (rendered)").map_or((&*failure.file, failure.line), |file| (file, None));
    Path::new(file).is_file().then(|| anchor_in(file, line))
}

/// The cause, and then what is not checked because of it.
pub fn failure_text(failure: &Failure) -> String {
    let subject = failure.application.as_ref().unwrap_or(&failure.file);
    format!("{}\nnote: {} is not checked", Inert(&failure.cause), Inert(subject))
}

pub fn anchor_in(path: &str, line: Option<u32>) -> Anchor {
    let path = Path::new(path);
    let relative = path.is_absolute().then(std::env::current_dir).and_then(|here| path.strip_prefix(here.ok()?).ok());
    let path = relative.or_else(|| path.strip_prefix(".").ok()).unwrap_or(path);
    Anchor { path: path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), line: line.unwrap_or(1) }
}

/// The line that writes the place's field, if only one does.
fn line_in_template(template: &str, place: &Place) -> Option<u32> {
    let At::Field(_, path) = &place.at else { return None };
    let key = format!("{}:", path.last_key().unwrap_or("kind"));
    // The name comes from a comment in the input, so it may be that of a device.
    if !Path::new(template).is_file() {
        return None;
    }
    let text = fs::read_to_string(template).ok()?;
    // In flow style a key follows a brace or a comma.
    let writes_key =
        |line: &str| line.split(['{', ',']).any(|part| part.trim_start_matches([' ', '-']).starts_with(&key));
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| writes_key(line));
    let (number, _) = lines.next()?;
    lines.next().is_none().then_some(number)
}

/// The message, then the server's words, the notes and the fixes, a line each.
pub fn full_text(entry: Entry) -> String {
    // A finding that points at an overlay or at values still names the file that declares its object.
    let template = if entry.finding.places[0].object().is_none() { entry.template() } else { None };
    let remarks = template
        .map(|file| ("from", file))
        .into_iter()
        .chain(remarks(entry.finding))
        .map(|(name, text)| format!("\n{name}: {}", Inert(text)));
    std::iter::once(Inert(entry.headline()).to_string()).chain(remarks).collect()
}
