//! Hooks that end, waves that wait, pruning, and the figures by which findings are compared.

use quotum_engine::Object;
use quotum_plan::{Measure, ObjectId, Options, Scenario, Schedule, Step, plan};
use serde_json::{Value, json};

fn read(manifest: &Value) -> Object {
    Object::read(manifest["apiVersion"].as_str().unwrap(), manifest["kind"].as_str().unwrap(), manifest).unwrap()
}

fn quota(hard: &Value) -> Object {
    read(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}))
}

fn workload(kind: &str, name: &str, pods: u32) -> Object {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "c"}]}});
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let mut spec =
        json!({"replicas": pods, "parallelism": pods, "selector": {"matchLabels": labels}, "template": template});
    if kind == "StatefulSet" {
        spec["volumeClaimTemplates"] = json!([claim]);
    }
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    read(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
}

/// The pods that each input workload gets, and what is used of the quota's only key in the end.
fn admitted(scenario: &Scenario, schedules: Vec<Schedule>) -> (Vec<u64>, String) {
    let options = Options { schedules, ..Options::default() };
    let outcome = plan(scenario, &options);
    let pods = scenario.input().filter_map(|id| Some(outcome.verdict(id).replicas?.admitted)).collect();
    let used = outcome.quotas().next().unwrap().used().iter().next().unwrap().1.to_string();
    (pods, used)
}

#[test]
fn a_rename_fits_unless_pruning_waits_for_its_pods() {
    use Step::{Apply, AwaitAdmission, AwaitHealth, Delete};
    let existing = vec![quota(&json!({"pods": 4})), workload("Deployment", "old", 3)];
    let scenario = Scenario::new(existing, vec![workload("Deployment", "new", 3)], "shop");
    assert_eq!(admitted(&scenario, vec![]), (vec![1], "4".into()));
    assert_eq!(admitted(&scenario, vec![vec![Delete(ObjectId::at(1)), Apply(ObjectId::at(2))]]), (vec![3], "3".into()));
    assert_eq!(
        admitted(&scenario, vec![vec![Apply(ObjectId::at(2)), AwaitAdmission, Delete(ObjectId::at(1))]]),
        (vec![3], "3".into())
    );
    assert_eq!(
        admitted(&scenario, vec![vec![Apply(ObjectId::at(2)), AwaitHealth, Delete(ObjectId::at(1))]]),
        (vec![1], "4".into())
    );
    assert_eq!(
        admitted(&scenario, vec![vec![Apply(ObjectId::at(2)), AwaitHealth], vec![Delete(ObjectId::at(1))]]),
        (vec![3], "3".into())
    );
}

#[test]
fn a_hook_frees_its_pods_when_it_ends_and_gains_nothing_from_later_waves() {
    use Step::{Apply, AwaitHealth, EndPods};
    let scenario = |pods: u32| {
        let existing = vec![quota(&json!({"pods": pods})), workload("Deployment", "web", 2)];
        Scenario::new(existing, vec![workload("Job", "migrate", 1), workload("Deployment", "web", 1)], "shop")
    };
    let schedule = || vec![vec![Apply(ObjectId::at(2)), AwaitHealth, EndPods(ObjectId::at(2)), Apply(ObjectId::at(3))]];
    assert_eq!(admitted(&scenario(3), schedule()), (vec![1, 1], "1".into()));
    assert_eq!(admitted(&scenario(2), schedule()), (vec![0, 1], "1".into()));
}

#[test]
fn a_pruned_stateful_set_leaves_its_claims() {
    let existing = vec![quota(&json!({"persistentvolumeclaims": 3})), workload("StatefulSet", "old", 2)];
    let scenario = Scenario::new(existing, vec![workload("StatefulSet", "new", 2)], "shop");
    assert_eq!(
        admitted(&scenario, vec![vec![Step::Delete(ObjectId::at(1)), Step::Apply(ObjectId::at(2))]]),
        (vec![1], "3".into())
    );
}

#[test]
fn a_workload_that_was_short_keeps_only_the_pods_that_it_had_and_its_finding_says_how_many_are_missing() {
    let existing = vec![quota(&json!({"pods": 5})), workload("Deployment", "web", 9)];
    let scenario = Scenario::new(existing, vec![workload("Deployment", "web", 9)], "shop");
    let options = Options { existing_pods: [(ObjectId::at(1), 5)].into_iter().collect(), ..Options::default() };
    let missing = Measure { object: ObjectId::at(2), key: None, amount: 4.into() };
    let asked = Measure { object: ObjectId::at(2), key: Some("pods".into()), amount: 1.into() };
    assert_eq!(plan(&scenario, &options).findings[0].measures, [missing, asked]);
}

#[test]
fn in_a_large_input_an_autoscaler_still_waits_for_a_target_that_a_schedule_brings() {
    const NAMESPACES: usize = 1200;
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5});
    let autoscaler = read(
        &json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec}),
    );
    let mut input = Vec::new();
    for mut object in [autoscaler, workload("Deployment", "web", 1)] {
        for number in 0..NAMESPACES {
            object.meta.namespace = format!("n{number}").into();
            input.push(object.clone());
        }
    }
    let scenario = Scenario::new(Vec::new(), input, "shop");
    let targets = (NAMESPACES..2 * NAMESPACES).map(ObjectId::at);
    let options = Options { schedules: vec![targets.clone().map(Step::Apply).collect()], ..Options::default() };
    let outcome = plan(&scenario, &options);
    let scaled = targets.filter(|id| outcome.verdict(*id).autoscale.is_some_and(|most| most.wanted == 5));
    assert_eq!(scaled.count(), NAMESPACES);
}
