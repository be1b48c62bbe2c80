//! Services.

use crate::{Labels, Name};

wire_struct! {
    /// A Service's spec.
    pub struct Service {
        /// `ClusterIP`, `NodePort`, `LoadBalancer` or `ExternalName`. Empty stands for the first.
        pub r#type: Name,
        /// Each may take a node port.
        pub ports: Vec<ServicePort>,
        /// With `false`, a load balancer takes only the node ports that it names.
        pub allocate_load_balancer_node_ports: Option<bool>,
        /// The labels of its pods.
        pub selector: Labels,
    }

    /// One port of a Service.
    pub struct ServicePort {
        /// By which an update finds the port again.
        pub name: Name,
        /// Zero if it has none, or leaves the choice to the server.
        pub node_port: i32,
    }
}

impl Service {
    /// Whether it counts under `services.loadbalancers`.
    pub fn is_load_balancer(&self) -> bool {
        self.r#type == "LoadBalancer"
    }

    /// How many it is charged under `services.nodeports`.
    pub fn node_ports(&self) -> u64 {
        let takes_one = |port: &&ServicePort| match self.r#type.as_str() {
            "NodePort" => true,
            "LoadBalancer" => self.allocate_load_balancer_node_ports != Some(false) || port.node_port != 0,
            _ => false,
        };
        self.ports.iter().filter(takes_one).count() as u64
    }

    /// Whether controllers give it an Endpoints object and an EndpointSlice.
    pub fn has_endpoints(&self) -> bool {
        !self.selector.is_empty() && self.r#type != "ExternalName"
    }

    /// An update that omits a port's `nodePort` keeps the one that the cluster gave it.
    pub fn keep_node_ports(&mut self, before: &Service) {
        for port in self.ports.iter_mut().filter(|port| port.node_port == 0) {
            port.node_port = before.ports.iter().find(|old| old.name == port.name).map_or(0, |old| old.node_port);
        }
    }
}
