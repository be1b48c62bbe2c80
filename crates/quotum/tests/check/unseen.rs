//! Containers and pods that nobody wrote, from injectors, rollouts and operators that were read and not recorded.

use quotum_testkit::objects::from_yaml;
use serde_json::{Value, json};

use crate::support::*;

fn unseen(name: &str) -> Vec<Value> {
    input(&format!("unseen/{name}"))
}

/// Returns the finding, once each of its fixes is seen to end it and to cause no error.
fn mendable(objects: &[Value], rule: &str) -> Value {
    let report = check(objects);
    let finding = report.finding(rule).clone();
    assert!(!items(&finding["fixes"]).is_empty(), "{finding:#}");
    for fix in items(&finding["fixes"]) {
        let after = check(&fixed(&[], objects, fix));
        assert!(after.findings(rule).is_empty() && after.exit == 0, "{fix:#}: {:#}", after.json["findings"]);
    }
    finding
}

fn under(hard: &str, manifests: &str) -> Vec<Value> {
    let mut objects = vec![quota(hard)];
    objects.extend(from_yaml(manifests).into_iter().map(|object| object.with("metadata/namespace", NS)));
    objects
}

fn containers(report: &Report, name: &str) -> Vec<String> {
    items(&report.object(name)["pod"]["containers"]).iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn injectors_act_where_and_when_the_server_calls_them() {
    for name in ["istio-annotation", "linkerd-not-native"] {
        assert_eq!(check(&unseen(name)).json["verdict"], "fits", "{name}");
    }
    let report = check(&unseen("istio-after-limit-range"));
    assert_eq!((&report.json["verdict"], report.used("limits.cpu")), (&json!("fits"), "2"));
    let report = check_with(&[], &unseen("istio-before-native"), &["--kube-version", "1.31"]);
    assert_eq!((&report.json["verdict"], report.used("limits.cpu")), (&json!("fits"), "3"));
    let refused = mendable(&unseen("istio-init"), "quota-exceeded");
    assert!(refused["serverMessage"].as_str().unwrap().contains("requested: limits.cpu=2,"), "{refused:#}");
}

#[test]
fn a_finding_names_the_added_container_and_its_annotations_are_a_fix() {
    let finding = mendable(&unseen("istio-fix"), "quota-exceeded");
    assert!(notes(&finding).contains("istio-init and istio-proxy are added by Istio 1.30"), "{finding:#}");
    assert!(
        fix_summaries(&finding).iter().any(|fix| fix.contains("`sidecar.istio.io/proxyCPULimit: \"1\"`")),
        "{finding:#}"
    );
    assert_eq!(check(&unseen("vault")).replicas("app"), (1, 3));
    let finding = mendable(&unseen("vault"), "quota-exceeded");
    assert!(fix_summaries(&finding).iter().any(|fix| fix.contains("agent-requests-cpu")), "{finding:#}");
}

#[test]
fn dapr_and_opentelemetry_add_their_containers() {
    let annotations = json!({
        "dapr.io/enabled": "true", "dapr.io/sidecar-cpu-request": "30m",
        "sidecar.opentelemetry.io/inject": "true", "instrumentation.opentelemetry.io/inject-java": "true",
    });
    let web = deployment("web", 1, "cpu=10m").with("spec/template/metadata/annotations", annotations);
    let mut objects = under(
        "requests.cpu=9",
        "{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {name: beside},
          spec: {mode: sidecar, resources: {requests: {cpu: 200m}}}}",
    );
    objects.push(web);
    assert_eq!(check(&objects).json["leftOut"], json!(["what is injected into Deployment web"]));
    objects.extend(
        under("", "{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: agents}}").pop(),
    );
    let report = check(&objects);
    assert_eq!(containers(&report, "web")[..2], ["otc-container", "opentelemetry-auto-instrumentation-java"]);
    assert_eq!((&report.json["verdict"], report.used("requests.cpu")), (&json!("fits"), "250m"));
}

