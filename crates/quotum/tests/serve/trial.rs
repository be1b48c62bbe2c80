//! One quota warns while the others enforce.

use quotum_testkit::objects::{cluster_quota, pod, pod_spec, unique, workload};
use quotum_testkit::{Value, condition, json, wait_for, wait_until};

use crate::rig::{Rig, assert_forbidden};

const MODE: &str = "quotum.internal/mode";

fn set_mode(rig: &Rig, quota: &Value, mode: &Value, enforced: &str) {
    rig.api().patch(quota, &json!({"metadata": {"annotations": {MODE: mode}}})).ok();
    rig.api().wait_for(quota, |stored| condition(stored, "Enforced")["status"] == enforced);
}

#[test]
fn a_trial_admits_and_records_what_it_would_refuse_while_another_quota_refuses() {
    let rig = Rig::shared();
    let team = rig.team(2, "pods=8");
    let (api, name) = (&team.api, unique("trial"));
    let mut trial = cluster_quota(&name, &team.label(), "pods=1");
    trial["metadata"]["annotations"] = json!({MODE: "warn"});
    api.create(&trial).ok();
    assert_eq!(condition(&api.wait_until_enforced(&trial, &team.namespaces), "Enforced")["reason"], "WarnMode");

    team.add_pod(0).ok();
    let warning = format!("(allowed, because cluster quota {name} is on trial)");
    for reply in [api.dry_run(&pod(&team.namespaces[0], "dry", "", "")), team.add_pod(0)] {
        assert!(reply.is_ok() && reply.warnings[0].ends_with(&warning), "{reply:?}");
    }
    let at = &team.namespaces[1];
    let set = api.create(&workload("ReplicaSet", at, "web", 6, &pod_spec("", ""))).ok();
    team.wait_for_used("pods", "8");
    assert_forbidden(&team.add_pod(0), &format!("exceeded quota: {},", team.name));

    let status = api.wait_for(&trial, |stored| stored["status"]["trial"]["wouldRefuse"] == 7)["status"].clone();
    let by_namespace =
        status["trial"]["namespaces"].as_array().unwrap().iter().map(|entry| entry["wouldRefuse"].clone());
    assert_eq!(by_namespace.collect::<Value>(), json!([1, 6]));
    let series = format!(r#"quotum_trial_refusals_total{{quota="{name}",namespace="{at}"}}"#);
    assert_eq!(rig.leader().metric(&series), Some(6.0));
    let events = || api.list("v1", "Event", at).into_iter().filter(|event| event["reason"] == "WouldExceedQuota");
    assert_eq!(wait_for("an Event", || events().next())["involvedObject"]["uid"], set["metadata"]["uid"]);
    // The pods may have come on both sides of the end of a minute.
    assert!(events().count() <= 2);

    api.patch(&team.quota, &json!({"spec": {"quota": {"hard": {"pods": "20"}}}})).ok();
    team.wait_until_enforced();
    set_mode(rig, &trial, &Value::Null, "True");
    assert_forbidden(&team.add_pod(0), &format!("exceeded quota: {name},"));
    assert_eq!(api.get(&trial).ok()["status"]["trial"], Value::Null);
    let misspelt = json!({"metadata": {"annotations": {MODE: "Warn"}}});
    assert!(api.patch(&trial, &misspelt).message().contains("must be `warn` or `enforce`"));
}

#[test]
fn a_namespace_under_nothing_but_a_trial_works_through_an_outage_and_its_count_outlasts_the_leader() {
    let mut rig = Rig::new(&[]).with_replicas(1);
    let [tried, enforced] = [rig.team(1, "pods=0"), rig.team(1, "pods=0")];
    set_mode(&rig, &tried.quota, &"warn".into(), "False");
    let would_refuse = |count: u64| {
        tried.add_pod(0).ok();
        tried.api.wait_for(&tried.quota, |stored| stored["status"]["trial"]["wouldRefuse"] == count);
    };
    would_refuse(1);
    let has_trial_hook = || {
        let configuration = tried.api.get(&quotum_testkit::webhook_configuration()).ok();
        configuration["webhooks"].as_array().unwrap().iter().any(|hook| hook["name"] == "trial.quotum.internal")
    };
    wait_until("the trial to have its own webhook", has_trial_hook);

    drop(rig.take_replica(0));
    wait_until("a pod to be admitted", || tried.add_pod(0).is_ok());
    assert!(enforced.add_pod(0).message().contains("failed calling webhook"));

    rig.add_replica(&[]);
    wait_until("a warning", || !tried.api.dry_run(&pod(&tried.namespaces[0], "dry", "", "")).warnings.is_empty());
    would_refuse(2);
}
