//! The report of `check`, one file a format.

mod annotation;
mod digest;
mod excerpts;
mod github;
mod json;
mod junit;
mod markdown;
mod sarif;
mod text;

use std::io::{self, Write};

use quotum_engine::{Name, Object};
use quotum_manifest::SkipReason;
use quotum_plan::{At, Finding, Outcome, Place, Severity, count_of, list_of};
use rayon::prelude::*;

pub use excerpts::write_finding;

use crate::input::Files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// For code scanning
    Sarif,
    /// For the test tab of a CI system
    Junit,
    /// Annotations in GitHub Actions
    Github,
    /// For a pull request or a job's summary
    Markdown,
}

pub struct Report<'a> {
    pub outcome: &'a Outcome<'a>,
    pub files: &'a Files,
    /// Whether a report for people is never cut short.
    pub shows_all: bool,
    /// The mildest finding that fails the command.
    pub fails_at: Severity,
}

/// Where a place is in the user's files.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Position<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// What Helm or Kustomize made the object from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<&'a str>,
}

impl<'a> Position<'a> {
    pub fn of(files: &'a Files, place: &'a Place) -> Self {
        let sources = &files.sources;
        match &place.at {
            At::File { name, line } => Position { file: Some(name), line: *line, template: None },
            At::Field(object, path) => files.origin(*object).map_or_else(Position::default, |origin| {
                let path = path.texts();
                let path: Vec<&str> = path.iter().map(Name::as_str).collect();
                let line = if path.is_empty() { origin.line } else { sources.locate(origin, &path).line };
                Position { file: Some(sources.name(origin)), line: Some(line), template: sources.template(origin) }
            }),
        }
    }
}

/// What follows a finding's message, each line with the word that leads it.
fn remarks(finding: &Finding) -> impl Iterator<Item = (&'static str, &str)> {
    let server = finding.server_message.iter().map(|message| ("server", message.as_str()));
    let notes = finding.notes.iter().map(|note| ("note", note.as_str()));
    let leads = std::iter::once("fix").chain(std::iter::repeat("or"));
    server.chain(notes).chain(leads.zip(finding.fixes.iter().map(|fix| fix.summary.as_str())))
}

impl<'a> Report<'a> {
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Github => github::write(self, out),
            Format::Markdown => markdown::write(self, out),
        }
    }

    /// Works on every finding, on several threads if there are many, since each has its object parsed again.
    fn map_findings<T: Send>(&self, work: impl Fn(&'a Files, &'a Finding) -> T + Sync) -> Vec<T> {
        const FEW: usize = 32;
        let (files, findings) = (self.files, &self.outcome.findings);
        let work = |finding| work(files, finding);
        if findings.len() <= FEW {
            findings.iter().map(work).collect()
        } else {
            findings.par_iter().map(work).collect()
        }
    }

    fn count(&self, severity: Severity) -> usize {
        self.outcome.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// With no input, the workloads in the cluster are the subject.
    fn extent(&self) -> String {
        let scenario = self.outcome.scenario;
        let stands_alone = |object: &&Object| object.pod_spec().is_some() && object.meta.controller().is_none();
        match scenario.input().count() {
            0 => {
                count_of(scenario.existing().map(|id| &scenario[id]).filter(stands_alone).count(), "existing workload")
            }
            count => count_of(count, "object"),
        }
    }

    /// The one line that sums it up, as a verdict and what follows its colon.
    fn verdict(&self) -> (&'static str, String) {
        let outcome = self.outcome;
        let counts =
            [Severity::Error, Severity::Warning, Severity::Note].map(|severity| (self.count(severity), severity));
        let mut parts = vec![format!("{} checked", self.extent())];
        parts.extend(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, severity)| count_of(*count, severity.as_str())),
        );
        parts.extend((!outcome.silenced.is_empty()).then(|| format!("{} silenced", outcome.silenced.len())));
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
