//! NamespaceDefaults.

use quotum_testkit::objects::{map, namespace, namespace_defaults, reference, resource_quota, with_spec};
use quotum_testkit::{Api, Run, Value, condition, json, wait_until};

use crate::rig::{HOME, QUOTUM, Rig};

fn ours(kind: &str, namespace: &str) -> Value {
    reference("v1", kind, namespace, "namespace-defaults")
}

fn wait_for_hard(api: &Api, namespace: &str, hard: &str) -> Value {
    api.wait_for(&ours("ResourceQuota", namespace), |quota| quota["spec"]["hard"] == map(hard))
}

fn wait_until_gone(api: &Api, object: &Value) {
    wait_until(&api.path(object), || api.get(object).code == 404);
}

/// Waits until the status is of the current spec, and has this reason.
fn wait_for_reason(api: &Api, defaults: &Value, reason: &str) -> Value {
    api.wait_for(defaults, |stored| {
        let applied = condition(stored, "Applied");
        applied["reason"] == reason && applied["observedGeneration"] == stored["metadata"]["generation"]
    })
}

fn with_rights() -> Rig {
    let rig = Rig::new(&["resourcequota"]).with_replicas(1);
    rig.plane.install_chart_with(HOME, &json!({"namespaceDefaults": {"enabled": true}}));
    rig
}

#[test]
fn objects_follow_the_first_template_once_there_are_rights_and_outlast_quotum() {
    let rig = Rig::new(&[]).with_replicas(1);
    let api = rig.api();
    let mut base = namespace_defaults("b-base", "team=shop", "cpu=100m", "pods=5,services=2");
    base["spec"]["limitRange"]["limits"][0]["max"] = json!({"cpu": 0.5});
    api.create(&base).ok();
    let forbidden = wait_for_reason(api, &base, "Forbidden");
    assert!(condition(&forbidden, "Applied")["message"].to_string().contains("namespaceDefaults.enabled=true"));
    api.create(&namespace("shop", "team=shop")).ok();

    rig.plane.install_chart_with(HOME, &json!({"namespaceDefaults": {"enabled": true}}));
    wait_for_hard(api, "shop", "pods=5,services=2");
    api.wait_for(&base, |stored| {
        stored["status"]["namespaces"] == 1 && condition(stored, "Applied")["status"] == "True"
    });
    let changed = json!({"limitRange": {"limits": [{"type": "Pod", "max": {"memory": "1024Mi"}}]}, "resourceQuota": {"hard": {"services": null}}});
    api.patch(&base, &json!({"spec": changed})).ok();
    wait_for_hard(api, "shop", "pods=5");
    api.wait_for(&ours("LimitRange", "shop"), |range| {
        range["spec"]["limits"] == json!([{"type": "Pod", "max": {"memory": "1Gi"}}])
    });

    // A quota's scopes cannot be updated, and this template has no LimitRange to put in the other's place.
    let mut first = namespace_defaults("a-first", "team=shop", "", "pods=2");
    first["spec"]["limitRange"] = Value::Null;
    first["spec"]["resourceQuota"]["scopes"] = json!(["NotTerminating"]);
    api.create(&first).ok();
    assert_eq!(wait_for_hard(api, "shop", "pods=2")["spec"]["scopes"], json!(["NotTerminating"]));
    api.delete(&first).ok();
    api.delete(&wait_for_hard(api, "shop", "pods=5")).ok();
    wait_for_hard(api, "shop", "pods=5");

    api.create(&namespace("leaves", "team=shop")).ok();
    wait_for_hard(api, "leaves", "pods=5");
    api.patch(&namespace("leaves", ""), &json!({"metadata": {"labels": {"team": null}}})).ok();
    wait_until_gone(api, &ours("ResourceQuota", "leaves"));
    wait_until_gone(api, &ours("LimitRange", "leaves"));

    rig.plane.command(QUOTUM).arg("uninstall").run();
    wait_for_reason(api, &base, "Uninstalled");
    for kind in ["LimitRange", "ResourceQuota"] {
        assert_eq!(api.get(&ours(kind, "shop")).ok()["metadata"]["ownerReferences"], Value::Null);
    }
}

