use std::process::Command;

use insta::assert_snapshot;
use quotum_testkit::cases::as_list;
use quotum_testkit::objects::{
    cluster_quota, map, namespace, pod_spec, reference, resource_quota, role_binding, with_spec, workload,
};
use quotum_testkit::{Enforcer, Identity, Plane, Run, Tool, Value, json, wait_until, wait_within};

use crate::support::{
    column, data, make_available, new_namespace, plane, quotum, quotum_alone, set_up, tenant_of, wait_for_pods,
};

fn web(namespace: &str, replicas: u32, requests: &str) -> Value {
    workload("Deployment", namespace, "web", replicas, &pod_spec(requests, requests))
}

fn wait_for_refusal(plane: &Plane, deployment: &Value) {
    plane.api().wait_for(deployment, |found| found["status"].to_string().contains("FailedCreate"));
}

/// The first problem, once it blocks and the quotas' statuses have caught up with it.
fn blocked(user: &Identity, arguments: &str, phrase: &str) -> Value {
    wait_within(std::time::Duration::from_mins(2), phrase, || {
        let problem = data(&mut quotum(user, arguments))["items"][0].take();
        if problem["blocked"] == true && problem["summary"].to_string().contains(phrase) {
            Ok(problem)
        } else {
            Err(problem)
        }
    })
}

/// Pastes commands into a shell in which only their own flags can find the cluster, or else `user`'s environment.
fn paste(shell: &mut Command, commands: &Value) {
    let script: Vec<_> = commands.as_array().unwrap().iter().map(|command| command.as_str().unwrap()).collect();
    shell.env("PATH", Tool::search_path(&[Tool::Kubectl])).args(["-ec", &script.join("\n")]).run();
}

/// Sets the trouble up afresh for each fix, runs the fix, and sees all pods appear. Gives the fixes' summaries.
fn every_fix_works(phrase: &str, trouble: impl Fn(&str) -> Value) -> Vec<String> {
    let kubeconfig = plane().folder().join(quotum_testkit::objects::unique("it's-a-$HOME;config"));
    std::fs::copy(plane().kubeconfig(), &kubeconfig).unwrap();
    let mut summaries = Vec::new();
    loop {
        let name = new_namespace("why");
        let workload = trouble(&name);
        let why =
            format!("why {}/web -n {name} --kubeconfig {}", workload["kind"].as_str().unwrap(), kubeconfig.display());
        let problem = blocked(plane(), &why, phrase);
        assert_eq!(quotum(plane(), &why).finish().code, Some(1));
        let fix = &problem["fixes"][summaries.len()];
        for commands in [&fix["commands"], &problem["retry"]] {
            paste(plane().command("sh").env("KUBECONFIG", "/nonexistent"), commands);
        }
        make_available(plane().api(), &workload);
        wait_until("why to find nothing blocked", || quotum(plane(), &why).finish().code == Some(0));
        summaries.push(fix["summary"].as_str().unwrap().replace(&name, "NAMESPACE"));
        if summaries.len() == problem["fixes"].as_array().unwrap().len() {
            return summaries;
        }
    }
}

