//! Namespaces, quotas and kinds that change, and how the status, the applied copies and the metrics show it.

use quotum_testkit::objects::{QUOTA_API, cluster_quota, definition, map, namespace, pod, reference, unique};
use quotum_testkit::{Value, condition, json, right_to_count, wait_until};

use crate::rig::{HOME, Rig, Team, assert_forbidden, service};

fn applied(team: &Team, namespace: &str) -> Value {
    reference(QUOTA_API, "AppliedClusterResourceQuota", namespace, &team.name)
}

#[test]
fn usage_follows_a_namespace_from_quota_to_quota() {
    let rig = Rig::shared();
    let (api, from, to) = (rig.api(), rig.team(2, "pods=2"), rig.team(1, "pods=1"));
    let moving = &from.namespaces[1];
    from.add_pod(1).ok();
    from.add_pod(1).ok();
    api.wait_for(&applied(&from, moving), |copy| copy["status"]["total"]["used"]["pods"] == "2");

    api.patch(&namespace(moving, ""), &json!({"metadata": {"labels": map(&to.label())}})).ok();
    api.wait_until_enforced(&to.quota, &[moving]);
    assert_forbidden(&to.add_pod(0), "requested: pods=1, used: pods=2, limited: pods=1");
    assert_eq!(from.wait_for_used("pods", "0")["status"]["namespaces"].as_array().unwrap().len(), 1);
    from.add_pod(0).ok();
    wait_until("the copies to follow", || {
        api.get(&applied(&from, moving)).code == 404 && api.get(&applied(&to, moving)).is_ok()
    });
}

#[test]
fn an_exempt_namespace_is_enforced_once_listed_and_a_new_one_from_its_first_request() {
    let team = Rig::shared().team(1, "pods=0");
    let (api, old) = (&team.api, unique("old"));
    api.create(&namespace(&old, "")).ok();
    wait_until("the exemption", || {
        api.get(&quotum_testkit::webhook_configuration()).text().contains(&format!("\"{old}\""))
    });
    api.patch(&namespace(&old, ""), &namespace(&old, &team.label())).ok();
    api.wait_until_enforced(&team.quota, &[&old]);
    assert_forbidden(&api.create(&pod(&old, "pod", "", "")), "exceeded quota");

    for new in (0..10).map(|_| unique("new")) {
        api.create(&namespace(&new, &team.label())).ok();
        assert_forbidden(&api.create(&pod(&new, "pod", "", "")), "exceeded quota");
    }
}

#[test]
fn a_changed_quota_counts_what_exists_and_a_deleted_one_binds_nobody() {
    let team = Rig::shared().team(1, "pods=1");
    let (api, at) = (&team.api, &team.namespaces[0]);
    team.add_pod(0).ok();
    api.create(&service(at, "first")).ok();

    api.patch(&team.quota, &json!({"spec": {"quota": {"hard": map("pods=2,services=1")}}})).ok();
    assert_eq!(team.wait_until_enforced()["status"]["total"]["hard"], map("pods=2,services=1"));
    team.wait_for_used("services", "1");
    team.add_pod(0).ok();
    assert_forbidden(&api.create(&service(at, "second")), "used: services=1");

    api.delete(&team.quota).ok();
    team.wait_for_room();
    wait_until("the copy to go", || api.get(&applied(&team, at)).code == 404);
}

