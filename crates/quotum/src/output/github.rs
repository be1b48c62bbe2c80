//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::io::{self, Write};

use quotum_plan::Severity;

use super::Report;
use super::annotation::{Anchor, anchor, full_text};
use crate::table::Inert;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let commands = report.map_findings(|files, finding| {
        let command = if finding.severity == Severity::Note { "notice" } else { finding.severity.as_str() };
        let place = anchor(files, &finding.places[0]).map_or_else(String::new, |Anchor { path, line }| {
            format!("file={},line={line},", property(&Inert(path).to_string()))
        });
        format!("::{command} {place}title={}::{}\n", finding.rule.id(), data(&full_text(finding)))
    });
    commands.iter().try_for_each(|command| out.write_all(command.as_bytes()))?;
    // A command too, because the runner looks for commands anywhere in a plain line.
    let (verdict, details) = report.verdict();
    writeln!(out, "::notice title=quotum::{verdict}: {}", data(&Inert(details).to_string()))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
