//! What changes in Kubernetes 1.35 to 1.37. These answers come from its source, not from recordings.

use quotum_testkit::{Run, Value, json};

use crate::project::{Project, object, pod, quota, range};

const DEVICE_CLAIM: &str = include_str!("inputs/device-claim.yaml");
const GPU: &str = "requests.example.com/gpu";
const BY_CLASS: &str = "requests.deviceclass.resource.kubernetes.io/gpu";
const DEVICES: &str = "gpu.deviceclass.resource.k8s.io/devices";

fn on(release: &str, manifests: &[String]) -> Project {
    Project::of(manifests).with_config(&format!("kube-version = '{release}'"))
}

/// What the server says to the last object.
fn refusal(release: &str, manifests: &[String]) -> Option<String> {
    let report = on(release, manifests).check();
    report["objects"].as_array().unwrap().last().unwrap()["message"].as_str().map(String::from)
}

fn used(project: &Project) -> Value {
    project.check()["quotas"][0]["used"].clone()
}

fn device_class(spec: &str) -> String {
    object("resource.k8s.io/v1", "DeviceClass", "gpu", &format!("spec: {{{spec}}}"))
}

fn device_claim(metadata: &str, count: u32) -> String {
    let request = format!("{{name: r, exactly: {{deviceClassName: gpu, count: {count}}}}}");
    object("resource.k8s.io/v1", "ResourceClaim", metadata, &format!("spec: {{devices: {{requests: [{request}]}}}}"))
}

fn all_three_keys(amount: u32) -> String {
    quota("q", &format!("{GPU}: {amount}; {BY_CLASS}: {amount}; {DEVICES}: {amount}"))
}

/// What `describe` counts of a dump whose quota has no status.
fn described(release: &str, dump: &str) -> Vec<Value> {
    let project = Project::empty().with("dump.yaml", dump);
    let line = format!("describe quota -o json --state dump.yaml --kube-version {release}");
    let answer: Value = serde_json::from_str(&project.quotum(".", &line).run()).unwrap();
    answer["items"][0]["resources"].as_array().unwrap().iter().map(|gauge| gauge["used"].clone()).collect()
}

#[test]
fn the_devices_of_a_claim_count_as_their_extended_resource() {
    let expected = format!(
        "resourceclaims.resource.k8s.io \"four\" is forbidden: exceeded quota: q, requested: {GPU}=4, used: {GPU}=0, \
         limited: {GPU}=1"
    );
    assert_eq!(refusal("1.36", &[DEVICE_CLAIM.into()]), Some(expected));
    assert_eq!(refusal("1.35", &[DEVICE_CLAIM.into()]), None);
}

#[test]
fn the_key_of_a_class_without_an_extended_resource_sees_claims_only_beside_a_key_for_claims() {
    let count = |hard: &str, class: &str| {
        used(&on("1.36", &[quota("q", hard), device_class(class), device_claim("c", 2)]))[BY_CLASS].clone()
    };
    assert_eq!(count(&format!("{BY_CLASS}: 9"), "extendedResourceName: example.com/gpu"), "2");
    assert_eq!(count(&format!("{BY_CLASS}: 9"), ""), "0");
    assert_eq!(count(&format!("{BY_CLASS}: 9; {DEVICES}: 9"), ""), "2");
}

#[test]
fn a_pod_with_an_extended_resource_of_a_class_gets_a_claim_and_counts_once() {
    let class = device_class("extendedResourceName: example.com/gpu");
    for resource in ["example.com/gpu", "deviceclass.resource.kubernetes.io/gpu"] {
        let manifests = [all_three_keys(9), class.clone(), pod("p", &format!("limits: {{{resource}: 2}}"))];
        assert_eq!(used(&on("1.36", &manifests)), json!({GPU: "2", BY_CLASS: "2", DEVICES: "2"}));
        assert_eq!(used(&on("1.35", &manifests))[DEVICES], "0");
    }
}

