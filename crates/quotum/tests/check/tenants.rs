//! Fixes that a tenant can make, and output that leaves other tenants alone.

use quotum_testkit::objects::{from_yaml, map, reference};
use serde_json::Value;

use crate::support::*;

#[test]
fn a_default_on_an_init_container_is_named_and_given_a_value() {
    let input = input("init-container-default");
    let report = check(&input);
    let finding = report.finding("quota-exceeded");
    assert!(
        notes(finding).contains("init container copy raises limits.memory of each pod from 512Mi to 1536Mi, 3 times")
    );
    assert!(fix_summaries(finding)[1].contains("`limits.memory: 512Mi` for container copy in Deployment second"));
    assert!(!fix_summaries(finding)[1].contains("raise"));
    assert!(check(&fixed(&[], &input, &finding["fixes"][1])).refusals().is_empty());
}

#[test]
fn compulsory_values_can_be_set_on_the_container() {
    let input = input("own-containers");
    let fix = check(&input).finding("must-specify")["fixes"][1].clone();
    assert!(fix["summary"].as_str().unwrap().ends_with("for container reloader in StatefulSet app"));
    assert!(items(&fix["edits"]).iter().all(|edit| edit["object"]["kind"] == "StatefulSet"));
    assert!(check(&fixed(&[], &input, &fix)).refusals().is_empty());
}

#[test]
fn ranges_that_no_pod_can_meet_are_mended_for_either_order() {
    let input = input("two-ranges");
    assert!(message(check(&input[..3]).finding("conflicting-bounds")).starts_with("no pod in b6 can meet both"));
    let report = check(&input);
    let offered = ["out-of-bounds", "conflicting-bounds"].map(|rule| items(&report.finding(rule)["fixes"]));
    assert!(offered.iter().all(|fixes| !fixes.is_empty()));
    for fix in offered.concat() {
        let mut fixed = fixed(&[], &input, &fix);
        assert_eq!(check(&fixed).exit, 0, "{fix:#}");
        fixed.swap(1, 2);
        assert_eq!(check(&fixed).exit, 0, "{fix:#}");
    }
}

fn sized_team(state: &[Value], input: &[Value]) -> (Option<Value>, String) {
    let (yaml, _) = run("size", state, input, &["-o", "yaml"]);
    let team = from_yaml(&yaml).into_iter().find(|object| object["kind"] == "ClusterResourceQuota");
    (team.map(|team| team["spec"]["quota"]["hard"].clone()), yaml)
}

#[test]
fn a_team_is_sized_only_from_all_of_its_namespaces() {
    let all = input("size-cuts-the-team");
    let [dev, _, team, dev_web, ..] = &all[..] else { panic!() };
    assert_eq!(sized_team(&[], &all).0, Some(map("requests.memory=3Gi")));

    let (hard, yaml) = sized_team(&all, std::slice::from_ref(dev_web));
    assert!(hard.is_none() && yaml.starts_with("# ClusterResourceQuota t stays as it is, since it also holds t-prod."));

    let (hard, yaml) = sized_team(&[], &[dev.clone(), team.clone(), dev_web.clone().with("spec/replicas", 80)]);
    assert!(hard.is_none() && yaml.contains("at least 10000Mi of requests.memory is needed"), "{yaml}");
}

#[test]
fn a_new_quota_takes_the_name_of_none_that_is_there() {
    let scoped = quota("pods=9").with("metadata/name", "workloads").with("spec/scopes", ["Terminating"]);
    let printed = from_yaml(&run("size", &[], &[scoped, deployment("web", 1, "")], &["-o", "yaml"]).0);
    assert_eq!(printed.last().unwrap()["metadata"]["name"], "workloads-2");
}

#[test]
fn size_says_when_its_defaults_outgrow_the_nodes() {
    let node = |cpu: &str| reference("v1", "Node", "", "node").with("status/allocatable", map(&format!("cpu={cpu}")));
    let size = |cpu| run("size", &[node(cpu)], &input("size-outgrows-the-nodes"), &[]).0;
    assert!(size("2").contains("with the defaults that are added, pods in legacy will not be schedulable on 1 node"));
    assert!(!size("4").contains("quotas-exceed-nodes"));
}
