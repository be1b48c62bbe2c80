//! What is admitted and refused, and in which words.

use quotum_testkit::objects::{map, pod, pod_spec, reference, resource_quota, workload};
use quotum_testkit::{free_port, json, other_webhook, wait_until};

use crate::callers::review_of_a_pod;
use crate::rig::{Rig, assert_forbidden, claim, service};

#[test]
fn a_refusal_has_the_built_in_code_reason_and_words() {
    let rig = Rig::shared();
    let (api, team) = (rig.api(), rig.team(2, "requests.cpu=1,requests.memory=1Gi"));
    api.create_quota(&resource_quota("default", &team.name, "requests.cpu=1,requests.memory=1Gi"));
    for namespace in ["default", &team.namespaces[0]] {
        api.create(&pod(namespace, "first", "cpu=600m,memory=768Mi", "")).ok();
    }
    team.wait_for_used("requests.cpu", "600m");
    for requests in ["cpu=500m,memory=512Mi", "cpu=100m"] {
        let expected = api.create(&pod("default", "second", requests, "")).json();
        let refusal = api.create(&pod(&team.namespaces[1], "second", requests, "")).json();
        let words = format!(
            r#"admission webhook "create.quotum.internal" denied the request: {}"#,
            expected["message"].as_str().unwrap()
        );
        assert_eq!(
            (&refusal["code"], &refusal["reason"], &refusal["message"]),
            (&json!(403), &expected["reason"], &json!(words))
        );
    }
}

#[test]
fn capacity_comes_back_when_a_pod_is_deleted_or_ends() {
    let team = Rig::shared().team(2, "pods=1");
    team.api.delete(&team.add_pod(0).ok()).ok();
    team.wait_for_room();
    let second = team.add_pod(1).ok();
    assert_forbidden(&team.add_pod(0), "requested: pods=1, used: pods=1, limited: pods=1");
    team.api.patch_status(&second, &json!({"phase": "Succeeded"})).ok();
    team.wait_for_room();
}

#[test]
fn capacity_comes_back_when_a_grace_period_runs_out() {
    let team = Rig::shared().team(1, "pods=1");
    let mut stuck = pod(&team.namespaces[0], "stuck", "", "");
    // Only a pod on a node is given time to stop. No such node exists.
    stuck["spec"]["nodeName"] = "lost".into();
    team.api.create(&stuck).ok();
    team.wait_for_used("pods", "1");
    team.api.call("DELETE", &team.api.path(&stuck), "application/json", &json!({"gracePeriodSeconds": 1})).ok();
    team.wait_for_used("pods", "0");
    assert_eq!(team.pods().len(), 1);
}

#[test]
fn dry_runs_and_duplicates_hold_nothing() {
    let team = Rig::shared().team(1, "pods=3");
    let named = pod(&team.namespaces[0], "named", "", "");
    team.api.create(&named).ok();
    for _ in 0..10 {
        team.api.dry_run(&pod(&team.namespaces[0], "dry-", "", "")).ok();
        assert_eq!(team.api.create(&named).code, 409);
    }
    team.add_pod(0).ok();
    team.add_pod(0).ok();
    assert_forbidden(&team.api.dry_run(&pod(&team.namespaces[0], "dry-", "", "")), "exceeded quota");
}

#[test]
fn a_create_that_fails_later_holds_capacity_for_a_while_and_says_so() {
    let team = Rig::shared().team(1, "services=1");
    let at = &team.namespaces[0];
    // Webhooks are called side by side, and this one fails.
    team.api.create(&other_webhook(&team.name, free_port(), "Fail")).ok();
    let mut doomed = service(at, "doomed");
    doomed["metadata"]["labels"] = json!({"other-webhook": team.name});
    wait_until("the other webhook", || !team.api.dry_run(&doomed).is_ok());
    assert_eq!(team.api.create(&doomed).code, 500);

    let refused = team.api.create(&service(at, "next"));
    assert_forbidden(&refused, "exceeded quota");
    assert!(refused.warnings.concat().contains("services=1"), "{:?}", refused.warnings);
    assert_eq!(team.api.get(&team.quota).ok()["status"]["total"]["used"]["services"], "0");
    wait_until("the reservation to expire", || team.api.dry_run(&service(at, "next")).is_ok());
}

