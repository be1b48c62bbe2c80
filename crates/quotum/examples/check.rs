//! Checks the paths on the command line through the library, and prints a line for each finding.
//!
//! ```sh
//! cargo run --example check -- examples/shop
//! ```

use std::process::ExitCode;

use quotum::CheckOptions;

fn main() -> anyhow::Result<ExitCode> {
    let mut options = CheckOptions::default();
    options.input.paths.extend(std::env::args_os().skip(1).map(Into::into));
    let report = quotum::check(options)?;

    for failure in report.failures() {
        println!("not checked: {failure}");
    }
    for cluster in report.clusters() {
        for finding in &cluster.outcome.findings {
            println!("{}: {} {}: {}", cluster.name, finding.severity.as_str(), finding.rule.id(), finding.message);
        }
    }
    println!("{}", report.verdict());
    Ok(ExitCode::from(report.exit() as u8))
}
