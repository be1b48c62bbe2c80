//! Finding and reading quotum.toml.

use std::fs;

use quotum_testkit::{Run, repository};

use crate::project::{Project, object, quota};

const CONFIG: &str = "paths = ['app']\nstate = ['state.yaml']\nnamespace = 'shop'\nnodes = 3\n";

/// Three nodes are one too many for its quota.
fn agent() -> Project {
    let spec = "spec: {template: {spec: {containers: [{name: app, image: app}]}}}";
    Project::of(&[object("apps/v1", "DaemonSet", "agent", spec)])
        .with_state(&[quota("team, namespace: shop", "pods: 2")])
}

#[test]
fn plain_check_works_from_any_folder_of_the_project() {
    let project = agent().with_config(CONFIG);
    for (folder, file) in [(".", "app/manifests.yaml"), ("app", "../app/manifests.yaml")] {
        let ended = project.quotum(folder, "check").finish();
        assert_eq!(ended.code, Some(1), "{}", ended.stderr);
        assert!(ended.stdout.contains("DaemonSet agent in shop gets 2 of 3 pods"), "{}", ended.stdout);
        assert!(ended.stdout.contains(&format!("--> {file}:")), "{}", ended.stdout);
    }
    assert!(project.quotum(".", "size --headroom 0 -o yaml").run().contains("pods: \"3\""));
}

#[test]
fn flags_replace_settings() {
    let project = agent().with_config(&format!("fail-on = 'warning'\n{CONFIG}"));
    assert_eq!(project.quotum(".", "check --nodes 1").finish().code, Some(0));
    assert_eq!(project.quotum(".", "check -n other").finish().code, Some(1));
    assert!(project.quotum(".", "check -n other --fail-on error").run().contains("[ungoverned]"));
}

#[test]
fn the_release_can_be_set() {
    let scoped = quota("team", "persistentvolumeclaims: 1") + "  scopes: [VolumeAttributesClass]\n";
    let project = Project::of(&[scoped]);
    assert_eq!(project.rules(), [""; 0]);
    assert_eq!(project.with_config("kube-version = '1.31'").rules(), ["invalid"]);
}

#[test]
fn a_named_file_is_read_in_place_of_the_nearest() {
    let project = agent().with_config("broken").with("ci/strict.toml", "paths = ['../app']\nnodes = 1");
    assert!(project.quotum(".", "check --config ci/strict.toml").run().contains("1 object checked"));
    assert!(project.quotum(".", "check --config none.toml").finish().stderr.starts_with("error: none.toml: "));
    assert!(agent().quotum(".", "check").finish().stderr.contains("give a PATH, pass --live, or set `paths`"));
}

#[test]
fn files_are_read_as_windows_saves_them() {
    let text = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        let ended = agent().with("quotum.toml", bytes).quotum(".", "check").finish();
        assert!(ended.stdout.contains("gets 2 of 3 pods"), "{}", ended.stderr);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, error) in [
        ("nodes = 1\nfail_on = 'error'", "2: unknown key `fail_on`; did you mean `fail-on`?"),
        ("[threshold]\npromised = 1", "1: unknown key `threshold`; did you mean `thresholds`?"),
        ("[thresholds]\n\nfull = 90", "3: unknown key `full`; the nearest is `nearly-full`"),
        ("[thresholds]\nnearly-full = 0.9", "2: expected a whole percentage above zero"),
        ("[thresholds]\nnearly-full = 0", "2: expected a whole percentage above zero"),
        (
            "[rules]\nno-defaults = 'off'\nmixed-unit = 'off'",
            "3: unknown rule `mixed-unit`; the nearest is `mixed-units`",
        ),
        ("[rules]\nmixed-units = 'warn'", "2: unknown value `warn`; the nearest is `warning`"),
        ("[[qos]]\nclass = 'guaranteed'", "2: unknown value `guaranteed`; did you mean `Guaranteed`?"),
        ("[[injectors]]\ncontainer = 'a'\nlimit = { cpu = 1 }", "3: unknown key `limit`; did you mean `limits`?"),
        ("[[injectors]]\ncontainer = 'a'\nlimits = { memory = '1GB' }", "3: "),
        (
            "[[injectors]]\ncontainer = 'a'\nlimits = { memroy = '1Gi' }",
            "3: unknown resource `memroy`; did you mean `memory`?",
        ),
        ("[[operators]]\ngroup = 'a.io'\nkind = 'A'", "1: missing field `containers`"),
        ("[[operators]]\ngroup = 'a.io'\nkind = 'A'\ncontainers = []", "4: expected at least one container"),
        (
            "[[operators]]\ngroup = 'apps'\nkind = 'A'\ncontainers = [{ name = 'a' }]",
            "2: expected the API group of a custom resource",
        ),
        (
            "[[operators]]\ngroup = 'a.io/v1'\nkind = 'A'\ncontainers = [{ name = 'a' }]",
            "2: expected the API group of a custom resource",
        ),
        ("\nkube-version = 1.30", "2: expected a version in quotes"),
        ("nodes = 1\nnodes = 2", "2: duplicate key"),
    ] {
        let ended = agent().with_config(text).quotum(".", "check app").finish();
        assert_eq!(ended.code, Some(2), "{text}");
        assert!(ended.stderr.starts_with(&format!("error: quotum.toml:{error}")), "{text}\n{}", ended.stderr);
    }
}

/// The examples are the format's record: a later release has to read them still.
#[test]
fn the_examples_in_the_docs_are_read() {
    let page = fs::read_to_string(repository("docs/configuration.md")).unwrap();
    let blocks: Vec<_> = page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() > 3);
    agent().with_config(&blocks.concat()).quotum(".", "check app --state state.yaml --nodes 1 --fail-on error").run();
}
