//! Why `serve` or `uninstall` cannot go on.

use std::io;
use std::net::SocketAddr;

/// Why `serve` or `uninstall` ended early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] quotum_cluster::Error),
    #[error("cannot {action}")]
    Step { action: String, source: quotum_cluster::Error },
    #[error("quotum is already installed in the namespace {0}: pass --namespace {0}, or run `quotum uninstall` first")]
    InstalledElsewhere(String),
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("cannot tell this replica's address; pass --advertise-ip")]
    Advertise(#[source] io::Error),
    #[error("cannot use {what}: {cause}")]
    Certificate { what: String, cause: String },
    #[error("the task that follows the cluster has failed")]
    Cache(#[source] tokio::task::JoinError),
}

impl Error {
    pub(crate) fn step(action: impl Into<String>) -> impl FnOnce(quotum_cluster::Error) -> Self {
        |source| Self::Step { action: action.into(), source }
    }

    pub(crate) fn certificate<E: ToString>(what: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::Certificate { what: what.into(), cause: cause.to_string() }
    }
}
