use fastrand::Rng;
use quotum_engine::{Quantity, names};
use quotum_testkit::objects::{from_yaml, map, namespace, unique};
use quotum_testkit::{Api, Plane, wait_until};
use serde_json::Value;

use crate::generate;
use crate::support::*;

fn size(input: &[Value], headroom: &str) -> Vec<Value> {
    let (yaml, exit) = run("size", &[], input, &["-o", "yaml", "--headroom", headroom]);
    assert_eq!(exit, 0);
    from_yaml(&yaml)
}

fn hard_path(quota: &Value) -> &'static str {
    if quota["kind"] == "ResourceQuota" { "/spec/hard" } else { "/spec/quota/hard" }
}

/// The policy with one unit less of one resource, for each resource of each quota.
fn each_one_less(policy: &[Value]) -> Vec<(String, Vec<Value>)> {
    let mut variants = Vec::new();
    for (index, quota) in policy.iter().enumerate().filter(|(_, object)| object["kind"] != "LimitRange") {
        for (key, value) in quota.pointer(hard_path(quota)).unwrap().as_object().unwrap() {
            let unit = if names::split_key(key).1 == "cpu" { Quantity::from_millis(1) } else { Quantity::from(1) };
            let mut lowered = policy.to_vec();
            lowered[index].pointer_mut(hard_path(quota)).unwrap()[key] =
                (&value.as_str().unwrap().parse::<Quantity>().unwrap() - &unit).to_string().into();
            variants.push((key.clone(), lowered));
        }
    }
    variants
}

fn moved(objects: Vec<Value>, namespace: &str) -> Vec<Value> {
    objects.into_iter().map(|object| object.with("metadata/namespace", namespace)).collect()
}

#[test]
fn what_it_prints_is_enough_and_nothing_less_is() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let mut application = generate::application(&mut rng);
        if seed % 4 == 0 {
            application.extend(moved(generate::application(&mut rng), "other"));
        }
        let refusals = |policy: &[Value]| check(&[policy, &application].concat()).refusals().len();
        let exact = size(&application, "0");
        assert_eq!((refusals(&exact), refusals(&size(&application, "30"))), (0, 0), "seed {seed}");
        assert_eq!(exact.iter().any(|object| object["kind"] == "ClusterResourceQuota"), seed % 4 == 0);
        for (key, lowered) in each_one_less(&exact) {
            assert_ne!(refusals(&lowered), 0, "seed {seed}: {key}");
        }
    }
}

#[test]
fn headroom_is_added_and_rounded_to_binary_units() {
    let web =
        deployment("web", 4, "").with("spec/template/spec/containers/0/resources/limits", map("cpu=250m,memory=300M"));
    let expected = map("limits.cpu=2,limits.memory=2Gi,pods=7,requests.cpu=2,requests.memory=2Gi");
    assert_eq!(size(&[web], "30%").iter().map(|quota| &quota["spec"]["hard"]).collect::<Vec<_>>(), [&expected]);
}

#[test]
fn a_quota_in_place_keeps_its_name_and_is_told_what_to_change() {
    let input = [quota("requests.cpu=1,pods=50,secrets=9"), workload("StatefulSet", "db", 3, "cpu=1")];
    assert_eq!(size(&input, "0"), [quota("requests.cpu=3,pods=3,secrets=9")]);
    let (text, _) = run("size", &[], &input, &[]);
    assert!(text.contains("raise to 4") && text.contains("46 could be given back"), "{text}");
}

#[test]
fn a_quota_on_secrets_is_raised_and_not_lowered() {
    let secrets = ["a", "b"].map(|name| quotum_testkit::objects::reference("v1", "Secret", NS, name));
    let sized = |hard| size(&[&[quota(hard)], &secrets[..]].concat(), "30");
    assert_eq!([sized("secrets=1"), sized("secrets=30")], [[quota("secrets=3")], [quota("secrets=30")]]);
}

#[test]
fn it_names_what_it_could_not_count() {
    let (yaml, _) = run("size", &[], &[deployment("web", 1, ""), daemon_set("agent", "")], &["-o", "yaml"]);
    assert!(yaml.starts_with("# This leaves out the pods of 1 DaemonSet.\n"), "{yaml}");
}

/// Plays the kubelet until the namespace holds exactly `count` pods, all of which `is_wanted`.
fn wait_for_pods(api: &Api, namespace: &str, count: u64, is_wanted: impl Fn(&Value) -> bool) {
    wait_until("all pods", || {
        let pods = api.list("v1", "Pod", namespace);
        pods.iter().filter(|pod| pod["status"]["phase"] == "Pending").for_each(|pod| drop(api.mark_ready(pod)));
        pods.len() as u64 == count && pods.iter().all(|pod| pod["status"]["phase"] == "Running" && is_wanted(pod))
    });
}

fn admits_and_rolls(api: &Api, seed: u64) {
    let name = unique("size");
    let application = moved(generate::application(&mut Rng::with_seed(seed)), &name);
    let policy = size(&application, "0");
    let report = check(&[policy.as_slice(), &application].concat());
    let pods = items(&report.json["objects"]).iter().filter_map(|object| object["replicas"]["wanted"].as_u64()).sum();
    api.create(&namespace(&name, "")).ok();
    for object in &policy {
        if object["kind"] == "ResourceQuota" { drop(api.create_quota(object)) } else { drop(api.create(object).ok()) }
    }
    for object in &application {
        api.create(object).ok();
    }
    wait_for_pods(api, &name, pods, |_| true);
    for workload in
        application.into_iter().filter(|object| object["kind"] == "Deployment" || object["kind"] == "StatefulSet")
    {
        let (owner, updated) = (workload["metadata"]["name"].as_str().unwrap().to_string(), with_new_image(workload));
        api.patch(&updated, &serde_json::json!({"spec": {"template": updated["spec"]["template"]}})).ok();
        let is_old = |pod: &Value| {
            pod["metadata"]["name"].as_str().unwrap().starts_with(&owner)
                && pod["spec"]["containers"][0]["image"]
                    != updated["spec"]["template"]["spec"]["containers"][0]["image"]
        };
        wait_for_pods(api, &name, pods, |pod| !is_old(pod));
    }
}

#[test]
fn a_real_cluster_admits_and_rolls_under_the_exact_size() {
    let api = Plane::shared().api();
    std::thread::scope(|scope| {
        for seed in 0..8 {
            scope.spawn(move || admits_and_rolls(api, seed));
        }
    });
}
