//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::annotation::{Anchor, anchor, anchor_in, failure_anchor, failure_text, full_text, main_anchor};
use super::{Entry, Report, shown_places};

const UNREADABLE: &str = "unreadable";

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
struct Log {
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    tool: Value,
    results: Vec<Box<RawValue>>,
    properties: Value,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rules: BTreeSet<_> = report.entries().iter().map(|entry| entry.finding.rule).collect();
    let mut rules: Vec<_> = rules
        .into_iter()
        .map(|rule| {
            json!({
                "id": rule.id(),
                "shortDescription": {"text": rule.summary()},
                "help": {"text": format!("Run `quotum explain {}`.", rule.id())},
                "defaultConfiguration": {"level": rule.severity()},
            })
        })
        .collect();
    let last_resort = last_resort(report);
    let mut results = report.map_entries(|entry| to_raw_value(&result(report, entry, &last_resort)));
    for failure in report.failures() {
        let location = location(failure_anchor(failure).as_ref().unwrap_or(&last_resort), "");
        let message = message(&failure_text(failure));
        results.push(to_raw_value(
            &json!({"ruleId": UNREADABLE, "level": "error", "message": message, "locations": [location]}),
        ));
    }
    if !report.failures().is_empty() {
        rules.push(json!({"id": UNREADABLE, "shortDescription": {"text": "A file cannot be read or rendered"}}));
    }
    let run = Run {
        tool: json!({"driver": {"name": "quotum", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        results: results.into_iter().collect::<Result<_, _>>()?,
        properties: json!({"verdict": report.verdict(), "leftOut": report.left_out()}),
    };
    let mut out = crate::table::json_writer(out);
    serde_json::to_writer(&mut out, &Log { version: "2.1.0", runs: [run] })?;
    writeln!(out).and_then(|()| out.flush())
}

/// GitHub refuses a whole file for one result with no location. So what is in no file, such as piped input or a live
/// object, is put at the first file that was read.
fn last_resort(report: &Report) -> Anchor {
    let files =
        report.checked().repository.current.applications.iter().filter_map(|application| application.files.first());
    let first = files.map(|file| quotum_gitops::name_of(file)).find(|file| Path::new(file).is_file());
    anchor_in(first.as_deref().unwrap_or(crate::config::FILE_NAME), None)
}

fn result(report: &Report, entry: Entry, last_resort: &Anchor) -> Value {
    let (files, finding) = (entry.cluster.files(), entry.finding);
    let (first, causes) = shown_places(finding).split_at(1);
    let main = location(main_anchor(report, entry).as_ref().unwrap_or(last_resort), &first[0].label);
    let mut related: Vec<_> =
        causes.iter().filter_map(|place| Some(location(&anchor(files, place)?, &place.label))).collect();
    // Related locations must differ, and two causes can share a line.
    for (id, location) in (1..).zip(&mut related) {
        location["id"] = id.into();
    }
    json!({
        "ruleId": finding.rule.id(),
        "level": finding.severity,
        "message": message(&full_text(entry)),
        "locations": [main],
        "relatedLocations": related,
    })
}

fn location(Anchor { path, line }: &Anchor, label: &str) -> Value {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(path, ESCAPED_IN_PATHS));
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}});
    if !label.is_empty() {
        location["message"] = message(label);
    }
    location
}

/// Even in SARIF's plain text, brackets can make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let text =
        if text.contains("](") { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text };
    json!({"text": text})
}
