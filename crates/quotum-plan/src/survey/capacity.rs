//! What pods and quotas ask of all nodes together.

use quotum_engine::{Name, Quantity, Requirements, ResourceList, Side, names};
use serde::Serialize;

use super::{Survey, promises};

/// One resource of the whole cluster.
#[derive(Debug, Serialize)]
pub struct Capacity {
    /// `cpu`, `memory` or an extended resource.
    pub resource: Name,
    /// What all nodes can give.
    pub allocatable: Quantity,
    /// Of the pods that are on a node.
    pub requests: Quantity,
    /// Of the same pods.
    pub limits: Quantity,
    /// The requests of pods that are on no node. Quotas count them, but no node carries them.
    pub unscheduled: Quantity,
    /// The requests that quotas allow, in the namespaces that have one for this resource. `None` if quotas are unread.
    pub promised: Option<Quantity>,
}

impl Survey<'_> {
    /// CPU and memory, then each extended resource that a node has or a pod asks for. Empty without nodes.
    pub(super) fn capacity(&self) -> Vec<Capacity> {
        let allocatable = promises::allocatable(self.cluster_wide.iter().copied());
        if allocatable.is_empty() {
            return Vec::new();
        }
        let release = self.evaluator.release();
        let (mut scheduled, mut unscheduled) = (Requirements::default(), ResourceList::new());
        let pods = self.namespaces().flat_map(|name| self.objects_in(name)).filter_map(|object| object.pod());
        for pod in pods.filter(|pod| !pod.status.is_finished()) {
            if pod.spec.node_name.is_empty() {
                unscheduled.add(&pod.total(Side::Requests, release));
                continue;
            }
            for side in Side::BOTH {
                scheduled.side_mut(side).add(&pod.total(side, release));
            }
        }
        let mut extended = allocatable.clone();
        extended.add(&scheduled.requests);
        extended.add(&unscheduled);
        extended.retain(|name, amount| names::is_extended(name) && amount.is_positive());
        let knows_quotas = self.coverage.has("resourcequotas", None);
        let capacity = |resource: &str| {
            let governing = self.namespaces().map(|name| self.cluster_quotas_over(name).chain(self.quotas_in(name)));
            Capacity {
                resource: resource.into(),
                allocatable: allocatable.amount(resource).clone(),
                requests: scheduled.requests.amount(resource).clone(),
                limits: scheduled.limits.amount(resource).clone(),
                unscheduled: unscheduled.amount(resource).clone(),
                promised: knows_quotas.then(|| promises::total(&promises::of(governing, resource))),
            }
        };
        ["cpu", "memory"].into_iter().chain(extended.names().map(Name::as_str)).map(capacity).collect()
    }
}
