//! The commands, one file each.

mod completions;

use std::io::Write;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self {
            Self::Completions(command) => command.run(out),
        }
    }
}
