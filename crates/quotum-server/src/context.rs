//! What all the parts of one replica share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::sync::CancellationToken;

use crate::cache::Cache;
use crate::home::Home;
use crate::metrics::Metrics;
use crate::net::certificates::Certificates;
use crate::settings::{Endpoint, Mode};

/// It lasts as long as the process, through every term.
pub struct Context {
    pub home: Home,
    pub mode: Mode,
    pub allows_leaving: bool,
    pub endpoint: Endpoint,
    /// Where other replicas reach this one.
    pub address: SocketAddr,
    pub certificates: Certificates,
    pub metrics: Arc<Metrics>,
    pub cache: Arc<Cache>,
    /// Set once this replica leads, or could take over from a leader that it has reached. It stays set through a change
    /// of leader, when reviews are better held here than refused by a Service with no endpoints.
    pub ready: AtomicBool,
    /// Tells a leader to hand over, and a follower not to take over.
    pub stopping: CancellationToken,
}

impl Context {
    /// The name under which the API server calls the replicas, by this one's settings.
    pub fn host(&self) -> String {
        self.endpoint.host(&self.home.namespace)
    }

    /// Says that probes fail, and what usually is the cause.
    pub fn unreachable_message(&self) -> String {
        format!(
            "the API server cannot reach quotum's webhook at {}. Likely causes: a firewall or NetworkPolicy that keeps \
             the control plane from port {} of the replicas (a private GKE cluster allows only 443 and 10250); a control \
             plane with no route to pods, which needs hostNetwork; a wrong --url; a --client-ca for which the API server \
             has no certificate",
            self.host(),
            self.address.port()
        )
    }
}
