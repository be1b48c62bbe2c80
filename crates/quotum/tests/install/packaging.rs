//! The scripts and names by which the binary is run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use quotum_testkit::objects::from_yaml;
use quotum_testkit::{Run, Tool, json, repository};

const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");

fn path_with(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let folder = tempfile::tempdir().unwrap();
    symlink(QUOTUM, folder.path().join("kubectl-quotum")).unwrap();
    let help =
        Tool::Kubectl.command().args(["quotum", "completions", "-h"]).env("PATH", path_with(folder.path())).run();
    assert!(help.contains("Usage: kubectl quotum completions"), "{help}");
}

#[test]
fn bash_completes_a_command() {
    let script = Command::new(QUOTUM).args(["completions", "bash"]).run();
    let press_tab = r#"COMP_WORDS=(quotum comp) COMP_CWORD=1; _quotum quotum comp quotum; echo "${COMPREPLY[@]}""#;
    assert_eq!(Command::new("bash").input(&format!("{script}\n{press_tab}")).run(), "completions\n");
}

#[test]
fn the_action_passes_its_inputs_on_as_text() {
    let folder = tempfile::tempdir().unwrap();
    // A link to a program, since a file that this process has just written may still be busy.
    symlink(repository("crates/quotum/tests/install/print-arguments.sh"), folder.path().join("quotum")).unwrap();
    let arguments = Command::new(repository("packaging/action/check.sh"))
        .env("PATH", path_with(folder.path()))
        .env("INPUT_PATHS", "my app/*.yaml\r\n\n  --help\n$(echo a); `echo b`\n")
        .env("INPUT_NAMESPACE", "a\\b $HOME")
        .env("INPUT_ARGS", "--nodes=3")
        .run();
    let expected =
        ["check", "--namespace=a\\b $HOME", "--nodes=3", "--", "my app/*.yaml", "--help", "$(echo a); `echo b`"];
    assert_eq!(arguments.lines().collect::<Vec<_>>(), expected);

    let action = from_yaml(&fs::read_to_string(repository("action.yml")).unwrap());
    let steps = action[0]["runs"]["steps"].as_array().unwrap();
    assert!(steps.iter().all(|step| !step["run"].as_str().unwrap().contains("${{")));
}

#[test]
fn the_action_installs_a_release_only_if_its_checksum_holds() {
    let folder = tempfile::tempdir().unwrap();
    let release = folder.path().join("owner/quotum/releases/download/v1.2.3");
    fs::create_dir_all(&release).unwrap();
    let pack =
        "a=quotum-aarch64-unknown-linux-musl.tar.gz; cp /bin/sh quotum; tar czf $a quotum; shasum -a 256 $a >$a.sha256";
    Command::new("sh").args(["-ec", pack]).current_dir(&release).run();
    let mut install = Command::new(repository("packaging/action/install.sh"));
    install
        .envs([("ACTION_REPOSITORY", "owner/quotum"), ("ACTION_REF", "v1.2.3")])
        .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "ARM64")])
        .env("GITHUB_SERVER_URL", format!("file://{}", folder.path().display()))
        .env("RUNNER_TEMP", folder.path())
        .env("GITHUB_PATH", folder.path().join("path"));
    install.run();
    let added = fs::read_to_string(folder.path().join("path")).unwrap();
    assert_ne!(Path::new(added.trim()).join("quotum").metadata().unwrap().permissions().mode() & 0o100, 0);

    fs::write(release.join("quotum-aarch64-unknown-linux-musl.tar.gz"), "damaged").unwrap();
    assert!(install.finish().stdout.contains("FAILED"));
}

#[test]
fn the_krew_manifest_has_a_platform_for_each_archive() {
    let folder = tempfile::tempdir().unwrap();
    for (target, sum) in [("aarch64-apple-darwin", "12"), ("x86_64-unknown-linux-musl", "ab")] {
        let archive = format!("quotum-{target}.tar.gz");
        fs::write(folder.path().join(format!("{archive}.sha256")), format!("{sum}  {archive}\n")).unwrap();
    }
    let mut krew = Command::new(repository("packaging/krew.sh"));
    let manifest = from_yaml(&krew.args(["https://git.example/quotum", "v1.2.3"]).arg(folder.path()).run());
    let platform = |os, arch, target, sum| {
        let uri = format!("https://git.example/quotum/releases/download/v1.2.3/quotum-{target}.tar.gz");
        json!({"selector": {"matchLabels": {"os": os, "arch": arch}}, "uri": uri, "sha256": sum, "bin": "quotum"})
    };
    let mac = platform("darwin", "arm64", "aarch64-apple-darwin", "12");
    assert_eq!(
        manifest[0]["spec"]["platforms"],
        json!([mac, platform("linux", "amd64", "x86_64-unknown-linux-musl", "ab")])
    );
}
