//! Running a command to its end.

use std::io::{Seek, Write};
use std::process::Command;

/// What a command left behind. `code` is `None` when a signal ended it.
#[derive(Debug)]
pub struct Finished {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// Short ways to run a command in a test.
pub trait Run {
    /// Gives the command this text on its standard input.
    fn input(&mut self, text: &str) -> &mut Self;

    /// Runs it to its end, whatever its exit code.
    fn finish(&mut self) -> Finished;

    /// The standard output of a command that must succeed.
    fn run(&mut self) -> String;
}

impl Run for Command {
    fn input(&mut self, text: &str) -> &mut Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).and_then(|()| file.rewind()).unwrap();
        self.stdin(file)
    }

    #[track_caller]
    fn finish(&mut self) -> Finished {
        let output = self.output().unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    fn run(&mut self) -> String {
        let Finished { code, stdout, stderr } = self.finish();
        assert!(code == Some(0), "{self:?} ended with {code:?}:\n{stderr}{stdout}");
        stdout
    }
}
