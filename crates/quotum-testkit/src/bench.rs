//! What every benchmark does: choose its scenarios, and fail if it misses a target.

use std::process::ExitCode;

/// The scenarios named on the command line, or else all of them.
pub fn chosen_scenarios(all: &[&str]) -> Vec<String> {
    let named: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if named.is_empty() { all.iter().map(ToString::to_string).collect() } else { named }
}

#[derive(Default)]
pub struct Targets {
    missed: bool,
}

impl Targets {
    pub fn judge(&mut self, target: &str, met: bool) {
        println!("  target, {target}: {}", if met { "met" } else { "MISSED" });
        self.missed |= !met;
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(u8::from(self.missed))
    }
}
