//! What `quotum serve` adds to OpenShift's API: budgets for pools, trials and NamespaceDefaults.

use quotum_testkit::objects::{self, from_yaml, namespace_defaults};
use serde_json::{Value, json};

use crate::support::*;

fn shop() -> Value {
    objects::namespace("shop", "team=shop")
}

fn web(replicas: u32, requests: &str, placement: &str) -> Value {
    let mut spec = objects::pod_spec(requests, "");
    for (field, value) in from_yaml(placement)[0].as_object().unwrap() {
        spec[field] = value.clone();
    }
    objects::workload("Deployment", "shop", "web", replicas, &spec)
}

fn pool(scope: &str, operator: &str, values: &[&str]) -> Value {
    let term = json!({"scopeName": scope, "operator": operator, "values": values});
    objects::cluster_quota("pool", "team=shop", "pods=0")
        .with("spec/quota/scopeSelector", json!({"matchExpressions": [term]}))
}

fn required(terms: &str) -> String {
    format!(
        "{{affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{terms}]}}}}}}}}"
    )
}

fn is_charged(quota: &Value, placement: &str) -> bool {
    check(&[shop(), quota.clone(), web(1, "", placement)]).replicas("web") == (0, 1)
}

#[test]
fn a_pod_is_charged_to_a_labelled_pool_unless_its_spec_rules_that_out() {
    let term = |expression: &str| format!("{{matchExpressions: [{expression}]}}");
    let (not_gpu, general) =
        (term("{key: pool, operator: NotIn, values: [gpu]}"), term("{key: pool, operator: In, values: [general]}"));
    let pools = [("In", "pool=gpu"), ("In", "pool"), ("NotIn", "pool=gpu")]
        .map(|(operator, value)| pool("NodeLabel", operator, &[value]));
    for (placement, expected) in [
        ("{}".into(), [true, true, true]),
        ("{nodeName: a}".into(), [true, true, true]),
        ("{nodeSelector: {zone: a}}".into(), [true, true, true]),
        ("{nodeSelector: {pool: gpu}}".into(), [true, true, false]),
        ("{nodeSelector: {pool: general}}".into(), [false, true, true]),
        (required(&not_gpu), [false, true, true]),
        (required(&term("{key: pool, operator: DoesNotExist}")), [false, false, true]),
        (required(&term("{key: pool, operator: In, values: [gpu]}")), [true, true, false]),
        (required(&format!("{general}, {}", term("{key: zone, operator: Exists}"))), [true, true, true]),
        (required(&format!("{general}, {not_gpu}")), [false, true, true]),
        (required(&format!("{general}, {{}}")), [true, true, true]),
    ] {
        assert_eq!(pools.each_ref().map(|quota| is_charged(quota, &placement)), expected, "{placement}");
    }
}

#[test]
fn a_pod_is_charged_to_a_tainted_pool_if_it_tolerates_the_taint_or_skips_the_scheduler() {
    let pools = ["gpu=a100:NoSchedule", "gpu", "gpu=a100:NoExecute"].map(|taint| pool("Toleration", "In", &[taint]));
    for (placement, expected) in [
        ("{}", [false, false, false]),
        ("{nodeName: a}", [true, true, false]),
        ("{tolerations: [{operator: Exists}]}", [true, true, true]),
        ("{tolerations: [{key: gpu, value: a100}]}", [true, true, true]),
        ("{tolerations: [{key: gpu, value: t4}]}", [false, true, false]),
        ("{tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]}", [true, true, false]),
        ("{tolerations: [{key: spot, operator: Exists}]}", [false, false, false]),
    ] {
        assert_eq!(pools.each_ref().map(|quota| is_charged(quota, placement)), expected, "{placement}");
    }
}

#[test]
fn a_runtime_class_and_an_operators_resource_place_pods_too() {
    let quota = pool("Toleration", "In", &["gpu"]);
    let tolerations = "tolerations: [{key: gpu, operator: Exists}]";
    let class = format!(
        "{{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {{name: gpu}}, handler: gpu, scheduling: {{{tolerations}}}}}"
    );
    let report = check(&[shop(), quota.clone(), from_yaml(&class).remove(0), web(1, "", "{runtimeClassName: gpu}")]);
    assert!(notes(report.finding("quota-exceeded")).contains("give it no toleration of that taint"));

    for (placement, exit) in [(tolerations, 1), ("", 0)] {
        for resource in [
            format!(
                "apiVersion: postgresql.cnpg.io/v1, kind: Cluster, spec: {{instances: 1, storage: {{size: 1Gi}}, affinity: {{{placement}}}}}"
            ),
            format!(
                "apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, spec: {{domain: {{memory: {{guest: 1Gi}}}}, {placement}}}"
            ),
            format!(
                "apiVersion: tekton.dev/v1, kind: TaskRun, spec: {{taskSpec: {{steps: [{{name: a}}]}}, podTemplate: {{{placement}}}}}"
            ),
            format!(
                "apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {{entrypoint: a, templates: [{{name: a, container: {{}}}}], {placement}}}"
            ),
        ] {
            let object = from_yaml(&format!("{{metadata: {{name: a, namespace: shop}}, {resource}}}")).remove(0);
            assert_eq!(check(&[shop(), quota.clone(), object]).exit, exit, "{resource}");
        }
    }
}

