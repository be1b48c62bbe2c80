//! The pods of operators and the containers of injectors, as quotum.toml declares them.

use quotum_testkit::Run;
use serde_json::{Value, json};

use crate::project::{Project, namespace, object, pod, quota};

const DATABASE: &str = "
[[operators]]
group = 'postgresql.cnpg.io'
kind = 'Cluster'
replicas-from = 'spec.instances'
replicas = 2
containers = [
  { name = 'postgres', resources-from = 'spec.resources', requests = { cpu = 1, memory = '1Gi' } },
  { name = 'bootstrap', runs-as = 'init', requests = { cpu = 1.5, memory = '1Gi' } },
]
claims = [{ name = 'data', storage-from = 'spec.storage.size' }]
";

fn database(metadata: &str, spec: &str) -> String {
    object("postgresql.cnpg.io/v1", "Cluster", metadata, &format!("spec: {{{spec}}}"))
}

fn roomy() -> String {
    quota("team", "pods: 9; requests.cpu: 99; requests.memory: 99Gi; requests.storage: 99Gi")
}

fn used(project: &Project) -> Value {
    project.check()["quotas"][0]["used"].clone()
}

#[test]
fn an_operators_pods_take_their_values_from_the_resource_or_else_from_the_declaration() {
    let project = |spec| Project::of(&[roomy(), database("db", spec)]).with_config(DATABASE);
    let full = project("instances: 3, resources: {requests: {memory: 4Gi}}, storage: {size: 10Gi}");
    assert_eq!(
        used(&full),
        json!({"pods": "3", "requests.cpu": "4500m", "requests.memory": "12Gi", "requests.storage": "30Gi"})
    );
    full.passes("operator-pods");
    assert!(full.quotum(".", "size app --headroom 0 -o yaml").run().contains("requests.memory: 12Gi"));
    assert_eq!(
        used(&project("")),
        json!({"pods": "2", "requests.cpu": "3", "requests.memory": "2Gi", "requests.storage": "0"})
    );
    let ended = project("instances: many").quotum(".", "check app").finish();
    assert!(
        ended.stderr.contains("manifests.yaml:12: Cluster db: `spec.instances`, which quotum.toml names"),
        "{}",
        ended.stderr
    );
}

#[test]
fn a_declaration_may_name_one_resource() {
    let config = DATABASE.replace("replicas = 2", "name = 'db'");
    // The other is counted as its operator is known to make it, with no values of its own.
    let project = Project::of(&[quota("team", "pods: 9"), database("db", ""), database("other", "instances: 2")]);
    let report = project.with_config(&config).check();
    let requests = |index: usize| report["objects"][index]["pod"]["containers"][1]["requests"].clone();
    assert_eq!([requests(1), requests(2)], [json!({"cpu": "1", "memory": "1Gi"}), json!({})]);
}

#[test]
fn a_fix_edits_only_the_fields_that_are_declared() {
    let fired = Project::of(&[quota("team", "pods: 2"), database("db", "instances: 3")])
        .with_config(DATABASE)
        .fires("quota-exceeded");
    assert_eq!(fired.fixes, ["raise `pods` to 3 in ResourceQuota team", "lower `instances` to 2 in Cluster db"]);
    let fixed_size = DATABASE.replace("replicas-from = 'spec.instances'", "");
    let fired =
        Project::of(&[quota("team", "pods: 1"), database("db", "")]).with_config(&fixed_size).fires("quota-exceeded");
    assert_eq!(fired.fixes, ["raise `pods` to 2 in ResourceQuota team"]);
}

#[test]
fn a_resource_may_have_several_pod_sets_and_one_for_each_item_of_a_list() {
    let config = "
[[operators]]
group = 'postgresql.cnpg.io'
kind = 'Cluster'
[[operators.pod-sets]]
for-each = 'spec.pools'
name = '{metadata.name}-{item.role}'
replicas-from = 'item.size'
containers = [{ name = 'node', resources-from = 'item.resources', requests = { cpu = 1, memory = '1Gi' } }]
[[operators.pod-sets]]
name = '{metadata.name}-console'
containers = [{ name = 'console', requests = { cpu = '100m', memory = '1Gi' } }]";
    let pools = database("db", "pools: [{role: a, size: 2}, {role: b, size: 3, resources: {requests: {cpu: 2}}}]");
    let used = used(&Project::of(&[roomy(), pools.clone()]).with_config(config));
    assert_eq!([&used["pods"], &used["requests.cpu"]], ["6", "8100m"]);
    let fired = Project::of(&[quota("team", "requests.cpu: 6100m"), pools]).with_config(config).fires("quota-exceeded");
    assert_eq!(fired.fixes[1], "lower `spec.pools[1].size` to 2 in Cluster db");
}

