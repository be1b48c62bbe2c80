use quotum_testkit::objects::{cluster_quota, namespace, with_spec};
use serde_json::{Value, json};

use crate::support::*;

fn assert_left_out(rule: &str, left_out: &str, input: &[Value], remedy: &[Value]) {
    let report = check(input);
    assert_eq!(report.finding(rule)["severity"], "warning");
    assert_eq!(
        (&report.json["verdict"], &report.json["leftOut"], report.exit),
        (&json!("fits as far as counted"), &json!([left_out]), 0)
    );
    if !remedy.is_empty() {
        assert_eq!(check_with(remedy, input, &[]).json["verdict"], "fits");
    }
}

fn cluster_wide(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

#[test]
fn operators_are_named() {
    let custom = |api_version, kind, spec| with_spec(api_version, kind, NS, "main", spec);
    assert_left_out(
        "operator-pods",
        "the pods of RabbitmqCluster main",
        &[quota("pods=1"), custom("rabbitmq.com/v1beta1", "RabbitmqCluster", json!({}))],
        &[],
    );
    assert_left_out(
        "operator-pods",
        "the pods of Cache main",
        &[quota("pods=1"), custom("example.com/v1", "Cache", json!({"replicas": 3}))],
        &[],
    );
    let nested = json!({"workers": [{"template": deployment("web", 5, "")["spec"]["template"]}]});
    assert_left_out(
        "operator-pods",
        "the pods of Farm main",
        &[quota("pods=1"), custom("example.com/v1", "Farm", nested.clone())],
        &[],
    );
    let harmless = [
        custom("kyverno.io/v1", "Policy", nested),
        custom("kafka.strimzi.io/v1beta2", "KafkaTopic", json!({"replicas": 3})),
        custom("cert-manager.io/v1", "Certificate", json!({"secretName": "tls"})),
    ];
    assert_eq!(check(&harmless).json["verdict"], "fits");
}

#[test]
fn a_daemon_set_needs_nodes() {
    assert_left_out(
        "unknown-nodes",
        "the pods of 1 DaemonSet",
        &[quota("pods=9"), daemon_set("agent", "")],
        &[cluster_wide("v1", "Node", "a")],
    );
}

#[test]
fn unknown_classes_are_named() {
    for (field, api_version, kind) in [
        ("priorityClassName", "scheduling.k8s.io/v1", "PriorityClass"),
        ("runtimeClassName", "node.k8s.io/v1", "RuntimeClass"),
    ] {
        let web = deployment("web", 1, "").with(&format!("spec/template/spec/{field}"), "special");
        assert_left_out(
            "unknown-class",
            &format!("{kind} special"),
            &[quota("pods=9"), web],
            &[cluster_wide(api_version, kind, "special")],
        );
    }
}

#[test]
fn an_unknown_claim_template_is_named() {
    let wish = json!({"name": "gpu", "resourceClaimTemplateName": "one-gpu"});
    let web = deployment("web", 1, "").with("spec/template/spec/resourceClaims", [wish]);
    let template = with_spec("resource.k8s.io/v1", "ResourceClaimTemplate", NS, "one-gpu", json!({}));
    assert_left_out("unknown-class", "ResourceClaimTemplate one-gpu", &[quota("pods=9"), web], &[template]);
}

#[test]
fn a_cluster_quota_needs_the_labels_of_a_namespace() {
    let input = [cluster_quota("team", "team=a", "pods=9"), quota("pods=9"), deployment("web", 1, "")];
    assert_left_out("unknown-namespace", "cluster quotas on shop", &input, &[namespace(NS, "team=a")]);
    let by_name =
        check(&[cluster_quota("team", "kubernetes.io/metadata.name=shop", "pods=9"), deployment("web", 1, "")]);
    assert_eq!((&by_name.json["verdict"], by_name.used("pods")), (&json!("fits"), "1"));
}

#[test]
fn an_autoscaler_needs_its_target() {
    assert_left_out(
        "unknown-scale-target",
        "the target of 1 autoscaler",
        &[quota("pods=9"), autoscaler("web", 1, 3)],
        &[deployment("web", 1, "")],
    );
}

#[test]
fn a_workload_under_no_policy_is_not_said_to_fit() {
    assert_left_out("ungoverned", "1 workload under no policy", &[deployment("web", 1, "")], &[quota("pods=9")]);
}
