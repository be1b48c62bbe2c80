//! Situations that only a running node shows. They share one node, and wait side by side.

use std::thread;
use std::time::Duration;

use quotum_testkit::objects::{from_yaml, pod, reference};
use quotum_testkit::{Node, Run, Value, json, wait_within};

use crate::namespace::{Answer, LIMIT};

/// What GKE sets, so that only a namespace with a quota for them may use the system's priority classes.
const LIMITED_RESOURCES: &str = "
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - resource: pods
      matchScopes:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
";

#[test]
fn each_situation_is_told_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let configuration = folder.path().join("admission.yaml");
    std::fs::write(&configuration, LIMITED_RESOURCES).unwrap();
    let flag = format!("--admission-control-config-file={}", configuration.display());
    let node = Node::builder().api_server_flag(&flag).start_node();
    let situations: [(&str, fn(&Node)); 8] = [
        ("autoscaler", an_autoscaler_without_metrics),
        ("covering", a_class_that_needs_a_covering_quota),
        ("not running", workloads_that_do_not_run),
        ("stale", a_status_that_counts_failed_creates),
        ("job history", finished_jobs_that_fill_a_count),
        ("starved", a_job_starved_until_its_deadline),
        ("set history", old_replica_sets_that_fill_a_count),
        ("terminating", a_terminating_pod),
    ];
    thread::scope(|scope| {
        for (name, situation) in situations {
            let node = &node;
            thread::Builder::new().name(name.into()).spawn_scoped(scope, move || situation(node)).unwrap();
        }
    });
}

fn create(node: &Node, objects: &[Value]) {
    for object in objects {
        match object["kind"].as_str() {
            Some("Namespace") => node.create_namespace(object["metadata"]["name"].as_str().unwrap(), ""),
            Some("ResourceQuota") => drop(node.api().create_quota(object)),
            _ => drop(node.api().create(object).ok()),
        }
    }
}

/// Asks until the text has all the phrases, and gives it with the exit code.
#[track_caller]
fn says(node: &Node, arguments: &str, phrases: &[&str]) -> (String, Option<i32>) {
    wait_within(LIMIT, &format!("{arguments} to say {phrases:?}"), || {
        let finished = node.command(env!("CARGO_BIN_EXE_quotum")).args(arguments.split(' ')).finish();
        if phrases.iter().all(|phrase| finished.stdout.contains(phrase)) {
            return Ok((finished.stdout, finished.code));
        }
        thread::sleep(Duration::from_secs(1));
        Err(finished)
    })
}

fn wait_until_rolled_out(node: &Node, namespace: &str, name: &str) {
    let target = format!("deployment/{name}");
    node.kubectl().args(["rollout", "status", &target, "-n", namespace, "--timeout=6m"]).run();
}

fn update(node: &Node, namespace: &str, version: u32) {
    let template = json!({"metadata": {"annotations": {"version": version.to_string()}}});
    node.api()
        .patch(&reference("apps/v1", "Deployment", namespace, "app"), &json!({"spec": {"template": template}}))
        .ok();
}

fn an_autoscaler_without_metrics(node: &Node) {
    create(node, &from_yaml(include_str!("inputs/autoscaler-off.yaml")));
    let phrases = ["HorizontalPodAutoscaler web in hpa is not active", "FailedGetResourceMetric: the HPA was unable"];
    let (text, code) = says(node, "why hpa/web -n hpa", &phrases);
    assert!(code == Some(1) && !text.contains("nothing is blocked"), "{text}");
}

fn a_class_that_needs_a_covering_quota(node: &Node) {
    create(node, &from_yaml(include_str!("inputs/needs-a-covering-quota.yaml")));
    let fix = "fix: add a ResourceQuota to b5 scoped to PriorityClass system-cluster-critical";
    let (text, code) = says(node, "why -n b5", &["insufficient quota to match these scopes", fix]);
    assert!(code == Some(1) && !text.contains("no quota or LimitRange"), "{text}");
    Answer::of(node, "why -n b5").apply_fix(node, 0);
    assert!(!Answer::of(node, "why -n b5").is_blocked);
    wait_until_rolled_out(node, "b5", "app");
}

