use quotum_testkit::objects::{map, namespace, pod_spec};
use serde_json::{Value, json};

use crate::support::*;

fn web(labels: &str, annotations: &str) -> Value {
    let web = deployment("web", 2, "cpu=1").with("spec/template/metadata/annotations", map(annotations));
    labels.split_once('=').into_iter().fold(web, |web, (key, value)| {
        web.with(&format!("spec/template/metadata/labels/{}", key.replace('/', "~")), value)
    })
}

fn proxy(namespace: Value, web: Value) -> Option<Value> {
    let report = check(&[namespace, quota("pods=9"), web]);
    let found = items(&report.object("web")["pod"]["containers"])
        .iter()
        .find(|container| container["name"].as_str().unwrap().ends_with("-proxy"))
        .cloned();
    assert_eq!(report.findings("injected-sidecar").len(), usize::from(found.is_some()));
    found
}

#[test]
fn istio_is_asked_for_by_the_namespace_or_the_pod() {
    let cases = [
        ("istio-injection=enabled", "", "", true),
        ("istio.io/rev=canary", "", "", true),
        ("", "sidecar.istio.io/inject=true", "", true),
        ("", "", "sidecar.istio.io/inject=true", false),
        ("istio-injection=enabled", "sidecar.istio.io/inject=false", "", false),
        ("istio-injection=enabled", "", "sidecar.istio.io/inject=false", false),
        ("istio-injection=disabled", "sidecar.istio.io/inject=true", "", false),
        ("", "", "sidecar.istio.io/proxyCPU=1,sidecar.istio.io/rewriteAppHTTPProbers=true", false),
    ];
    for (namespace_labels, labels, annotations, injected) in cases {
        assert_eq!(
            proxy(namespace(NS, namespace_labels), web(labels, annotations)).is_some(),
            injected,
            "{namespace_labels} {labels} {annotations}"
        );
    }
    assert_eq!(
        proxy(namespace(NS, "istio-injection=enabled"), web("", "").with("spec/template/spec/hostNetwork", true)),
        None
    );
}

#[test]
fn one_annotation_replaces_all_of_istios_defaults() {
    let sized = |annotations| proxy(namespace(NS, "istio-injection=enabled"), web("", annotations)).unwrap();
    assert_eq!(
        sized(""),
        json!({"name": "istio-proxy", "requests": map("cpu=100m,memory=128Mi"), "limits": map("cpu=2,memory=1Gi")})
    );
    assert_eq!(
        sized("sidecar.istio.io/proxyCPULimit=300m"),
        json!({"name": "istio-proxy", "requests": map("cpu=300m"), "limits": map("cpu=300m")})
    );
}

#[test]
fn linkerd_sets_no_values_and_inherits_the_namespaces() {
    let meshed = |more: &str| namespace(NS, "").annotated(&format!("linkerd.io/inject=enabled{more}"));
    assert_eq!(
        proxy(meshed(",config.linkerd.io/proxy-cpu-request=20m"), web("", "")).unwrap()["requests"],
        map("cpu=20m")
    );
    assert_eq!(proxy(meshed(""), web("", "linkerd.io/inject=disabled")), None);
    assert_eq!(proxy(namespace(NS, ""), web("", "config.linkerd.io/proxy-cpu-request=20m")), None);
    let refused = check(&[meshed(""), quota("cpu=9"), web("", "")]);
    assert!(
        refused.finding("must-specify")["serverMessage"]
            .as_str()
            .unwrap()
            .ends_with("must specify cpu for: linkerd-init,linkerd-proxy")
    );
}

#[test]
fn existing_pods_show_what_webhooks_add() {
    let set = |replicas| workload("StatefulSet", "db", replicas, "cpu=100m");
    let mut spec = pod_spec("cpu=300m", "");
    spec["containers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "vault-agent", "resources": {"requests": {"cpu": "200m"}}}));
    let report = check_with(&[quota("cpu=1"), set(1), pod_of(&set(1), "db-0", &spec)], &[set(3)], &[]);
    assert_eq!((report.replicas("db"), report.used("cpu")), ((2, 3), "1"));
}

#[test]
fn istio_completes_a_proxy_that_the_template_begins() {
    let own = json!({"name": "istio-proxy", "image": "auto", "resources": {"requests": {"cpu": "300m"}}});
    let resources = |annotations| {
        let web = web("", annotations).with("spec/template/spec/initContainers", [&own]);
        let report = check(&[namespace(NS, "istio-injection=enabled"), quota("pods=9"), web]);
        let containers = items(&report.object("web")["pod"]["containers"]);
        let proxy = containers.iter().find(|container| container["name"] == "istio-proxy").unwrap();
        ["requests", "limits"].map(|side| proxy[side].clone())
    };
    assert_eq!(resources(""), [json!({"cpu": "300m", "memory": "128Mi"}), json!({"cpu": "2", "memory": "1Gi"})]);
    assert_eq!(resources("inject.istio.io/templates=gateway"), [json!({"cpu": "300m"}), json!({})]);
}
