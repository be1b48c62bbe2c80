//! Background processes that cannot outlive the test process.
//!
//! Each has a process group of its own, shared with a shell that waits on a pipe from this process. The pipe closes
//! however this process ends, `kill -9` included, and the shell then kills its group.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::{Run, wait_for};

const GUARDED: &str = r#"exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null"#;

/// A running program. Dropping it kills it, and prints the end of its log if the test is failing.
pub struct Process {
    child: Child,
    log: PathBuf,
    _lifeline: Option<ChildStdin>,
}

impl Process {
    /// Starts the command's program with its arguments, folder and added variables. Output is appended to `log`.
    pub fn spawn(command: &Command, log: impl AsRef<Path>) -> Self {
        let output = File::options().create(true).append(true).open(&log).unwrap();
        let mut shell = wrapped(Command::new("sh").args(["-c", GUARDED, "sh"]), command);
        shell.process_group(0).stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        let mut child = shell.spawn().expect("a shell");
        Self { _lifeline: child.stdin.take(), child, log: log.as_ref().into() }
    }

    /// The operating system's id for it.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, unless the program has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.exit_status().is_none() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// `kill -9`, and waits until it is gone.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.child.wait().unwrap();
    }

    /// Asks the program to stop, as a kubelet would, and waits for it.
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    /// Waits until it has ended.
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.exit_status())
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Everything written to the log so far.
    pub fn log(&self) -> String {
        let mut bytes = Vec::new();
        File::open(&self.log).and_then(|mut file| file.read_to_end(&mut bytes)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Resident bytes now. Linux only, like the next two.
    pub fn memory(&self) -> u64 {
        self.status_bytes("VmRSS:")
    }

    /// The most resident bytes so far.
    pub fn peak_memory(&self) -> u64 {
        self.status_bytes("VmHWM:")
    }

    /// Processor time used so far, in steps of 10 ms.
    pub fn cpu_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let user_and_system = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(2);
        Duration::from_millis(user_and_system.map(|ticks| ticks.parse::<u64>().unwrap() * 10).sum())
    }

    fn status_bytes(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)).expect("a running process");
        kibibytes.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- end of {}\n{}", self.log.display(), lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}

/// Runs a command to a successful end, discarding its output. Gives the time it took and its peak resident bytes.
pub fn peak_memory(command: &Command) -> (Duration, u64) {
    let report = wrapped(Command::new("python3").args(["-IS", "-c", include_str!("measure.py")]), command).run();
    let (seconds, bytes) = report.trim().split_once(' ').unwrap();
    (Duration::from_secs_f64(seconds.parse().unwrap()), bytes.parse().unwrap())
}

/// `launcher`, followed by `command`, in the latter's folder and environment.
fn wrapped(launcher: &Command, command: &Command) -> Command {
    let mut whole = Command::new(launcher.get_program());
    whole.args(launcher.get_args()).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => whole.env(name, value),
            None => whole.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        whole.current_dir(folder);
    }
    whole
}

/// A temporary folder that goes when it is dropped or this process ends, whichever comes first.
pub(crate) struct Scratch {
    pub path: PathBuf,
    _janitor: Child,
}

impl Scratch {
    pub fn new() -> Self {
        let path = tempfile::Builder::new().prefix("quotum-plane-").tempdir().unwrap().keep();
        let mut janitor = Command::new("sh");
        janitor.args(["-c", r#"read -r _; sleep 1; rm -rf "$0""#]).arg(&path).process_group(0);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Self { path, _janitor: janitor.expect("a shell") }
    }
}