#[test]
fn deleting_the_definition_leaves_the_objects() {
    let rig = with_rights();
    let api = rig.api();
    for name in ["shop", "later"] {
        api.create(&namespace(name, &format!("team={name}"))).ok();
    }
    let defaults = api.create(&namespace_defaults("shop", "team=shop", "cpu=100m", "pods=5")).ok();
    wait_for_reason(api, &defaults, "Applied");
    // Creation times have whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let definition =
        reference("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "namespacedefaults.quotum.internal");
    let deleted = api.get(&definition).ok()["metadata"]["uid"].clone();
    api.delete(&definition).ok();
    wait_until("a new definition", || {
        let reply = api.get(&definition);
        reply.is_ok() && reply.json()["metadata"]["uid"] != deleted
    });

    let later = namespace_defaults("later", "team=later", "cpu=100m", "pods=3");
    wait_until("the kind", || api.create(&later).is_ok());
    let made = wait_for_hard(api, "later", "pods=3");
    api.delete(&later).ok();
    wait_until_gone(api, &made);
    api.get(&ours("ResourceQuota", "shop")).ok();
    api.get(&ours("LimitRange", "shop")).ok();
}

#[test]
fn what_somebody_else_wrote_or_edited_is_left_alone() {
    let rig = with_rights();
    let api = rig.api();
    for name in ["copied", "edited", "labelled", "own-range", "same-name"] {
        api.create(&namespace(name, if name == "copied" { "" } else { "team=shop" })).ok();
    }
    api.create(&resource_quota("same-name", "namespace-defaults", "pods=5")).ok();
    let defaults = api.create(&namespace_defaults("shop", "team=shop", "cpu=100m", "pods=5")).ok();
    wait_for_reason(api, &defaults, "Applied");

    let mut copy = wait_for_hard(api, "edited", "pods=5");
    copy["metadata"] =
        json!({"name": "namespace-defaults", "namespace": "copied", "annotations": copy["metadata"]["annotations"]});
    api.create(&copy).ok();
    api.patch(&ours("ResourceQuota", "edited"), &json!({"spec": {"hard": {"pods": "7"}}})).ok();
    api.patch(&ours("ResourceQuota", "labelled"), &json!({"metadata": {"labels": {"backup": "daily"}}})).ok();
    let own = api.create(&with_spec("v1", "LimitRange", "own-range", "own", json!({"limits": []}))).ok();
    wait_until_gone(api, &ours("LimitRange", "own-range"));

    api.patch(&defaults, &json!({"spec": {"resourceQuota": {"hard": {"pods": "9"}}}})).ok();
    assert_eq!(wait_for_hard(api, "labelled", "pods=9")["metadata"]["labels"]["backup"], "daily");
    let left_alone = wait_for_reason(api, &defaults, "Applied")["status"]["leftAlone"].clone();
    let places = left_alone.as_array().unwrap().iter().map(|entry| entry["namespace"].clone());
    assert_eq!(places.collect::<Value>(), json!(["edited", "own-range", "same-name"]));
    let described = rig.plane.command(QUOTUM).args(["describe", "namespace", "edited"]).run();
    assert!(
        described.contains("ResourceQuota namespace-defaults, from NamespaceDefaults shop, and edited since"),
        "{described}"
    );
    api.delete(&own).ok();
    api.wait_for(&ours("LimitRange", "own-range"), |_| true);

    api.delete(&defaults).ok();
    for name in ["labelled", "own-range"] {
        wait_until_gone(api, &ours("ResourceQuota", name));
    }
    for (name, hard) in [("copied", "pods=5"), ("edited", "pods=7"), ("same-name", "pods=5")] {
        assert_eq!(api.get(&ours("ResourceQuota", name)).ok()["spec"]["hard"], map(hard), "{name}");
    }
}

#[test]
fn a_bad_template_is_refused_a_refusal_shows_in_the_status_and_check_foresees_a_new_namespace() {
    let rig = with_rights();
    let api = rig.api();
    let bad = namespace_defaults("bad", "team=shop", "cpu=100m", "cpus=5");
    wait_until("a refusal", || api.dry_run(&bad).message().contains("spec.resourceQuota.hard[cpus]"));

    api.create(&namespace("full", "team=shop")).ok();
    let full = api.create_quota(&resource_quota("full", "no-more", "count/limitranges=0"));
    let defaults = api.create(&namespace_defaults("shop", "team=shop", "cpu=600m", "requests.cpu=1")).ok();
    let refused = condition(&wait_for_reason(api, &defaults, "Refused"), "Applied");
    assert!(refused["message"].to_string().contains("in full: limitranges"), "{refused}");
    api.delete(&full).ok();
    wait_for_reason(api, &defaults, "Applied");

    let web =
        quotum_testkit::objects::workload("Deployment", "new", "web", 2, &quotum_testkit::objects::pod_spec("", ""));
    let input = format!("{}\n{web}", namespace("new", "team=shop"));
    let checked = rig.plane.command(QUOTUM).args(["check", "--live", "-"]).input(&input).finish();
    assert!(checked.stdout.contains("gets 1 of 2 pods: ResourceQuota namespace-defaults"), "{checked:?}");
}
