//! Seeded applications and policies.

use fastrand::Rng;
use quotum_testkit::objects::with_spec;
use serde_json::{Value, json};

use crate::support::{Edit, NS, autoscaler, cron_job, deployment, job, limit_range, quota, rolling, stateful_set};

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

pub fn application(rng: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    for index in 0..rng.usize(1..5) {
        let (name, replicas) = (format!("app{index}"), rng.u32(1..5));
        let requests =
            pick(rng, &["", "cpu=50m", "cpu=100m,memory=64Mi", "cpu=250m,memory=300M", "cpu=700m,memory=1Gi"]);
        match rng.u8(..8) {
            0 => objects.push(stateful_set(&name, replicas, requests, pick(rng, &["1Gi", "5Gi"]))),
            1 => objects.push(job(&name, replicas, requests)),
            2 => objects.push(cron_job(&name, replicas, requests)),
            3 => {
                objects.extend([deployment(&name, replicas, requests), autoscaler(&name, 1, replicas + rng.u32(1..6))]);
            }
            4 => objects.push(rolling(deployment(&name, replicas, requests), rng.u32(1..4), rng.u32(..2))),
            5 => objects.push(deployment(&name, replicas, requests).with("spec/strategy/type", "Recreate")),
            _ => objects.push(deployment(&name, replicas, requests)),
        }
        if rng.bool() {
            objects.push(with_spec("v1", "Service", NS, &name, json!({"ports": [{"port": 80}]})));
        }
    }
    objects
}

pub fn policy(rng: &mut Rng) -> Vec<Value> {
    let keys = [
        format!("pods={}", rng.u32(1..14)),
        format!("requests.cpu={}m", 100 * rng.u32(1..40)),
        format!("limits.memory={}Gi", rng.u32(1..9)),
        format!("requests.storage={}Gi", rng.u32(1..20)),
        format!("services={}", rng.u32(..3)),
        format!("count/replicasets.apps={}", rng.u32(1..5)),
    ];
    let hard: Vec<_> = keys.into_iter().filter(|_| rng.bool()).collect();
    let ranges: [&[(&str, &str)]; 4] = [
        &[("default", "cpu=500m,memory=512Mi"), ("defaultRequest", "cpu=100m,memory=128Mi")],
        &[("min", "cpu=100m"), ("max", "cpu=1,memory=2Gi")],
        &[("default", "cpu=1,memory=1Gi"), ("maxLimitRequestRatio", "cpu=4")],
        &[("defaultRequest", "cpu=100m")],
    ];
    ranges.get(rng.usize(..6)).map(|fields| limit_range(fields)).into_iter().chain([quota(&hard.join(","))]).collect()
}