#[test]
fn a_resource_quota_has_no_scope_for_a_pool() {
    let scoped = pool("NodeLabel", "In", &["pool=gpu"]);
    let quota = objects::with_spec("v1", "ResourceQuota", "shop", "pool", scoped["spec"]["quota"].clone());
    assert!(check(&[quota]).finding("invalid")["serverMessage"].to_string().contains("unsupported scope"));
    assert_eq!(check(&[shop(), scoped]).finding("not-on-openshift")["severity"], "note");
}

#[test]
fn a_quota_on_trial_refuses_nothing_and_hides_no_other_refusal() {
    let trial = objects::cluster_quota("trial", "team=shop", "pods=1,limits.cpu=1")
        .with("metadata/annotations", json!({"quotum.internal/mode": "warn"}));
    let report = check(&[shop(), trial.clone(), web(5, "", "{}")]);
    assert_eq!((report.replicas("web"), report.exit), ((5, 5), 0));
    let warnings: Vec<_> = report.findings("trial-exceeded").into_iter().map(message).collect();
    assert!(warnings[0].ends_with("pods (5 of 1)") && warnings[1].contains("must specify limits.cpu"), "{warnings:?}");

    let report = check(&[shop(), trial, objects::cluster_quota("vast", "team=shop", "pods=3"), web(5, "", "{}")]);
    assert_eq!(report.replicas("web"), (3, 5));
    assert!(!fix_summaries(report.finding("quota-exceeded"))[0].contains("trial"));
}

#[test]
fn a_namespace_gets_its_defaults_and_a_fix_edits_the_template() {
    let input = [shop(), namespace_defaults("shop", "team=shop", "cpu=400m", "requests.cpu=1"), web(3, "", "{}")];
    let report = check(&input);
    assert_eq!(report.replicas("web"), (2, 3));
    let fix = &report.finding("quota-exceeded")["fixes"][0];
    assert_eq!(fix["edits"][0]["path"], json!(["spec", "resourceQuota", "hard", "requests.cpu"]));
    assert_eq!(check(&fixed(&[], &input, fix)).replicas("web"), (3, 3));
    assert_eq!(exact_size(&[], &input, "shop", "requests.cpu"), "1600m");

    let own_range = json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]});
    let own_range = objects::with_spec("v1", "LimitRange", "shop", "own", own_range);
    let own_quota = objects::resource_quota("shop", "namespace-defaults", "pods=9");
    let earlier = namespace_defaults("a", "team=shop", "cpu=200m", "requests.cpu=1");
    for other in [own_range, own_quota, earlier] {
        assert_eq!(check(&[&input[..], &[other]].concat()).replicas("web"), (3, 3));
    }
    assert_eq!(check(&input[1..]).json["leftOut"][0], "defaults and cluster quotas on shop");
}

#[test]
fn a_new_limit_range_takes_over_the_bounds_of_the_one_that_gives_way() {
    let bounds = json!([{"type": "Container", "min": {"cpu": "10m"}}, {"type": "Pod", "max": {"cpu": "2"}}]);
    let defaults =
        namespace_defaults("shop", "team=shop", "", "requests.memory=4Gi").with("spec/limitRange/limits", bounds);
    let input = [
        shop(),
        defaults,
        web(1, "", "{}").with("spec/template/spec/containers/0/resources", json!({"limits": {"cpu": "1"}})),
    ];
    let report = check(&input);
    let mut fixes = items(&report.finding("must-specify")["fixes"]).iter();
    let adding = fixes.find(|fix| fix["summary"].to_string().contains("add a LimitRange")).unwrap();
    let mended = fixed(&[], &input, adding);
    let limits = &mended.last().unwrap()["spec"]["limits"];
    assert_eq!([&limits[0]["min"]["cpu"], &limits[1]["max"]["cpu"]], ["10m", "2"]);
    assert_eq!(check(&mended).replicas("web"), (1, 1));
}

