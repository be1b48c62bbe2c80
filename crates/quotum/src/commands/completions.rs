//! `quotum completions`: a completion script for a shell.

use std::io::Write;

use clap::CommandFactory;

use crate::{Cli, Exit};

/// Print a completion script for a shell
///
/// For example, in ~/.bashrc: source <(quotum completions bash)
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        // The generator panics on a closed pipe, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "quotum", &mut script);
        out.write_all(&script)?;
        Ok(Exit::Clean)
    }
}
