use serde_json::Value;

use crate::support::*;

fn hook(name: &str, events: &str, cpu: &str) -> Value {
    job(name, 1, cpu).with("metadata/annotations/helm.sh~hook", events)
}

#[test]
fn test_hooks_are_left_out() {
    let report = check(&[quota("cpu=1"), hook("smoke", "test", "cpu=5"), hook("legacy", "test-success", "cpu=5")]);
    assert_eq!((items(&report.json["objects"]).len(), report.used("cpu"), report.exit), (1, "0", 0));
}

#[test]
fn a_shortfall_that_needs_hooks_to_overlap_is_a_warning() {
    let web = deployment("web", 1, "cpu=1").with("spec/strategy/type", "Recreate");
    let input = |hard| {
        [
            quota(hard),
            hook("migrate", "pre-upgrade", "cpu=1"),
            hook("warm", "post-install, post-upgrade", "cpu=1"),
            web.clone(),
        ]
    };
    let overlapping = check(&input("cpu=2"));
    assert_eq!((overlapping.exit, overlapping.used("cpu"), overlapping.replicas("web")), (0, "2", (0, 1)));
    assert_eq!(overlapping.finding("hooks-overlap")["severity"], "warning");
    assert_eq!(check(&input("cpu=1500m")).exit, 1);
}

#[test]
fn a_pre_install_hook_runs_before_the_rest_exists() {
    let input = |events| [quota("cpu=1"), hook("prepare", events, "cpu=1"), workload("StatefulSet", "db", 1, "cpu=1")];
    assert_eq!(check(&input("pre-install")).exit, 0);
    assert_eq!(check(&input("post-install")).exit, 1);
}

#[test]
fn a_finished_hook_runs_again() {
    let finished = hook("migrate", "pre-upgrade", "cpu=2")
        .with("metadata/uid", "1")
        .with("status/conditions", [serde_json::json!({"type": "Complete", "status": "True"})]);
    assert_eq!(check_with(&[quota("cpu=1"), finished], &[hook("migrate", "pre-upgrade", "cpu=2")], &[]).exit, 1);
}
