//! What others do to the enforcer's objects.

use std::time::Instant;

use quotum_testkit::objects::{cluster_quota, quota_definitions};
use quotum_testkit::{Run, Value, condition, json, wait_until, webhook_configuration};

use crate::rig::{idle_pod, installed, is_over_quota, team};

/// What AKS does to a configuration. Returns whether anything was left to do.
fn add_to_selectors(configuration: &mut Value) -> bool {
    let expression = json!({"key": "control-plane", "operator": "DoesNotExist"});
    let before = configuration.clone();
    for hook in configuration["webhooks"].as_array_mut().unwrap() {
        let mut expressions = hook["namespaceSelector"]["matchExpressions"].as_array().cloned().unwrap_or_default();
        if !expressions.contains(&expression) {
            expressions.push(expression.clone());
        }
        hook["namespaceSelector"]["matchExpressions"] = expressions.into();
    }
    *configuration != before
}

#[test]
fn the_webhook_opts_out_of_aks_and_an_editor_that_insists_is_fought_less_and_less() {
    let node = installed();
    let (api, quota) = (node.api(), team(&node, "shop", "pods=0"));
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        let metadata = &api.list("admissionregistration.k8s.io/v1", kind, "")[0]["metadata"];
        assert_eq!(metadata["annotations"]["admissions.enforcer/disabled"], "true");
        assert_eq!(metadata["labels"]["admissions.enforcer/disabled"], "true");
    }

    let leader = node.leader_pod();
    let restorations = || node.log(&leader).matches("restoring it").count();
    let edit_until = |what, done: &dyn Fn() -> bool| {
        wait_until(what, || {
            let mut configuration = api.get(&webhook_configuration()).ok();
            if add_to_selectors(&mut configuration) {
                api.replace(&configuration);
            }
            done()
        });
    };
    let started = Instant::now();
    let enforced = || condition(&api.get(&quota).ok(), "Enforced");
    edit_until("the status to tell of the edits", &|| enforced()["reason"] == "WebhookEdited");
    edit_until("a second restoration", &|| restorations() >= 2);
    // The delays are at least 10 s, then 20 s, and so on.
    assert!(started.elapsed().as_secs() >= 10 * ((1 << (restorations() - 1)) - 1), "{}", node.log(&leader));
    assert!(is_over_quota(&api.dry_run(&idle_pod("shop-a", "pod", ""))));
}

#[test]
fn deleted_definitions_are_restored_and_their_table_fits_a_terminal() {
    let node = installed();
    let api = node.api();
    team(&node, "shop", "pods=5");
    for definition in quota_definitions() {
        let deleted = api.delete(&definition).ok();
        let uid =
            [&deleted["metadata"]["uid"], &deleted["details"]["uid"]].into_iter().find(|uid| uid.is_string()).unwrap();
        api.wait_for(&definition, |stored| stored["metadata"]["uid"] != *uid);
    }

    let hard = "pods=0,requests.cpu=16,requests.memory=64Gi,limits.cpu=32,limits.memory=128Gi,requests.storage=1Ti";
    let quota = cluster_quota("payments", "team=shop", hard);
    wait_until("the kind to be served again", || api.create(&quota).is_ok());
    api.wait_until_enforced(&quota, &["shop-a", "shop-b"]);
    assert!(api.dry_run(&idle_pod("shop-a", "pod", "")).message().contains("payments"));
    for kind in ["clusterquota", "appliedclusterquota"] {
        let table = || node.kubectl().args(["get", kind, "--namespace=shop-a"]).finish().stdout;
        wait_until(kind, || table().contains("limits.cpu 0/32"));
        assert!(table().lines().all(|line| line.len() <= 80), "{}", table());
    }
}
