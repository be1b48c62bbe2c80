//! Why history could not be read.

/// None of these is worth a retry as it is.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A flag, or a file that one names, is at fault.
    #[error("cannot use Prometheus: {0}")]
    Config(String),
    /// No whole answer came.
    #[error("cannot reach Prometheus at {server}: {cause}")]
    Unreachable {
        /// Its address, without a password.
        server: String,
        /// What the network or TLS said.
        cause: String,
    },
    /// The server answered with an error.
    #[error("Prometheus at {server} answered {status}: {message}")]
    Refused {
        /// Its address, without a password.
        server: String,
        /// Of the answer.
        status: http::StatusCode,
        /// The server's own words.
        message: String,
    },
    /// Something else lives at that address, such as a login page.
    #[error("the server at {server} does not answer as Prometheus does: {cause}")]
    Decode {
        /// Its address, without a password.
        server: String,
        /// What is wrong with the answer.
        cause: String,
    },
    /// The series of several clusters would be mixed up.
    #[error("Prometheus holds several clusters, {}: choose one, as with --prometheus-label {}", .0.join(", "), .0[0])]
    SeveralClusters(Vec<String>),
}

/// How Prometheus, Thanos and Mimir say that a query takes too many points, samples, series or seconds.
const LIMITS: [&str; 7] = [
    "too many samples",
    "exceeded maximum resolution",
    "exceeded the maximum",
    "exceeds the limit",
    "exceeded samples limit",
    "exceeded series limit",
    "exceeded chunks limit",
];

/// What a smaller query would need less of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excess {
    Samples,
    Series,
}

impl Error {
    /// `Some` when the server may well answer a part of the query.
    pub(crate) fn excess(&self) -> Option<Excess> {
        let Error::Refused { status, message, .. } = self else { return None };
        let timed_out = *status == http::StatusCode::GATEWAY_TIMEOUT || message.contains("query timed out");
        if !timed_out && !LIMITS.iter().any(|words| message.contains(words)) {
            return None;
        }
        let is_about_series = message.contains("series limit") || message.contains("number of series");
        Some(if is_about_series { Excess::Series } else { Excess::Samples })
    }
}
