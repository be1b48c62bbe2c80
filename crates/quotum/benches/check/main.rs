//! `quotum check` and `quotum size` against kubectl merely reading. docs/benchmarks/check.md has the method.
//!
//! `cargo bench --bench check [-- SCENARIO...]`. It fails if a target is missed. `QUOTUM_BENCH_APPLICATION`,
//! `QUOTUM_BENCH_FLEET` and `QUOTUM_BENCH_TENFOLD_FLEET` name files to use in place of the generated ones.
//! `QUOTUM_BENCH_ARCHIVED` names the binary of a release archive, to be timed on the fleet beside the plain build.

mod inputs;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs};

use quotum_testkit::{Targets, Tool, chosen_scenarios, peak_memory};
use tempfile::TempDir;

const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");
const SCENARIOS: [&str; 8] = ["application", "fleet", "growth", "files", "yaml-dump", "json-dump", "crowded", "teams"];

const COMMANDS: [&str; 8] = [
    "check -o text",
    "check -o json",
    "check -o sarif",
    "check -o junit",
    "check -o github",
    "check -o markdown",
    "size -o text",
    "size -o yaml",
];

fn main() -> ExitCode {
    let mut targets = Targets::default();
    for scenario in chosen_scenarios(&SCENARIOS) {
        println!("{scenario}");
        let scratch = Scratch(TempDir::new().unwrap());
        let fleet = || scratch.given_or("QUOTUM_BENCH_FLEET", || inputs::fleet(500));
        match scenario.as_str() {
            "application" => {
                let input = scratch.given_or("QUOTUM_BENCH_APPLICATION", || inputs::fleet(1));
                targets.judge("5 times as fast as kubectl", race_kubectl(QUOTUM.as_ref(), &input, 21) >= 5.0);
                every_format(&input, 11);
            }
            "fleet" => {
                let input = fleet();
                targets.judge("10 times as fast as kubectl", race_kubectl(QUOTUM.as_ref(), &input, 5) >= 10.0);
                if let Some(archived) = env::var_os("QUOTUM_BENCH_ARCHIVED") {
                    let met = race_kubectl(archived.as_ref(), &input, 5) >= 12.0;
                    targets.judge("the archive's binary 12 times as fast", met);
                }
                targets.judge("under 150 MiB", mebibytes(&quotum("check", &input)) < 150.0);
                every_format(&input, 3);
            }
            "growth" => {
                let tenfold = scratch.given_or("QUOTUM_BENCH_TENFOLD_FLEET", || inputs::fleet(5000));
                targets.judge("at most twelvefold", growth(&fleet(), &tenfold) <= 12.0);
            }
            "files" => _ = shape(|tenths| vec![scratch.folder(500 * tenths)]),
            "yaml-dump" | "json-dump" => {
                let dump = if scenario == "yaml-dump" { inputs::yaml_dump } else { inputs::json_dump };
                let input = shape(|tenths| scratch.state(&dump(15_000 * tenths)));
                targets.judge("under 400 MiB", mebibytes(&quotum("check", &input)) < 400.0);
            }
            "crowded" => _ = shape(|tenths| vec![scratch.file(&inputs::crowded_namespace(1000 * tenths))]),
            "teams" => _ = shape(|tenths| vec![scratch.file(&inputs::cluster_quotas(100 * tenths))]),
            other => panic!("{other} is none of {SCENARIOS:?}"),
        }
    }
    targets.exit_code()
}

struct Scratch(TempDir);

impl Scratch {
    fn file(&self, text: &str) -> PathBuf {
        let path = self.0.path().join(format!("{}.yaml", text.len()));
        fs::write(&path, text).unwrap();
        path
    }

    fn folder(&self, files: usize) -> PathBuf {
        let folder = self.0.path().join(files.to_string());
        inputs::write_small_files(&folder, files);
        folder
    }

    fn given_or(&self, variable: &str, generate: impl Fn() -> String) -> Vec<PathBuf> {
        vec![env::var_os(variable).map_or_else(|| self.file(&generate()), PathBuf::from)]
    }

    /// The arguments that check one application against a dump.
    fn state(&self, dump: &str) -> Vec<PathBuf> {
        vec!["--state".into(), self.file(dump), self.file(&inputs::fleet(1))]
    }
}

fn quotum(command: &str, input: &[PathBuf]) -> Command {
    let mut quotum = Command::new(QUOTUM);
    quotum.args(command.split(' ')).args(input);
    quotum
}

/// Runs a command that must reach a verdict.
fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let output = command.stdout(Stdio::null()).output().unwrap();
    let elapsed = start.elapsed();
    let has_findings = output.status.code() == Some(1) && command.get_program() != Tool::Kubectl.path();
    assert!(output.status.success() || has_findings, "{}", String::from_utf8_lossy(&output.stderr));
    elapsed.as_secs_f64()
}

/// The median time of each command. They take turns, so that a busy moment slows them alike.
fn medians<const N: usize>(mut commands: [Command; N], rounds: usize) -> [f64; N] {
    let rounds: Vec<_> = (0..rounds).map(|_| commands.each_mut().map(seconds)).collect();
    std::array::from_fn(|command| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[command]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

fn mebibytes(command: &Command) -> f64 {
    let mut with_findings = Command::new("sh");
    with_findings.args(["-c", r#""$@"; [ $? -le 1 ]"#, "sh"]).arg(command.get_program()).args(command.get_args());
    f64::from(u32::try_from(peak_memory(&with_findings).1 >> 10).unwrap()) / 1024.0
}

fn race_kubectl(binary: &Path, input: &[PathBuf], rounds: usize) -> f64 {
    let mut kubectl = Tool::Kubectl.command();
    kubectl.args(["label", "--local", "a=b", "-o", "name", "-f"]).args(input);
    let mut check = Command::new(binary);
    check.arg("check").args(input);
    let [theirs, ours] = medians([kubectl, check], rounds);
    println!("  {} KB", fs::metadata(&input[0]).unwrap().len() / 1000);
    println!("  kubectl {:.1} ms, check {:.1} ms: {:.1} times as fast", theirs * 1e3, ours * 1e3, theirs / ours);
    theirs / ours
}

fn every_format(input: &[PathBuf], rounds: usize) {
    for (command, time) in COMMANDS.iter().zip(medians(COMMANDS.map(|command| quotum(command, input)), rounds)) {
        println!("  {command:<18} {:>8.1} ms {:>6.0} MiB", time * 1e3, mebibytes(&quotum(command, input)));
    }
}

/// The larger of the factors by which time and memory grow.
fn growth(input: &[PathBuf], tenfold: &[PathBuf]) -> f64 {
    let commands = || [input, tenfold].map(|input| quotum("check", input));
    let (time, memory) = (medians(commands(), 3), commands().each_ref().map(mebibytes));
    let factors = [time, memory].map(|[small, large]| large / small);
    println!("  tenfold input: {:.0} to {:.0} ms ({:.1} times)", time[0] * 1e3, time[1] * 1e3, factors[0]);
    println!("  tenfold input: {:.0} to {:.0} MiB ({:.1} times)", memory[0], memory[1], factors[1]);
    factors[0].max(factors[1])
}

/// Times a shape in every format, and its growth from a tenth of its size. Returns the arguments for all of it.
fn shape(write: impl Fn(usize) -> Vec<PathBuf>) -> Vec<PathBuf> {
    let (tenth, whole) = (write(1), write(10));
    every_format(&whole, 1);
    growth(&tenth, &whole);
    whole
}
