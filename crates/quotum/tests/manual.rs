//! Runs the commands that the README and the docs show.
//!
//! A `console` block is replayed against a real control plane, and has to print what it shows. An `sh` block needs
//! something of the reader's, so only its `quotum` command lines are held against the CLI.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use clap::Parser;
use quotum_testkit::{Plane, Process, Run, Tool, free_port, repository, wait_within};
use regex::Regex;

fn pages() -> Vec<PathBuf> {
    let listed = ["docs", "docs/benchmarks"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let paths = listed.map(|entry| entry.unwrap().path()).chain([repository("README.md")]);
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn blocks(page: &Path, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!(r"(?ms)^```{language}\n(.*?)^```$")).unwrap();
    fenced.captures_iter(&fs::read_to_string(page).unwrap()).map(|block| block[1].replace("\\\n", " ")).collect()
}

/// `...` stands for anything.
fn shows(shown: &str, printed: &str) -> bool {
    let parts: Vec<_> = shown.split("...").map(|part| regex::escape(part.trim())).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(printed.trim())
}

/// Returns how many commands it ran.
fn replay(page: &Path, plane: &Plane) -> usize {
    let folder = tempfile::tempdir().unwrap();
    Command::new("cp").arg("-R").args(["examples", "charts", "kustomize"].map(repository)).arg(folder.path()).run();
    let own = Path::new(env!("CARGO_BIN_EXE_quotum")).with_file_name("");
    let tools = Tool::search_path(&[Tool::Kubectl, Tool::Helm, Tool::Kustomize]);
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&tools))).unwrap();
    let shell = |line: &str| {
        let line = line.replace(":8443", &format!(":{}", free_port())).replace(":8080", &format!(":{}", free_port()));
        let mut bash = plane.command("bash");
        bash.args(["-o", "pipefail", "-c", &format!("exec 2>&1; {line}")])
            .env("PATH", &path)
            .current_dir(folder.path());
        bash
    };
    let (mut background, transcript) = (Vec::new(), format!("\n{}", blocks(page, "console").concat()));
    let steps: Vec<_> =
        transcript.split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, ""))).collect();
    for (line, shown) in &steps {
        if let Some(server) = line.strip_suffix(" &") {
            background.push(Process::spawn(&shell(&format!("exec {server}")), folder.path().join("background.log")));
            continue;
        }
        // A reader takes a moment between two commands, in which the cluster catches up.
        wait_within(Duration::from_secs(90), &format!("`{line}` in {}", page.display()), || {
            let done = shell(line).finish();
            let has_findings = done.code == Some(1) && line.contains("quotum ");
            let is_right =
                if shown.trim().is_empty() { done.code == Some(0) || has_findings } else { shows(shown, &done.stdout) };
            if is_right { Ok(()) } else { Err(done.stdout) }
        });
    }
    steps.len()
}

#[test]
fn transcripts_are_what_the_commands_print() {
    // The README comes last, since it installs the enforcer.
    let plane = Plane::builder().start();
    let replayed: usize = pages().iter().map(|page| replay(page, &plane)).sum();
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
