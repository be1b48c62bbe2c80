//! What cannot be answered gives exit code 2 and the cause.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use quotum_testkit::{Run, free_port};

use crate::support::{plane, quotum, quotum_alone};
use crate::team::team;

#[track_caller]
fn fails(command: &mut Command, cause: &str) -> String {
    let finished = command.finish();
    assert!(finished.code == Some(2) && finished.stdout.is_empty() && finished.stderr.contains(cause), "{finished:?}");
    finished.stderr
}

#[test]
fn a_cluster_that_is_not_there() {
    let server = format!("https://127.0.0.1:{}", free_port());
    for command in ["top pods", "top nodes", "top quotas", "describe ns", "report -o -", "why", "check --live"] {
        fails(
            &mut quotum(plane(), &format!("{command} --server {server}")),
            &format!("cannot reach the cluster at {server}"),
        );
    }
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = format!("top pods --request-timeout 200ms --server http://{}", silent.local_addr().unwrap());
    fails(&mut quotum_alone(&arguments), "no answer in 200ms");
}

#[test]
fn a_terminal_shows_progress_while_the_cluster_is_silent() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let top = format!(r#""$QUOTUM" top pods --server http://{}"#, silent.local_addr().unwrap());
    let mut terminal = Command::new("script");
    terminal.args(["-qc", &top, "/dev/null"]).envs([("QUOTUM", env!("CARGO_BIN_EXE_quotum")), ("TERM", "xterm")]);
    let mut terminal =
        terminal.env("KUBECONFIG", "/nonexistent").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut words = BufReader::new(terminal.stdout.as_mut().unwrap()).split(b' ');
    assert!(words.any(|word| word.unwrap() == b"waiting"));
    drop(silent);
    terminal.wait().unwrap();
}

#[test]
fn a_missing_permission() {
    for (command, cause) in [
        ("top pods -A", "cannot list resource \"pods\""),
        ("why -n shop-jobs", "is forbidden"),
        ("top nodes", "cannot list resource \"nodes\""),
        ("describe quota -n shop-jobs", "cannot list resource \"resourcequotas\""),
        ("describe clusterquota -n shop-jobs", "cannot list resource \"appliedclusterresourcequotas\""),
        ("report -A -o -", "is forbidden"),
    ] {
        fails(&mut quotum(&team().tenant, command), cause);
    }
    fails(&mut quotum(plane(), "top pods --as nobody"), "User \"nobody\" cannot list");
    fails(&mut quotum(plane(), "top pods --token wrong"), "does not accept these credentials");
}

#[test]
fn a_name_that_is_not_there() {
    fails(&mut quotum(plane(), "describe ns nowhere"), "namespaces \"nowhere\" not found");
    fails(&mut quotum(plane(), "top quotas -n nowhere"), "namespaces \"nowhere\" not found");
    fails(&mut quotum(plane(), "describe quota nothing"), "resourcequotas \"nothing\" not found in namespace default");
    fails(&mut quotum(plane(), "top pods -n default/secrets"), "is not a valid name");
    fails(&mut quotum(plane(), "top pods --context other"), "the kubeconfig has no context \"other\"");
    fails(&mut quotum(plane(), "why deploy/nothing"), "deployments.apps \"nothing\" not found in namespace default");
    fails(&mut quotum(plane(), "why web"), "such as deployment/web");
    fails(&mut quotum(plane(), "check --context other -"), "need --live");
    fails(&mut quotum_alone("top pods"), "no cluster is configured");
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let broken = "users:\n- name: a\n  user: {token: hunter2\n";
    let message = fails(quotum_alone("top pods --kubeconfig /dev/stdin").input(broken), "the kubeconfig is not valid");
    assert!(!message.contains("hunter2"), "{message}");
}

#[test]
fn a_dump_without_the_kind() {
    fails(quotum_alone("top nodes --state").arg(&team().dump), "the dump has no nodes");
}
