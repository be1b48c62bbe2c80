//! `quotum size`: the quota that workloads need.

use std::io::{self, Write};

use anyhow::ensure;
use quotum_plan::Severity;
use quotum_plan::size::Sizing;

use crate::Exit;
use crate::input::{InputArgs, Loaded};
use crate::output::write_finding;
use crate::views::size::{write_arithmetic, write_manifests};

/// Work out the quota that these workloads need, and print it
#[derive(clap::Args)]
pub struct Size {
    #[command(flatten)]
    input: InputArgs,
    /// `text` shows the arithmetic too; `yaml` is ready to apply
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    /// How much to add to what is needed before rounding up; 0 gives the exact need, unrounded
    #[arg(long, value_name = "PERCENT", default_value = "30", value_parser = percent)]
    headroom: u32,
    /// The name of the cluster quota over several namespaces
    #[arg(long, value_name = "NAME", default_value = "team")]
    team: String,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Yaml,
}

fn percent(text: &str) -> Result<u32, &'static str> {
    text.strip_suffix('%').unwrap_or(text).parse().map_err(|_| "expected a whole percentage, such as 30")
}

impl Size {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let loaded = self.input.load()?;
        let mut sizing = quotum_plan::size::size(&loaded.scenario, &loaded.options, self.headroom, &self.team);
        sizing.findings.extend(loaded.files.unread());
        sizing.findings.retain_mut(|finding| loaded.options.settings.apply(finding, &loaded.scenario));
        crate::unless_closed(self.output.write(&sizing, &loaded, self.headroom, out))?;
        ensure!(!sizing.quotas.is_empty(), "there is nothing to size: no pod, claim or Service could be counted");
        let fails = sizing.findings.iter().any(|finding| finding.severity == Severity::Error);
        Ok(if fails { Exit::Findings } else { Exit::Clean })
    }
}

impl Format {
    /// Beside YAML, findings go to standard error.
    fn write(self, sizing: &Sizing, loaded: &Loaded, headroom: u32, out: &mut dyn Write) -> io::Result<()> {
        for finding in &sizing.findings {
            if self == Format::Text {
                write_finding(finding, &loaded.scenario, &loaded.files, out)?;
            } else {
                // A full or closed standard error must not cost the manifests.
                let _ = write_finding(finding, &loaded.scenario, &loaded.files, &mut anstream::stderr());
            }
        }
        if sizing.quotas.is_empty() {
            return Ok(());
        }
        if self == Format::Text {
            write_arithmetic(sizing, &loaded.scenario, headroom, out)?;
        }
        write_manifests(sizing, &loaded.scenario, out)
    }
}
