//! Why a request failed.

use kube::client::AuthError;

/// Callers that can answer without a kind match on `Forbidden` and `NotFound`.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig, the flags or a credential plugin are at fault. Retrying does not help.
    #[error("{0}")]
    Config(String),
    /// This namespace or name cannot stand in a URL.
    #[error("{0:?} is not a valid name")]
    Name(String),
    /// No answer came. Trying again may help.
    #[error("cannot reach the cluster at {server}: {cause}")]
    Unreachable {
        /// The server's address.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// The server does not know who is asking.
    #[error("the cluster at {server} does not accept these credentials (Unauthorized): log in again")]
    Unauthorized {
        /// The server's address.
        server: String,
    },
    /// Holds the server's message, which names the user and the missing permission.
    #[error("{0}")]
    Forbidden(String),
    /// The object does not exist, or the cluster does not serve its kind.
    #[error("{0}")]
    NotFound(String),
    /// The server no longer has the revision that a list began at. List again.
    #[error("the list took so long that the server dropped it; try again")]
    Expired,
    /// Any other answer that is no success.
    #[error("the cluster answered {code}: {message}")]
    Status {
        /// The HTTP status code.
        code: u16,
        /// The server's own words.
        message: String,
    },
    /// The answer is not what was asked for.
    #[error("cannot read the cluster's answer for {what}: {cause}")]
    Decode {
        /// The path or the resource that was asked for.
        what: String,
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    /// What lies at the bottom of a failed request. The layers above it say only "service error: client error".
    pub fn root_cause(error: &kube::Error) -> String {
        causes(error).last().map(ToString::to_string).unwrap_or_default()
    }

    pub(crate) fn decode(what: &(impl ToString + ?Sized), cause: &impl ToString) -> Self {
        Self::Decode { what: what.to_string(), cause: cause.to_string() }
    }

    /// If getting credentials is what failed. The library's own words would quote an auth provider's output, token and all.
    pub(crate) fn of_credentials(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        if let Some(of_plugin) = causes(error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return Some(of_plugin.clone());
        }
        let cause = match causes(error).find_map(|cause| cause.downcast_ref())? {
            AuthError::AuthExecParse(_) => "the plugin's output is not an ExecCredential".into(),
            AuthError::AuthExecRun { cmd, out } => {
                format!("the plugin {cmd} ended with {}: {}", out.status, String::from_utf8_lossy(&out.stderr))
            }
            other => other.to_string(),
        };
        Some(Self::Config(format!("cannot get credentials: {}", cause.trim_end().trim_end_matches(':'))))
    }
}

/// An error and all that lie beneath it.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}