/// A quota of one pod, as the NamespaceDefaults `shop` makes it.
fn default_quota() -> Value {
    let marks = json!({
        "quotum.internal/defaults": "shop",
        "quotum.internal/written-for": "shop",
        "quotum.internal/written-spec": r#"{"hard":{"pods":"1"}}"#,
    });
    objects::resource_quota("shop", "namespace-defaults", "pods=1").with("metadata/annotations", marks)
}

#[test]
fn a_default_binds_in_a_dump_that_has_no_uids_and_lacks_its_template() {
    let report = check_with(&[shop(), default_quota()], &[web(2, "", "{}")], &[]);
    assert_eq!(report.replicas("web"), (1, 2));
}

#[test]
fn a_fix_for_a_stored_default_says_that_it_detaches_it() {
    let status = json!({"hard": {"pods": "1"}, "used": {"pods": "0"}});
    let (state, input) =
        ([default_quota().with("metadata/uid", json!("1")).with("status", status)], [web(2, "cpu=1,memory=1Gi", "{}")]);
    let detached = "no longer follows NamespaceDefaults shop";
    assert!(notes(check_with(&state, &input, &[]).finding("quota-exceeded")).contains(detached));
    let (sized, _) = run("size", &state, &input, &["-o", "yaml"]);
    assert!(sized.contains(detached) && !sized.contains("written-spec"), "{sized}");
}

#[test]
fn size_keeps_an_idle_namespaces_quota_reachable_and_production_its_share() {
    let production = objects::namespace("live", "team=shop,environment=production");
    let others = ["shop", "idle"].map(|name| objects::namespace(name, "team=shop,environment=dev"));
    let policies = [
        objects::cluster_quota("all", "team=shop", "pods=100"),
        objects::cluster_quota("others", "team=shop,environment=dev", "pods=40"),
        objects::resource_quota("idle", "own", "pods=30"),
    ];
    let pods =
        [objects::pod("live", "a", "", ""), objects::pod("live", "b", "", ""), objects::pod("shop", "c", "", "")];
    let service = objects::with_spec("v1", "Service", "idle", "door", json!({"ports": [{"port": 80}]}));
    let input = [&[production, service], &others[..], &policies, &pods].concat();
    let sized = from_yaml(&run("size", &[], &input, &["-o", "yaml"]).0);
    let pods_of = |name: &str| {
        sized.iter().find(|it| it["metadata"]["name"] == name).unwrap()["spec"]["quota"]["hard"]["pods"].clone()
    };
    assert_eq!([pods_of("others"), pods_of("all")], ["30", "32"]);
}

#[test]
fn the_manifest_of_a_quota_on_trial_tells_how_the_trial_goes() {
    let trial = objects::cluster_quota("trial", "team=shop", "pods=1")
        .with("metadata/annotations", json!({"quotum.internal/mode": "warn"}));
    let report = check_with(&[shop(), trial.clone(), web(5, "", "{}")], &[trial], &[]);
    assert!(message(report.finding("trial-exceeded")).ends_with("pods (5 of 1)"));
}

#[test]
fn defaults_that_the_enforcer_may_not_apply_are_a_warning() {
    let forbidden = json!({"conditions": [{"type": "Applied", "reason": "Forbidden", "message": "quotum may not"}]});
    let defaults = namespace_defaults("shop", "team=shop", "cpu=1", "pods=1").with("status", forbidden);
    let report = check_with(&[defaults], &[shop(), web(2, "", "{}")], &[]);
    assert_eq!(report.replicas("web"), (2, 2));
    assert_eq!(message(report.finding("not-enforced")), "NamespaceDefaults shop makes nothing: quotum may not");
}

#[test]
fn a_fault_in_a_template_is_told_once_for_all_of_its_namespaces() {
    let namespaces = ["a", "b", "c"].map(|name| objects::namespace(name, "team=shop"));
    let defaults = namespace_defaults("shop", "team=shop", "cpu=100m", "requests.cpu=4,limits.nvidia.com/gpu=1");
    let report = check(&[&namespaces[..], &[defaults]].concat());
    assert_eq!(items(&report.finding("ineffective-key")["objects"]).len(), 3);
}

#[test]
fn dapr_takes_a_service_for_each_application() {
    let annotations = json!({"dapr.io/enabled": "true", "dapr.io/app-id": "cart"});
    let cart = web(2, "", "{}").with("spec/template/metadata/annotations", annotations);
    let report = check(&[objects::resource_quota("shop", "team", "services=0"), cart]);
    assert_eq!(report.replicas("web"), (2, 2));
    assert!(report.finding("quota-exceeded")["serverMessage"].to_string().contains("cart-dapr"));
}
