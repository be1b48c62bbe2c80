//! A dry run through the API server, which a webhook for that purpose refuses in known words.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quotum_cluster::Error;

use crate::home::{Home, Stored};

/// With the value `true` it selects the registered probe webhook, and with a nonce that of a preflight.
pub const LABEL: &str = "quotum.internal/probe";
/// Probes must fail for this long before the webhook counts as unreachable.
pub const UNREACHABLE_AFTER: Duration = Duration::from_secs(8);

/// What became of a probe.
#[derive(PartialEq, Eq)]
pub enum Outcome {
    /// A replica refused it with this message.
    Reached(String),
    /// The API server did not ask, or gave up and failed open.
    Missed,
}

/// What a replica answers to the probe whose path ends in `nonce`.
pub fn reached_by(nonce: &str) -> String {
    format!("quotum was reached by probe {nonce}")
}

/// Probes the registered webhook.
pub async fn registered(home: &Home) -> Result<Outcome, Error> {
    send(home, "true").await
}

/// Probes the webhook of a preflight, which fails closed and so turns a failure into an error that has its cause.
pub async fn preflight(home: &Home, nonce: &str) -> Result<Outcome, Error> {
    send(home, nonce).await
}

async fn send(home: &Home, label: &str) -> Result<Outcome, Error> {
    let labels = Some([(LABEL.into(), label.into())].into());
    let metadata = ObjectMeta { name: Some("quotum-probe".into()), labels, ..ObjectMeta::default() };
    let path = format!("{}?dryRun=All", home.leases());
    match home.cluster.create::<Stored>(&path, &Lease { metadata, spec: None }).await {
        Ok(_) => Ok(Outcome::Missed),
        Err(Error::Status { code: 400, message }) if message.contains(&reached_by("")) => Ok(Outcome::Reached(message)),
        Err(error) => Err(error),
    }
}
