//! The commands, one file each.

mod check;
mod completions;
mod describe;
mod explain;
mod init;
mod report;
mod serve;
mod size;
mod top;
mod uninstall;
mod why;

use std::io::Write;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Check),
    Serve(serve::Serve),
    Uninstall(uninstall::Uninstall),
    Why(why::Why),
    Describe(describe::Describe),
    Top(top::Top),
    Report(report::Report),
    Size(size::Size),
    Init(init::Init),
    Explain(explain::Explain),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self {
            Self::Check(command) => command.run(out),
            Self::Serve(command) => command.run(out),
            Self::Uninstall(command) => command.run(out),
            Self::Why(command) => command.run(out),
            Self::Describe(command) => command.run(out),
            Self::Top(command) => command.run(out),
            Self::Report(command) => command.run(out),
            Self::Size(command) => command.run(out),
            Self::Init(command) => command.run(out),
            Self::Explain(command) => command.run(out),
            Self::Completions(command) => command.run(out),
        }
    }
}
