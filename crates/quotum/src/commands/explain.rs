//! `quotum explain`: what a rule means.

use std::io::Write;

use quotum_plan::Rule;

use crate::{Exit, manual};

/// Say what a rule of `check` means and how to mend what it finds, or list the rules
#[derive(clap::Args)]
pub struct Explain {
    /// The id in a finding's brackets, such as ineffective-key
    rule: Option<String>,
    /// Prints a whole reference as Markdown
    #[arg(long, value_enum, conflicts_with = "rule")]
    reference: Option<Reference>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Reference {
    Rules,
    Cli,
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match (self.rule, self.reference) {
            (Some(id), _) => manual::write_page(id.parse::<Rule>().map_err(anyhow::Error::msg)?, out),
            (None, Some(Reference::Rules)) => manual::write_rule_reference(out),
            (None, Some(Reference::Cli)) => manual::write_command_reference(out),
            (None, None) => manual::write_list(out),
        }?;
        Ok(Exit::Clean)
    }
}