#[test]
fn an_installation_has_its_own_defaults() {
    let home = namespace("default, labels: {istio-injection: enabled}");
    let prometheus =
        object("monitoring.coreos.com/v1", "Prometheus", "main", "spec: {resources: {requests: {cpu: 1}}}");
    let project = || Project::of(&[quota("team", "requests.cpu: 9"), home.clone(), prometheus.clone()]);
    assert_eq!(used(&project())["requests.cpu"], "1110m");
    let config = "[installed.istio.istio-proxy]\nrequests = { cpu = '5m' }\n\
                  [installed.prometheus-operator.config-reloader]\nrequests = { cpu = '200m' }";
    assert_eq!(used(&project().with_config(config))["requests.cpu"], "1205m");
    let ended = project().with_config("[installed.istio.proxy]").quotum(".", "check app").finish();
    assert!(ended.stderr.contains("`istio` has no default for `proxy`, only for `istio-proxy`"), "{}", ended.stderr);
}

#[test]
fn a_surge_needs_room() {
    let project = || Project::of(&[quota("team", "pods: 3"), database("db", "instances: 3")]);
    project().with_config(DATABASE).passes("next-rollout-stuck");
    project().with_config(&DATABASE.replace("replicas = 2", "surge = 1")).fires("next-rollout-stuck");
}

#[test]
fn pods_and_claims_that_exist_are_not_counted_twice() {
    let spec = "instances: 1, storage: {size: 10Gi}";
    let owned =
        "db-1, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db, controller: true}]";
    let claim = object("v1", "PersistentVolumeClaim", owned, "spec: {resources: {requests: {storage: 10Gi}}}");
    let state = [roomy(), database("db, uid: u", spec), pod(owned, "requests: {cpu: 1, memory: 1Gi}"), claim];
    let project = Project::of(&[database("db", spec)]).with_state(&state).with_config(DATABASE);
    assert_eq!(
        used(&project),
        json!({"pods": "1", "requests.cpu": "1", "requests.memory": "1Gi", "requests.storage": "10Gi"})
    );
}

#[test]
fn an_injector_adds_its_container_where_all_its_marks_are() {
    let config = "[[injectors]]\ncontainer = 'vault-agent'\nlimits = { cpu = '250m' }\n\
                  namespace-labels = { vault = 'yes' }\npod-annotations = { 'vault.io/inject' = 'true' }";
    let project = |label, annotation| {
        let home = namespace(&format!("default, labels: {{vault: '{label}'}}"));
        let web = pod(&format!("web, annotations: {{vault.io/inject: '{annotation}'}}"), "requests: {cpu: 1}");
        Project::of(&[quota("team", "requests.cpu: 9"), home, web]).with_config(config)
    };
    assert_eq!(used(&project("yes", true))["requests.cpu"], "1250m");
    assert_eq!(project("yes", true).fires("injected-sidecar").message, "vault-agent is counted in the pods of Pod web");
    assert_eq!(used(&project("no", true))["requests.cpu"], "1");
    assert_eq!(used(&project("yes", false))["requests.cpu"], "1");
}

#[test]
fn a_declared_proxy_replaces_the_meshs_default() {
    let config = "[[injectors]]\ncontainer = 'istio-proxy'\nruns-as = 'sidecar'\nrequests = { cpu = '10m' }";
    let home = namespace("default, labels: {istio-injection: enabled}");
    let pods =
        [pod("a", "requests: {cpu: 1}"), pod("b, labels: {sidecar.istio.io/inject: 'false'}", "requests: {cpu: 1}")];
    let project = Project::of(&[&[quota("team", "requests.cpu: 9"), home], &pods[..]].concat()).with_config(config);
    assert_eq!(used(&project)["requests.cpu"], "2010m");

    let begun = object("v1", "Pod", "c", "spec: {containers: [{name: istio-proxy, image: auto}]}");
    let home = namespace("default, labels: {istio-injection: enabled}");
    let project = Project::of(&[quota("team", "requests.cpu: 9"), home, begun]).with_config(config);
    assert_eq!(used(&project)["requests.cpu"], "10m");
}
