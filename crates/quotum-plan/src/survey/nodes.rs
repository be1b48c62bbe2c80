//! What the pods on each node ask for, against what it can give.

use quotum_engine::{Body, Name, Object, Quantity, Release, Requirements, ResourceList, Side};
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Commitment {
    pub allocatable: Quantity,
    pub requests: Quantity,
    pub requests_percent: Option<u64>,
    pub limits: Quantity,
    pub limits_percent: Option<u64>,
    pub used: Option<Quantity>,
    pub used_percent: Option<u64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeLoad {
    pub name: Name,
    pub unschedulable: bool,
    pub cpu: Commitment,
    pub memory: Commitment,
    pub pods: u64,
    pub allocatable_pods: Quantity,
}

/// Adds up pods as they are read, so that they need not be kept.
#[derive(Default)]
pub struct NodeLoads {
    by_node: FxHashMap<Name, (u64, Requirements)>,
}

impl NodeLoads {
    pub fn add(&mut self, pod: &Object, release: Release) {
        let Some(pod) = pod.pod().filter(|pod| !pod.status.is_finished()) else { return };
        let (count, sums) = self.by_node.entry(pod.spec.node_name.clone()).or_default();
        *count += 1;
        for side in Side::BOTH {
            sums.side_mut(side).add(&pod.total(side, release));
        }
    }

    pub fn of(&self, object: &Object, used: Option<&ResourceList>) -> Option<NodeLoad> {
        let Body::Node(node) = &object.body else { return None };
        let (pods, sums) = self.by_node.get(&object.meta.name).cloned().unwrap_or_default();
        let [cpu, memory] = ["cpu", "memory"].map(|name| {
            let [allocatable, requests, limits] =
                [&node.status.allocatable, &sums.requests, &sums.limits].map(|list| list.amount(name).clone());
            let used = used.and_then(|used| used.get(name)).cloned();
            Commitment {
                requests_percent: requests.percent_of(&allocatable),
                limits_percent: limits.percent_of(&allocatable),
                used_percent: used.as_ref().and_then(|used| used.percent_of(&allocatable)),
                allocatable,
                requests,
                limits,
                used,
            }
        });
        let allocatable_pods = node.status.allocatable.amount("pods").clone();
        let (name, unschedulable) = (object.meta.name.clone(), node.spec.unschedulable);
        Some(NodeLoad { name, unschedulable, cpu, memory, pods, allocatable_pods })
    }
}
