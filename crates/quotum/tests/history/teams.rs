use quotum_testkit::objects::{cluster_quota, from_yaml, map, namespace, pod, reference, resource_quota};
use quotum_testkit::{Plane, Run, Value, json, wait_until};

use crate::cluster::{SERVER, assert_has, limits, quotum, squeezed, web};

fn two_teams() -> Vec<Value> {
    let mut objects = Vec::new();
    for (name, labels) in [
        ("shop-dev", "team=shop"),
        ("shop-prod", "team=shop,env=prod"),
        ("blog-dev", "team=Blog_2"),
        ("blog-prod", "team=Blog_2,env=prod"),
        ("loner", ""),
        ("kube-system", ""),
        ("istio-system", ""),
    ] {
        objects.extend([namespace(name, labels), web(name)]);
    }
    objects
}

fn names(sizes: &Value) -> Vec<&str> {
    let mut names: Vec<&str> = sizes.as_object().unwrap().keys().map(|name| name.split('/').next().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn teams_stay_apart_and_system_namespaces_are_left_alone() {
    let yaml = quotum("size -A -o yaml --headroom 0", &two_teams()).run();
    assert_eq!(names(&limits(&yaml)), ["blog-2", "blog-dev", "blog-prod", "loner", "shop", "shop-dev", "shop-prod"]);
    assert_eq!(limits(&yaml)["shop"]["requests.cpu"], "2500m");
    let shop = from_yaml(&yaml).into_iter().find(|object| object["metadata"]["name"] == "shop").unwrap();
    assert_eq!(shop["spec"]["selector"]["labels"]["matchExpressions"][0]["values"].as_array().unwrap().len(), 2);
    assert_has(&yaml, &["# Not sized, since system namespaces are left alone: istio-system and kube-system."]);

    let sized = |flags: &str| limits(&quotum(&format!("size -o yaml {flags}"), &two_teams()).run());
    assert_eq!(names(&sized("-l team=shop")), ["shop", "shop-dev", "shop-prod"]);
    assert_eq!(names(&sized("-l env=prod")), ["blog-prod", "shop-prod"]);
    assert_eq!(names(&sized("-n kube-system")), ["kube-system"]);
}

#[test]
fn a_shared_quota_changes_only_with_all_of_its_namespaces() {
    let objects = [two_teams(), vec![cluster_quota("prod", "env=prod", "requests.cpu=50")]].concat();
    let one_team = quotum("size -l team=shop -o yaml", &objects).run();
    assert_has(&one_team, &["# ClusterResourceQuota prod stays as it is, since it also holds blog-prod."]);
    assert_eq!(limits(&one_team)["prod"], Value::Null);
    assert_eq!(limits(&quotum("size -A -o yaml", &objects).run())["prod"], map("requests.cpu=3500m"));
}

#[test]
fn a_namespace_that_a_dump_only_lists_keeps_its_cluster_quota() {
    let mut quota = cluster_quota("shop", "team=shop", "requests.cpu=50");
    let share = json!({"namespace": "away", "status": {"used": map("requests.cpu=9")}});
    quota["status"] =
        json!({"total": {"hard": map("requests.cpu=50"), "used": map("requests.cpu=9")}, "namespaces": [share]});
    let objects = [quota, namespace("here", "team=shop"), namespace("away", "team=shop"), web("here")];
    assert_has(&quotum("size -A -o yaml", &objects).run(), &["shop stays as it is, since it also holds away"]);
}

#[test]
fn a_selector_that_finds_nothing_is_an_error() {
    let finished = quotum("size -l team=nobody", &two_teams()).finish();
    assert_eq!((finished.code, finished.stderr.trim()), (Some(2), "error: no namespace has the labels team=nobody"));
}

#[test]
fn top_shows_extended_resources_where_there_are_any() {
    let mut objects = Vec::new();
    for (name, allocatable, limits) in [("a", "cpu=8,nvidia.com/gpu=4", "nvidia.com/gpu=3"), ("b", "cpu=8", "cpu=1")] {
        let (mut node, mut pod) = (reference("v1", "Node", "", name), pod(name, name, limits, limits));
        (node["status"]["allocatable"], pod["spec"]["nodeName"]) = (map(allocatable), name.into());
        objects.extend([node, pod]);
    }
    let top = |arguments: &str| squeezed(&quotum(arguments, &objects).run());
    assert_has(&top("top nodes"), &["PODS NVIDIA.COM/GPU NVIDIA.COM/GPU-REQ\n", " 4 3 (75%)\n", "1/0 - -\n"]);
    assert_has(&top("top pods --containers"), &["EVICTION NVIDIA.COM/GPU\n", "~1/1 3\n", "~1/1 -\n"]);
    assert!(!top("top pods -n b").contains("GPU"));
}

#[test]
fn a_live_cluster_takes_the_sizes_and_the_patch() {
    let plane = Plane::builder().start();
    let api = plane.api();
    api.create(&namespace("shop-ci", "team=shop")).ok();
    api.create_quota(&resource_quota("shop-ci", "compute", "requests.cpu=2"));
    api.create(&web("shop-ci")).ok();
    api.create(&web("kube-system")).ok();
    wait_until("pods", || api.list("v1", "Pod", "shop-ci").len() == 2);
    let quotum = |arguments: &str| {
        plane
            .command(env!("CARGO_BIN_EXE_quotum"))
            .args(arguments.split(' '))
            .args(["--prometheus", &SERVER.url()])
            .run()
    };
    for choice in ["-A", "-l team=shop", "-n shop-ci"] {
        let sizes = limits(&quotum(&format!("size --live -o yaml {choice}")));
        assert_eq!(sizes, json!({"shop-ci/compute": map("requests.cpu=8")}), "{choice}");
    }
    let figures: Value = serde_json::from_str(&quotum("report --team shop -o json")).unwrap();
    let mut shell = plane.command("sh");
    shell.env("PATH", quotum_testkit::Tool::search_path(&[quotum_testkit::Tool::Kubectl]));
    shell.args(["-c", figures["sizes"][0]["command"].as_str().unwrap()]).run();
    assert_eq!(api.list("v1", "ResourceQuota", "shop-ci")[0]["spec"]["hard"], map("requests.cpu=8"));
}