fn workloads_that_do_not_run(node: &Node) {
    create(node, &from_yaml(include_str!("inputs/not-running.yaml")));
    let causes = [
        ("deploy/toobig", "Insufficient memory"),
        ("deploy/nosecret", "FailedMount: MountVolume.SetUp failed for volume \"s\" : secret \"nope\" not found"),
        ("deploy/nocm", "CreateContainerConfigError: configmap \"nope\" not found"),
        ("deploy/notready", "is not ready: Readiness probe failed"),
        ("deploy/gated", "SchedulingGated"),
        ("deploy/nosa", "serviceaccount \"nope\" not found"),
        ("sts/pvc", "unbound immediate PersistentVolumeClaims"),
        ("pod/bare", "didn't match Pod's node affinity/selector"),
        ("deploy/initstuck", "init container i has been running for"),
    ];
    for (workload, cause) in causes {
        says(node, &format!("why {workload} -n pend"), &["blocked: ", cause]);
    }
    let (text, _) = says(node, "why -n pend", &causes.map(|(_, cause)| cause));
    assert!(text.contains("notready in pend has 2 of 2 pods, 0 ready"), "{text}");
}

fn a_status_that_counts_failed_creates(node: &Node) {
    let objects = from_yaml(include_str!("inputs/stale-used.yaml"));
    let (policies, workloads) = objects.split_at(2);
    create(node, policies);
    let once = pod("shop", "once", "", "");
    node.api().create(&once).ok();
    node.wait_until_ready(&once);
    for _ in 0..2 {
        assert!(node.api().create(&once).message().contains("already exists"));
    }
    create(node, workloads);
    let stale = "has a stale status.used: no object explains pods=2";
    let (text, code) = says(node, "why -n shop", &["waiting: Deployment app", stale]);
    assert!(code == Some(0) && !text.contains("other objects"), "{text}");
    says(node, "describe quota -n shop", &[stale]);
    // The notice says that deleting such an object clears it.
    node.api().delete(&once).ok();
    wait_until_rolled_out(node, "shop", "app");
}

fn finished_jobs_that_fill_a_count(node: &Node) {
    create(node, &from_yaml(include_str!("inputs/job-history.yaml")));
    // Two runs of each fill the quota, and need not wait for the minute. A firing may take the place of the last ones.
    for (run, cron_job) in ["one", "two", "one", "two"].into_iter().enumerate() {
        let from = format!("--from=cronjob/{cron_job}");
        node.kubectl().args(["create", "job", &format!("run-{run}"), &from, "-n", "a9"]).finish();
    }
    let phrases = ["blocked: CronJob", "raise `count/jobs.batch` to 10", "successfulJobsHistoryLimit"];
    assert_eq!(says(node, "why -n a9", &phrases).1, Some(1));
}

fn a_job_starved_until_its_deadline(node: &Node) {
    let objects = from_yaml(include_str!("inputs/job-starved.yaml"));
    create(node, &objects[..3]);
    wait_until_rolled_out(node, "crondl", "hog");
    create(node, &objects[3..]);
    let job = wait_within(LIMIT, "a Job to fail", || {
        let jobs = node.api().list("batch/v1", "Job", "crondl");
        jobs.into_iter().find(|job| job["status"].to_string().contains("DeadlineExceeded")).ok_or("none has")
    });
    let why = format!("why job/{} -n crondl", job["metadata"]["name"].as_str().unwrap());
    let (text, code) = says(node, &why, &["ResourceQuota q starved it until its deadline", "raise `requests.memory`"]);
    assert!(code == Some(1) && !text.contains("no quota or LimitRange"), "{text}");
}

fn old_replica_sets_that_fill_a_count(node: &Node) {
    let mut objects = from_yaml(include_str!("inputs/replicaset-history.yaml"));
    objects[2]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 1.into();
    create(node, &objects);
    for version in 1..=3 {
        wait_until_rolled_out(node, "c2", "app");
        update(node, "c2", version);
    }
    says(node, "why -n c2", &["blocked: ", "fix: raise `count/replicasets.apps` to 12", "`revisionHistoryLimit"]);
    Answer::of(node, "why -n c2").apply_fix(node, 1);
    // Until its controller has tried again, the Deployment still shows the failure.
    says(node, "why deploy/app -n c2", &["has 1 of 1 pod, 1 ready: nothing is blocked"]);
    for version in 4..=7 {
        update(node, "c2", version);
        wait_until_rolled_out(node, "c2", "app");
    }
}

fn a_terminating_pod(node: &Node) {
    create(node, &from_yaml(include_str!("inputs/terminating-pod.yaml")));
    wait_until_rolled_out(node, "a2", "app");
    update(node, "a2", 2);
    let headline = "waiting: Deployment app in a2 has 0 of 2 new pods and 1 old one, 1 ready: it waits for room in";
    let (text, code) = says(node, "why -n a2", &[headline, "terminating, and charged for up to", "backs off"]);
    assert!(code == Some(0) && !text.contains("blocked") && !text.contains("stuck"), "{text}");
    let (_, code) = says(node, "why -n a2", &["waiting: ", "its controller's next try"]);
    assert_eq!(code, Some(0));
}
