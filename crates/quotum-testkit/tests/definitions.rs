//! What the API server itself refuses in a cluster quota, with no enforcer running.

use std::sync::LazyLock;

use quotum_testkit::objects::{cluster_quota, quota_definitions};
use quotum_testkit::{Plane, Reply, Value, json};

/// A dry run of a sound quota, with one field of its spec replaced.
fn with(section: &str, field: &str, value: Value) -> Reply {
    static PLANE: LazyLock<Plane> = LazyLock::new(|| {
        let plane = Plane::builder().controllers(&[]).start();
        for definition in quota_definitions() {
            plane.api().define(&definition);
        }
        plane
    });
    let mut quota = cluster_quota("shop", "team=shop", "pods=1");
    quota["spec"][section][field] = value;
    PLANE.api().dry_run(&quota)
}

#[track_caller]
fn assert_invalid(reply: &Reply, words: &str) {
    assert!(reply.code == 422 && reply.message().contains(words), "expected {words:?} in {reply:?}");
}

#[test]
fn every_kind_of_name_and_spelling_of_a_quantity_is_accepted() {
    let hard = json!({
        "cpu": 4, "requests.memory": "1.5Gi", "limits.ephemeral-storage": "1e9", "hugepages-2Mi": "+1G", "pods": "0",
        "requests.hugepages-1Gi": "2Gi", "count/jobs.batch": "1k", "limits.cpu": ".5", "requests.storage": "8Ei",
        "gold.storageclass.storage.k8s.io/requests.storage": "1Ti", "services.nodeports": 0, "requests.cpu": "100m",
    });
    with("quota", "hard", hard).ok();
}

#[test]
fn limits_that_make_no_sense_are_refused() {
    for (hard, words) in [
        (json!({"gpu": "1"}), "must be a standard resource for quota"),
        (json!({"limits.hugepages-2Mi": "1Gi"}), "must be a standard resource for quota"),
        (json!({"cpu": "-1"}), "must be greater than or equal to 0"),
        (json!({"cpu": -1}), "must be greater than or equal to 0"),
        (json!({"memory": "1GB"}), "should match"),
        (json!({"memory": "1e999999999"}), "should match"),
        (json!({"memory": "9".repeat(65)}), "Too long"),
        (json!({"cpu": true}), "must be of type integer,string"),
    ] {
        assert_invalid(&with("quota", "hard", hard), words);
    }
}

#[test]
fn scopes_are_validated_as_on_a_resource_quota() {
    let selector = |scope, operator, values: &[&str]| {
        let expression = json!({"scopeName": scope, "operator": operator, "values": values});
        with("quota", "scopeSelector", json!({"matchExpressions": [expression]}))
    };
    selector("PriorityClass", "NotIn", &["high"]).ok();
    with("quota", "scopes", json!(["Terminating", "NotBestEffort"])).ok();
    assert_invalid(&with("quota", "scopes", json!(["Batch"])), "unsupported scope");
    assert_invalid(&with("quota", "scopes", json!(["BestEffort", "NotBestEffort"])), "conflicting scopes");
    assert_invalid(&selector("Batch", "Exists", &[]), "unsupported scope");
    assert_invalid(&selector("PriorityClass", "Equals", &["high"]), "not a valid selector operator");
    assert_invalid(&selector("PriorityClass", "In", &[]), "Required value: must be at least one value");
    assert_invalid(&selector("PriorityClass", "Exists", &["high"]), "must be no value when");
    assert_invalid(&selector("BestEffort", "DoesNotExist", &[]), "must be 'Exists' when scope is any of");
}

#[test]
fn a_selector_must_select_by_something() {
    let labels = |labels| with("selector", "labels", labels);
    labels(json!({"matchExpressions": [{"key": "team", "operator": "Exists"}]})).ok();
    assert_invalid(&labels(Value::Null), "spec.selector: Required value: must restrict the selected projects");
    assert_invalid(&labels(json!({"matchLabels": {}})), "must restrict the selected projects");
    assert_invalid(&labels(json!({"matchExpressions": [{"key": "team", "operator": "In"}]})), "must be specified when");
}
