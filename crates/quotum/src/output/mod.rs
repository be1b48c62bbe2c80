//! The report of `check`, one file a format.

mod annotation;
mod change;
mod digest;
mod excerpts;
mod github;
mod json;
mod junit;
mod markdown;
mod sarif;
mod summary;
mod text;

use std::io::{self, Write};

use quotum_engine::Name;
use quotum_plan::{At, Finding, Place, Rule};
use rayon::prelude::*;

pub use excerpts::write_finding;

use crate::input::Files;
use crate::{ClusterReport, Report};

/// A format of the report.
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

/// One finding, with the cluster that it was found in.
#[derive(Clone, Copy)]
struct Entry<'a> {
    cluster: &'a ClusterReport<'a>,
    finding: &'a Finding,
    /// The cluster's name, if the report has several.
    shown_cluster: Option<&'a str>,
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

/// The places that a report shows. A finding about many files has a place for each, and its message names them.
fn shown_places(finding: &Finding) -> &[Place] {
    if matches!(finding.rule, Rule::SkippedFile | Rule::NotFollowed) { &finding.places[..1] } else { &finding.places }
}

impl<'a> Entry<'a> {
    /// The template of the first object that it points at.
    fn template(self) -> Option<&'a str> {
        let files = self.cluster.files();
        files.sources.template(files.origin(self.finding.places.iter().find_map(Place::object)?)?)
    }

    /// Its message, after its cluster's name if that is shown.
    fn headline(self) -> String {
        self.shown_cluster
            .map_or_else(|| self.finding.message.clone(), |name| format!("{name}: {}", self.finding.message))
    }
}

impl Report {
    /// Writes the report as `quotum check` does. The text format holds ANSI styles.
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

    /// Whether a report for people says which cluster each thing is in.
    fn names_clusters(&self) -> bool {
        self.clusters().len() > 1
    }

    /// The findings of every cluster: errors first, then warnings, then notes.
    fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for cluster in self.clusters() {
            let shown_cluster = self.names_clusters().then_some(cluster.name);
            entries.extend(cluster.outcome.findings.iter().map(|finding| Entry { cluster, finding, shown_cluster }));
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.finding.severity));
        entries
    }

    /// Works on every finding, on several threads if there are many, since each has its object parsed again.
    fn map_entries<'a, T: Send>(&'a self, work: impl Fn(Entry<'a>) -> T + Sync + Send) -> Vec<T> {
        const FEW: usize = 32;
        let entries = self.entries();
        if entries.len() <= FEW {
            entries.into_iter().map(work).collect()
        } else {
            entries.into_par_iter().map(work).collect()
        }
    }
}
