//! A cluster quota is invalid when, and for the reason that, the same spec is in a ResourceQuota.

use quotum_testkit::objects::{cluster_quota, with_spec};
use quotum_testkit::{json, wait_until};

use crate::shared;

#[test]
fn a_cluster_quota_is_refused_in_the_words_used_for_a_resource_quota() {
    let api = shared().api();
    let selector = |scope, operator, values: &[&str]| json!({"scopeSelector": {"matchExpressions": [{"scopeName": scope, "operator": operator, "values": values}]}});
    for spec in [
        json!({"hard": {"storage": "1Gi"}}),
        json!({"hard": {"cpu": "-1"}}),
        json!({"hard": {"pods": "1.5"}}),
        json!({"hard": {"example.com/gpu": "500m"}}),
        json!({"hard": {"count/a/b": "1"}}),
        json!({"scopes": ["Batch"]}),
        json!({"scopes": ["Terminating", "NotTerminating"]}),
        json!({"scopes": ["BestEffort"], "hard": {"cpu": "1"}}),
        selector("PriorityClass", "In", &[]),
        selector("PriorityClass", "Exists", &["high"]),
        selector("PriorityClass", "Equals", &["high"]),
        selector("BestEffort", "DoesNotExist", &[]),
    ] {
        let built_in = api.dry_run(&with_spec("v1", "ResourceQuota", "default", "invalid", spec.clone()));
        assert_eq!(built_in.code, 422, "{spec}");
        let message = built_in.message();
        let reason = message.rsplit(": ").next().unwrap();

        let mut quota = cluster_quota("invalid", "team=none", "");
        quota["spec"]["quota"] = spec;
        wait_until(&format!("{quota} to be refused"), || api.dry_run(&quota).code == 422);
        let refusal = api.dry_run(&quota).message();
        assert!(refusal.contains(r#""invalid" is invalid: "#) && refusal.contains(reason), "{refusal}\n{message}");
    }
}