#[test]
fn the_claim_that_the_scheduler_made_is_exempt_only_beside_its_own_pod() {
    let state = |owner_uid: &str| {
        let marked = "annotations: {resource.kubernetes.io/extended-resource-claim: 'true'}";
        let owner =
            format!("ownerReferences: [{{apiVersion: v1, kind: Pod, name: p, uid: {owner_uid}, controller: true}}]");
        [
            all_three_keys(9),
            device_class("extendedResourceName: example.com/gpu"),
            pod("p, uid: one", "requests: {example.com/gpu: 2}, limits: {example.com/gpu: 2}"),
            device_claim(&format!("c, uid: two, {marked}, {owner}"), 2),
        ]
    };
    for (owner_uid, expected) in [("one", "2"), ("gone", "4")] {
        let project = on("1.36", &[object("v1", "ConfigMap", "any", "")]).with_state(&state(owner_uid));
        assert_eq!(used(&project)[GPU], expected);
        assert_eq!(described("1.36", &state(owner_uid).join("---\n")), ["2", "2", expected]);
    }
}

#[test]
fn a_pod_is_charged_under_the_key_of_a_device_class() {
    let manifests = [include_str!("inputs/device-class-key.yaml").to_owned()];
    for release in ["1.35", "1.36"] {
        assert!(refusal(release, &manifests).unwrap().contains(&format!("requested: {BY_CLASS}=2")));
        assert_eq!(on(release, &manifests).rules(), ["quota-exceeded"]);
    }
    assert_eq!(refusal("1.34", &manifests), None);
    assert_eq!(on("1.34", &manifests).fires("ineffective-key").fixes, [""; 0]);
    let bare = on("1.36", &[quota("q", "deviceclass.resource.kubernetes.io/gpu: 1")]).fires("ineffective-key");
    assert_eq!(bare.fixes, [format!("write `{BY_CLASS}: 1` in its place")]);
}

#[test]
fn empty_pod_level_resources_no_longer_make_a_pod_best_effort() {
    let manifests = [include_str!("inputs/pod-level-empty.yaml").to_owned()];
    assert!(refusal("1.37", &manifests).unwrap().contains("requested: requests.cpu=2"));
    assert_eq!(refusal("1.36", &manifests), None);
}

#[test]
fn a_pod_keeps_the_class_that_it_was_given_before_an_upgrade() {
    let dump = include_str!("inputs/pod-level-empty.yaml");
    assert_eq!(described("1.37", dump), ["2"]);
    assert_eq!(described("1.37", &format!("{dump}status: {{phase: Running, qosClass: BestEffort}}\n")), ["0"]);
}

#[test]
fn pod_level_defaults_follow_the_limit_range() {
    let manifests = [include_str!("inputs/pod-level-order.yaml").to_owned()];
    assert_eq!(used(&on("1.37", &manifests))["requests.cpu"], "100m");
    assert!(refusal("1.36", &manifests).unwrap().contains("requested: requests.cpu=2"));
}

#[test]
fn a_pod_level_limit_defaults_to_the_larger_of_its_request_and_the_limits_of_all_containers() {
    let limit = |release, containers: &str| {
        let spec = format!("spec: {{resources: {{requests: {{cpu: 3}}}}, containers: [{containers}]}}");
        used(&on(release, &[quota("q", "limits.cpu: 9"), object("v1", "Pod", "p", &spec)]))["limits.cpu"].clone()
    };
    let limited = "{name: a, image: a, resources: {limits: {cpu: 1}}}";
    assert_eq!(limit("1.37", limited), "3");
    assert_eq!(limit("1.36", limited), "1");
    assert_eq!(limit("1.37", "{name: a, image: a, resources: {requests: {cpu: 1}, limits: {cpu: 5}}}"), "5");
    assert_eq!(limit("1.37", &format!("{limited}, {{name: b, image: b}}")), "1");
}

#[test]
fn a_resize_is_charged_the_largest_of_the_sums() {
    let dump = include_str!("inputs/resize.yaml");
    assert_eq!(described("1.37", dump), ["3"]);
    assert_eq!(described("1.36", dump), ["4"]);
    let infeasible = dump.replacen("cpu: \"2\"", "cpu: \"50\"", 1);
    assert_eq!(described("1.37", &infeasible), ["51"]);
    let condition = "  conditions: [{type: PodResizePending, reason: Infeasible}]\n";
    assert_eq!(described("1.37", &(infeasible + condition)), ["3"]);
}

