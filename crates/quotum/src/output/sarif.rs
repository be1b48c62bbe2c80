//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quotum_plan::{Finding, Place};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Report;
use super::annotation::{Anchor, anchor, full_text};
use crate::input::Files;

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
    let rules: BTreeSet<_> = report.outcome.findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<_> = rules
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
    let results = report.map_findings(|files, finding| to_raw_value(&result(files, finding)));
    let run = Run {
        tool: json!({"driver": {"name": "quotum", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        results: results.into_iter().collect::<Result<_, _>>()?,
        properties: json!({"verdict": report.verdict().0, "leftOut": report.outcome.left_out}),
    };
    let mut out = crate::table::json_writer(out);
    serde_json::to_writer(&mut out, &Log { version: "2.1.0", runs: [run] })?;
    writeln!(out).and_then(|()| out.flush())
}

fn result(files: &Files, finding: &Finding) -> Value {
    let (first, causes) = finding.places.split_at(1);
    let mut related: Vec<_> = causes.iter().filter_map(|place| location(files, place)).collect();
    // Related locations must differ, and two causes can share a line.
    for (id, location) in (1..).zip(&mut related) {
        location["id"] = id.into();
    }
    json!({
        "ruleId": finding.rule.id(),
        "level": finding.severity,
        "message": message(&full_text(finding)),
        "locations": location(files, &first[0]).as_slice(),
        "relatedLocations": related,
    })
}

fn location(files: &Files, place: &Place) -> Option<Value> {
    let Anchor { path, line } = anchor(files, place)?;
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_PATHS));
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}});
    if !place.label.is_empty() {
        location["message"] = message(&place.label);
    }
    Some(location)
}

/// Even in SARIF's plain text, brackets can make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let text =
        if text.contains("](") { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text };
    json!({"text": text})
}
