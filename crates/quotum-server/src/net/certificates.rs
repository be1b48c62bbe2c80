//! Keeps a replica's certificates current. It shows a new one only once the API server trusts that one's authority.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::authority::{Authorities, Credential};
use super::tls::{Source, Tls, certificates};
use crate::home::Home;
use crate::webhook::registered::Registered;
use crate::{Error, Settings};

const RELOAD_EVERY: Duration = Duration::from_secs(5);

/// The certificates in use, and those that are about to be.
pub struct Certificates {
    tls: watch::Sender<Arc<Tls>>,
    /// What was loaded last. Callers may still be shown an earlier certificate.
    source: Mutex<Source>,
    /// The names under which other replicas have the API server call, or will once they lead.
    peer_hosts: Mutex<Vec<String>>,
}

impl Certificates {
    /// `host` is the name under which the API server calls by this replica's settings.
    pub async fn load(home: &Home, settings: &Settings, host: String) -> Result<Self, Error> {
        let peer_hosts = Vec::from_iter(registered(home).await?.map(|found| found.endpoint.host(&home.namespace)));
        let source = load_source(home, settings, &host, &peer_hosts).await?;
        let tls = watch::Sender::new(Arc::new(Tls::build(&source)?));
        Ok(Self { tls, source: source.into(), peer_hosts: peer_hosts.into() })
    }

    /// What new connections use now.
    pub fn tls(&self) -> Arc<Tls> {
        self.tls.borrow().clone()
    }

    /// Follows what new connections use.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Tls>> {
        self.tls.subscribe()
    }

    /// What the API server must trust, for the certificate that is shown and for the next. Each is one in PEM.
    pub fn authorities(&self) -> Vec<String> {
        split_bundle(&format!("{}\n{}", self.tls().ca_bundle, self.source.lock().ca_bundle()))
    }

    /// The next certificate that `serve` makes will be valid for these names too.
    pub fn set_peer_hosts(&self, hosts: Vec<String>) {
        *self.peer_hosts.lock() = hosts;
    }

    /// Follows the Secret and the operator's files for ever. A bad certificate leaves the last good one in use.
    pub async fn keep_current(&self, home: &Home, settings: &Settings) {
        let mut was_trusted = false;
        loop {
            if let Err(error) = self.reload(home, settings, &mut was_trusted).await {
                tracing::warn!(error = &error as &dyn std::error::Error, "keeping the old certificates");
            }
            tokio::time::sleep(RELOAD_EVERY).await;
        }
    }

    /// `was_trusted` says that the last reload found the new authority registered, so API servers have it by now.
    async fn reload(&self, home: &Home, settings: &Settings, was_trusted: &mut bool) -> Result<(), Error> {
        let (last, current, peer_hosts) = (self.source.lock().clone(), self.tls(), self.peer_hosts.lock().clone());
        let source = load_source(home, settings, &last.hosts[0], &peer_hosts).await?;
        if source == last && current.ca_bundle == source.ca_bundle() {
            return Ok(());
        }
        let mut next = Tls::build(&source)?;
        let needed = split_bundle(source.ca_bundle());
        let mut must_wait = false;
        if !contains_all(&current.ca_bundle, &needed)
            && let Some(Registered { ca_bundle, .. }) = registered(home).await?
        {
            let is_trusted = contains_all(&ca_bundle, &needed);
            let current_works = contains_all(&ca_bundle, &split_bundle(&current.ca_bundle));
            must_wait = current_works && !(is_trusted && *was_trusted);
            *was_trusted = is_trusted && must_wait;
        }
        if must_wait {
            (next.for_callers, next.ca_bundle) = (current.for_callers.clone(), current.ca_bundle.clone());
        } else {
            tracing::info!("the certificates have changed");
        }
        *self.source.lock() = source;
        self.tls.send_replace(Arc::new(next));
        Ok(())
    }
}

async fn registered(home: &Home) -> Result<Option<Registered>, Error> {
    Registered::read(home).await.map_err(Error::step("read the webhook configuration"))
}

async fn load_source(home: &Home, settings: &Settings, host: &str, peer_hosts: &[String]) -> Result<Source, Error> {
    let read = |path: &Path| std::fs::read_to_string(path).map_err(Error::certificate(path.display().to_string()));
    let own = match &settings.certificate {
        Some(files) => {
            Some((Credential { chain: read(&files.chain)?, key: read(&files.key)? }, read(&files.authority)?))
        }
        None => None,
    };
    let client_ca = settings.client_ca.as_deref().map(read).transpose()?;
    let mut hosts = vec![host.to_owned()];
    hosts.extend(peer_hosts.iter().filter(|peer| *peer != host).cloned());
    let now = Timestamp::now();
    let authorities = Authorities::load(home, now).await?;
    Ok(Source { signer: authorities.signer(now).clone(), shared_bundle: authorities.bundle(), own, client_ca, hosts })
}

/// Each certificate of a PEM bundle, written in one way so that equal ones compare equal.
pub fn split_bundle(bundle: &str) -> Vec<String> {
    /// These many bytes make a line of 64 characters.
    const LINE: usize = 48;
    let mut found = Vec::new();
    for certificate in certificates(bundle).unwrap_or_default() {
        let lines: Vec<_> = certificate.chunks(LINE).map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
        found.push(format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n")));
    }
    found
}

/// Whether a PEM bundle has each of these certificates, which [`split_bundle`] gave.
pub fn contains_all(bundle: &str, authorities: &[String]) -> bool {
    let trusted = split_bundle(bundle);
    authorities.iter().all(|authority| trusted.contains(authority))
}
