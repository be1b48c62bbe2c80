//! The chart's alert rules, under Prometheus' own tester.

use std::fs;

use quotum_testkit::objects::from_yaml;
use quotum_testkit::{Run, json, promtool, render_chart, repository};

#[test]
fn alerts_fire_when_they_should_and_only_then() {
    promtool().args(["test", "rules"]).arg(repository("crates/quotum/tests/install/alerts.test.yaml")).run();
}

#[test]
fn the_prometheus_rule_holds_the_tested_alerts() {
    let objects =
        render_chart("quotum-system", &json!({"prometheusRule": {"enabled": true, "labels": {"for": "ops"}}}));
    let rule = objects.iter().find(|object| object["kind"] == "PrometheusRule").unwrap();
    let tested = from_yaml(&fs::read_to_string(repository("charts/quotum/files/alerts.yaml")).unwrap());
    assert_eq!(rule["spec"], tested[0]);
    assert_eq!(rule["metadata"]["labels"]["for"], "ops");
}
