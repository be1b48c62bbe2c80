//! Replays the `console` blocks of a page of the manual against a cluster.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use regex::Regex;

use crate::{Plane, Process, Run, Tool, free_port, repository, wait_within};

/// The fenced blocks of one language in a page, with continued lines joined.
pub fn blocks(page: &Path, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!(r"(?ms)^```{language}\n(.*?)^```$")).unwrap();
    fenced.captures_iter(&fs::read_to_string(page).unwrap()).map(|block| block[1].replace("\\\n", " ")).collect()
}

/// `...` stands for anything.
fn shows(shown: &str, printed: &str) -> bool {
    let parts: Vec<_> = shown.split("...").map(|part| regex::escape(part.trim())).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(printed.trim())
}

impl Plane {
    /// Runs each command of a page until it prints what the page shows, and returns how many there were.
    pub fn replay(&self, page: &Path, quotum: impl AsRef<Path>) -> usize {
        let folder = tempfile::tempdir().unwrap();
        Command::new("cp").arg("-R").args(["examples", "charts", "kustomize"].map(repository)).arg(folder.path()).run();
        let own = quotum.as_ref().with_file_name("");
        let tools = Tool::search_path(&[Tool::Kubectl, Tool::Helm, Tool::Kustomize]);
        let path = env::join_paths([own].into_iter().chain(env::split_paths(&tools))).unwrap();
        let shell = |line: &str| {
            let line =
                line.replace(":8443", &format!(":{}", free_port())).replace(":8080", &format!(":{}", free_port()));
            let mut bash = self.command("bash");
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
                background
                    .push(Process::spawn(&shell(&format!("exec {server}")), folder.path().join("background.log")));
                continue;
            }
            // A reader takes a moment between two commands, in which the cluster catches up.
            wait_within(Duration::from_secs(90), &format!("`{line}` in {}", page.display()), || {
                let done = shell(line).finish();
                let has_findings = done.code == Some(1) && line.contains("quotum ");
                let is_right = if shown.trim().is_empty() {
                    done.code == Some(0) || has_findings
                } else {
                    shows(shown, &done.stdout)
                };
                if is_right { Ok(()) } else { Err(done.stdout) }
            });
        }
        steps.len()
    }
}
