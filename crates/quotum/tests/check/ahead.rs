use quotum_testkit::objects::with_spec;
use serde_json::json;

use crate::support::*;

#[test]
fn an_autoscaler_that_stalls_is_a_warning() {
    let report = check(&[quota("requests.cpu=4"), deployment("web", 2, "cpu=500m"), autoscaler("web", 1, 20)]);
    let (finding, autoscale) = (report.finding("autoscaler-stalls"), &report.object("web")["autoscale"]);
    assert_eq!((report.exit, &autoscale["admitted"], &autoscale["wanted"]), (0, &json!(8), &json!(20)));
    assert!(finding["message"].as_str().unwrap().contains("stalls at 8 of 20"));
    let expected = [
        "raise `requests.cpu` to 10 in ResourceQuota quota",
        "lower `maxReplicas` to 8 in HorizontalPodAutoscaler web-scaler",
    ];
    assert_eq!(fix_summaries(finding), expected);
}

#[test]
fn a_workload_rests_at_its_minimum_whichever_comes_first() {
    let (web, scaler) = (deployment("web", 1, ""), autoscaler("web", 4, 6));
    for pair in [[web.clone(), scaler.clone()], [scaler.clone(), web]] {
        let report = check(&[&[quota("pods=3")], &pair[..]].concat());
        assert_eq!((report.replicas("web"), report.exit), ((3, 4), 1));
    }
    assert_eq!(check(&[quota("pods=3"), deployment("web", 0, ""), scaler]).replicas("web"), (0, 0));
}

#[test]
fn keda_goes_to_a_hundred_by_default() {
    let scaled = with_spec("keda.sh/v1alpha1", "ScaledObject", NS, "queue", json!({"scaleTargetRef": {"name": "web"}}));
    let report = check(&[quota("pods=30"), deployment("web", 1, ""), scaled]);
    assert_eq!(
        fix_summaries(report.finding("autoscaler-stalls"))[1],
        "lower `maxReplicaCount` to 30 in ScaledObject queue"
    );
    assert_eq!(report.object("web")["autoscale"]["wanted"], 100);
}

#[test]
fn autoscalers_that_fit_alone_may_not_fit_together() {
    let input = |hard| {
        [quota(hard), deployment("a", 1, ""), deployment("b", 1, ""), autoscaler("a", 1, 5), autoscaler("b", 1, 5)]
    };
    assert_eq!(check(&input("pods=9")).refusals()[0]["rule"], "autoscalers-compete");
    assert!(check(&input("pods=10")).refusals().is_empty());
}

#[test]
fn a_cron_job_is_tried_but_takes_nothing_at_rest() {
    let report = check(&[quota("pods=2"), cron_job("nightly", 3, "")]);
    assert_eq!((report.used("pods"), report.exit), ("0", 0));
    assert!(report.finding("cron-job-refused")["message"].as_str().unwrap().contains("will get 2 of 3 pods"));
    assert!(check(&[quota("pods=2"), cron_job("nightly", 3, "").with("spec/suspend", true)]).refusals().is_empty());
}

#[test]
fn a_workload_at_zero_is_still_tried() {
    let report = check(&[quota("limits.cpu=1"), deployment("web", 0, "")]);
    assert_eq!((report.exit, &report.finding("next-pod-refused")["severity"]), (0, &json!("warning")));
}
