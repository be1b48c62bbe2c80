//! Every fix that is offered is applied, and the result checked again.

use std::collections::BTreeMap;

use fastrand::Rng;
use quotum_testkit::cases;
use quotum_testkit::fixes::apply_fix;
use quotum_testkit::objects::{cluster_quota, namespace};
use serde_json::Value;

use crate::generate;
use crate::support::*;

fn touches(finding: &Value, object: &Value) -> bool {
    items(&finding["objects"]).contains(object)
}

/// Counts the fixes tried, by rule.
fn assert_fixes_hold(name: &str, state: &[Value], input: &[Value], tried: &mut BTreeMap<String, usize>) {
    let before = check_with(state, input, &[]);
    for finding in before.refusals() {
        for fix in items(&finding["fixes"]) {
            let mut fixed = input.to_vec();
            apply_fix(state, &mut fixed, fix);
            let after = check_with(state, &fixed, &[]);
            // A fix for an error leaves its objects with no error but those of other causes, which were reported too.
            let was_reported = |other: &Value, object| {
                let is_other_cause = |earlier: &&Value| {
                    *earlier != finding && earlier["rule"] == other["rule"] && other["rule"] != "quota-exceeded"
                };
                before.refusals().into_iter().filter(is_other_cause).any(|earlier| touches(earlier, object))
            };
            let is_left = |other: &&Value| {
                let is_alike = if finding["severity"] == "error" {
                    other["severity"] == "error"
                } else {
                    other["rule"] == finding["rule"]
                };
                is_alike
                    && items(&finding["objects"])
                        .iter()
                        .any(|object| touches(other, object) && !was_reported(other, object))
            };
            let left: Vec<_> = after.refusals().into_iter().filter(is_left).map(|left| &left["message"]).collect();
            assert!(left.is_empty(), "{name}: {} after {} for {}", left[0], fix["summary"], finding["message"]);
            *tried.entry(finding["rule"].as_str().unwrap().into()).or_default() += 1;
        }
    }
}

#[test]
fn fixes_for_recorded_cases_are_true() {
    let mut tried = BTreeMap::new();
    for case in cases::recorded().into_iter().chain(cases::recorded_in("corners")) {
        assert_fixes_hold(&case.name, &case.state, &case.apply, &mut tried);
    }
    for rule in ["quota-exceeded", "must-specify", "out-of-bounds", "invalid", "rollout-stuck", "rollout-slowed"] {
        assert!(tried.get(rule) >= Some(&5), "{rule} in {tried:?}");
    }
}

#[test]
fn fixes_for_generated_applications_are_true() {
    let mut tried = BTreeMap::new();
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let mut input = [generate::policy(&mut rng), generate::application(&mut rng)].concat();
        if rng.u8(..4) == 0 {
            input
                .extend([namespace(NS, "team=a"), cluster_quota("team", "team=a", &format!("pods={}", rng.u32(1..9)))]);
        }
        assert_fixes_hold(&format!("seed {seed}"), &[], &input, &mut tried);
    }
    for rule in ["quota-exceeded", "next-rollout-stuck", "autoscaler-stalls", "cron-job-refused", "history-fills-quota"]
    {
        assert!(tried.get(rule) >= Some(&3), "{rule} in {tried:?}");
    }
}

#[test]
fn a_raise_covers_the_refusals_behind_the_first() {
    let report = check(&[quota("requests.storage=5Gi,pods=3,services=0"), stateful_set("db", 4, "", "5Gi")]);
    assert_eq!(
        fix_summaries(report.finding("quota-exceeded"))[0],
        "raise `pods` to 4 and `requests.storage` to 20Gi in ResourceQuota quota"
    );
}

#[test]
fn a_cause_behind_the_first_is_reported_too() {
    let report = check(&[quota("count/deployments.apps=0,cpu=9"), deployment("web", 1, "")]);
    let rules: Vec<_> = report.refusals().into_iter().map(|finding| &finding["rule"]).collect();
    assert_eq!(rules, ["quota-exceeded", "must-specify"]);
}

#[test]
fn suggested_defaults_make_no_pod_invalid() {
    let report = check(&[quota("limits.cpu=9"), deployment("web", 1, "cpu=2")]);
    assert_eq!(
        fix_summaries(report.finding("must-specify")),
        [
            "add a LimitRange to shop with `defaultRequest` cpu=100m and `default` cpu=2",
            "set `requests.cpu: 2` and `limits.cpu: 2` for container app in Deployment web"
        ]
    );
}

#[test]
fn suggested_defaults_replace_no_range_and_find_room() {
    let taken = limit_range(&[("default", "memory=1Gi")]).with("metadata/name", "container-defaults");
    let mut input = vec![quota("cpu=9,memory=9Gi,count/limitranges=1"), taken, deployment("web", 1, "")];
    let fix = check(&input).finding("must-specify")["fixes"][0].clone();
    apply_fix(&[], &mut input, &fix);
    assert_eq!(check(&input).exit, 0);
}

#[test]
fn defaults_that_break_another_pod_are_not_suggested() {
    let small = deployment("small", 1, "").with("spec/template/spec/resources/limits/cpu", "200m");
    let report = check(&[quota("limits.cpu=9"), small, deployment("web", 1, "")]);
    assert_eq!(
        fix_summaries(report.finding("must-specify")),
        ["set `requests.cpu: 100m` and `limits.cpu: 500m` for container app in Deployment web"]
    );
}
