//! `check --live`. The differential test holds its verdicts against the cluster's.

use quotum_testkit::cases::as_list;
use quotum_testkit::objects::{
    QUOTA_API, cluster_quota, map, namespace, pod, pod_spec, reference, resource_quota, with_spec, workload,
};
use quotum_testkit::{Identity, Plane, Run, Value, json, wait_for};

use crate::support::{column, data, new_namespace, plane, quotum, set_up, tenant_of, wait_for_pods};

fn check(user: &Identity, input: &[Value]) -> Value {
    data(quotum(user, "check --live -").input(&as_list(input)))
}

fn web(namespace: &str, replicas: u32) -> Value {
    workload("Deployment", namespace, "web", replicas, &pod_spec("cpu=1", ""))
}

fn has_rule(report: &Value, rule: &str) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["rule"] == rule)
}

#[test]
fn what_exists_is_updated_and_never_counted_twice() {
    let name = &new_namespace("update");
    set_up(&[resource_quota(name, "compute", "requests.cpu=4"), web(name, 3)]);
    wait_for_pods(&web(name, 3), 3);
    // The tenant may not create pods, not even in a dry run.
    for (user, rules) in [(&**plane(), json!([])), (&tenant_of(name), json!(["no-dry-run"]))] {
        let same = check(user, &[web(name, 3)]);
        assert_eq!(column(&same["quotas"], "/used"), json!([map("requests.cpu=3")]));
        assert_eq!(column(&same["findings"], "/rule"), rules);
        let larger = quotum(user, "check --live -").input(&web(name, 6).to_string()).finish();
        assert!(larger.code == Some(1) && larger.stdout.contains("gets 4 of 6 pods"), "{larger:?}");
        let alone = quotum(user, &format!("check --live -n {name}")).run();
        assert!(alone.contains(": 1 existing workload checked"), "{alone}");
    }
}

#[test]
fn the_context_gives_the_default_namespace() {
    let name = &new_namespace("context");
    set_up(&[resource_quota(name, "none", "pods=0")]);
    let account = plane().service_account(name, "ci");
    let mut binding = quotum_testkit::objects::role_binding(name, "account", "view");
    binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "ci", "namespace": name}]);
    set_up(&[binding]);
    account.api().wait_for(&resource_quota(name, "none", ""), |_| true);
    let report = check(&account, &[pod("", "one", "", "")]);
    assert_eq!([&report["objects"][0]["namespace"], &report["objects"][0]["admitted"]], [&json!(name), &json!(false)]);
}

#[test]
fn a_changed_policy_shows_whom_it_breaks() {
    let name = &new_namespace("policy");
    set_up(&[resource_quota(name, "compute", "requests.cpu=9"), web(name, 3)]);
    wait_for_pods(&web(name, 3), 3);
    let limits =
        with_spec("v1", "LimitRange", name, "limits", json!({"limits": [{"type": "Container", "min": map("cpu=2")}]}));
    let across = cluster_quota(name, &format!("home={name}"), "pods=3");
    for policy in [resource_quota(name, "compute", "requests.cpu=3"), limits, across] {
        let report = check(plane(), std::slice::from_ref(&policy));
        let message = report["findings"][0]["message"].to_string();
        assert!(message.contains("Deployment web") && message.contains(policy["kind"].as_str().unwrap()), "{report}");
    }
}

#[test]
fn a_sidecar_is_learnt_from_existing_pods() {
    // The ReplicaSet adopts a pod that has what a webhook would have added.
    let name = &new_namespace("sidecar");
    let mut injected = pod(name, "injected", "cpu=1", "");
    injected["metadata"]["labels"] = map("app=web");
    let proxy = json!({"name": "proxy", "image": "proxy:1", "resources": {"requests": map("cpu=1")}});
    injected["spec"]["containers"].as_array_mut().unwrap().push(proxy);
    let set = |replicas| workload("ReplicaSet", name, "web", replicas, &pod_spec("cpu=1", ""));
    set_up(&[resource_quota(name, "compute", "requests.cpu=5"), injected.clone(), set(1)]);
    plane().api().wait_for(&injected, |pod| pod["metadata"]["ownerReferences"].is_array());
    let report = check(plane(), &[set(4)]);
    assert_eq!(column(&report["objects"][0]["pod"]["containers"], "/name"), json!(["app", "proxy"]));
    assert_eq!(report["objects"][0]["replicas"]["admitted"], 2);
}

