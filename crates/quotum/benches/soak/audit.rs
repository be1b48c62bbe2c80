//! The checks of the quota against what exists.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quotum_testkit::objects::pod;
use quotum_testkit::{Api, Value, wait_until};

/// Pods ask for 1 to 3 CPUs, so either limit may bind.
pub const HARD_PODS: u32 = 100;
pub const HARD_CPU: u32 = 180;
const LABEL: &str = "soak";

/// A pod that no scheduler takes, since the node has no room for what the quota allows.
pub fn tenant_pod(namespace: &str, name: &str, requests: &str) -> Value {
    let mut pod = pod(namespace, name, requests, "");
    pod["metadata"]["labels"][LABEL] = "yes".into();
    pod["spec"]["schedulerName"] = "none".into();
    pod
}

fn tenant_pods(api: &Api, namespace: &str) -> Vec<Value> {
    let mut pods = api.list("v1", "Pod", namespace);
    pods.retain(|pod| pod["metadata"]["labels"][LABEL].is_string());
    pods
}

fn cpu_of(pod: &Value) -> u32 {
    pod["spec"]["containers"][0]["resources"]["requests"]["cpu"].as_str().unwrap().parse().unwrap()
}

/// Follows every change to pods in the order of storage, and panics at the first state that is over the quota.
pub fn audit(api: &Api, done: &AtomicBool) {
    let (mut version, mut pods, mut events) = (Value::from("0"), HashMap::new(), 0);
    while !done.load(Ordering::Relaxed) {
        let since = version.as_str().unwrap();
        let changes = api
            .get_path(&format!("/api/v1/pods?watch=1&labelSelector={LABEL}&timeoutSeconds=5&resourceVersion={since}"));
        assert!(changes.is_ok(), "{changes:?}");
        for line in changes.text().lines() {
            let event: Value = serde_json::from_str(line).unwrap();
            let (pod, uid) = (&event["object"], event["object"]["metadata"]["uid"].to_string());
            // With no grace period, a pod stops counting as soon as it is marked for deletion.
            if event["type"] == "DELETED" || pod["metadata"]["deletionTimestamp"].is_string() {
                pods.remove(&uid);
            } else {
                pods.insert(uid, cpu_of(pod));
            }
            assert!(pods.len() <= HARD_PODS as usize && pods.values().sum::<u32>() <= HARD_CPU, "overshoot at {line}");
            (version, events) = (pod["metadata"]["resourceVersion"].clone(), events + 1);
        }
    }
    println!("no overshoot at any of {events} changes to pods");
}

/// The status must equal a recount, and the emptied quota must admit exactly its limit. Leaves it empty.
pub fn verify(stage: &str, api: &Api, quota: &Value, namespaces: &[String]) {
    let recount = |namespace: &str| {
        let pods = tenant_pods(api, namespace);
        let cpu: u32 = pods.iter().map(cpu_of).sum();
        quotum_testkit::objects::map(&format!("pods={},requests.cpu={cpu}", pods.len()))
    };
    let status_is_recount = || {
        api.wait_for(quota, |quota| {
            let shares = quota["status"]["namespaces"].as_array().unwrap();
            quota["status"]["total"]["used"] == recount("")
                && shares.len() == namespaces.len()
                && shares.iter().all(|share| share["status"]["used"] == recount(share["namespace"].as_str().unwrap()))
        })
    };
    let empty = || tenant_pods(api, "").iter().for_each(|pod| drop(api.delete(pod).ok()));

    status_is_recount();
    empty();
    let start = Instant::now();
    let create = || api.create(&tenant_pod(fastrand::choice(namespaces).unwrap(), "fill-", "cpu=1"));
    for _ in 0..HARD_PODS {
        wait_until("held capacity to come back", || create().is_ok());
    }
    let filled = start.elapsed();
    wait_until("a refusal", || create().message().contains("exceeded quota"));
    status_is_recount();
    empty();
    println!("{stage}: the status equals a recount, and exactly {HARD_PODS} pods were admitted within {filled:.0?}");
}
