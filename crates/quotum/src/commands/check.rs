//! `quotum check`: what a cluster will admit, before anything is applied.

use std::io::Write;

use quotum_plan::Severity;

use crate::config::FailOn;
use crate::input::InputArgs;
use crate::output::{Format, Report};
use crate::{Exit, oddities, trial, unknown_fields};

/// Say what a cluster will admit of these manifests, before anything is applied
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    input: InputArgs,
    /// The format of the report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// The mildest finding that gives exit code 1 [default: error]
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    /// Shows every finding and quota of a long text or Markdown report
    #[arg(long)]
    all: bool,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let loaded = self.input.load()?;
        let mut outcome = quotum_plan::plan(&loaded.scenario, &loaded.options);
        let of_text = loaded.files.unread().chain(oddities::findings(&loaded.files, &loaded.scenario));
        let of_text = of_text.chain(unknown_fields::findings(&loaded.files, &loaded.scenario));
        outcome.add_findings(of_text.chain(quotum_plan::lint(&outcome)));
        trial::amend_fixes(&mut outcome, &loaded);
        let level = Severity::from(self.fail_on.or(loaded.fail_on).unwrap_or_default());
        let report = Report { outcome: &outcome, files: &loaded.files, shows_all: self.all, fails_at: level };
        crate::unless_closed(report.write(self.output, out))?;
        let fails = outcome.findings.iter().any(|finding| finding.severity >= level);
        // The process ends here, and freeing a fleet piece by piece would only delay that.
        std::mem::forget(outcome);
        std::mem::forget(loaded);
        Ok(if fails { Exit::Findings } else { Exit::Clean })
    }
}
