//! What an operator chooses.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use http::Uri;

/// The settings of one replica.
pub struct Settings {
    /// For reviews, and for other replicas.
    pub listen: SocketAddr,
    /// Where other replicas reach this one. Found from `listen` or the route to the API server when `None`.
    pub advertise_ip: Option<IpAddr>,
    /// `None` is this replica's own address.
    pub endpoint: Option<Endpoint>,
    /// For `/metrics`, `/readyz` and `/healthz`.
    pub metrics_listen: SocketAddr,
    /// What becomes of a request that does not fit.
    pub mode: Mode,
    /// Whoever may relabel a namespace may take it out of a cluster quota.
    pub allows_leaving: bool,
    /// Holds the Lease and the Secret, and is never enforced.
    pub namespace: String,
    /// More namespaces that are neither enforced nor counted.
    pub exempt_namespaces: Vec<String>,
    /// What `serve` keeps in the cluster is garbage-collected with this ClusterRole, as well as with `namespace`.
    pub owner_cluster_role: Option<String>,
    /// `None` has `serve` make its own.
    pub certificate: Option<CertificateFiles>,
    /// Callers must show a certificate that this authority signed.
    pub client_ca: Option<PathBuf>,
}

/// What becomes of a request that does not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Refuses it, and fails closed.
    #[default]
    Enforce,
    /// Counts and warns, but refuses nothing.
    Warn,
}

/// How the API server reaches the replicas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// Any HTTPS URL, to which the paths of the webhooks are added.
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
    /// The certificate, followed by any intermediate ones.
    pub chain: PathBuf,
    /// Its private key.
    pub key: PathBuf,
    /// What the API server must trust.
    pub authority: PathBuf,
}
