//! What the pods on each node ask for, against what it can give.

use std::collections::BTreeMap;

use quotum_engine::{Body, Name, Object, Quantity, Release, Requirements, ResourceList, Side, names};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// One resource of a node. Each percentage is of `allocatable`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Commitment {
    /// What the node offers to pods.
    pub allocatable: Quantity,
    /// What its pods request.
    pub requests: Quantity,
    /// The same as a share.
    pub requests_percent: Option<u64>,
    /// The sum of their limits.
    pub limits: Quantity,
    /// The same as a share.
    pub limits_percent: Option<u64>,
    /// From the metrics API.
    pub used: Option<Quantity>,
    /// The same as a share.
    pub used_percent: Option<u64>,
}

/// One row of `top nodes`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeLoad {
    /// The node's.
    pub name: Name,
    /// Whether it is cordoned.
    pub unschedulable: bool,
    /// In cores.
    pub cpu: Commitment,
    /// In bytes.
    pub memory: Commitment,
    /// The GPUs and other extended resources that the node has, or that its pods hold.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extended: BTreeMap<Name, Commitment>,
    /// How many pods it has.
    pub pods: u64,
    /// How many it takes.
    pub allocatable_pods: Quantity,
}

/// Adds up pods as they are read, so that they need not be kept.
#[derive(Default)]
pub struct NodeLoads {
    by_node: FxHashMap<Name, (u64, Requirements)>,
}

impl NodeLoads {
    /// Counts a pod on its node, unless it has ended.
    pub fn add(&mut self, pod: &Object, release: Release) {
        let Some(pod) = pod.pod().filter(|pod| !pod.status.is_finished()) else { return };
        let (count, sums) = self.by_node.entry(pod.spec.node_name.clone()).or_default();
        *count += 1;
        for side in Side::BOTH {
            sums.side_mut(side).add(&pod.total(side, release));
        }
    }

    /// The load of a Node object. `used` is its reading from the metrics API.
    pub fn of(&self, object: &Object, used: Option<&ResourceList>) -> Option<NodeLoad> {
        let Body::Node(node) = &object.body else { return None };
        let (pods, sums) = self.by_node.get(&object.meta.name).cloned().unwrap_or_default();
        let commitment = |name: &str| {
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
        };
        let mut extended = BTreeMap::new();
        for (name, amount) in node.status.allocatable.iter().chain(sums.requests.iter()) {
            if names::is_extended(name) && amount.is_positive() {
                extended.insert(name.clone(), commitment(name));
            }
        }
        let (cpu, memory) = (commitment("cpu"), commitment("memory"));
        let allocatable_pods = node.status.allocatable.amount("pods").clone();
        let (name, unschedulable) = (object.meta.name.clone(), node.spec.unschedulable);
        Some(NodeLoad { name, unschedulable, cpu, memory, extended, pods, allocatable_pods })
    }
}