#[test]
fn a_custom_resource_is_reported_while_unreadable_and_counted_once_it_is_not() {
    let rig = Rig::shared();
    let (api, team) = (rig.api(), rig.team(2, "count/widgets.example.com=1,pods=5"));
    assert_eq!(team.wait_until_enforced()["status"]["total"]["used"], map("pods=0"));
    let widget =
        |namespace: usize| api.create(&reference("example.com/v1", "Widget", &team.namespaces[namespace], "w"));

    let definition = definition("example.com", "Widget", "Namespaced");
    api.define(&definition);
    assert_forbidden(
        &widget(0),
        &format!("status unknown for quota: {}, resources: count/widgets.example.com", team.name),
    );
    let reported = api.wait_for(&team.quota, |quota| condition(quota, "Counted")["status"] == "False");
    assert!(condition(&reported, "Counted")["message"].as_str().unwrap().contains(r#"cannot list resource "widgets""#));
    assert_eq!(reported["status"]["total"]["used"], map("pods=0"));
    team.add_pod(0).ok();

    api.create(&right_to_count("example.com", "widgets", &["list", "watch"])).ok();
    assert_eq!(condition(&team.wait_for_used("count/widgets.example.com", "0"), "Counted")["status"], "True");
    widget(0).ok();
    assert_forbidden(&widget(1), r#"widgets.example.com "w" is forbidden: exceeded quota"#);

    api.delete(&definition).ok();
    api.wait_for(&team.quota, |quota| quota["status"]["total"]["used"] == map("pods=1"));
}

#[test]
fn a_kind_that_may_be_listed_but_not_watched_is_reported() {
    let rig = Rig::shared();
    rig.api().create(&right_to_count("discovery.k8s.io", "endpointslices", &["list"])).ok();
    wait_until("the right", || rig.account.api().get_path("/apis/discovery.k8s.io/v1/endpointslices").is_ok());
    let team = rig.team(1, "count/endpointslices.discovery.k8s.io=1");
    let reported = team.api.wait_for(&team.quota, |quota| condition(quota, "Counted")["status"] == "False");
    let counted = condition(&reported, "Counted");
    assert!(counted["message"].as_str().unwrap().contains(r#"cannot watch resource "endpointslices""#), "{counted}");
    team.api.delete(&team.quota).ok();
}

#[test]
fn the_status_the_applied_copies_and_the_metrics_agree() {
    let rig = Rig::shared();
    let (api, team) = (rig.api(), rig.team(2, "requests.memory=4Gi"));
    for (at, requests) in team.namespaces.iter().zip(["memory=1Gi", "memory=512Mi"]) {
        api.create(&pod(at, "pod", requests, "")).ok();
    }
    let usage = |used| json!({"hard": {"requests.memory": "4Gi"}, "used": {"requests.memory": used}});
    let shares = [0, 1].map(|at| json!({"namespace": team.namespaces[at], "status": usage(["1Gi", "512Mi"][at])}));
    let quota = team.wait_for_used("requests.memory", "1536Mi");
    assert_eq!((&quota["status"]["total"], &quota["status"]["namespaces"]), (&usage("1536Mi"), &json!(shares)));

    let copy = applied(&team, &team.namespaces[1]);
    let is_current = |copy: &Value| copy["status"]["total"] == usage("1536Mi");
    let stored = api.wait_for(&copy, is_current);
    assert_eq!((&stored["spec"], &stored["status"]["namespaces"]), (&quota["spec"], &json!([shares[1]])));
    api.delete(&copy).ok();
    api.wait_for(&copy, is_current);

    let (name, at) = (&team.name, &team.namespaces[0]);
    for (series, value) in [
        (format!(r#"usage{{name="{name}",resource="requests.memory",type="hard"}}"#), 4_294_967_296.0),
        (format!(r#"usage{{name="{name}",resource="requests.memory",type="used"}}"#), 1_610_612_736.0),
        (
            format!(r#"namespace_usage{{name="{name}",namespace="{at}",resource="requests.memory",type="used"}}"#),
            1_073_741_824.0,
        ),
        (format!(r#"selector{{name="{name}",type="match-labels",key="team",value="{name}"}}"#), 1.0),
        (format!(r#"labels{{name="{name}"}}"#), 1.0),
    ] {
        assert_eq!(rig.leader().metric(&format!("openshift_clusterresourcequota_{series}")), Some(value), "{series}");
    }
}

#[test]
fn kube_system_and_the_enforcers_namespace_are_never_enforced() {
    let api = Rig::shared().api();
    for at in ["kube-system", HOME] {
        let quota = cluster_quota(&unique("system"), &format!("kubernetes.io/metadata.name={at}"), "pods=0");
        let created = api.create(&quota);
        assert!(created.warnings.concat().contains(at), "{:?}", created.warnings);
        let stored = api.wait_for(&quota, |quota| condition(quota, "SelectsExemptNamespaces")["status"] == "True");
        assert_eq!(stored["status"]["namespaces"], json!([]));
        api.create(&pod(at, "pod", "", "")).ok();
    }
}