#[test]
fn nothing_is_said_of_the_policies_of_a_namespace_that_was_not_read() {
    set_up(&[namespace("asked", "pair=one"), namespace("beside", "pair=one"), pod("beside", "web", "cpu=1", "")]);
    set_up(&[cluster_quota("pair", "pair=one", "requests.cpu=5")]);
    let findings = data(&mut quotum(plane(), "check --live -n asked"))["findings"].to_string();
    assert!(findings.contains("asked has no ResourceQuota") && !findings.contains("beside"), "{findings}");
}

#[test]
fn the_other_namespaces_of_a_cluster_quota_count() {
    let hard = "requests.cpu=5";
    set_up(&[namespace("left", "side=both"), namespace("right", "side=both"), pod("right", "big", "cpu=3", "")]);
    let quota = plane().api().create(&cluster_quota("both", "side=both", hard)).ok();
    let admitted = |user: &Identity| check(user, &[web("left", 9)])["objects"][0]["replicas"]["admitted"].take();
    assert_eq!(admitted(plane()), 2, "counted, with no status");

    let status = |namespace, used| {
        let share = json!({"namespace": namespace, "status": {"used": map(used)}});
        json!({"total": {"hard": map(hard), "used": map("requests.cpu=4")}, "namespaces": [share]})
    };
    plane().api().patch_status(&quota, &status("right", "requests.cpu=4")).ok();
    assert_eq!(admitted(plane()), 1, "from its status");

    let mut applied = with_spec(QUOTA_API, "AppliedClusterResourceQuota", "left", "both", quota["spec"].clone());
    applied["status"] = status("left", "requests.cpu=0");
    set_up(&[applied]);
    assert_eq!(admitted(&tenant_of("left")), 1, "from the applied quota");

    let joining = check(plane(), &[namespace("middle", "side=both"), web("middle", 9)]);
    assert_eq!(joining["objects"][1]["replicas"]["admitted"], 1, "for a namespace that the input adds");
}

#[test]
fn a_custom_kind_is_counted_by_its_real_plural() {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": "zoo.test", "scope": "Namespaced", "names": {"kind": "Mouse", "plural": "mice"}, "versions": versions});
    plane().api().define(&with_spec("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "mice.zoo.test", spec));
    let name = &new_namespace("zoo");
    let mouse = |own| reference("zoo.test/v1", "Mouse", name, own);
    set_up(&[mouse("old")]);
    let input = [resource_quota(name, "few", "count/mice.zoo.test=2"), mouse("old"), mouse("second"), mouse("third")];
    let expected = json!([true, true, true, false]);
    quotum_testkit::wait_until("discovery", || column(&check(plane(), &input)["objects"], "/admitted") == expected);
}

#[test]
fn what_a_tenant_may_not_read_is_named_and_stays_charged() {
    let name = &new_namespace("hidden");
    let secret = |own| reference("v1", "Secret", name, own);
    set_up(&[resource_quota(name, "objects", "secrets=1"), secret("old")]);
    let report = check(&tenant_of(name), &[secret("new")]);
    assert_eq!(report["objects"][0]["admitted"], false);
    assert!(has_rule(&report, "unread"), "{report}");
    assert!(has_rule(&check(plane(), &[web("misspelt", 1)]), "unread"));
    assert!(!has_rule(&check(plane(), &[secret("new")]), "unread"));

    let elsewhere =
        quotum(&tenant_of(&new_namespace("other")), "check --live -").input(&secret("new").to_string()).finish();
    assert!(elsewhere.code == Some(2) && elsewhere.stderr.contains("is forbidden"), "{elsewhere:?}");
}

#[test]
fn a_stored_default_priority_class_keeps_out_a_second() {
    // A default would reach the pods of every other test.
    let plane = Plane::builder().controllers(&[]).start();
    let class = |name, is_default| {
        let mut class = reference("scheduling.k8s.io/v1", "PriorityClass", "", name);
        (class["value"], class["globalDefault"]) = (10.into(), json!(is_default));
        class
    };
    plane.api().create(&class("first", true)).ok();
    let refusal =
        wait_for("the refusal", || Some(plane.api().dry_run(&class("second", true))).filter(|it| !it.is_ok()));
    assert_eq!(check(&plane, &[class("second", true)])["objects"][0]["message"], refusal.message());
    for input in [[class("first", true), class("second", false)], [class("first", false), class("second", true)]] {
        assert_eq!(column(&check(&plane, &input)["objects"], "/admitted"), json!([true, true]));
    }
}
