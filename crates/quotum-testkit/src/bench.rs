//! What every benchmark does: choose its scenarios, and fail if it misses a target.

use std::process::ExitCode;

/// The scenarios named on the command line, or else all of them.
pub fn chosen_scenarios(all: &[&str]) -> Vec<String> {
    let named: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if named.is_empty() { all.iter().map(ToString::to_string).collect() } else { named }
}

/// Whether a benchmark has met all of its targets so far.
#[derive(Default)]
pub struct Targets {
    missed: bool,
}

impl Targets {
    /// Prints whether a target is met, and remembers a miss.
    pub fn judge(&mut self, target: &str, met: bool) {
        println!("  target, {target}: {}", if met { "met" } else { "MISSED" });
        self.missed |= !met;
    }

    /// Failure if any target was missed.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(u8::from(self.missed))
    }
}
