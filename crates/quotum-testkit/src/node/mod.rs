//! A one-node cluster whose pods really run: a [`Plane`] with a scheduler, a kubelet, containerd and kube-proxy.
//!
//! It needs root. It has a network of its own with no link to the outside, so nothing can be pulled and there is no
//! DNS. The machine's cgroups and kernel settings are read-only to it, so limits are not applied to pods.

mod daemons;
mod images;

use std::process::Command;

use serde_json::Value;

use crate::isolation::Isolation;
use crate::objects::{self, reference};
use crate::process::Scratch;
use crate::tools::container_runtime;
use crate::{Http, Plane, PlaneBuilder, Process, Run, wait_until};

pub use self::daemons::BUSYBOX;

impl PlaneBuilder {
    /// Starts the plane with a node, and returns once pods can run in the namespace `default`.
    pub fn start_node(self) -> Node {
        let scratch = Scratch::new();
        let isolation = Isolation::start(&scratch.path);
        let plane = self.start_with_kubelets(scratch, &isolation.network());
        let containerd = daemons::containerd(&isolation, &plane);
        let mut node = Node { daemons: vec![containerd], isolation, plane };
        wait_until("containerd", || node.ctr().arg("version").finish().code == Some(0));
        // The kubelet needs this image for the sandbox of every pod.
        node.load_busybox();
        node.daemons.push(daemons::scheduler(&node.plane));
        node.daemons.push(daemons::kubelet(&node.isolation, &node.plane));
        node.daemons.push(daemons::kube_proxy(&node.isolation, &node.plane));
        node.api().wait_for(&reference("v1", "Node", "", Node::NAME), |node| is_ready(node) && !is_tainted(node));
        node.wait_for_default_account("default");
        node
    }
}

/// A cluster of one node. Any number can run at once, and dropping one ends all that ran in it.
///
/// It dereferences to its [`Plane`], whose clients and commands work inside the node's network. The pods of
/// [`objects`] run as they are, since their image is another name of [`BUSYBOX`].
pub struct Node {
    daemons: Vec<Process>,
    isolation: Isolation,
    plane: Plane,
}

impl Node {
    /// The name of the Node object.
    pub const NAME: &str = "node";

    /// A node with every controller. For flags, use [`Node::builder`].
    pub fn start() -> Self {
        Self::builder().start_node()
    }

    /// A builder with every controller. Finish it with [`PlaneBuilder::start_node`].
    pub fn builder() -> PlaneBuilder {
        Plane::builder().controllers(&["*"])
    }

    /// Creates a namespace with these labels, and waits for the ServiceAccount without which its pods are refused.
    #[track_caller]
    pub fn create_namespace(&self, name: &str, labels: &str) {
        self.api().create(&objects::namespace(name, labels)).ok();
        self.wait_for_default_account(name);
    }

    /// Waits until the pod is ready, and gives it.
    #[track_caller]
    pub fn wait_until_ready(&self, pod: &Value) -> Value {
        self.api().wait_for(pod, is_ready)
    }

    /// Plain HTTP to a port of a running pod.
    #[track_caller]
    pub fn http(&self, pod: &Value, port: u16) -> Http {
        let address = pod["status"]["podIP"].as_str().expect("a pod with an address");
        Http::plain(port).in_network(&self.isolation.network()).on_host(address.parse().unwrap())
    }

    /// Sends a signal, such as `KILL` or `STOP`, to the main process of a running pod's first container.
    #[track_caller]
    pub fn signal(&self, pod: &Value, signal: &str) {
        let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().expect("a running pod");
        self.ctr().args(["tasks", "kill", "--signal", signal, id.trim_start_matches("containerd://")]).run();
    }

    #[track_caller]
    fn wait_for_default_account(&self, namespace: &str) {
        self.api().wait_for(&reference("v1", "ServiceAccount", namespace, "default"), |_| true);
    }

    fn ctr(&self) -> Command {
        let mut ctr = self.isolation.command(container_runtime().join("usr/bin/ctr"));
        ctr.arg("--namespace=k8s.io");
        ctr
    }
}

impl std::ops::Deref for Node {
    type Target = Plane;

    fn deref(&self) -> &Plane {
        &self.plane
    }
}

/// Whether a pod or a node has the condition `Ready`.
pub fn is_ready(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

fn is_tainted(node: &Value) -> bool {
    node["spec"]["taints"].as_array().is_some_and(|taints| !taints.is_empty())
}
