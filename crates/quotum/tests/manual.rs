//! Runs the commands that the README and the docs show.
//!
//! A `console` block is replayed against a real control plane, and has to print what it shows. An `sh` block needs
//! something of the reader's, so only its `quotum` command lines are held against the CLI.

use std::fs;
use std::path::PathBuf;

use clap::Parser;
use quotum_testkit::transcript::blocks;
use quotum_testkit::{Plane, repository};
use regex::Regex;

fn pages() -> Vec<PathBuf> {
    let listed = ["docs", "docs/benchmarks"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let paths = listed.map(|entry| entry.unwrap().path()).chain([repository("README.md")]);
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn transcripts_are_what_the_commands_print() {
    // The README comes last, since it installs the enforcer.
    let plane = Plane::builder().start();
    // The page on teams needs pods that run, so the tests on a node follow it.
    let pages = pages().into_iter().filter(|page| !page.ends_with("teams.md"));
    let replayed: usize = pages.map(|page| plane.replay(&page, env!("CARGO_BIN_EXE_quotum"))).sum();
    assert!(replayed > 10, "{replayed}");
}

#[test]
fn other_command_lines_are_understood() {
    let invocation = Regex::new(r"(?m)(?:^|\| )(quotum [^|>#\n]*)").unwrap();
    let mut parsed = 0;
    for page in pages() {
        for line in invocation.captures_iter(&blocks(&page, "sh").concat()) {
            let error = quotum::Cli::try_parse_from(line[1].split_whitespace()).err();
            assert!(error.is_none(), "{}: {}: {error:?}", page.display(), &line[1]);
            parsed += 1;
        }
    }
    assert!(parsed > 2, "{parsed}");
}

#[test]
fn links_lead_to_files() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for page in pages() {
        for target in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&target[1]).exists(), "{}: {}", page.display(), &target[1]);
        }
    }
}
