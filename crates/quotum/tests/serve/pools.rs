//! Budgets for node pools.

use std::thread;

use quotum_testkit::objects::{cluster_quota, pod, unique};
use quotum_testkit::{Reply, Value, json};

use crate::rig::{Rig, Team, assert_forbidden};

/// A team with room for any number of pods, of which `room` may be in the pool.
fn team_with_pool(namespaces: usize, scope: &str, value: &str, room: usize) -> (Team, Value) {
    let team = Rig::shared().team(namespaces, "pods=1000");
    let mut budget = cluster_quota(&unique("pool"), &team.label(), &format!("pods={room}"));
    let expression = json!({"scopeName": scope, "operator": "In", "values": [value]});
    budget["spec"]["quota"]["scopeSelector"] = json!({"matchExpressions": [expression]});
    team.api.create(&budget).ok();
    team.api.wait_until_enforced(&budget, &team.namespaces);
    (team, budget)
}

fn add_pod(team: &Team, namespace: usize, field: &str, value: Value) -> Reply {
    let mut pod = pod(&team.namespaces[namespace], "pod-", "", "");
    pod["spec"][field] = value;
    team.api.create(&pod)
}

#[test]
fn a_race_for_a_pool_admits_exactly_n_and_every_pod_that_is_pinned_elsewhere() {
    const POOL: usize = 40;
    const CLIENTS: usize = 24;
    let (team, pool) = team_with_pool(8, "NodeLabel", "pool=gpu", POOL);
    let selectors = [json!({"pool": "gpu"}), json!({}), json!({"pool": "general"}), json!({"zone": "a"})];
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let (team, selectors) = (&team, &selectors);
            scope.spawn(move || {
                for selector in selectors.iter().cycle().skip(client).take(2 * selectors.len()) {
                    let mut replies =
                        std::iter::repeat_with(|| add_pod(team, client % 8, "nodeSelector", selector.clone()));
                    let reply = replies.find(|reply| reply.code != 429).unwrap();
                    if !reply.is_ok() {
                        assert_ne!(selector["pool"], "general", "{reply:?}");
                        assert_forbidden(
                            &reply,
                            "to pin it elsewhere, give it a nodeSelector with another value of pool",
                        );
                    }
                }
            });
        }
    });
    let (elsewhere, in_pool): (Vec<_>, Vec<_>) =
        team.pods().into_iter().partition(|pod| pod["spec"]["nodeSelector"]["pool"] == "general");
    assert_eq!((in_pool.len(), elsewhere.len()), (POOL, 2 * CLIENTS));
    team.api.wait_for(&pool, |quota| quota["status"]["total"]["used"]["pods"] == json!(POOL.to_string()));
}

#[test]
fn a_pod_that_names_its_node_stays_charged_and_one_that_a_scheduler_places_is_not() {
    let (team, pool) = team_with_pool(1, "Toleration", "dedicated=gpu", 2);
    let api = &team.api;
    let ordinary = team.add_pod(0).ok();
    let binding =
        json!({"apiVersion": "v1", "kind": "Binding", "metadata": ordinary["metadata"], "target": {"name": "a"}});
    api.call("POST", &(api.path(&ordinary) + "/binding"), "application/json", &binding).ok();
    add_pod(&team, 0, "tolerations", json!([{"key": "dedicated", "value": "other"}])).ok();

    let on_node = add_pod(&team, 0, "nodeName", "a".into()).ok();
    let recorded = json!({"key": "dedicated", "operator": "Equal", "value": "gpu", "effect": "NoSchedule"});
    assert!(on_node["spec"]["tolerations"].as_array().unwrap().contains(&recorded), "{on_node}");
    add_pod(&team, 0, "tolerations", json!([{"key": "dedicated", "operator": "Exists"}])).ok();
    team.wait_for_used("pods", "4");
    api.wait_for(&pool, |quota| quota["status"]["total"]["used"]["pods"] == "2");

    assert_forbidden(&add_pod(&team, 0, "nodeName", "a".into()), "give it no toleration of that taint and no nodeName");
    let mut tolerations = ordinary["spec"]["tolerations"].as_array().cloned().unwrap_or_default();
    tolerations.push(recorded);
    assert_forbidden(&api.patch(&ordinary, &json!({"spec": {"tolerations": tolerations}})), "exceeded quota: pool-");
    team.add_pod(0).ok();
}

#[test]
fn a_term_that_names_no_pool_is_refused() {
    let rig = Rig::shared();
    rig.team(1, "pods=1");
    for (scope, operator, value, words) in [
        ("NodeLabel", "In", "pool = gpu", "must be a node label"),
        ("Toleration", "In", "gpu:PreferNoSchedule", "must be a taint"),
        ("Toleration", "NotIn", "gpu", "must be 'In'"),
    ] {
        let mut quota = cluster_quota("no-pool", "team=none", "pods=1");
        let term = json!({"scopeName": scope, "operator": operator, "values": [value]});
        quota["spec"]["quota"]["scopeSelector"] = json!({"matchExpressions": [term]});
        quotum_testkit::wait_until(words, || rig.api().dry_run(&quota).message().contains(words));
    }
}
