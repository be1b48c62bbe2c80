use quotum_testkit::objects::{map, namespace, resource_quota};
use quotum_testkit::{Run, Value, json};

use crate::cluster::{PEAK_START, SERVER, assert_has, limits, objects, quotum, web, with_history};

fn sized(arguments: &str) -> Value {
    limits(&quotum(&format!("size -o yaml {arguments}"), &objects()).args(["--prometheus", &SERVER.url()]).run())
}

fn hour_of_the_peak() -> String {
    jiff::Timestamp::from_second(*PEAK_START).unwrap().strftime("%a %Y-%m-%d %H:00-").to_string()
}

#[test]
fn a_peak_of_ten_minutes_three_days_ago_sets_the_size() {
    let sizes = sized("-A");
    assert_eq!(sizes["shop-ci/compute"], map("requests.cpu=8,requests.memory=1Gi,pods=4"));
    assert_eq!(sizes["shop"], map("requests.cpu=10"));
    let observed = format!("requests.cpu 1 6 observed {}", hour_of_the_peak());
    assert_has(&with_history("size -n shop-ci"), &[&observed, "pods 2 3 modelled: Deployment web rolls out 4 50"]);
}

#[test]
fn a_peak_is_found_whatever_the_step_and_only_within_the_window() {
    for (since, cores) in [("4d", "6"), ("2w", "6"), ("48h", "1500m"), ("12h", "1500m")] {
        assert_eq!(
            sized(&format!("-n shop-ci --headroom 0 --since {since}"))["shop-ci/compute"]["requests.cpu"],
            cores
        );
    }
    assert_has(&with_history("size -n shop-ci --since 366d"), &["requests.cpu 1 6 observed"]);
}

#[test]
fn a_peak_that_touched_hard_is_a_lower_bound() {
    let text = with_history("size -n shop-web");
    assert_has(&text, &["requests.cpu 1500m at least 4 ", " UTC 3h -\n", "10 10 not lowered", "a peak of at least 4"]);
    assert_eq!(sized("-n shop-web")["shop-web/compute"], map("requests.cpu=10"));
}

#[test]
fn missing_and_short_history_are_named_and_lower_nothing() {
    let sizes = sized("-A");
    assert_eq!([&sizes["young/compute"], &sizes["unrecorded/compute"]], [&map("requests.cpu=10"); 2]);
    let comments = ["# requests.cpu: no history.", "# requests.cpu: history of only 2d"];
    assert_has(&with_history("size -A -o yaml"), &comments);
    assert_has(&with_history("size -n unrecorded"), &["requests.cpu 1500m ? - - - no history"]);
    assert_eq!(sized("-n young --since 36h")["young/compute"], map("requests.cpu=2"));
}

#[test]
fn a_namespace_without_a_quota_goes_by_its_pods() {
    assert_eq!(sized("-n builds --headroom 0"), json!({"builds/workloads": map("requests.cpu=6,limits.cpu=9,pods=3")}));
    assert!(!with_history("size -n builds").contains("history of only"));
}

#[test]
fn requests_stand_beside_real_use() {
    assert_has(&with_history("size -n shop-ci"), &["never 250m of 1 (24%)", "never 256Mi of 512Mi (50%)"]);
}

#[test]
fn manifests_are_sized_with_history_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("web.json");
    std::fs::write(&path, web("shop-ci").to_string()).unwrap();
    let yaml = quotum("size -o yaml", &objects()).arg(path).args(["--prometheus", &SERVER.url()]).run();
    assert_eq!(limits(&yaml)["shop-ci/compute"]["requests.cpu"], "8");
    assert_has(&yaml, &["ClusterResourceQuota shop stays as it is, since it also holds shop-web"]);
}

#[test]
fn a_label_picks_the_cluster_and_none_is_guessed() {
    let twin = [namespace("twin", ""), resource_quota("twin", "compute", "requests.cpu=10"), web("twin")];
    let size = || quotum(&format!("size -o yaml --headroom 0 --since 12h --prometheus {}", SERVER.url()), &twin);
    let mixed = size().finish();
    assert_eq!(mixed.code, Some(2));
    assert_has(&mixed.stderr, &["several clusters, cluster=prod, cluster=staging", "--prometheus-label"]);
    for (label, cores) in [("cluster=prod", "2"), ("cluster=staging", "7"), (r#"cluster=prod"}or{a="\"#, "10")] {
        assert_eq!(
            limits(&size().args(["--prometheus-label", label]).run())["twin/compute"]["requests.cpu"],
            cores,
            "{label}"
        );
    }
}

#[test]
fn a_name_is_no_pattern() {
    let odd = [
        namespace(r#"shop-.*"\"#, ""),
        resource_quota(r#"shop-.*"\"#, "compute", "requests.cpu=10"),
        web(r#"shop-.*"\"#),
    ];
    assert_has(&quotum("size -A", &odd).args(["--prometheus", &SERVER.url()]).run(), &["no history"]);
}

#[test]
fn the_report_has_each_quotas_history_value_and_patch() {
    let figures: Value = serde_json::from_str(&with_history("report -o json")).unwrap();
    let sizes = figures["sizes"].as_array().unwrap();
    let quota = sizes.iter().find(|size| size["namespace"] == "shop-ci").unwrap();
    let cpu = &quota["resources"]["requests.cpu"];
    assert_eq!([&cpu["need"], &cpu["suggested"], &cpu["history"]["peak"]["amount"]], ["6", "8", "6"]);
    let patch = r#"{"spec":{"hard":{"pods":"4","requests.cpu":"8","requests.memory":"1Gi"}}}"#;
    assert_eq!(quota["command"], format!("kubectl patch resourcequota/compute -n shop-ci --type merge -p '{patch}'"));

    let page = with_history("report --team shop -o -");
    assert_eq!(page.matches("<svg").count(), 5, "one chart for each key of the team's three quotas");
    assert_has(
        &page,
        &["Lower to <b>8</b>", &format!("peak 6 on {}", hour_of_the_peak()), "really used: 256Mi of 512Mi"],
    );
}

#[test]
fn a_quota_that_was_needed_last_week_is_not_called_unused() {
    let is_unused = |page: &str, name: &str| {
        let row = page.lines().find(|line| line.contains(&format!(r#"data-name="{name}""#))).unwrap();
        row.split_once("data-flags=\"").unwrap().1.split('"').next().unwrap().contains("unused")
    };
    assert!(is_unused(&with_history("report -o - --since 1d"), "shop-ci"));
    let page = with_history("report -o -");
    assert!(!is_unused(&page, "shop-ci") && !is_unused(&page, "unrecorded"));
}
