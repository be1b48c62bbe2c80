//! Quotas for each user, by who created a namespace.

use quotum_testkit::objects::{cluster_quota, namespace, pod};
use quotum_testkit::{Value, json, wait_until};

use crate::rig::{Rig, assert_forbidden};

const REQUESTER: &str = "openshift.io/requester";

#[test]
fn a_namespace_is_charged_to_its_creator_and_only_a_quota_editor_can_say_otherwise() {
    let rig = Rig::shared();
    let admin = rig.api();
    let namespaces = json!({"apiGroups": [""], "resources": ["namespaces", "namespaces/status"], "verbs": ["*"]});
    let quotas =
        json!({"apiGroups": ["quota.openshift.io"], "resources": ["clusterresourcequotas"], "verbs": ["update"]});
    let ada = rig.user_with("ada", &json!([namespaces]));
    let boss = rig.user_with("boss", &json!([namespaces, quotas]));
    let requester = |namespace: Value| namespace["metadata"]["annotations"][REQUESTER].clone();
    assert_eq!(requester(ada.create(&namespace("ada-before", "")).ok()), Value::Null);

    let mut quota = cluster_quota("for-ada", "", "pods=1");
    quota["spec"]["selector"] = json!({"annotations": {REQUESTER: "ada"}});
    admin.create(&quota).ok();
    admin.wait_until_enforced(&quota, &[""; 0]);
    let mut noted = namespace("ada-two", "");
    noted["metadata"]["annotations"] = json!({"note": "kept"});
    assert_eq!(requester(ada.create(&namespace("ada-one", "")).ok()), "ada");
    assert_eq!(ada.create(&noted).ok()["metadata"]["annotations"], json!({"note": "kept", REQUESTER: "ada"}));
    admin.create(&pod("ada-one", "pod", "", "")).ok();
    assert_forbidden(&admin.create(&pod("ada-two", "pod", "", "")), "exceeded quota: for-ada");

    let set_to = |name: Value| json!({"metadata": {"annotations": {REQUESTER: name}}});
    let mut forged = namespace("ada-three", "");
    forged["metadata"]["annotations"] = json!({REQUESTER: "bob"});
    let mut disguised = namespace("ada-", "kubernetes.io/metadata.name=kube-system");
    disguised["metadata"]["annotations"] = json!({REQUESTER: "bob"});
    let status = format!("{}/status", ada.path(&noted));
    for refused in [
        ada.create(&forged),
        ada.create(&disguised),
        ada.patch(&noted, &set_to("bob".into())),
        ada.patch(&noted, &set_to(Value::Null)),
        ada.call("PATCH", &status, "application/merge-patch+json", &set_to("bob".into())),
    ] {
        assert_forbidden(&refused, "only a user who may update clusterresourcequotas");
    }
    ada.patch(&noted, &json!({"metadata": {"annotations": {"note": "changed"}}})).ok();
    assert_eq!(requester(boss.create(&forged).ok()), "bob");
    assert_eq!(requester(boss.patch(&noted, &set_to("bob".into())).ok()), "bob");

    admin.delete(&quota).ok();
    wait_until("recording to stop", || requester(ada.dry_run(&namespace("ada-after", "")).ok()).is_null());
}
