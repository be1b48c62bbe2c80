//! Proves that the API server could call a new replica, before that replica gets any request or changes the webhook.
//!
//! A replica that is not ready is behind no Service, so it cannot be called itself. It registers a webhook of its own
//! under its own URL, for one dry run. The replica that answers says which client certificate it was shown.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quotum_cluster::Error;
use rustls::pki_types::CertificateDer;
use tokio::time::sleep;

use super::Replica;
use crate::home::{self, Stored};
use crate::net::certificates::contains_all;
use crate::net::forward::wants_client_certificate;
use crate::net::listen::ClientCertificates;
use crate::review::{Answer, Hook, Refusal};
use crate::timing::{BACKOFF, TICK};
use crate::webhook::configuration::{ClientConfig, preflight_configuration};
use crate::webhook::probe::{self, Outcome, UNREACHABLE_AFTER};
use crate::webhook::registered::Registered;
use crate::webhook::secret::random_token;

/// Marks the nonce of a probe that any replica answers itself.
const NONCE_PREFIX: &str = "preflight-";
const SHOWN: &str = ", with the client certificates: ";
/// For every API server to load a changed webhook configuration.
const LOADED_WITHIN: Duration = Duration::from_secs(2);
/// A replica whose settings have failed keeps out of the way while the others restart.
const DEFER_FOR: Duration = Duration::from_secs(30);

/// What is known of this replica's settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Preflight {
    Unknown,
    /// The registered webhook works, and would not under these settings.
    Failing,
    /// They work, or there is no working webhook that they could break.
    Passed,
}

/// Answers another replica's preflight. That tells callers only what they sent, so it needs no secret.
pub fn answer(hook: Hook<'_>, certificates: Option<&ClientCertificates>) -> Option<Answer> {
    let Hook::Probe(nonce) = hook else { return None };
    if !nonce.starts_with(NONCE_PREFIX) {
        return None;
    }
    let chain = certificates.into_iter().flat_map(|chain| chain.0.iter());
    let chain: Vec<_> = chain.map(|certificate| BASE64_STANDARD.encode(certificate)).collect();
    Some(Refusal::Malformed(format!("{}{SHOWN}{}", probe::reached_by(nonce), chain.join(","))).into())
}

impl Replica {
    /// Returns once the preflight has passed, or this replica has had to lead without it.
    pub(super) async fn run_preflight(&self) {
        let mut backoff = BACKOFF;
        let mut last_reached = Instant::now();
        let mut failures = 0;
        while *self.preflight.lock() != Preflight::Passed {
            let Err(cause) = self.try_settings(failures).await else { break };
            failures += 1;
            let is_reached = matches!(probe::registered(&self.context.home).await, Ok(Outcome::Reached(_)));
            let preflight = *self.preflight.lock();
            if is_reached {
                last_reached = Instant::now();
                tracing::warn!("not ready, since the webhook works and would not with this replica: {cause}");
                if preflight == Preflight::Unknown {
                    *self.preflight.lock() = Preflight::Failing;
                }
            } else if last_reached.elapsed()
                >= if preflight == Preflight::Failing { DEFER_FOR } else { UNREACHABLE_AFTER }
            {
                tracing::warn!("going on, since the registered webhook does not work either: {cause}");
                break;
            }
            backoff.wait().await;
        }
        *self.preflight.lock() = Preflight::Passed;
    }

    async fn try_settings(&self, failures: u32) -> Result<(), String> {
        let context = &self.context;
        let Some(registered) = Registered::read(&context.home).await.map_err(|error| error.to_string())? else {
            return Ok(());
        };
        if !contains_all(&registered.ca_bundle, &context.certificates.authorities()) {
            return Err("the API server does not trust the authority of its certificate yet".into());
        }
        // The leader may have added the authority a moment ago.
        if failures > 0 {
            sleep(LOADED_WITHIN).await;
        }
        let tls = context.certificates.tls();
        if registered.endpoint == context.endpoint && !tls.requires_client_certificate() {
            return Ok(());
        }
        let message = self.probe_own_endpoint(&registered).await?;
        if !tls.requires_client_certificate() {
            return Ok(());
        }
        let Some((_, shown)) = message.split_once(SHOWN) else {
            return self.check_leader_requires_certificate(&registered).await;
        };
        let chain: Vec<_> = shown.split(',').filter_map(|text| BASE64_STANDARD.decode(text).ok()).collect();
        let chain: Vec<_> = chain.into_iter().filter(|der| !der.is_empty()).map(CertificateDer::from).collect();
        tls.verify_client(&chain).map_err(|error| format!("the API server does not meet --client-ca: {error}"))
    }

    /// Release 0.1.0 does not say what it was shown. But if it requires a certificate, the API server has one.
    async fn check_leader_requires_certificate(&self, registered: &Registered) -> Result<(), String> {
        let leader = self.forwarder().ok_or("there is no leader to compare with")?.leader;
        let host = registered.endpoint.host(&self.context.home.namespace);
        match wants_client_certificate(leader, &host, &registered.ca_bundle).await {
            Ok(true) => Ok(()),
            Ok(false) => Err("--client-ca cannot be tried out on 0.1.0; upgrade without it first".into()),
            Err(error) => Err(format!("cannot reach the leader: {error}")),
        }
    }

    /// Gives the message with which a replica answered.
    async fn probe_own_endpoint(&self, registered: &Registered) -> Result<String, String> {
        let (home, endpoint) = (&self.context.home, &self.context.endpoint);
        let nonce = format!("{NONCE_PREFIX}{}", random_token());
        let client = ClientConfig { home, endpoint, secret: registered.secret(), ca_bundle: &registered.ca_bundle };
        let probed = async {
            home.cluster.apply::<Stored>(home::VALIDATING_PREFLIGHT, &preflight_configuration(&client, &nonce)).await?;
            let written = Instant::now();
            loop {
                sleep(TICK * 2).await;
                let outcome = probe::preflight(home, &nonce).await?;
                if outcome != Outcome::Missed || written.elapsed() >= LOADED_WITHIN {
                    return Ok::<_, Error>(outcome);
                }
            }
        };
        let outcome = probed.await;
        if let Err(error) = home.cluster.delete(home::VALIDATING_PREFLIGHT).await {
            tracing::warn!(%error, "cannot delete the webhook of the preflight");
        }
        match outcome {
            Ok(Outcome::Reached(message)) => Ok(message),
            Ok(Outcome::Missed) => Err("another replica was trying its settings at the same time".into()),
            Err(error) => Err(error.to_string().replace(registered.secret(), "SECRET")),
        }
    }
}
