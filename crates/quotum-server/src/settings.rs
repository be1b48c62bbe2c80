//! What an operator chooses.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use http::Uri;

pub struct Settings {
    /// For reviews, and for other replicas.
    pub listen: SocketAddr,
    /// Where other replicas reach this one. Found from `listen` or the route to the API server when `None`.
    pub advertise_ip: Option<IpAddr>,
    /// `None` is this replica's own address.
    pub endpoint: Option<Endpoint>,
    pub metrics_listen: SocketAddr,
    pub mode: Mode,
    /// Holds the Lease and the Secret, and is never enforced.
    pub namespace: String,
    /// What `serve` keeps in the cluster is garbage-collected with this ClusterRole.
    pub owner_cluster_role: Option<String>,
    pub certificate: Option<CertificateFiles>,
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Enforce,
    /// Counts and warns, but refuses nothing.
    Warn,
}

/// How the API server reaches the replicas.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Url(Uri),
    /// A Service in the enforcer's namespace, on port 443.
    Service(String),
}

impl Endpoint {
    /// The name that the API server expects in the certificate.
    pub(crate) fn host(&self, namespace: &str) -> String {
        match self {
            Self::Url(url) => url.host().unwrap_or_default().trim_matches(['[', ']']).into(),
            Self::Service(name) => format!("{name}.{namespace}.svc"),
        }
    }
}

/// The operator's own serving certificate, as PEM files.
pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
    pub authority: PathBuf,
}
