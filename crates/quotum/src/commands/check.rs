//! `quotum check`: what a cluster will admit, before anything is applied.

use std::io::Write;

use crate::{CheckOptions, Exit, Format, stderr};

/// Say what a cluster will admit of these manifests, before anything is applied
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    options: CheckOptions,
    /// The format of the report
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let report = crate::check(self.options)?;
        // The report may go to a file that nobody reads when the command fails.
        for failure in report.failures() {
            stderr::line(format_args!("error: {failure}"));
        }
        crate::unless_closed(report.write(self.output, out))?;
        let exit = report.exit();
        // The process ends here, and freeing a fleet piece by piece would only delay that.
        std::mem::forget(report);
        Ok(exit)
    }
}
