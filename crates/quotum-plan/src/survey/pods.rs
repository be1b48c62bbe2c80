//! What pods ask for and use, and the order in which a kubelet short of memory evicts them.

use std::cmp::Reverse;

use quotum_engine::model::{Container, ContainerStatus, Pod};
use quotum_engine::{Name, Object, Qos, Quantity, Release, Requirements, ResourceList, Side, names};
use serde::Serialize;

/// The priority of `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;
const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

/// CPU or memory of one pod or container.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    /// `None` when it is not set, and likewise the limit.
    pub request: Option<Quantity>,
    /// The most that it may use.
    pub limit: Option<Quantity>,
    /// Some container has no limit, so the pod can use more than `limit`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partly_unlimited: bool,
    /// From the metrics API.
    pub used: Option<Quantity>,
}

/// What one container, or a whole pod, asks for and uses.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerLoad {
    /// Of the container, or of the pod.
    pub name: Name,
    /// In cores.
    pub cpu: Load,
    /// In bytes.
    pub memory: Load,
    /// GPUs and other extended resources, of which the request is also the limit.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub extended: ResourceList,
    /// The share of scheduler periods in which it was throttled since it started.
    pub throttled_percent: Option<f64>,
    /// How often its containers were restarted.
    pub restarts: u32,
    /// The containers whose latest or previous run ended in an OOM kill. A status remembers no earlier ones.
    pub oom_kills: u32,
}

/// One row of `top pods`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodLoad {
    /// Where the pod is.
    pub namespace: Name,
    /// Its name, and the sum of its containers.
    #[serde(flatten)]
    pub total: ContainerLoad,
    /// Empty until it is scheduled.
    pub node: Name,
    /// Such as `Running`.
    pub phase: Name,
    /// As the server gave it.
    pub qos_class: Qos,
    /// The value of its PriorityClass.
    pub priority: i32,
    /// A pod that is on no node has none.
    pub eviction: Option<Eviction>,
    /// Each on its own, where that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ContainerLoad>,
}

/// A pod's turn when its node runs short of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Eviction {
    /// Among the given pods of its node.
    #[serde(untagged)]
    Ranked {
        /// Counted from 1.
        rank: usize,
        /// How many of them can be evicted.
        of: usize,
        /// Whether their use is not known.
        estimated: bool,
    },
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
        let mut extended = resources.requests.clone();
        extended.fill_from(&resources.limits);
        extended.retain(|name, amount| names::is_extended(name) && amount.is_positive());
        let mut load =
            Self { name: name.clone(), cpu, memory, extended, throttled_percent: None, restarts: 0, oom_kills: 0 };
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
    pub fn of(object: &Object, release: Release) -> Option<Self> {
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
        let eviction = if spec.node_name.is_empty() || status.is_finished() {
            None
        } else if is_critical {
            Some(Eviction::Never)
        } else {
            Some(Eviction::Ranked { rank: 0, of: 0, estimated: false })
        };
        Some(PodLoad {
            namespace: object.meta.namespace.clone(),
            total,
            node: spec.node_name.clone(),
            phase: status.phase.clone(),
            qos_class: pod.qos(release),
            priority,
            eviction,
            containers: Vec::new(),
        })
    }

    /// The same, with the figures of each container that runs for as long as the pod does.
    pub fn with_containers(object: &Object, release: Release) -> Option<Self> {
        let (mut load, pod) = (Self::of(object, release)?, object.pod()?);
        for Container { name, resources, .. } in lasting_containers(pod) {
            load.containers.push(ContainerLoad::new(name, resources, pod.status.container(name).into_iter()));
        }
        Some(load)
    }

    /// Adds one container's reading from the metrics API.
    pub fn add_use(&mut self, container: &str, usage: &ResourceList) {
        self.total.add_use(usage);
        if let Some(known) = self.containers.iter_mut().find(|known| known.name == container) {
            known.add_use(usage);
        }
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
    fn eviction_key(&self, figures: Figures) -> (Standing, i32, Reverse<Quantity>) {
        let Load { request, limit, partly_unlimited, used } = &self.total.memory;
        let request = request.clone().unwrap_or_default();
        let excess = used.as_ref().map(|used| used - &request);
        let standing = match &excess {
            Some(excess) if excess.is_positive() => Standing::AboveRequest,
            None if figures == Figures::Measured => Standing::Unmeasured,
            None if request.is_zero() => Standing::AboveRequest,
            None if !partly_unlimited && limit.as_ref() == Some(&request) => Standing::LimitedToRequest,
            _ => Standing::MaybeBelowRequest,
        };
        (standing, self.priority, Reverse(excess.unwrap_or_default()))
    }
}

/// Whether the use of any pod on a node is known.
#[derive(Clone, Copy, PartialEq)]
enum Figures {
    Measured,
    Estimated,
}

/// A pod's memory against its request, in the order of eviction.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Unmeasured,
    AboveRequest,
    MaybeBelowRequest,
    LimitedToRequest,
}

/// Ranks the pods of each node, once their use has been added.
pub fn rank_for_eviction(pods: &mut [PodLoad]) {
    let mut evictable: Vec<_> =
        pods.iter_mut().filter(|pod| matches!(pod.eviction, Some(Eviction::Ranked { .. }))).collect();
    evictable.sort_by(|a, b| a.node.cmp(&b.node));
    for neighbours in evictable.chunk_by_mut(|a, b| a.node == b.node) {
        let (of, is_measured) = (neighbours.len(), neighbours.iter().any(|pod| pod.total.memory.used.is_some()));
        let figures = if is_measured { Figures::Measured } else { Figures::Estimated };
        neighbours.sort_by_cached_key(|pod| pod.eviction_key(figures));
        for (pod, rank) in neighbours.iter_mut().zip(1..) {
            pod.eviction = Some(Eviction::Ranked { rank, of, estimated: !is_measured });
        }
    }
}