#[test]
fn a_canary_step_holds_the_stable_pods() {
    assert!(message(&mendable(&unseen("canary-steps"), "next-rollout-stuck")).contains("at 0 of 4 new pods"));
    let routed = |pods: u32| {
        let canary = json!({"trafficRouting": {}, "dynamicStableScale": true, "steps": [{"setWeight": 25}]});
        let rollout = unseen("canary-steps").remove(1).with("spec/strategy/canary", canary);
        check(&[quota(&format!("pods={pods}")), rollout]).object("web")["rollout"].clone()
    };
    // The last step has all four new pods beside the three that still take traffic.
    assert_eq!([routed(6), routed(7)], ["stuck", "fits"]);
    assert_eq!(check(&unseen("workload-ref")).json["objects"][2]["replicas"]["admitted"], 2);
    mendable(&unseen("workload-ref"), "quota-exceeded");
}

#[test]
fn a_deployment_config_needs_its_deployer() {
    assert_eq!(check(&unseen("deployer-pod")).replicas("app"), (0, 1));
    let finding = mendable(&unseen("deployer-pod"), "must-specify");
    assert!(fix_summaries(&finding)[1].contains("`spec.strategy.resources.requests.cpu: "), "{finding:#}");
    mendable(&unseen("deployment-config-surge"), "next-rollout-stuck");
    let config = unseen("deployment-config-surge").remove(1);
    assert_eq!(check(&[quota("pods=4"), config]).replicas("web"), (3, 4));
}

#[test]
fn a_solver_and_a_recommendation_lie_ahead() {
    let finding = mendable(&unseen("acme-solver"), "later-pods-refused");
    assert!(notes(&finding).contains("acmesolver is added by cert-manager"), "{finding:#}");
    let report = check(&unseen("vertical-autoscaler"));
    let finding = report.finding("recommendation-refused");
    assert!(
        finding["serverMessage"].as_str().unwrap().ends_with("but limit is 12Gi") && report.exit == 0,
        "{finding:#}"
    );
    mendable(&unseen("vertical-autoscaler"), "recommendation-refused");
}

#[test]
fn an_operator_stops_at_another_object_that_is_refused() {
    let prometheus =
        "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main}, spec: {shards: 2}}";
    let objects = under("pods=9,secrets=3", prometheus);
    assert_eq!(check(&objects).used("pods"), "0");
    assert_eq!(fix_summaries(&mendable(&objects, "quota-exceeded")), ["raise `secrets` to 4 in ResourceQuota quota"]);
}

#[test]
fn later_tasks_are_a_warning_and_size_leaves_room_for_them() {
    let pipeline = "
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: ci}
spec:
  pipelineSpec:
    tasks:
      - {name: fetch, taskRef: {name: one}}
      - {name: lint, taskRef: {name: one}, runAfter: [fetch]}
      - {name: test, taskRef: {name: one}, params: [{name: commit, value: $(tasks.fetch.results.commit)}]}
---
{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: one}, spec: {steps: [{name: run}]}}";
    let workflow = "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: ci}
spec:
  entrypoint: main
  templates:
    - {name: main, steps: [[{name: fetch, template: one}], [{name: test, template: one, withItems: [a, b]}]]}
    - {name: one, container: {image: app}}";
    for manifests in [pipeline, workflow] {
        assert_eq!(check(&under("pods=1", manifests)).used("pods"), "1");
        assert!(message(&mendable(&under("pods=1", manifests), "later-pods-refused")).contains("when its task "));
        assert_eq!(exact_size(&[], &under("pods=1", manifests), NS, "pods"), "2");
    }
    let patched = workflow.replace("  templates:", "  podSpecPatch: \"containers:\\n- {name: wait, resources: {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 1}}}\"\n  templates:");
    assert_eq!(check(&under("requests.example.com/gpu=9", &patched)).used("requests.example.com/gpu"), "1");
}

