//! The report of `check`, one file a format.

mod excerpts;
mod json;
mod text;

use std::io::{self, Write};

use quotum_manifest::SkipReason;
use quotum_plan::{At, Outcome, Place, Severity, count_of, list_of};

pub use excerpts::write_finding;

use crate::input::Files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub struct Report<'a> {
    pub outcome: &'a Outcome<'a>,
    pub files: &'a Files,
    /// Whether a report for people is never cut short.
    pub shows_all: bool,
}

/// Where a place is in the user's files.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Position<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Report<'a> {
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Json => json::write(self, out),
        }
    }

    pub fn position(&self, place: &'a Place) -> Position<'a> {
        match &place.at {
            At::File { name, line } => Position { file: Some(name), line: *line },
            At::Field(object, path) => self.files.origin(*object).map_or_else(Position::default, |origin| {
                let path: Vec<&str> = path.iter().map(quotum_engine::Name::as_str).collect();
                let line = if path.is_empty() { origin.line } else { self.files.sources.locate(origin, &path).line };
                Position { file: Some(self.files.sources.name(origin)), line: Some(line) }
            }),
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.outcome.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The one line that sums it up, as a verdict and what follows its colon.
    pub fn verdict(&self) -> (&'static str, String) {
        let outcome = self.outcome;
        let counts =
            [Severity::Error, Severity::Warning, Severity::Note].map(|severity| (self.count(severity), severity));
        let mut parts = vec![format!("{} checked", count_of(outcome.scenario.input().count(), "object"))];
        parts.extend(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, severity)| count_of(*count, severity.as_str())),
        );
        let others = self.files.skipped.iter().filter(|file| file.reason == SkipReason::NotAManifest).count();
        parts.extend((others > 0).then(|| format!("{} skipped", count_of(others, "other file"))));
        let mut details = parts.join(", ");
        if !outcome.left_out.is_empty() {
            details = format!("{details}; leaves out {}", list_of(&outcome.left_out, 5));
        }
        let verdict = match (outcome.is_refused, outcome.left_out.is_empty()) {
            (true, _) => "does not fit",
            (false, true) => "fits",
            (false, false) => "fits as far as counted",
        };
        (verdict, details)
    }
}
