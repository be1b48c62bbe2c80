//! `check --live` under an injector that quotum has never heard of.

use quotum_testkit::cases::as_list;
use quotum_testkit::objects::{map, pod, pod_spec, resource_quota, with_spec, workload};
use quotum_testkit::{EmptyWebhook, Identity, Run, Value, json, wait_until};

use crate::support::{column, data, new_namespace, plane, pods_of, quotum, set_up, tenant_of, wait_for_pods};

/// A namespace whose pods get a container with a CPU request of 300m and nothing else.
fn injected_namespace(prefix: &str) -> (String, EmptyWebhook) {
    let name = new_namespace(prefix);
    let agent = json!({"name": "stranger", "image": "agent", "resources": {"requests": {"cpu": "300m"}}});
    let patch = json!([{"op": "add", "path": "/spec/containers/-", "value": agent}]);
    let webhook = EmptyWebhook::patching(plane().api(), &name, &format!("home={name}"), &patch);
    wait_until("the webhook to be called", || {
        let reply = plane().api().dry_run(&pod(&name, "probe", "", ""));
        reply.is_ok() && reply.json()["spec"]["containers"][1].is_object()
    });
    webhook.take_reviews();
    (name, webhook)
}

fn web(namespace: &str, name: &str, replicas: u32) -> Value {
    workload("Deployment", namespace, name, replicas, &pod_spec("cpu=200m", ""))
}

fn check(user: &Identity, flags: &str, input: &[Value]) -> Value {
    data(quotum(user, &format!("check --live {flags}-")).input(&as_list(input)))
}

fn rules(report: &Value) -> Vec<String> {
    serde_json::from_value(column(&report["findings"], "/rule")).unwrap()
}

#[test]
fn the_exact_number_of_replicas_is_foreseen_before_any_pod_exists() {
    let (name, webhook) = &injected_namespace("stranger");
    let input = [resource_quota(name, "compute", "requests.cpu=1700m"), web(name, "web", 6)];
    let admitted = |report: &Value| report["objects"][1]["replicas"]["admitted"].clone();
    assert_eq!(admitted(&check(plane(), "--no-dry-run ", &input)), 6);
    assert_eq!(webhook.take_reviews().len(), 0);

    let report = check(plane(), "", &input);
    assert_eq!((admitted(&report), webhook.take_reviews().len()), (json!(3), 1));
    assert!(report["findings"][0]["notes"].to_string().contains("stranger is added by a webhook"), "{report:#}");
    assert_eq!(plane().api().list("v1", "Pod", name).len(), 0);
    let unasked = check(&tenant_of(name), "", &input);
    assert!(admitted(&unasked) == 6 && rules(&unasked).contains(&"no-dry-run".into()), "{unasked:#}");

    set_up(&input);
    plane().api().wait_for(&input[1], |it| it["status"]["conditions"].to_string().contains("exceeded quota"));
    wait_for_pods(&input[1], 3);
    assert_eq!(pods_of(plane().api(), &input[1]).len(), 3);
}

#[test]
fn what_is_injected_gets_the_defaults_of_the_input_and_not_of_the_cluster() {
    let (name, _webhook) = &injected_namespace("defaults");
    let range = |memory: &str| {
        let limits = json!({"limits": [{"type": "Container", "defaultRequest": map(&format!("memory={memory}"))}]});
        with_spec("v1", "LimitRange", name, "limits", limits)
    };
    set_up(&[range("1Gi")]);
    wait_until("the LimitRange to be heeded", || {
        plane().api().dry_run(&pod(name, "probe", "", "")).json()["metadata"]["annotations"].is_object()
    });
    let input = [resource_quota(name, "compute", "requests.memory=9Gi"), range("100Mi"), web(name, "web", 1)];
    assert_eq!(check(plane(), "", &input)["quotas"][0]["used"], map("requests.memory=200Mi"));
}

#[test]
fn a_full_quota_still_says_what_a_pod_asks_for() {
    let (name, _webhook) = &injected_namespace("full");
    set_up(&[resource_quota(name, "compute", "requests.cpu=100m")]);
    wait_until("the quota to be heeded", || !plane().api().dry_run(&pod(name, "probe", "cpu=1", "")).is_ok());
    let report = check(plane(), "", &[resource_quota(name, "compute", "requests.cpu=1"), web(name, "web", 4)]);
    assert_eq!(report["objects"][1]["replicas"]["admitted"], 2);
    assert!(rules(&report).contains(&"dry-run-refused".into()), "{report:#}");
}

#[test]
fn an_update_of_a_declared_resource_is_compared_with_the_stored_one() {
    let name = &new_namespace("declared");
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Cache", "plural": "caches"}, "versions": [version]});
    plane().api().define(&with_spec(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "caches.example.com",
        spec,
    ));
    let cache =
        |cpu: &str| with_spec("example.com/v1", "Cache", name, "main", json!({"values": {"requests": {"cpu": cpu}}}));
    let stored = plane().api().create(&cache("1")).ok();
    let mut own = pod(name, "main-0", "cpu=1", "");
    let container = own["spec"]["containers"][0]["name"].clone();
    own["metadata"]["ownerReferences"] = json!([{"apiVersion": "example.com/v1", "kind": "Cache", "name": "main", "uid": stored["metadata"]["uid"], "controller": true}]);
    wait_until("the namespace to take pods", || plane().api().create(&own).is_ok());
    set_up(&[resource_quota(name, "compute", "requests.cpu=2")]);

    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("quotum.toml");
    let table = format!(
        "[[operators]]\ngroup = 'example.com'\nkind = 'Cache'\ncontainers = [{{ name = {container}, resources-from = 'spec.values' }}]"
    );
    std::fs::write(&config, table).unwrap();
    let flags = format!("--config {} ", config.display());
    assert_eq!(rules(&check(plane(), &flags, &[cache("1")])), [""; 0]);
    assert_eq!(rules(&check(plane(), &flags, &[cache("3")])), ["rollout-stuck", "no-dry-run"]);
}
