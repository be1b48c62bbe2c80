//! The nodes on which a DaemonSet wants a pod.

use super::{Meta, Node, PodSpec, Taint};

/// The DaemonSet controller adds tolerations for these to every pod, with this effect.
const DAEMON_TOLERATIONS: [(&str, &str); 6] = [
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    ("node.kubernetes.io/unschedulable", "NoSchedule"),
];
const HOST_NETWORK_TOLERATION: (&str, &str) = ("node.kubernetes.io/network-unavailable", "NoSchedule");

impl PodSpec {
    /// Whether a DaemonSet with this template wants a pod on the node.
    pub fn daemon_runs_on(&self, meta: &Meta, node: &Node) -> bool {
        let tolerated = |taint: &Taint| {
            let identity = (taint.key.as_str(), taint.effect.as_str());
            taint.effect == "PreferNoSchedule"
                || DAEMON_TOLERATIONS.contains(&identity)
                || (self.host_network && identity == HOST_NETWORK_TOLERATION)
                || self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
        };
        (self.node_name.is_empty() || self.node_name == meta.name)
            && meta.labels.includes(&self.node_selector)
            && self.affinity.as_ref().is_none_or(|affinity| affinity.allows(meta))
            && node.spec.taints.iter().all(tolerated)
    }
}
