//! Predicts, enforces and explains Kubernetes quotas.
//!
//! [`check`] does what `quotum check` does. `examples/check.rs` is a program that calls it.

#![warn(clippy::print_stderr, reason = "`eprintln!` panics when standard error is full or closed")]

mod check;
mod commands;
mod config;
mod identity;
mod input;
mod live;
mod manual;
mod oddities;
mod output;
mod sizing;
mod stderr;
mod table;
mod unknown_fields;
mod views;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;
pub use quotum_gitops::Failure;

pub use crate::check::{CheckOptions, ClusterReport, Report, check};
pub use crate::config::FailOn;
pub use crate::input::{HelmOptions, InputArgs};
pub use crate::output::Format;

/// Predicts, enforces and explains LimitRange, ResourceQuota and ClusterResourceQuota
#[derive(Parser)]
#[command(name = "quotum", bin_name = invoked_as(), version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// What the user typed to get here, for usage lines. kubectl and krew run a plugin under the name `kubectl-quotum`.
fn invoked_as() -> &'static str {
    let program = std::env::args_os().next().unwrap_or_default();
    if std::path::Path::new(&program).ends_with("kubectl-quotum") { "kubectl quotum" } else { "quotum" }
}

/// How a command that ran to its end came out. One that could not run at all is an error, and exit code 2 as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// There is no finding at the level that fails the command.
    Clean = 0,
    /// There is such a finding.
    Findings = 1,
    /// A part of the input could not be read, and the rest is reported.
    Incomplete = 2,
}

impl Cli {
    /// Runs the command. What it writes to `out` may hold ANSI styles.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        self.command.run(out)
    }
}

/// A reader that stops early is no error, and must not turn a failure into a pass.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Runs the process's command line, and keeps styles only for a terminal.
pub fn main() -> ExitCode {
    let mut out = BufWriter::with_capacity(1 << 16, anstream::stdout());
    let outcome = Cli::parse().run(&mut out).and_then(|exit| Ok(unless_closed(out.flush()).map(|()| exit)?));
    match outcome {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            // A cause may quote anyone's text. Only its line breaks are kept, for a renderer's complaint.
            for line in format!("error: {error:#}").split('\n') {
                stderr::line(line);
            }
            ExitCode::from(2)
        }
    }
}