#[test]
fn a_replica_set_retrying_in_a_full_namespace_takes_nothing_from_its_siblings() {
    let team = Rig::shared().team(2, "pods=8");
    let (api, full) = (&team.api, &team.namespaces[0]);
    api.create_quota(&resource_quota(full, "own", "pods=5"));
    let retrying = api.create(&workload("ReplicaSet", full, "greedy", 40, &pod_spec("", ""))).ok();
    let failure = |set: &quotum_testkit::Value| set["status"]["conditions"][0]["message"].to_string();
    api.wait_for(&retrying, |set| set["status"]["replicas"] == 5 && failure(set).contains("exceeded quota: own"));
    for _ in 0..10 {
        assert_forbidden(&team.add_pod(0), "exceeded quota: own, requested: pods=1, used: pods=5, limited: pods=5");
    }
    for _ in 0..3 {
        team.add_pod(1).ok();
    }
    assert_forbidden(&team.add_pod(1), &format!("exceeded quota: {}", team.name));
}

#[test]
fn updates_that_add_usage_are_admitted_by_their_difference() {
    let team = Rig::shared()
        .team(1, "requests.cpu=1,services.nodeports=1,gold.storageclass.storage.k8s.io/requests.storage=1Gi");
    let (api, at) = (&team.api, &team.namespaces[0]);

    let resize = format!("{}/resize", api.path(&api.create(&pod(at, "pod", "cpu=500m", "")).ok()));
    let resize_to = |cpu| {
        let change = json!({"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]}});
        api.call("PATCH", &resize, "application/strategic-merge-patch+json", &change)
    };
    // The subresource came with Kubernetes 1.32, and is on by default from 1.33.
    if api.get_path(&resize).is_ok() {
        resize_to("1").ok();
        assert_forbidden(&resize_to("1200m"), "requested: requests.cpu=200m, used: requests.cpu=1,");
    }

    let [first, second] = ["first", "second"].map(|name| api.create(&service(at, name)).ok());
    let expose = json!({"spec": {"type": "NodePort"}});
    api.patch(&first, &expose).ok();
    assert_forbidden(&api.patch(&second, &expose), "requested: services.nodeports=1, used: services.nodeports=1,");

    let classless = api.create(&claim(at, "2Gi")).ok();
    assert_forbidden(&api.patch(&classless, &json!({"spec": {"storageClassName": "gold"}})), "requests.storage=2Gi");
}

#[test]
fn a_pod_that_moves_into_a_scope_is_charged_in_full() {
    let mut team = Rig::shared().team(1, "pods=1");
    team.quota["spec"]["quota"]["scopes"] = json!(["Terminating"]);
    team.api.patch(&team.quota, &team.quota).ok();
    team.wait_until_enforced();
    let [first, second] = [0, 0].map(|namespace| team.add_pod(namespace).ok());
    let deadline = json!({"spec": {"activeDeadlineSeconds": 600}});
    team.api.patch(&first, &deadline).ok();
    assert_forbidden(&team.api.patch(&second, &deadline), "requested: pods=1, used: pods=1");
}

#[test]
fn secrets_are_counted_and_their_data_is_never_logged() {
    let rig = Rig::shared();
    let team = rig.team(2, "secrets=1");
    let secret = |namespace: usize| {
        let mut secret = reference("v1", "Secret", &team.namespaces[namespace], "token");
        secret["stringData"] = map("password=swordfish");
        secret["metadata"]["annotations"] = map("kubectl.kubernetes.io/last-applied-configuration=swordfish");
        team.api.create(&secret)
    };
    secret(0).ok();
    assert_forbidden(&secret(1), "requested: secrets=1, used: secrets=1");

    // A parser's message would quote the value that it stumbled over.
    for field in ["/request/object/metadata", "/request/kind"] {
        let mut malformed = review_of_a_pod(&team.namespaces[0]);
        malformed["request"]["kind"]["kind"] = "Secret".into();
        malformed["request"]["resource"]["resource"] = "secrets".into();
        *malformed.pointer_mut(field).unwrap() = "swordfish".into();
        for replica in &rig.replicas {
            let (client, path) = replica.review_client(rig.api());
            let answer = client.post(&path, &malformed).ok();
            assert!(
                answer["response"]["status"]["code"] == 400 && !answer.to_string().contains("swordfish"),
                "{answer}"
            );
        }
    }
    for log in rig.replicas.iter().map(|replica| replica.process.log()) {
        assert!(!log.contains("swordfish") && !log.contains("c3dvcmRmaXNo"));
    }
}
