//! JUnit XML, for the test tab of a CI system.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::Report;
use super::annotation::{Anchor, failure_text, full_text, main_anchor};
use crate::table::Inert;

/// A case for each finding, failed if it fails the command and else skipped. The verdict passes if none failed.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let fails_at = report.checked().fails_at;
    let mut suite = TestSuite::new("quotum check");
    for failure in report.failures() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(xml(&Inert(&failure.cause).to_string())).set_description(xml(&failure_text(failure)));
        let mut case = TestCase::new(xml(&Inert(failure).to_string()), status);
        case.set_classname("unreadable");
        suite.add_test_case(case);
    }
    suite.add_test_cases(report.map_entries(|entry| {
        let finding = entry.finding;
        let mut status = if finding.severity >= fails_at {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::skipped()
        };
        status.set_type(finding.severity.as_str());
        status.set_message(xml(&Inert(&finding.message).to_string())).set_description(xml(&full_text(entry)));
        let place = main_anchor(report, entry).map(|Anchor { path, line }| format!(" ({path}:{line})"));
        let name = format!("{}{}", entry.headline(), place.unwrap_or_default());
        let mut case = TestCase::new(xml(&Inert(name).to_string()), status);
        case.set_classname(finding.rule.id());
        case
    }));
    let verdict = xml(&format!("{}: {}", report.verdict(), Inert(report.details())));
    if suite.failures + suite.errors == 0 {
        let mut case = TestCase::new("verdict", TestCaseStatus::success());
        case.set_classname("quotum");
        suite.add_test_case(case);
    }
    suite.set_system_out(verdict);
    let mut document = quick_junit::Report::new("quotum");
    document.add_test_suite(suite);
    // Jenkins' schema allows this count on a suite, but not on the document, where it comes first.
    let skipped = format!(r#" skipped="{}""#, document.skipped);
    out.write_all(document.to_string().map_err(io::Error::other)?.replacen(&skipped, "", 1).as_bytes())
}

/// XML cannot hold these two characters, even escaped.
fn xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
