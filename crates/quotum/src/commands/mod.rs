//! The commands, one file each.

mod completions;
mod init;

use std::io::Write;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Init),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self {
            Self::Init(command) => command.run(out),
            Self::Completions(command) => command.run(out),
        }
    }
}
