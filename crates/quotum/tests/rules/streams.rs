//! What reaches standard output and standard error, and what happens when the latter takes nothing.

use std::fs::File;
use std::io;
use std::process::Stdio;

use quotum_testkit::{Run, Value};

use crate::project::{Project, object, pod, quota};

#[test]
fn a_full_or_closed_standard_error_changes_neither_exit_code_nor_output() {
    let daemons = "spec: {selector: {}, template: {spec: {containers: [{name: a, image: a}]}}}";
    let project = Project::of(&[pod("p", "requests: {cpu: 1}"), object("apps/v1", "DaemonSet", "d", daemons)]);
    let dump = "--state app/manifests.yaml";
    let lines =
        ["check nope", "size -o yaml app", &format!("top quotas {dump}"), &format!("why {dump} --kube-version 1.99")];
    for line in lines {
        let usual = project.quotum(".", line).finish();
        assert!(!usual.stderr.is_empty(), "{line}");
        let closed = Stdio::from(io::pipe().unwrap().1);
        let full = File::options().write(true).open("/dev/full").ok().map(Stdio::from);
        for stderr in [closed].into_iter().chain(full) {
            let ended = project.quotum(".", line).stderr(stderr).finish();
            assert_eq!((ended.code, &ended.stdout), (usual.code, &usual.stdout), "{line}");
        }
    }
}

#[test]
fn a_repeated_line_of_private_text_is_not_printed() {
    let block = "stringData:\n  config: |\n    first: line\n";
    for kind in ["Secret", "ConfigMap"] {
        for text in [
            format!("{block}  hunter2: a\n  hunter2: a"),
            format!("{block}hunter2: a\nhunter2: a"),
            "stringData:\n  config: |\n  hunter2: a\n  hunter2: a".into(),
            "stringData:\n  config:\n    hunter2: a\n    hunter2: a".into(),
        ] {
            let project = Project::of(&[object("v1", kind, "login", &text)]);
            assert_eq!(project.fires("duplicate-key").message, format!("a key is set twice in {kind} login"));
            for format in ["text", "json", "sarif", "junit", "github", "markdown"] {
                assert!(!project.quotum(".", &format!("check app -o {format}")).run().contains("hunter2"), "{text}");
            }
        }
    }
}

#[test]
fn characters_that_reorder_text_are_escaped_in_data() {
    let name = "a\u{202e}b";
    let spec = "spec: {replicas: 2, selector: {}, template: {spec: {containers: [{name: a, image: a}]}}}";
    let project =
        Project::of(&[quota(name, "pods: 1"), object("apps/v1", "Deployment", &format!("{name}, uid: u"), spec)]);
    let dump = "--state app/manifests.yaml";
    for line in [
        "size -o yaml app",
        "check -o json app",
        &format!("why -o yaml {dump}"),
        &format!("why -o json {dump}"),
        &format!("describe quota -o yaml {dump}"),
    ] {
        let printed = project.quotum(".", line).finish().stdout;
        assert!(!printed.contains('\u{202e}'), "{line}: {printed}");
        let documents: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
        assert!(Value::from(documents).to_string().contains(name), "{line}: {printed}");
    }
}
