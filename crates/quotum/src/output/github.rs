//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::io::{self, Write};

use quotum_plan::{Finding, Severity};

use super::Report;
use super::annotation::{Anchor, failure_anchor, failure_text, full_text, main_anchor};
use crate::table::Inert;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for failure in report.failures() {
        writeln!(out, "{}", command("error", failure_anchor(failure), "unreadable", &failure_text(failure)))?;
    }
    let commands = report.map_entries(|entry| {
        let Finding { severity, rule, .. } = entry.finding;
        let level = if *severity == Severity::Note { "notice" } else { severity.as_str() };
        command(level, main_anchor(report, entry), rule.id(), &full_text(entry))
    });
    for command in commands {
        writeln!(out, "{command}")?;
    }
    // A command too, because the runner looks for commands anywhere in a plain line.
    writeln!(
        out,
        "{}",
        command("notice", None, "quotum", &format!("{}: {}", report.verdict(), Inert(report.details())))
    )
}

fn command(level: &str, anchor: Option<Anchor>, title: &str, text: &str) -> String {
    let place = anchor.map(|Anchor { path, line }| format!("file={},line={line},", property(&Inert(path).to_string())));
    format!("::{level} {}title={title}::{}", place.unwrap_or_default(), data(text))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
