//! One finding, drawn like a compiler's message.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use quotum_engine::Name;
use quotum_gitops::Failure;
use quotum_manifest::Excerpt;
use quotum_plan::{At, Finding, Place, Scenario, Severity, title};

use crate::input::Files;
use crate::table::{Inert, steers};

fn inert(text: &str) -> String {
    Inert(text).to_string()
}

fn origin(file: &str, line: Option<u32>) -> Origin<'static> {
    let origin = Origin::path(inert(file));
    if let Some(line) = line { origin.line(line as usize) } else { origin }
}

/// The name of the place's file, and its line there.
fn quote(files: &Files, place: &Place) -> Option<(String, Excerpt)> {
    let At::Field(object, path) = &place.at else { return None };
    let origin = files.origin(*object)?;
    let path = path.texts();
    let path: Vec<&str> =
        if path.is_empty() { vec!["metadata", "name"] } else { path.iter().map(Name::as_str).collect() };
    let mut excerpt = files.sources.locate(origin, &path);
    // Blanks of the same length keep the span in place.
    excerpt.text = excerpt.text.chars().map(|c| if steers(c) { " ".repeat(c.len_utf8()) } else { c.into() }).collect();
    Some((inert(files.sources.name(origin)), excerpt))
}

pub fn write_finding(finding: &Finding, scenario: &Scenario, files: &Files, out: &mut dyn Write) -> io::Result<()> {
    write_under(&finding.message, finding, scenario, files, out)
}

/// What could not be read, with its cause first.
pub fn write_failure(failure: &Failure, out: &mut dyn Write) -> io::Result<()> {
    let mut group = Group::with_title(Level::ERROR.primary_title(inert(&failure.cause)))
        .element(origin(&failure.file, failure.line));
    if let Some(application) = &failure.application {
        group = group.element(Level::NOTE.message(format!("{} is not checked", Inert(application))));
    }
    writeln!(out, "{}\n", Renderer::styled().render(&[group]))
}

/// A finding, with `headline` in the place of its message.
pub fn write_under(
    headline: &str,
    finding: &Finding,
    scenario: &Scenario,
    files: &Files,
    out: &mut dyn Write,
) -> io::Result<()> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let remark = |name: &'static str, text: &str| Level::NOTE.with_name(name).message(inert(text));
    let mut group = Group::with_title(level.primary_title(inert(headline)).id(finding.rule.id()));
    let mut remarks = Vec::new();
    for (index, place) in super::shown_places(finding).iter().enumerate() {
        match (&place.at, quote(files, place)) {
            (_, Some((file, Excerpt { line, text, span, .. }))) => {
                let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                let annotation = kind.span(span).label(inert(&place.label));
                group =
                    group.element(Snippet::source(text).path(file).line_start(line as usize).annotation(annotation));
            }
            (At::File { name, line }, _) => {
                group = group.element(origin(name, *line));
            }
            (At::Field(object, path), _) if index > 0 => {
                let field = path.last_key().unwrap_or_default();
                remarks.push(remark("cluster", &format!("{}, {field}: {}", title(&scenario[*object]), place.label)));
            }
            _ => {}
        }
    }
    let templates = finding.places.iter().filter_map(|place| files.sources.template(files.origin(place.object()?)?));
    let mut templates: Vec<_> = templates.collect();
    templates.dedup();
    remarks.extend(templates.into_iter().map(|template| remark("from", template)));
    remarks.extend(super::remarks(finding).map(|(name, text)| remark(name, text)));
    writeln!(out, "{}\n", Renderer::styled().render(&[group.elements(remarks)]))
}
