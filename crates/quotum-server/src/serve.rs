//! Starts a replica, and stops it without dropping a review.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use quotum_cluster::Cluster;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::cache::Cache;
use crate::context::Context;
use crate::metrics::Metrics;
use crate::net::certificates::Certificates;
use crate::net::listen;
use crate::replica::{Replica, Role};
use crate::{Endpoint, Error, Settings, install, uninstall};

/// The longest that a leader which is told to stop goes on, while the only other replicas are still listing.
const WAIT_FOR_SUCCESSOR: Duration = Duration::from_secs(20);
/// The longest that a leader may take to hand over.
const HAND_OVER: Duration = Duration::from_secs(6);
/// How long a stopping replica goes on forwarding, until API servers have heard that it left the Service.
const LINGER: Duration = Duration::from_secs(3);
/// For the reviews that it still holds then, and for their answers to be sent.
const FINISH: Duration = Duration::from_secs(8);
const FLUSH: Duration = Duration::from_millis(100);

/// How [`serve`] ended, if not with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    /// It ran until it was told to stop.
    UntilStopped,
    /// The API server enforces cluster quotas itself. Nothing was changed.
    NotOnOpenShift,
}

/// Enforces cluster quotas until `stop` resolves.
pub async fn serve(cluster: Cluster, settings: Settings, stop: impl Future<Output = ()>) -> Result<Served, Error> {
    if install::is_openshift(&cluster).await? {
        return Ok(Served::NotOnOpenShift);
    }
    listen::allow_enough_files();
    let (reviews, listening) = listen::bind(settings.listen).await?;
    let (health, health_address) = listen::bind(settings.metrics_listen).await?;
    let ip = match settings.advertise_ip {
        Some(ip) => ip,
        None if listening.ip().is_unspecified() => route_to(cluster.server()).map_err(Error::Advertise)?,
        None => listening.ip(),
    };
    let address = SocketAddr::new(ip, listening.port());
    let own_url = || Endpoint::Url(format!("https://{address}").parse().expect("an address makes a URL"));
    let endpoint = settings.endpoint.clone().unwrap_or_else(own_url);
    let host = endpoint.host(&settings.namespace);

    let home = install::install(cluster, &settings).await?;
    let metrics = Arc::new(Metrics::default());
    let context = Arc::new(Context {
        certificates: Certificates::load(&home, &settings, host.clone()).await?,
        cache: Arc::new(Cache::new(home.clone(), metrics.clone())),
        home,
        mode: settings.mode,
        allows_leaving: settings.allows_leaving,
        endpoint,
        address,
        metrics,
        ready: AtomicBool::new(false),
        stopping: CancellationToken::new(),
    });
    let replica = Arc::new(Replica::new(context.clone()));
    tracing::info!(%listening, metrics = %health_address, webhook = host, mode = ?settings.mode, "started");

    let (for_reviews, for_health) = (replica.clone(), replica.clone());
    let handle = move |caller, request| for_reviews.clone().handle(caller, request);
    let mut cache = tokio::task::JoinSet::new();
    cache.spawn(context.cache.clone().run());
    tokio::select! {
        () = listen::serve_tls(reviews, context.certificates.subscribe(), handle) => {}
        () = listen::serve_plain(health, move |path| for_health.handle_health(path)) => {}
        () = take_part_while_installed(&replica, &settings) => {}
        () = leave(&replica, stop) => {}
        Some(Err(error)) = cache.join_next() => return Err(Error::Cache(error)),
    }
    Ok(Served::UntilStopped)
}

/// Never returns, since a Deployment would only start the replica again, and with it the webhooks.
async fn take_part_while_installed(replica: &Replica, settings: &Settings) {
    let Context { home, certificates, .. } = &*replica.context;
    loop {
        tokio::select! {
            () = replica.take_part() => {}
            () = install::follow_owner(home, settings) => {}
            () = certificates.keep_current(home, settings) => {}
        }
        if replica.namespace_is_deleted()
            && let Err(error) = uninstall::leave_with_namespace(home).await
        {
            tracing::warn!(error = &error as &dyn std::error::Error, "cannot clean up");
        }
        // It stays ready, so that a rollout of its Deployment can go on.
        tracing::warn!("quotum was uninstalled; nothing is enforced until a replica is restarted");
        replica.wait_for_reinstall().await;
    }
}

/// Returns when `stop` has resolved, and the replica can end without a request failing.
async fn leave(replica: &Replica, stop: impl Future<Output = ()>) {
    stop.await;
    if let Some(term) = replica.term() {
        timeout(WAIT_FOR_SUCCESSOR, term.wait_for_successor()).await.ok();
    }
    replica.context.stopping.cancel();
    let mut roles = replica.role.subscribe();
    if timeout(HAND_OVER, roles.wait_for(|role| !matches!(role, Role::Leading(_)))).await.is_err() {
        tracing::warn!("could not release the lease");
    }
    sleep(LINGER).await;
    timeout(FINISH, replica.in_flight.closed()).await.ok();
    sleep(FLUSH).await;
}

/// The local address that packets to `server` leave from. Connecting a UDP socket sends nothing.
fn route_to(server: &str) -> std::io::Result<IpAddr> {
    let url: http::Uri = server.parse().map_err(std::io::Error::other)?;
    let target = (url.host().unwrap_or_default().trim_matches(['[', ']']), url.port_u16().unwrap_or(443));
    let connect =
        |any| UdpSocket::bind(any).and_then(|socket| socket.connect(target).and_then(|()| socket.local_addr()));
    connect("0.0.0.0:0").or_else(|_| connect("[::]:0")).map(|local| local.ip())
}

#[test]
fn the_route_to_a_local_api_server_is_loopback() {
    assert_eq!(route_to("https://127.0.0.1:6443").unwrap(), IpAddr::from([127, 0, 0, 1]));
}