#[test]
fn missing_replicas_with_a_second_quota_behind_the_first() {
    let fixes = every_fix_works("gets 2 of 5 pods", |name| {
        let deployment = web(name, 5, "cpu=500m");
        set_up(&[
            resource_quota(name, "compute", "requests.cpu=1"),
            resource_quota(name, "counts", "pods=4"),
            deployment.clone(),
        ]);
        wait_for_pods(&deployment, 2);
        deployment
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn values_that_a_quota_makes_compulsory() {
    let fixes = every_fix_works("needs every container to set", |name| {
        set_up(&[resource_quota(name, "compute", "requests.cpu=4,limits.memory=4Gi"), web(name, 2, "")]);
        web(name, 2, "")
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn a_container_outside_its_limit_range() {
    let fixes = every_fix_works("LimitRange limits", |name| {
        let limits = json!({"limits": [{"type": "Container", "max": map("cpu=1")}]});
        set_up(&[with_spec("v1", "LimitRange", name, "limits", limits), web(name, 2, "cpu=2")]);
        wait_for_refusal(plane(), &web(name, 2, ""));
        web(name, 2, "")
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn a_stuck_rollout() {
    let fixes = every_fix_works("stuck in its rollout", |name| {
        let mut deployment = web(name, 3, "cpu=1");
        set_up(&[resource_quota(name, "compute", "requests.cpu=3"), deployment.clone()]);
        make_available(plane().api(), &deployment);
        deployment["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2".into();
        set_up(std::slice::from_ref(&deployment));
        wait_for_refusal(plane(), &deployment);
        deployment
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn a_stateful_set_whose_claims_are_refused() {
    let fixes = every_fix_works("requests.storage", |name| {
        let mut set = workload("StatefulSet", name, "web", 3, &pod_spec("", ""));
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": map("storage=10Gi")}});
        set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
        set_up(&[resource_quota(name, "disks", "requests.storage=15Gi"), set.clone()]);
        wait_for_pods(&set, 1);
        set
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn a_stalled_autoscaler() {
    let fixes = every_fix_works("gets 2 of 4 pods", |name| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "minReplicas": 4, "maxReplicas": 9});
        let autoscaler = with_spec("autoscaling/v2", "HorizontalPodAutoscaler", name, "scaler", spec);
        set_up(&[resource_quota(name, "counts", "pods=2"), web(name, 1, "cpu=1"), autoscaler]);
        let problem = blocked(plane(), &format!("why hpa scaler -n {name}"), "gets 2 of 4 pods");
        assert!(problem["notes"].to_string().contains("HorizontalPodAutoscaler scaler is stalled at 2"), "{problem}");
        web(name, 4, "")
    });
    assert_snapshot!(fixes.join("\n"));
}

#[test]
fn a_tenant_and_a_dump_get_the_same_answer_without_events() {
    let (cache, deployment) =
        (workload("Deployment", "short", "cache", 1, &pod_spec("cpu=1", "")), web("short", 4, "cpu=500m"));
    set_up(&[namespace("short", ""), resource_quota("short", "compute", "requests.cpu=2"), cache.clone()]);
    make_available(plane().api(), &cache);
    set_up(std::slice::from_ref(&deployment));
    let pods = wait_for_pods(&deployment, 2);
    let pod = plane().api().mark_ready(&pods[0]).ok();
    plane().api().mark_ready(&pods[1]).ok();
    wait_for_refusal(plane(), &deployment);
    plane().kubectl().args(["delete", "events", "--all", "-n", "short"]).run();

    let versions = regex::Regex::new(r"retry=\d+").unwrap();
    let answer = |command: &mut Command| {
        let finished = command.finish();
        assert_eq!(finished.code, Some(1), "{finished:?}");
        versions.replace_all(&finished.stdout, "retry=VERSION").into_owned()
    };
    let named = answer(&mut quotum(plane(), "why deploy/web -n short"));
    assert_snapshot!(named);
    let tenant = tenant_of("short");
    assert_eq!(answer(&mut quotum(&tenant, "why deployment web -n short")), named);
    assert_eq!(
        answer(&mut quotum(&tenant, &format!("why pod/{} -n short", pod["metadata"]["name"].as_str().unwrap()))),
        named
    );
    let dump = plane().kubectl().args(["get", "all,quota", "-n", "short", "-o", "yaml"]).run();
    assert_eq!(answer(quotum_alone("why deploy/web --state -").input(&dump)), named);

    let everything = data(&mut quotum(&tenant, "why -n short"));
    assert_eq!(column(&everything["items"], "/workloads/0/name"), json!(["web", "cache"]));
    assert_eq!(column(&everything["items"], "/blocked"), json!([true, false]));
    assert_eq!(everything["unread"], json!([]));
    assert_eq!(quotum(&tenant, "why deploy/cache -n short").finish().code, Some(0));
}

#[test]
fn a_surplus_pod_does_not_hide_a_missing_ordinal() {
    let set = workload("StatefulSet", "gap", "db", 2, &pod_spec("cpu=1", ""));
    let pods = ["db-0", "db-2"].map(|name| {
        let mut pod = with_spec("v1", "Pod", "gap", name, pod_spec("cpu=1", ""));
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "controller": true}]);
        pod
    });
    let dump = as_list(&[[resource_quota("gap", "compute", "requests.cpu=1"), set], pods].concat());
    let answer = quotum_alone("why sts/db --state -").input(&dump).finish();
    assert!(answer.code == Some(1) && answer.stdout.contains(r#"pods "db-1" is forbidden"#), "{answer:?}");
}

#[test]
fn statuses_are_passed_on_when_quota_is_not_the_cause() {
    let name = &new_namespace("sick");
    set_up(&[resource_quota(name, "roomy", "pods=50"), web(name, 3, "memory=64Mi")]);
    let (pods, why) = (wait_for_pods(&web(name, 3, ""), 3), format!("why deploy/web -n {name}"));
    assert!(quotum(plane(), &why).run().ends_with("has 3 of 3 pods, 0 ready: waiting\n"));
    for pod in &pods {
        plane().api().mark_ready(pod).ok();
    }
    assert!(quotum(plane(), &why).run().ends_with("has 3 of 3 pods, 3 ready: nothing is blocked\n"));

    let unscheduled =
        json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no \u{1b}[2Jroom"});
    let (waiting, killed) =
        (json!({"waiting": {"reason": "CrashLoopBackOff"}}), json!({"terminated": {"reason": "OOMKilled"}}));
    let container = json!({"name": "app", "restartCount": 4, "state": waiting, "lastState": killed});
    let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory."});
    for (pod, status) in
        pods.iter().zip([json!({"conditions": [unscheduled]}), json!({"containerStatuses": [container]}), evicted])
    {
        plane().api().patch_status(pod, &status).ok();
    }
    wait_for_pods(&web(name, 3, ""), 4);
    let answer = quotum(plane(), &why).finish();
    assert_eq!(answer.code, Some(1));
    for said in [
        "no quota or LimitRange is the cause",
        r"Unschedulable: no \u{1b}[2Jroom",
        "OOMKilled: container app has a memory limit of 64Mi, and 4 restarts",
        "Evicted: The node was low on resource: memory.",
    ] {
        assert!(answer.stdout.contains(said), "{answer:?}");
    }
}

#[test]
fn another_admission_check_is_named_as_the_cause() {
    set_up(&[namespace("strict", "pod-security.kubernetes.io/enforce=restricted"), web("strict", 1, "")]);
    let problem = blocked(plane(), "why -n strict", "has 0 of 1 pod: no quota or LimitRange is the cause");
    assert!(problem["notes"][0].to_string().contains("violates PodSecurity"), "{problem}");
}

#[test]
fn a_refusal_that_the_engine_cannot_foresee_still_blocks() {
    let mut deployment = web("shop", 2, "cpu=1");
    deployment["metadata"]["uid"] = "1".into();
    let message = "pods \"web-x\" is forbidden: exceeded quota: unseen, requested: pods=1";
    let failure = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message});
    deployment["status"]["conditions"] = json!([failure]);
    let answer = quotum_alone("why --state -").input(&deployment.to_string()).finish();
    assert!(answer.code == Some(1) && answer.stdout.contains(message), "{answer:?}");
    assert!(answer.stdout.contains("has 0 of 2 pods: a quota or LimitRange refuses it"), "{answer:?}");
}

#[test]
fn a_custom_workload_is_found_by_its_short_name_and_patched() {
    let names = json!({"kind": "Rollout", "plural": "rollouts", "shortNames": ["ro"]});
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": versions});
    plane().api().define(&with_spec(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "rollouts.argoproj.io",
        spec,
    ));
    let name = &new_namespace("argo");
    let mut rollout = web(name, 2, "cpu=2");
    (rollout["apiVersion"], rollout["kind"]) = ("argoproj.io/v1alpha1".into(), "Rollout".into());
    let limits = json!({"limits": [{"type": "Container", "max": map("cpu=1")}]});
    set_up(&[with_spec("v1", "LimitRange", name, "limits", limits), rollout.clone()]);
    let why = format!("why ro/web -n {name}");
    wait_until("discovery", || quotum(plane(), &why).finish().code == Some(1));
    paste(&mut plane().command("sh"), &blocked(plane(), &why, "LimitRange")["fixes"][0]["commands"]);
    let mended = plane().api().get(&rollout).ok()["spec"]["template"]["spec"].take();
    plane().api().create(&with_spec("v1", "Pod", name, "from-the-template", mended)).ok();
}

#[test]
fn an_enforced_cluster_quota_is_explained_to_a_tenant() {
    let plane = Plane::builder().start();
    let (api, account) = (plane.api(), plane.install_chart("quotum-system"));
    let _enforcer = Enforcer::start(env!("CARGO_BIN_EXE_quotum"), &account, &["--owner-cluster-role=quotum"]);
    let quota = cluster_quota("team", "team=a", "requests.cpu=4");
    for object in
        [namespace("mine", "team=a"), namespace("theirs", "team=a"), role_binding("mine", "ada", "view"), quota.clone()]
    {
        api.create(&object).ok();
    }
    api.wait_until_enforced(&quota, &["mine", "theirs"]);
    api.create(&quotum_testkit::objects::pod("theirs", "big", "cpu=3", "")).ok();
    let deployment = web("mine", 3, "cpu=1");
    api.create(&deployment).ok();
    wait_for_refusal(&plane, &deployment);
    let (ada, applied) =
        (plane.user("ada", &[]), reference("quota.openshift.io/v1", "AppliedClusterResourceQuota", "mine", "team"));
    ada.api().wait_for(&applied, |applied| applied["status"]["total"]["used"]["requests.cpu"] == "4");

    let problem = blocked(&ada, "why -n mine", "gets 1 of 3 pods");
    assert_eq!(problem["layer"], json!({"kind": "ClusterResourceQuota", "name": "team"}));
    assert_eq!(
        problem["shortages"],
        json!([{"resource": "requests.cpu", "requested": "1", "used": "4", "hard": "4", "shortBy": "1"}])
    );
    assert_eq!(problem["fixes"], blocked(&plane, "why -n mine", "gets 1 of 3 pods")["fixes"]);
    paste(&mut plane.command("sh"), &problem["fixes"][0]["commands"]);
    make_available(api, &deployment);
}
