//! Rule levels, and the annotation that silences a rule on one object.

use quotum_testkit::Run;

use crate::project::{Project, object, pod, quota};

fn ignoring(name: &str, rules: &str) -> String {
    format!("{name}, annotations: {{quotum/ignore: '{rules}'}}")
}

#[test]
fn the_other_objects_of_a_finding_are_still_reported() {
    let pods = |rule, values| [pod(&ignoring("quiet", rule), values), pod("loud", values)].to_vec();
    for (rule, manifests) in [
        ("ungoverned", pods("ungoverned", "")),
        ("must-specify", [vec![quota("team", "cpu: 1")], pods("mixed-units, must-specify", "")].concat()),
        ("mixed-units", pods("mixed-units", "requests: {memory: 1G}, limits: {memory: 1Gi}")),
    ] {
        let findings = Project::of(&manifests).findings();
        let found: Vec<_> = findings.iter().filter(|finding| finding["rule"] == rule).collect();
        let [finding] = found[..] else { panic!("{findings:#?}") };
        assert_eq!(finding["objects"].as_array().unwrap().len(), 1, "{finding:#}");
        assert_eq!(finding["objects"][0]["name"], "loud");
        assert!(!finding.to_string().contains("Pod quiet"), "{finding:#}");
    }
}

#[test]
fn an_annotation_silences_only_the_rule_that_it_names() {
    let team =
        quota(&ignoring("team", "ineffective-key"), "count/jobs: 1; services.loadbalancers: 1; services.nodeports: 0");
    assert_eq!(Project::of(&[team]).rules(), ["load-balancer-ports"]);
    let twice = object("v1", "ConfigMap", &ignoring("settings", "duplicate-key"), "data: {a: b, a: c}");
    assert_eq!(Project::of(&[twice]).rules(), [""; 0]);
}

#[test]
fn a_silenced_error_passes_but_still_does_not_fit() {
    let project = Project::of(&[quota("team", "pods: 0"), pod(&ignoring("web", "quota-exceeded"), "")]);
    let report = project.quotum(".", "check app").run();
    assert!(report.ends_with("does not fit: 2 objects checked, 1 silenced\n"), "{report}");
}

#[test]
fn a_level_decides_the_exit_code_and_not_the_verdict() {
    for (config, code, verdict) in [
        ("", 0, "1 warning"),
        ("fail-on = 'warning'", 1, "1 warning"),
        ("rules.ineffective-key = 'error'", 1, "1 error"),
        ("fail-on = 'warning'\nrules.ineffective-key = 'note'", 0, "1 note"),
        ("fail-on = 'warning'\nrules.ineffective-key = 'off'", 0, "1 silenced"),
    ] {
        let ended =
            Project::of(&[quota("team", "count/jobs: 1")]).with_config(config).quotum(".", "check app").finish();
        assert_eq!(ended.code, Some(code), "{config}");
        assert!(ended.stdout.ends_with(&format!("\nfits: 1 object checked, {verdict}\n")), "{}", ended.stdout);
    }
}
