//! The way in and the way out.

use quotum_testkit::objects::{cluster_quota, definition, namespace, pod, reference, resource_quota};
use quotum_testkit::{Enforcer, Plane, Run, Value, condition, free_port, json, wait_until, webhook_configuration};

use crate::rig::{HOME, QUOTUM, Rig, Team, assert_forbidden};

#[test]
fn one_command_installs_everything_and_another_removes_all_but_the_quotas() {
    let plane = Plane::builder().controllers(&[]).start();
    let api = plane.api();
    let mut replica = Enforcer::start(QUOTUM, &plane, &["--namespace", "elsewhere"]);
    let team = Team::new(api, 1, "pods=0");
    assert_forbidden(&team.add_pod(0), "exceeded quota");

    let mut rival = Enforcer::spawn(QUOTUM, &plane, free_port(), &[]);
    assert_eq!(rival.process.wait().code(), Some(2));
    assert!(rival.process.log().contains("already installed in the namespace elsewhere"), "{}", rival.process.log());

    let mute =
        json!({"webhooks": [{"name": "create.quotum.internal", "objectSelector": {"matchLabels": {"muted": "yes"}}}]});
    api.call("PATCH", &api.path(&webhook_configuration()), "application/strategic-merge-patch+json", &mute).ok();
    wait_until("the selector to be taken out", || !api.get(&webhook_configuration()).text().contains("muted"));
    api.delete(&webhook_configuration()).ok();
    wait_until("the webhook to be restored", || api.get(&webhook_configuration()).is_ok());

    let said = plane.command(QUOTUM).arg("uninstall").run();
    assert!(said.contains("validatingwebhookconfiguration.admissionregistration.k8s.io/quotum deleted"), "{said}");
    wait_until("the replica to stand down", || replica.process.log().contains("was uninstalled"));
    team.wait_for_room();
    assert_eq!(condition(&api.get(&team.quota).ok(), "Enforced")["reason"], "Uninstalled");
    assert!(replica.process.terminate().success());
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        assert_eq!(api.list("admissionregistration.k8s.io/v1", kind, ""), [Value::Null; 0]);
    }
    assert_eq!(api.list("v1", "Secret", "elsewhere"), [Value::Null; 0]);
    assert_eq!(api.list("coordination.k8s.io/v1", "Lease", "elsewhere"), [Value::Null; 0]);
    assert_eq!(api.get(&team.quota).ok()["spec"], team.quota["spec"]);
    assert_eq!(plane.command(QUOTUM).arg("uninstall").run(), "Nothing to remove.\n");
}

#[test]
fn on_openshift_nothing_is_changed() {
    let plane = Plane::builder().controllers(&[]).start();
    let api = plane.api();
    // OpenShift is known by the API groups that it serves.
    for (group, kind) in [("project.openshift.io", "Project"), ("quota.openshift.io", "ClusterResourceQuota")] {
        api.define(&definition(group, kind, "Cluster"));
        wait_until("discovery", || api.get_path("/apis").text().contains(group));
    }
    let definitions = || api.list("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
    let before = definitions();
    let mut replica = Enforcer::spawn(QUOTUM, &plane, free_port(), &[]);
    assert!(replica.process.wait().success());
    assert!(replica.process.log().contains("already enforces"), "{}", replica.process.log());
    assert_eq!(definitions(), before);
    assert_eq!((api.get(&webhook_configuration()).code, api.get(&namespace(HOME, "")).code), (404, 404));
}

#[test]
fn an_unreachable_webhook_blocks_nothing_and_warn_mode_refuses_nothing() {
    let mut rig = Rig::new(&[]);
    let api = rig.api().clone();
    // Nothing stands behind the Service yet.
    let mut cut_off =
        Enforcer::start(QUOTUM, &rig.account, &["--url", &rig.service.url(), "--owner-cluster-role=quotum"]);
    api.create(&namespace("trial", "stage=trial")).ok();
    let quota = api.create(&cluster_quota("trial", "stage=trial", "pods=0")).ok();
    let reported = api.wait_for(&quota, |quota| condition(quota, "Enforced")["reason"] == "WebhookUnreachable");
    assert_eq!(reported["status"]["namespaces"], json!([]));
    let causes = condition(&reported, "Enforced")["message"].to_string();
    assert!(["firewall", "10250", "--url", "--client-ca"].iter().all(|cause| causes.contains(cause)), "{causes}");
    api.dry_run(&pod("trial", "pod-", "", "")).ok();
    assert!(cut_off.process.terminate().success());

    rig.add_replica(&["--mode", "warn"]);
    api.wait_for(&quota, |quota| condition(quota, "Enforced")["reason"] == "WarnMode");
    api.wait_until_enforced(&quota, &["trial"]);
    let allowed = api.create(&pod("trial", "pod-", "", ""));
    assert!(allowed.is_ok() && allowed.warnings.concat().contains("exceeded quota: trial"), "{:?}", allowed.warnings);
    api.wait_for(&quota, |quota| quota["status"]["total"]["used"]["pods"] == "1");
    assert_eq!(rig.leader().metric(r#"quotum_decisions_total{decision="warned"}"#), Some(1.0));

    assert!(rig.take_replica(0).process.terminate().success());
    api.create(&pod("trial", "pod-", "", "")).ok();

    rig.add_replica(&[]);
    api.wait_for(&quota, |quota| condition(quota, "Enforced")["status"] == "True");
    assert_forbidden(&api.create(&pod("trial", "pod-", "", "")), "used: pods=2");
}

#[test]
fn objects_that_are_huge_or_unreadable_do_not_stop_a_start_and_a_new_owner_is_followed() {
    let mut rig = Rig::new(&[]);
    let api = rig.api().clone();
    api.create(&namespace("odd", "kind=odd")).ok();
    // More bytes than one page of a list may have.
    let mut large = pod("odd", "large-", "", "");
    large["spec"]["containers"][0]["env"] = json!([{"name": "TEXT", "value": "x".repeat(500_000)}]);
    (0..70).for_each(|_| drop(api.create(&large).ok()));
    api.create(&pod("odd", "vast", "cpu=1,memory=1e500", "")).ok();
    api.create(&resource_quota("default", "vast", "requests.cpu=1e500")).ok();

    rig.add_replica(&[]);
    let quota = api.create(&cluster_quota("odd", "kind=odd", "pods=72")).ok();
    assert_eq!(api.wait_until_enforced(&quota, &["odd"])["status"]["total"]["used"]["pods"], "71");
    api.create(&pod("odd", "last", "", "")).ok();
    api.patch(&quota, &cluster_quota("odd", "kind=odd", "pods=99,cpu=1,memory=1Ei")).ok();
    api.wait_until_enforced(&quota, &["odd"]);
    assert_forbidden(&api.create(&pod("odd", "over", "cpu=1,memory=1", "")), "used: cpu=1,memory=1e300,");

    let role = reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", "quotum");
    let mut again = role.clone();
    again["rules"] = api.get(&role).ok()["rules"].take();
    api.delete(&role).ok();
    let uid = api.create(&again).ok()["metadata"]["uid"].take();
    let lease = reference("coordination.k8s.io/v1", "Lease", HOME, "quotum");
    api.wait_for(&lease, |lease| lease["metadata"]["ownerReferences"][0]["uid"] == uid);
}
