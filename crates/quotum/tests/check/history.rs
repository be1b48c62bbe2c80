//! Old ReplicaSets and revisions, finished Jobs and Helm's Secrets, which pile up under a count.

use quotum_testkit::objects::reference;
use serde_json::{Value, json};

use crate::support::*;

fn assert_each_fix_lasts(state: &[Value], input: &[Value], finding: &Value) {
    for fix in items(&finding["fixes"]) {
        let after = check_with(state, &fixed(state, input, fix), &[]);
        assert!(after.refusals().is_empty(), "{fix:#} leaves {:#?}", after.refusals());
    }
}

#[test]
fn old_replica_sets_stop_the_third_update() {
    let input = input("replicaset-history");
    let report = check(&input);
    let finding = report.finding("history-fills-quota");
    assert!(message(finding).contains("stuck in its rollout after 2 more updates"), "{finding:#}");
    let expected = [
        "raise `count/replicasets.apps` to 12 in ResourceQuota budget",
        "set `revisionHistoryLimit: 1` in Deployment app",
    ];
    assert_eq!((report.exit, fix_summaries(finding)), (0, expected.to_vec()));
    assert_each_fix_lasts(&[], &input, finding);
    assert_eq!(exact_size(&[], &input, "c2", "count/replicasets.apps"), "12");
}

#[test]
fn the_raise_for_an_update_that_is_stuck_already_lasts() {
    let web = deployment("web", 1, "");
    let report = check_with(&[quota("count/replicasets.apps=1"), web.clone()], &[with_new_image(web)], &[]);
    // A stuck Deployment deletes no old ReplicaSet, whatever its limit.
    assert_eq!(
        fix_summaries(report.finding("rollout-stuck")),
        ["raise `count/replicasets.apps` to 12 in ResourceQuota quota"]
    );
}

#[test]
fn each_kind_keeps_its_revisions() {
    let on_delete = workload("StatefulSet", "db", 1, "").with("spec/updateStrategy/type", "OnDelete");
    for set in [workload("StatefulSet", "db", 1, ""), on_delete, daemon_set("db", "")] {
        let findings = |hard: u32| {
            let input = [quota(&format!("count/controllerrevisions.apps={hard}")), set.clone()];
            check_with(&[], &input, &["--nodes", "1"]).findings("history-fills-quota").len()
        };
        assert_eq!((findings(11), findings(12)), (1, 0), "{set}");
    }
}

#[test]
fn finished_jobs_stop_both_cron_jobs_after_two_runs() {
    let input = input("job-history");
    let report = check(&input);
    let finding = report.finding("history-fills-quota");
    assert!(message(finding).contains("will stop for good after 2 more runs"), "{finding:#}");
    assert!(finding["serverMessage"].as_str().unwrap().contains("used: count/jobs.batch=4,"));
    assert_eq!((items(&finding["objects"]).len(), items(&finding["fixes"]).len()), (2, 2));
    assert_eq!(fix_summaries(finding)[0], "raise `count/jobs.batch` to 10 in ResourceQuota budget");
    assert_each_fix_lasts(&[], &input, finding);
    assert_eq!(exact_size(&[], &input, "a9", "count/jobs.batch"), "10");
}

#[test]
fn a_lower_limit_frees_a_cron_job_that_has_stopped() {
    let nightly = cron_job("nightly", 1, "").with("metadata/uid", "stored");
    let finished = |name| {
        owned_by(job(name, 1, ""), &nightly).with("status/conditions", [json!({"type": "Complete", "status": "True"})])
    };
    let state = [quota("count/jobs.batch=3"), nightly.clone(), finished("a"), finished("b"), finished("c")];
    let input = [cron_job("nightly", 1, "")];
    let report = check_with(&state, &input, &[]);
    let finding = report.finding("cron-job-refused");
    let expected = [
        "raise `count/jobs.batch` to 5 in ResourceQuota quota",
        "set `successfulJobsHistoryLimit: 1` in CronJob nightly",
    ];
    assert_eq!(fix_summaries(finding), expected);
    assert_each_fix_lasts(&state, &input, finding);
}

#[test]
fn finished_pods_count_only_under_count_pods() {
    let size = |cron_job: Value, key: &str| exact_size(&[], &[quota(&format!("{key}=1")), cron_job], NS, key);
    let nightly = cron_job("nightly", 1, "");
    // Three that succeeded, seven tries of one that failed, and the one that runs.
    assert_eq!([size(nightly.clone(), "count/pods"), size(nightly.clone(), "pods")], ["11", "1"]);
    assert_eq!(size(nightly.with("spec/jobTemplate/spec/template/spec/restartPolicy", "OnFailure"), "count/pods"), "4");
}

#[test]
fn a_time_to_live_keeps_history_short() {
    let size = |schedule: &str, seconds: u32| {
        let cron_job = cron_job("tick", 1, "").with("spec/jobTemplate/spec/ttlSecondsAfterFinished", seconds);
        exact_size(
            &[],
            &[quota("count/jobs.batch=1"), cron_job.with("spec/schedule", schedule)],
            NS,
            "count/jobs.batch",
        )
    };
    assert_eq!([size("@daily", 600), size("*/5 * * * *", 600), size("* * * * *", 600)], ["1", "3", "5"]);
}

#[test]
fn helm_keeps_ten_secrets_unless_it_has_shown_a_lower_maximum() {
    let secret = |revision: u32| reference("v1", "Secret", NS, &format!("sh.helm.release.v1.shop.v{revision}"));
    let first = check(&[quota("secrets=3"), secret(1)]);
    assert!(message(first.finding("history-fills-quota")).contains("after 2 more updates"));
    assert!(notes(first.finding("history-fills-quota")).contains("--history-max"));

    let fourth = check_with(&[quota("secrets=3"), secret(1), secret(2), secret(3)], &[secret(4)], &[]);
    assert_eq!(fix_summaries(fourth.finding("quota-exceeded")), ["raise `secrets` to 10 in ResourceQuota quota"]);

    assert!(check(&[quota("secrets=10"), secret(1)]).refusals().is_empty());
    assert!(check_with(&[quota("secrets=3"), secret(7), secret(8)], &[secret(9)], &[]).refusals().is_empty());
}