#[test]
fn a_workflows_pod_has_the_values_and_devices_of_its_template_or_else_its_own() {
    let devices = "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpus},
      spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, count: 2}}]}}}}";
    let used = |key: &str, of_workflow: &str, of_template: &str| {
        let manifests = format!(
            "{devices}\n---\n{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {{name: ci}},
              spec: {{entrypoint: a, templates: [{{name: a, container: {{image: a}}, {of_template}}}], {of_workflow}}}}}"
        );
        check(&under(&format!("{key}=9"), &manifests)).used(key).to_owned()
    };
    let cpus = |count: u32| format!("podResources: {{limits: {{cpu: {count}}}}}");
    assert_eq!(used("limits.cpu", &cpus(1), ""), "1");
    assert_eq!(used("limits.cpu", &cpus(1), &cpus(2)), "2");
    assert_eq!(used("limits.cpu", &format!("{}, templateDefaults: {{{}}}", cpus(1), cpus(3)), ""), "3");
    assert_eq!(used("limits.cpu", &cpus(1), "podSpecPatch: 'resources: {limits: {cpu: 4}}'"), "4");

    let claims = |name: &str| format!("resourceClaims: [{{name: {name}, resourceClaimTemplateName: gpus}}]");
    let key = "gpu.deviceclass.resource.k8s.io/devices";
    assert_eq!(used(key, &claims("a"), ""), "2");
    assert_eq!(used(key, &claims("a"), &claims("b")), "2");
    assert_eq!(used(key, &claims("a"), &format!("podSpecPatch: '{}'", claims("a"))), "2");
    assert_eq!(used(key, &claims("a"), &format!("podSpecPatch: '{}'", claims("b"))), "4");
}

const POSTGRES: &str = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db},
  spec: {instances: 2, resources: {requests: {memory: 1Gi}}, storage: {size: 10Gi}, walStorage: {size: 1Gi}}}";

#[test]
fn databases_bring_their_pods_claims_and_services() {
    let kafka = "
{apiVersion: kafka.strimzi.io/v1, kind: Kafka, metadata: {name: bus},
 spec: {kafka: {listeners: [{name: out, type: nodeport}]}, entityOperator: {topicOperator: {resources: {requests: {memory: 1Gi}}}}}}
---
{apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, metadata: {name: all, labels: {strimzi.io/cluster: bus}},
 spec: {replicas: 3, roles: [broker], resources: {requests: {memory: 2Gi}},
        storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 5Gi}, {id: 1, type: ephemeral}]}}}";
    let search = "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: logs},
      spec: {nodeSets: [{name: hot, count: 2}, {name: cold, count: 1, resources: {requests: {memory: 4Gi}}}]}}";
    for (manifests, used) in
        [(POSTGRES, ["2", "2Gi", "22Gi", "3"]), (kafka, ["4", "7Gi", "15Gi", "6"]), (search, ["3", "8Gi", "3Gi", "5"])]
    {
        let report = check(&under("pods=9,requests.memory=99Gi,requests.storage=99Gi,services=9", manifests));
        assert_eq!(["pods", "requests.memory", "requests.storage", "services"].map(|key| report.used(key)), used);
        assert_eq!(report.json["verdict"], "fits");
        assert_eq!(check(&under("secrets=9", manifests)).json["verdict"], "fits as far as counted");
    }
}

#[test]
fn what_an_operator_has_made_is_counted_once_and_an_update_is_seen() {
    let [hard, cluster]: [Value; 2] = under("requests.memory=3Gi,requests.storage=30Gi", POSTGRES).try_into().unwrap();
    let stored = cluster.clone().with("metadata/uid", "u");
    let mut state = vec![hard, stored.clone()];
    // The second instance was replaced once, and so has the number 3.
    for name in ["db-1", "db-3"] {
        let spec = json!({"containers": [{"name": "postgres", "resources": {"requests": {"memory": "1Gi"}}}]});
        state.push(pod_of(&stored, name, &spec));
        for (name, size) in [(name.to_owned(), "10Gi"), (format!("{name}-wal"), "1Gi")] {
            state.push(quotum_testkit::objects::with_spec("v1", "PersistentVolumeClaim", NS, &name, claim_spec(size)));
        }
    }
    let same = check_with(&state, std::slice::from_ref(&cluster), &[]);
    assert_eq!((same.used("requests.memory"), same.used("requests.storage"), same.exit), ("2Gi", "22Gi", 0));
    let larger = check_with(&state, &[cluster.clone().with("spec/resources/requests/memory", "2Gi")], &[]);
    larger.finding("rollout-stuck");
    let grown = check_with(&state, &[cluster.with("spec/storage/size", "15Gi")], &[]);
    assert!(message(grown.finding("quota-exceeded")).ends_with("too little requests.storage"));
}

