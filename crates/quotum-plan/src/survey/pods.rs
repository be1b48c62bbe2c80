//! What pods ask for and use, and the order in which a kubelet short of memory evicts them.

use std::cmp::Reverse;

use quotum_engine::model::{Container, ContainerStatus, Pod};
use quotum_engine::{Name, Object, Qos, Quantity, Release, Requirements, ResourceList, Side};
use serde::Serialize;

/// The priority of `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;
const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
    /// Some container has no limit, so the pod can use more than `limit`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partly_unlimited: bool,
    pub used: Option<Quantity>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerLoad {
    pub name: Name,
    pub cpu: Load,
    pub memory: Load,
    /// The share of scheduler periods in which it was throttled since it started.
    pub throttled_percent: Option<f64>,
    pub restarts: u32,
    /// The containers whose latest or previous run ended in an OOM kill. A status remembers no earlier ones.
    pub oom_kills: u32,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodLoad {
    pub namespace: Name,
    #[serde(flatten)]
    pub total: ContainerLoad,
    pub node: Name,
    pub phase: Name,
    pub qos_class: Qos,
    pub priority: i32,
    /// A pod that is on no node has none.
    pub eviction: Option<Eviction>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ContainerLoad>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Eviction {
    /// Among the given pods of its node, from 1. `estimated` when their use is not known.
    #[serde(untagged)]
    Ranked { rank: usize, of: usize, estimated: bool },
    /// A static or system-critical pod.
    #[serde(untagged, serialize_with = "never")]
    Never,
}

fn never<S: serde::Serializer>(to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str("never")
}

impl Load {
    fn of(resources: &Requirements, name: &str) -> Self {
        let [request, limit] = Side::BOTH.map(|side| resources.side(side).get(name).cloned());
        Load { request, limit, partly_unlimited: false, used: None }
    }
}

impl ContainerLoad {
    fn new<'a>(name: &Name, resources: &Requirements, statuses: impl Iterator<Item = &'a ContainerStatus>) -> Self {
        let (cpu, memory) = (Load::of(resources, "cpu"), Load::of(resources, "memory"));
        let mut load = Self { name: name.clone(), cpu, memory, throttled_percent: None, restarts: 0, oom_kills: 0 };
        for status in statuses {
            load.restarts = load.restarts.saturating_add(status.restart_count);
            load.oom_kills += u32::from(was_oom_killed(status));
        }
        load
    }

    fn add_use(&mut self, usage: &ResourceList) {
        for (load, name) in [(&mut self.cpu, "cpu"), (&mut self.memory, "memory")] {
            if let Some(amount) = usage.get(name) {
                *load.used.get_or_insert_default() += amount;
            }
        }
    }
}

pub(crate) fn was_oom_killed(status: &ContainerStatus) -> bool {
    [&status.state, &status.last_state].iter().flat_map(|state| &state.terminated).any(|end| end.reason == "OOMKilled")
}

fn lasting_containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.init_containers.iter().filter(|container| container.is_sidecar()).chain(&pod.spec.containers)
}

impl PodLoad {
    /// Nothing for a pod that has ended, unless it ran out of memory.
    pub fn of(object: &Object, release: Release, with_containers: bool) -> Option<Self> {
        let pod @ Pod { spec, status } = object.pod()?;
        let [requests, limits] = Side::BOTH.map(|side| pod.total(side, release));
        let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
        let mut total = ContainerLoad::new(&object.meta.name, &Requirements { requests, limits }, statuses);
        if status.is_finished() && total.oom_kills == 0 {
            return None;
        }
        for (load, name) in [(&mut total.cpu, "cpu"), (&mut total.memory, "memory")] {
            let is_capped_as_a_whole = spec.resources.iter().any(|own| own.limits.contains(name));
            load.partly_unlimited = load.limit.is_some()
                && !is_capped_as_a_whole
                && lasting_containers(pod).any(|container| !container.resources.limits.contains(name));
        }
        let priority = spec.priority.unwrap_or(0);
        let is_critical = priority >= CRITICAL_PRIORITY || object.meta.annotations.get(MIRROR_ANNOTATION).is_some();
        let unranked = Eviction::Ranked { rank: 0, of: 0, estimated: false };
        let container =
            |c: &Container| ContainerLoad::new(&c.name, &c.resources, status.container(&c.name).into_iter());
        Some(PodLoad {
            namespace: object.meta.namespace.clone(),
            total,
            node: spec.node_name.clone(),
            phase: status.phase.clone(),
            qos_class: pod.qos(release),
            priority,
            eviction: (!spec.node_name.is_empty() && !status.is_finished()).then_some(if is_critical {
                Eviction::Never
            } else {
                unranked
            }),
            containers: lasting_containers(pod).filter(|_| with_containers).map(container).collect(),
        })
    }

    pub fn add_use(&mut self, container: &str, usage: &ResourceList) {
        self.total.add_use(usage);
        self.containers.iter_mut().filter(|known| known.name == container).for_each(|known| known.add_use(usage));
    }

    /// A pod's figure is that of its worst container.
    pub fn add_throttling(&mut self, container: &str, share: f64) {
        let percent = (share * 1000.0).round() / 10.0;
        for load in self.containers.iter_mut().filter(|known| known.name == container).chain([&mut self.total]) {
            load.throttled_percent = Some(percent.max(load.throttled_percent.unwrap_or(0.0)));
        }
    }

    /// The kubelet takes first the pods that it has no figures for, then those that use more than they request, then
    /// the rest; each group by lowest priority, then by most memory above the request.
    fn eviction_key(&self, is_measured: bool) -> (u8, i32, Reverse<Quantity>) {
        let Load { request, limit, partly_unlimited, used } = &self.total.memory;
        let request = request.clone().unwrap_or_default();
        let excess = used.as_ref().map(|used| used - &request);
        let group = match &excess {
            Some(excess) => 2 - u8::from(excess.is_positive()),
            None if is_measured => 0,
            // With no figures at all: sure to be above its request, able to be, or held below it by its limit.
            None if request.is_zero() => 1,
            None => 2 + u8::from(!partly_unlimited && limit.as_ref() == Some(&request)),
        };
        (group, self.priority, Reverse(excess.unwrap_or_default()))
    }
}

/// Ranks the pods of each node, once their use has been added.
pub fn rank_for_eviction(pods: &mut [PodLoad]) {
    let mut evictable: Vec<_> =
        pods.iter_mut().filter(|pod| matches!(pod.eviction, Some(Eviction::Ranked { .. }))).collect();
    evictable.sort_by(|a, b| a.node.cmp(&b.node));
    for neighbours in evictable.chunk_by_mut(|a, b| a.node == b.node) {
        let (of, is_measured) = (neighbours.len(), neighbours.iter().any(|pod| pod.total.memory.used.is_some()));
        neighbours.sort_by_cached_key(|pod| pod.eviction_key(is_measured));
        for (pod, rank) in neighbours.iter_mut().zip(1..) {
            pod.eviction = Some(Eviction::Ranked { rank, of, estimated: !is_measured });
        }
    }
}