#[test]
fn an_autoscaler_may_scale_to_zero_by_an_outside_metric() {
    let manifest = include_str!("inputs/scale-to-zero.yaml");
    assert_eq!(refusal("1.37", &[manifest.into()]), None);
    assert!(refusal("1.36", &[manifest.into()]).unwrap().contains("spec.minReplicas: Invalid value: 0"));
    let by_cpu = manifest.replace("type: External", "type: Resource");
    assert!(refusal("1.37", &[by_cpu]).unwrap().contains("invalid: spec.metrics: Forbidden"));
}

#[test]
fn an_autoscaler_without_a_maximum_is_refused_in_each_release_s_words() {
    let manifests = [object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {}")];
    let below = "spec.maxReplicas: Invalid value: 0: must be greater than or equal to `minReplicas`";
    for (release, errors) in [
        ("1.35", format!("[spec.maxReplicas: Invalid value: 0: must be greater than 0, {below}]")),
        ("1.36", format!("[spec.maxReplicas: Required value: must be set and greater than 0, {below}]")),
        ("1.37", format!("[{below}, spec.maxReplicas: Required value]")),
    ] {
        assert!(refusal(release, &manifests).unwrap().ends_with(&errors), "{release}");
    }
}

#[test]
fn invalid_names_are_refused_as_label_keys() {
    let long = format!("example.com/{}: 1", "a".repeat(64));
    for (manifest, before, after) in [
        (quota("q", "a/b/c: 1"), "a qualified name must consist", "a valid label key must consist"),
        (quota("q", &long), "no more than 63 characters", "no more than 63 bytes"),
        (range("r", "max: {a/b/c: 1}"), "a qualified name must consist", "a valid label key must consist"),
    ] {
        assert!(refusal("1.34", std::slice::from_ref(&manifest)).unwrap().contains(before));
        assert!(refusal("1.35", &[manifest]).unwrap().contains(after));
    }
}

#[test]
fn a_newer_release_is_named_in_a_warning() {
    let manifests = [quota("q", "pods: 1")];
    let project = on("1.38", &manifests);
    let warning = "Kubernetes 1.38 is newer than quotum knows, so it follows 1.37";
    assert_eq!(project.fires("unknown-release").message, warning);
    assert_eq!(project.check()["leftOut"], json!(["what changed after Kubernetes 1.37"]));
    on("1.37", &manifests).passes("unknown-release");
    for command in ["why", "describe quota", "top quotas", "report -o json"] {
        let ended = project.quotum(".", &format!("{command} --state app/manifests.yaml --kube-version 1.38")).finish();
        assert!(ended.code == Some(0) && ended.stderr.contains(warning), "{command}: {ended:?}");
    }
}

#[test]
fn a_stateful_set_lets_several_pods_go_at_once() {
    let set = |cpu: u32| {
        let template =
            format!("{{spec: {{containers: [{{name: a, image: a, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}");
        let strategy = "{rollingUpdate: {maxUnavailable: 75%}}";
        object(
            "apps/v1",
            "StatefulSet",
            "db",
            &format!("spec: {{replicas: 4, updateStrategy: {strategy}, template: {template}}}"),
        )
    };
    for (release, lost, new) in [("1.36", 1, 0), ("1.37", 3, 1)] {
        let findings = on(release, &[set(3)]).with_state(&[quota("q", "cpu: 4"), set(1)]).findings();
        let expected = format!("loses {lost} of its 4 pods, and is stuck in its rollout at {new} of 4 new pods");
        assert!(findings[0]["message"].as_str().unwrap().contains(&expected), "{findings:#?}");
    }
}

#[test]
fn a_changed_claim_template_is_named() {
    let set = |size: &str| {
        let claims = format!("[{{metadata: {{name: d}}, spec: {{resources: {{requests: {{storage: {size}}}}}}}}}]");
        let template = "{spec: {containers: [{name: a, image: a}]}}";
        object(
            "apps/v1",
            "StatefulSet",
            "db",
            &format!("spec: {{template: {template}, volumeClaimTemplates: {claims}}}"),
        )
    };
    let report = on("1.37", &[set("2Gi")]).with_state(&[set("1Gi")]).check();
    let expected = "StatefulSet.apps \"db\" is invalid: spec.volumeClaimTemplates: Invalid value: field is immutable";
    assert_eq!(report["objects"][0]["message"], expected);
}
