//! The commands, one file each.

use std::io::Write;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self {}
    }
}
