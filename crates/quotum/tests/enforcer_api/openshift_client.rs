//! OpenShift's `oc`, which knows these kinds by heart.

use quotum_testkit::objects::{QUOTA_API, namespace, reference};
use quotum_testkit::{Run, json};

use crate::{namespaces_of, run_three_pods, shared, squeezed};

fn oc(arguments: &str) -> Vec<String> {
    squeezed(&shared().oc().args(arguments.split(' ')).run())
}

#[track_caller]
fn assert_lines(output: &[String], lines: &[&str]) {
    assert!(lines.iter().all(|line| output.iter().any(|found| found == line)), "expected {lines:?} in {output:#?}");
}

#[test]
fn creates_gets_and_describes_a_quota_and_its_applied_copies() {
    let plane = shared();
    let namespaces = namespaces_of(plane, "oc");
    oc("create clusterquota oc --project-label-selector=team=oc --hard=pods=10,requests.cpu=4");
    run_three_pods(plane, &reference(QUOTA_API, "ClusterResourceQuota", "", "oc"), &namespaces);

    let table = oc("get clusterquota oc");
    assert_eq!(table[0], "NAME ENFORCED NAMESPACES FULLEST AGE");
    assert!(table[1].starts_with("oc True 2 requests.cpu 3/4 "), "{table:?}");
    let wide = oc("get clusterquota oc -o wide");
    assert!(wide[1].contains(r#"{"pods":"3","requests.cpu":"3"} {"pods":"10","requests.cpu":"4"}"#), "{wide:?}");
    let totals = ["Name: oc", "Label Selector: team=oc", "pods 3 10", "requests.cpu 3 4"];
    let description = oc("describe clusterresourcequota oc");
    assert_lines(&description, &totals);
    assert_lines(&description, &[r#"Namespace Selector: ["oc-dev" "oc-live"]"#]);

    let applied = reference(QUOTA_API, "AppliedClusterResourceQuota", "oc-live", "oc");
    plane.api().wait_for(&applied, |applied| applied["status"]["total"]["used"]["pods"] == "3");
    assert_lines(&oc("describe appliedclusterresourcequota -n oc-live"), &totals);
}

#[test]
fn creates_a_quota_that_selects_by_annotation() {
    let api = shared().api();
    let mut annotated = namespace("annotated", "");
    annotated["metadata"]["annotations"] = json!({"example.com/owner": "ada"});
    api.create(&annotated).ok();
    oc("create clusterquota ada --project-annotation-selector=example.com/owner=ada --hard=secrets=1");
    let quota = api.wait_until_enforced(&reference(QUOTA_API, "ClusterResourceQuota", "", "ada"), &["annotated"]);
    assert_eq!(quota["status"]["namespaces"].as_array().unwrap().len(), 1);
}
