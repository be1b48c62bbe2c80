//! The commands, one file each.

mod completions;
mod init;
mod serve;
mod uninstall;

use std::io::Write;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Serve(serve::Serve),
    Uninstall(uninstall::Uninstall),
    Init(init::Init),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self {
            Self::Serve(command) => command.run(out),
            Self::Uninstall(command) => command.run(out),
            Self::Init(command) => command.run(out),
            Self::Completions(command) => command.run(out),
        }
    }
}
