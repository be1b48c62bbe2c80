//! Fields that stand in the wrong place, hold an unexpected value, or mean something else than they seem to.

use quotum_testkit::{Run, json};

use crate::project::{Project, object, pod, quota, range};

const TEMPLATE: &str = "template: {spec: {containers: [{name: a, image: a}]}}";

fn deployment(spec: &str) -> String {
    object("apps/v1", "Deployment", "web", &format!("spec: {{selector: {{}}, {spec}}}"))
}

#[test]
fn an_unknown_field_is_an_error_that_names_the_field_meant() {
    let in_container = "template: {spec: {containers: [{name: a, image: a, limits: {cpu: 1}}]}}";
    for (manifest, unknown, meant) in [
        (include_str!("inputs/misplaced-field.yaml").to_owned(), "spec.scopes", "spec.quota.scopes"),
        (quota("q", "pods: 1") + "scopes: [BestEffort]\n", "scopes", "spec.scopes"),
        (quota("q", "pods: 1") + "  scope: [BestEffort]\n", "spec.scope", "spec.scopes"),
        (quota("q", "pods: 1") + "namespace: shop\n", "namespace", "metadata.namespace"),
        (
            range("r", "max: {cpu: 1}; defaultRequests: {cpu: 1}"),
            "spec.limits[0].defaultRequests",
            "spec.limits.defaultRequest",
        ),
        (pod("p", "request: {cpu: 1}"), "spec.containers[0].resources.request", "spec.containers.resources.requests"),
        (deployment(&format!("Replicas: 3, {TEMPLATE}")), "spec.Replicas", "spec.replicas"),
        (
            deployment(&format!("strategy: {{maxSurge: 0}}, {TEMPLATE}")),
            "spec.strategy.maxSurge",
            "spec.strategy.rollingUpdate.maxSurge",
        ),
        (
            deployment(in_container),
            "spec.template.spec.containers[0].limits",
            "spec.template.spec.containers.resources.limits",
        ),
    ] {
        let project = Project::of(&[manifest]);
        let fired = project.fires("unknown-field");
        assert!(
            fired.message.ends_with(&format!("unknown field `{unknown}`; the field is `{meant}`")),
            "{}",
            fired.message
        );
        let ended = project.quotum(".", "check app").finish();
        assert!(ended.code == Some(1) && !ended.stdout.contains("\nfits"), "{ended:?}");
    }
}

#[test]
fn an_unknown_field_is_a_warning_from_helm_and_nothing_in_what_exists() {
    let misplaced = quota("q", "pods: 1") + "scopes: [BestEffort]\n";
    let rendered = format!("# Source: chart/templates/quota.yaml\n{misplaced}");
    assert_eq!(Project::of(&[rendered]).fires("unknown-field").severity, "warning");
    Project::of(&[pod("p", "")]).with_state(&[misplaced]).passes("unknown-field");
}

#[test]
fn a_field_of_a_newer_release_is_not_unknown() {
    Project::of(&[deployment(&format!("podReplacementPolicy: TerminationComplete, {TEMPLATE}"))])
        .passes("unknown-field");
}

#[test]
fn a_custom_resource_counts_without_its_definition_unless_the_status_says_otherwise() {
    let key = "count/buckets.store.example.com";
    let manifest = include_str!("inputs/custom-count.yaml").to_owned();
    let project = Project::of(std::slice::from_ref(&manifest));
    assert_eq!(project.check()["quotas"][0]["used"], json!({key: "0", "pods": "0"}));
    assert!(!project.quotum(".", "check app").run().contains("counts nothing"));
    let stored = format!("{manifest}status: {{hard: {{{key}: 1, pods: 5}}, used: {{pods: 0}}}}\n");
    assert_eq!(project.with_state(&[stored]).check()["quotas"][0]["used"], json!({"pods": "0"}));
}

#[test]
fn replicas_of_machines_and_of_cloud_services_are_no_pods() {
    let custom = |group: &str, spec: &str| object(&format!("{group}/v1"), "Thing", "t", &format!("spec: {{{spec}}}"));
    for manifest in [
        include_str!("inputs/no-pods.yaml").to_owned(),
        custom("controlplane.cluster.x-k8s.io", "replicas: 3"),
        custom("redis.cnrm.cloud.google.com", "replicas: 3"),
        custom("machines.example.com", "replicas: 3, template: {spec: {infrastructureRef: {name: m}}}"),
    ] {
        Project::of(&[manifest]).passes("operator-pods");
    }
    Project::of(&[custom("notazure.com", "replicas: 3")]).fires("operator-pods");
}

#[test]
fn a_running_cron_job_is_read_by_every_command() {
    let project = Project::of(&[include_str!("inputs/cronjob-running.yaml").to_owned()]);
    for command in ["why -n shop --state", "report -o json --state", "check app --state", "size"] {
        let ended = project.quotum(".", &format!("{command} app/manifests.yaml")).finish();
        assert_eq!(ended.code, Some(0), "{command}: {ended:?}");
    }
    assert!(project.quotum(".", "size app").run().contains("CronJob tick fires"));
}

#[test]
fn an_odd_value_that_no_verdict_needs_leaves_the_object_counted() {
    let odd_status = "status: {replicas: many, active: [a], conditions: {ready: true}, updateRevision: 7}";
    let odd_times = "uid: u, creationTimestamp: '9999-12-31T23:59:59Z'";
    for manifest in [
        deployment(&format!("replicas: 3, {TEMPLATE}")) + odd_status,
        object("apps/v1", "StatefulSet", "db", &format!("spec: {{replicas: 3, revisionHistoryLimit: -1, {TEMPLATE}}}")),
        deployment(&format!("replicas: 3, revisionHistoryLimit: [], {TEMPLATE}"))
            .replace("web", &format!("web, {odd_times}")),
        object(
            "example.com/v1",
            "Set",
            "s",
            &format!("spec: {{replicas: 3, strategy: fast, suspend: never, {TEMPLATE}}}"),
        ) + odd_status,
    ] {
        let report = Project::of(&[quota("q", "pods: 9"), manifest]).check();
        assert_eq!(report["quotas"][0]["used"]["pods"], "3", "{report:#}");
    }
}

#[test]
fn an_odd_value_that_a_verdict_needs_is_an_error_on_its_line() {
    for (manifest, field) in [
        (pod("p, uid: u", "requests: {cpu: lots}"), "resources.requests.cpu"),
        (quota("q, uid: u", "pods: 1") + "status: {used: {pods: some}}\n", "status.used.pods"),
        (deployment(&format!("replicas: three, {TEMPLATE}")).replace("web", "web, uid: u"), "spec.replicas"),
        (deployment(&format!("revisionHistoryLimit: [], {TEMPLATE}")), "spec.revisionHistoryLimit"),
    ] {
        let ended = Project::of(&[manifest]).quotum(".", "check app").finish();
        assert!(ended.code == Some(2) && ended.stderr.contains(field), "{ended:?}");
    }
}
