//! Leading, or following and being ready to lead.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::json;
use tokio::time::{sleep, sleep_until, timeout};

use super::preflight::Preflight;
use super::{HEARTBEAT, Replica, Role, STARTED};
use crate::election::{Candidate, Record};
use crate::leader::{Heartbeat, HeartbeatReply, Standby, Term};
use crate::lease::{self, Holder, Lease};
use crate::ledger::Handover;
use crate::net::forward::Forwarder;
use crate::timing::TICK;
use crate::webhook::secret::random_token;
use crate::{clock, home};

const POLL_LEASE: Duration = Duration::from_millis(500);
/// A replica that is not ready leaves a free Lease for this long to one that is.
const YIELD: Duration = Duration::from_secs(1);

impl Replica {
    /// Leads or follows. Returns when `quotum uninstall` has run, or the enforcer's namespace is being deleted.
    pub async fn take_part(&self) {
        let namespace_deleted = async {
            while !self.namespace_is_deleted() {
                sleep(TICK * 4).await;
            }
        };
        tokio::select! {
            () = self.campaign() => {}
            () = namespace_deleted => {}
            () = async { tokio::join!(self.send_heartbeats(), self.run_preflight()).0 } => {}
        }
        self.role.send_replace(Role::Waiting);
        self.context.cache.state.lock().ledger.end_term();
    }

    /// Whether the enforcer's namespace is terminating or gone.
    pub fn namespace_is_deleted(&self) -> bool {
        self.context.cache.state.lock().directory.is_deleted(&self.context.home.namespace)
    }

    /// After an uninstall, waits until a replica that was started later has taken the Lease.
    pub async fn wait_for_reinstall(&self) {
        loop {
            sleep(POLL_LEASE).await;
            if let Ok(Some(Lease { leader: Some(leader), .. })) = lease::read(&self.context.home).await
                && leader != self.context.address
                && !self.namespace_is_deleted()
            {
                return;
            }
        }
    }

    async fn campaign(&self) {
        let mut candidate = Candidate::default();
        let mut was_installed = false;
        let mut free_since = None;
        loop {
            let lease = match lease::read(&self.context.home).await {
                Ok(lease) => lease,
                Err(error) => {
                    tracing::warn!(%error, "cannot read the lease");
                    candidate.interrupt();
                    sleep(POLL_LEASE).await;
                    continue;
                }
            };
            if !lease.as_ref().is_some_and(Lease::says_uninstalled) {
                was_installed = true;
            } else if was_installed {
                return;
            }
            let record = lease.as_ref().map(|lease| &lease.record);
            let mut pause = POLL_LEASE;
            if let Some(handover) = candidate.observe(record, clock::now()) {
                let free_for = free_since.get_or_insert_with(Instant::now).elapsed();
                if self.may_lead(free_for) && self.lead(record, handover).await {
                    candidate.won();
                    free_since = None;
                    continue;
                }
                // Reviews are being held until it is known who has taken it.
                if free_for < YIELD * 2 {
                    pause = TICK / 2;
                }
            } else {
                free_since = None;
                if let Some(leader) = lease.and_then(|lease| lease.leader) {
                    self.follow(leader);
                }
            }
            timeout(pause, self.lease_released.notified()).await.ok();
        }
    }

    fn standby(&self) -> Standby {
        let preflight = *self.preflight.lock();
        if self.context.stopping.is_cancelled() || preflight == Preflight::Failing {
            Standby::Unfit
        } else if preflight == Preflight::Passed && self.context.cache.state.lock().is_warm() {
            Standby::Ready
        } else {
            Standby::Starting
        }
    }

    fn may_lead(&self, lease_free_for: Duration) -> bool {
        match self.standby() {
            Standby::Ready => true,
            Standby::Starting => lease_free_for >= YIELD,
            Standby::Unfit => false,
        }
    }

    /// Tries to take the Lease from the revision `record`. Returns whether this replica led for a term.
    async fn lead(&self, record: Option<&Record>, handover: Handover) -> bool {
        let context = &self.context;
        let holder = Holder { identity: format!("{}_{}", context.address, random_token()), address: context.address };
        let version = record.map(|record| record.version.as_str());
        let version = match lease::write(&context.home, version, Some(&holder), &handover).await {
            Ok(version) => version,
            Err(error) => {
                if !home::is_conflict(&error) {
                    tracing::warn!(%error, "cannot take the lease");
                    sleep(POLL_LEASE).await;
                }
                return false;
            }
        };
        tracing::info!(released = record.is_none_or(|record| record.holder.is_none()), "leading");
        *self.preflight.lock() = Preflight::Passed;
        context.cache.begin_term(handover);
        let term = Arc::new(Term::new(context.clone()));
        self.role.send_replace(Role::Leading(term.clone()));
        term.run(&holder, version).await;
        self.role.send_replace(Role::Waiting);
        tracing::info!("no longer leading");
        true
    }

    fn follow(&self, leader: SocketAddr) {
        if self.forwarder().is_none_or(|forwarder| forwarder.leader != leader) {
            tracing::info!(%leader, "following");
            self.role.send_replace(Role::Following(Arc::new(Forwarder::new(leader))));
        }
    }

    /// Keeps whoever leads informed, and becomes ready once it could take over. Never returns.
    async fn send_heartbeats(&self) {
        let mut roles = self.role.subscribe();
        loop {
            let next = tokio::time::Instant::now() + Heartbeat::EVERY;
            roles.mark_unchanged();
            let exchange = async {
                if let Some(forwarder) = self.forwarder() {
                    self.greet(&forwarder).await;
                    timeout(Heartbeat::EVERY * 4, self.send_heartbeat(&forwarder)).await.ok();
                }
                sleep_until(next).await;
            };
            tokio::select! {
                () = exchange => {}
                _ = roles.changed() => {}
            }
        }
    }

    async fn greet(&self, forwarder: &Forwarder) {
        let (ready, leader) = (&self.context.ready, forwarder.leader);
        if ready.load(Ordering::Relaxed) || self.standby() != Standby::Ready {
            return;
        }
        match timeout(POLL_LEASE * 2, self.forward(forwarder, STARTED, Bytes::new())).await {
            Ok(Ok(_)) => ready.store(true, Ordering::Relaxed),
            Ok(Err(error)) => tracing::info!(%leader, error, "waiting for the leader"),
            Err(_) => tracing::warn!(%leader, "the leader does not answer; replicas must be able to reach each other"),
        }
    }

    async fn send_heartbeat(&self, forwarder: &Forwarder) {
        let certificates = &self.context.certificates;
        let heartbeat =
            Heartbeat { standby: self.standby(), host: self.context.host(), authorities: certificates.authorities() };
        let response = self.forward(forwarder, HEARTBEAT, json!(heartbeat).to_string().into()).await;
        let Some(reply) = response.ok().and_then(|r| serde_json::from_slice::<HeartbeatReply>(r.body()).ok()) else {
            return;
        };
        certificates.set_peer_hosts(reply.hosts);
        if reply.has_released {
            self.lease_released.notify_one();
        }
    }
}
