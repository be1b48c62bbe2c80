//! One process of `quotum serve`: it campaigns for the Lease, and answers reviews or passes them to whoever holds it.

mod campaign;
mod preflight;
mod requests;
mod scrape;

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::context::Context;
use crate::leader::Term;
use crate::net::forward::Forwarder;
use preflight::Preflight;

/// A new follower calls this path. It may be replacing one that crashed, so the leader changes the secret.
const STARTED: &str = "/started";
/// A follower posts its [`Heartbeat`](crate::leader::Heartbeat) here.
const HEARTBEAT: &str = "/heartbeat";

/// A replica's part in the election, and the requests that it is answering.
pub struct Replica {
    pub context: Arc<Context>,
    pub role: watch::Sender<Role>,
    /// Each request that is being answered holds a receiver.
    pub in_flight: watch::Sender<()>,
    preflight: Mutex<Preflight>,
    /// The leader has said that it gave up the Lease.
    lease_released: Notify,
    /// The last few secrets that a leader has accepted, newest first. They tell the API server's new connections from
    /// strangers' before a body is read.
    answered_secrets: Mutex<Vec<String>>,
}

/// Who answers the reviews that reach this replica.
#[derive(Clone)]
pub enum Role {
    Waiting,
    Following(Arc<Forwarder>),
    Leading(Arc<Term>),
}

impl Replica {
    /// It holds reviews until [`Replica::take_part`] has found a leader.
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            context,
            role: watch::Sender::new(Role::Waiting),
            in_flight: watch::Sender::new(()),
            preflight: Mutex::new(Preflight::Unknown),
            lease_released: Notify::new(),
            answered_secrets: Mutex::default(),
        }
    }

    /// The term, while this replica leads.
    pub fn term(&self) -> Option<Arc<Term>> {
        match &*self.role.borrow() {
            Role::Leading(term) => Some(term.clone()),
            _ => None,
        }
    }

    fn forwarder(&self) -> Option<Arc<Forwarder>> {
        match &*self.role.borrow() {
            Role::Following(forwarder) => Some(forwarder.clone()),
            _ => None,
        }
    }

    async fn forward(&self, forwarder: &Forwarder, path: &str, body: Bytes) -> Result<Response<Bytes>, String> {
        let tls = self.context.certificates.tls().to_leader.clone();
        let response = forwarder.send(tls, path, body).await.map_err(|error| error.to_string())?;
        if response.status().is_server_error() { Err(response.status().to_string()) } else { Ok(response) }
    }
}