#[test]
fn an_existing_stateful_set_shows_the_installations_own_defaults() {
    let manifest = "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main}, spec: {resources: {requests: {cpu: 1}}}}";
    let [hard, prometheus]: [Value; 2] = under("requests.cpu=9", manifest).try_into().unwrap();
    let stored = prometheus.clone().with("metadata/uid", "u");
    let container = |name, cpu| json!({"name": name, "resources": {"requests": {"cpu": cpu}}});
    let spec = json!({"containers": [container("prometheus", "1"), container("config-reloader", "300m")]});
    let set = owned_by(workload("StatefulSet", "prometheus-main", 1, "").with("spec/template/spec", &spec), &stored);
    let state = [hard, stored, pod_of(&set, "prometheus-main-0", &spec), set];
    let used = |update: Value| check_with(&state, &[update], &[]).used("requests.cpu").to_owned();
    assert_eq!(used(prometheus.clone()), "1300m");
    assert_eq!(used(prometheus.with("spec/replicas", 2).with("spec/resources/requests/cpu", 2)), "4600m");
}

#[test]
fn an_update_of_an_injectors_annotation_goes_before_the_pods_that_exist() {
    let set = |cpu: &str| {
        let annotations = json!({"dapr.io/enabled": "true", "dapr.io/sidecar-cpu-request": cpu});
        workload("StatefulSet", "db", 1, "cpu=1").with("spec/template/metadata/annotations", annotations)
    };
    let mut spec = set("100m")["spec"]["template"]["spec"].clone();
    spec["containers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "daprd", "resources": {"requests": {"cpu": "100m"}}}));
    let state = [quota("requests.cpu=9"), set("100m"), pod_of(&set("100m"), "db-0", &spec)];
    assert_eq!(check_with(&state, &[set("500m")], &[]).used("requests.cpu"), "1500m");
}

#[test]
fn nothing_plainly_fits_beside_what_is_not_modelled() {
    for (manifest, left_out) in [
        ("{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}}", "Kueue's quotas"),
        (
            "{apiVersion: hnc.x-k8s.io/v1alpha2, kind: HierarchicalResourceQuota, metadata: {name: q}}",
            "the quotas of hierarchical namespaces",
        ),
        (
            "{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, metadata: {name: t}, spec: {resourceQuotas: {}}}",
            "Capsule's quotas",
        ),
        (
            "{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {field.cattle.io/resourceQuota: '{}'}}}",
            "Rancher's project quotas",
        ),
        (
            "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{generate: {kind: ResourceQuota}}]}}",
            "the quotas and LimitRanges that Kyverno generates",
        ),
        (
            "{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: r}, spec: {taskRef: {name: gone}}}",
            "some pods of TaskRun r",
        ),
    ] {
        assert_eq!(check(&under("pods=9", manifest)).json["leftOut"], json!([left_out]));
    }
    let [hard, new]: [Value; 2] =
        under("pods=9", "{apiVersion: example.com/v1, kind: Farm, metadata: {name: new}}").try_into().unwrap();
    let old = new.clone().with("metadata/name", "old");
    let state = [hard, pod_of(&old, "old-1", &quotum_testkit::objects::pod_spec("", ""))];
    assert_eq!(check_with(&state, &[new], &[]).json["leftOut"], json!(["the pods of Farm new"]));
}
