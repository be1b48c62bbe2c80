//! `quotum check` on a GitOps repository, against the bare rendering. docs/benchmarks/gitops.md has the method.
//!
//! `cargo bench --bench gitops`. It fails if a target is missed.

mod repository;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use quotum_testkit::{Run, Targets, Tool, peak_memory};
use rayon::prelude::*;

const ROUNDS: usize = 3;
const WARM_ROUNDS: usize = 11;
const CHANGE: &str = "check -o json --base HEAD .";

fn command(scratch: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(scratch.join("repository")).env("XDG_CACHE_HOME", scratch.join("cache"));
    command.env("PATH", Tool::search_path(&[Tool::Helm, Tool::Kustomize]));
    command
}

fn quotum(scratch: &Path, arguments: &str) -> Command {
    let mut quotum = command(scratch, env!("CARGO_BIN_EXE_quotum"));
    quotum.args(arguments.split(' '));
    quotum
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Runs every renderer, as many at a time as there are cores, and discards the output.
fn render_all(scratch: &Path, lines: &[String]) {
    let (helm, kustomize) = (Tool::Helm.path(), Tool::Kustomize.path());
    lines.par_iter().with_max_len(1).for_each(|line| {
        let mut renderer = Command::new(if line.starts_with("helm") { &helm } else { &kustomize });
        renderer.args(line.split(' ').skip(1)).current_dir(scratch.join("repository")).stdout(Stdio::null());
        assert!(renderer.status().unwrap().success(), "{line}");
    });
}

fn main() -> ExitCode {
    let scratch = tempfile::tempdir().unwrap();
    let (scratch, root) = (scratch.path(), &scratch.path().join("repository"));
    let renderers = repository::generate(root);
    let commit = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@git.example commit -qm base";
    command(scratch, "sh").args(["-c", commit]).run();

    // They take turns, so that a busy moment slows them alike.
    let (mut bare, mut whole) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare.push(seconds(|| render_all(scratch, &renderers)));
        let _ = fs::remove_dir_all(scratch.join("cache"));
        whole.push(seconds(|| assert!(quotum(scratch, "check .").run().contains("\nfits: "))));
    }
    let (bare, whole) = (median(bare), median(whole));
    let mut targets = Targets::default();
    println!(
        "{} applications: rendering {bare:.2} s, check {whole:.2} s: {:.2} times as long",
        renderers.len(),
        whole / bare
    );
    targets.judge("at most 1.1 times the rendering", whole / bare <= 1.1);

    // Each round makes a change that the cache has not seen.
    let mut reports = Vec::new();
    let mut change = |replicas| {
        fs::write(root.join(repository::CHANGED), repository::overlay("service-0", replicas)).unwrap();
        seconds(|| reports.push(quotum(scratch, CHANGE).finish()))
    };
    let warm = median((20..).take(WARM_ROUNDS).map(&mut change).collect());
    println!("one change, warm cache: {:.0} ms: {:.1} times as fast as the whole", warm * 1e3, whole / warm);
    targets.judge("20 times as fast", whole / warm >= 20.0);

    let (cached, fresh) = (reports.pop().unwrap(), quotum(scratch, &format!("{CHANGE} --no-cache")).finish());
    targets.judge("the same findings as with no cache", cached.code == Some(1) && cached.stdout == fresh.stdout);

    fs::write(root.join(repository::CHANGED), repository::overlay("service-0", 4)).unwrap();
    let mebibytes = peak_memory(&quotum(scratch, CHANGE)).1 >> 20;
    println!("one change, warm cache: {mebibytes} MiB");
    targets.judge("under 200 MiB", mebibytes < 200);
    targets.exit_code()
}
