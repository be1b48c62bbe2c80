//! The enforcer's chart, rendered by Helm and judged by a real API server.

use quotum_testkit::objects::{namespace, reference};
use quotum_testkit::{Plane, Run, Tool, Value, json, render_chart, repository, wait_until};

const NAMESPACE: &str = "quotum-system";

fn every_option() -> Value {
    json!({
        "mode": "warn",
        "hostNetwork": true,
        "allowLeaving": true,
        "namespaceDefaults": {"enabled": true},
        "exemptNamespaces": ["network"],
        "url": "https://127.0.0.1:9443",
        "ports": {"webhook": 9443},
        "image": {"repository": "registry.example/quotum", "tag": "1"},
        "imagePullSecrets": [{"name": "registry"}],
        "certificate": {"secretName": "serving"},
        "clientCA": {"configMapName": "callers"},
        "countedKinds": [{"apiGroups": ["argoproj.io"], "resources": ["applications"]}],
        "networkPolicy": {"webhookFrom": [{"ipBlock": {"cidr": "127.0.0.0/8"}}], "metricsFrom": []},
        "podLabels": {"team": "platform"},
        "podAnnotations": {"note": "a: b"},
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
    })
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
}

/// Whether `live` has all that `wanted` states, which is how Argo CD judges drift.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| covers(&live[name], wanted)),
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len() && live.iter().zip(wanted).all(|(live, wanted)| covers(live, wanted))
        }
        _ => live == wanted,
    }
}

fn may(plane: &Plane, action: &str) -> bool {
    let account = format!("--as=system:serviceaccount:{NAMESPACE}:quotum");
    plane.kubectl().args(["auth", "can-i", &account]).args(action.split(' ')).finish().stdout.trim() == "yes"
}

#[test]
fn two_renders_are_the_same() {
    for values in [json!({}), every_option()] {
        assert_eq!(render_chart(NAMESPACE, &values), render_chart(NAMESPACE, &values));
    }
}

#[test]
fn the_defaults_survive_the_loss_of_a_pod_and_close_the_metrics() {
    let objects = render_chart(NAMESPACE, &json!({}));
    assert_eq!(of_kind(&objects, "Deployment")["spec"]["replicas"], 2);
    assert_eq!(of_kind(&objects, "PodDisruptionBudget")["spec"]["maxUnavailable"], 1);
    assert_eq!(of_kind(&objects, "NetworkPolicy")["spec"]["ingress"][1]["from"].as_array().unwrap().len(), 2);
    assert!(objects.iter().all(|object| object["kind"] != "CustomResourceDefinition"), "a prune would delete quotas");
}

#[test]
fn the_webhook_has_the_kubelets_port_unless_it_shares_the_kubelets_network() {
    for (values, port) in
        [(json!({}), 10250), (json!({"hostNetwork": true}), 8443), (json!({"ports": {"webhook": 9443}}), 9443)]
    {
        let objects = render_chart(NAMESPACE, &values);
        let container = &of_kind(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["ports"][1], json!({"name": "webhook", "containerPort": port, "protocol": "TCP"}));
        assert!(container["args"].as_array().unwrap().contains(&format!("--listen=0.0.0.0:{port}").into()));
        // Replicas from before a change of port stay reachable by the port's name.
        let allowed = json!([{"port": port, "protocol": "TCP"}, {"port": "webhook", "protocol": "TCP"}]);
        assert_eq!(of_kind(&objects, "NetworkPolicy")["spec"]["ingress"][0]["ports"], allowed);
    }
}

#[test]
fn a_tag_or_a_name_that_is_a_number_keeps_its_digits() {
    for (chart, values) in [
        ("charts/quotum", json!({"image": {"tag": 20_270_102}})),
        ("charts/tenant", json!({"namespace": 20_270_102, "team": 20_270_102})),
    ] {
        let mut helm = Tool::Helm.command();
        let rendered = helm.args(["template", "--values=-"]).arg(repository(chart)).input(&values.to_string()).run();
        assert!(rendered.contains("20270102\"") && !rendered.contains("e+07"), "{rendered}");
    }
}

#[test]
fn a_misspelt_value_the_kubelets_port_and_openshift_are_refused() {
    for (flag, words) in [
        ("--set=hostNetwork=true,ports.webhook=10250", "is the kubelet's"),
        ("--set=mod=warn", "mod"),
        ("--api-versions=project.openshift.io/v1", "already enforces"),
    ] {
        let helm = Tool::Helm.command().args(["template", flag]).arg(repository("charts/quotum")).finish();
        assert!(helm.code == Some(1) && helm.stderr.contains(words), "{helm:?}");
    }
}

#[test]
fn a_release_is_restricted_has_few_rights_and_does_not_drift() {
    let controllers = ["clusterrole-aggregation", "deployment", "replicaset", "resourcequota"];
    let plane = Plane::builder().controllers(&controllers).start();
    let api = plane.api();
    let release = |values: &Value| {
        let mut helm = plane.helm();
        helm.args(["upgrade", "--install", "quotum", "--namespace", NAMESPACE, "--values=-"]);
        helm.arg(repository("charts/quotum")).input(&values.to_string()).run();
        for wanted in render_chart(NAMESPACE, values) {
            let live = api.get(&wanted).ok();
            assert!(covers(&live, &wanted), "{live} has drifted from {wanted}");
        }
    };

    api.create(&namespace(NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")).ok();
    release(&json!({}));
    wait_until("two restricted pods", || api.list("v1", "Pod", NAMESPACE).len() == 2);
    let flow_schema = reference("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "", "quotum-leader-election");
    api.wait_for(&flow_schema, |schema| schema["status"]["conditions"][0]["reason"] == "Found");

    assert!(may(&plane, "watch pods -A") && may(&plane, "update leases/quotum -n quotum-system"));
    for action in [
        "create pods -n default",
        "create limitranges -n default",
        "patch resourcequotas -n default",
        "get secrets -n kube-system",
        "update clusterresourcequotas.quota.openshift.io",
        "delete customresourcedefinitions",
        "update validatingwebhookconfigurations/another",
        "list applications.argoproj.io -A",
    ] {
        assert!(!may(&plane, action), "it may {action}");
    }

    release(&every_option());
    let account = plane.service_account(NAMESPACE, "quotum");
    let forbidden = || account.api().get_path("/apis/argoproj.io/v1alpha1/applications").code == 403;
    wait_until("the added kind to be granted", || !forbidden());
}
