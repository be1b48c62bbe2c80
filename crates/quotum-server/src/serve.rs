//! Starts a replica, and stops it without dropping a review.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use quotum_cluster::Cluster;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::net::listen;
use crate::net::tls::Tls;
use crate::replica::{Replica, Role};
use crate::{Endpoint, Error, Settings, install};

/// The longest that a leader may take to hand over.
const HAND_OVER: Duration = Duration::from_secs(6);
/// How long a stopping replica goes on forwarding, until API servers have heard that it left the Service.
const LINGER: Duration = Duration::from_secs(3);
/// For the reviews that it still holds then, and for their answers to be sent.
const FINISH: Duration = Duration::from_secs(8);
const FLUSH: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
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
    let replica = Arc::new(Replica {
        tls: watch::Sender::new(Arc::new(Tls::load(&home, &settings, &host).await?)),
        home,
        mode: settings.mode,
        endpoint,
        address,
        metrics: Metrics::default(),
        role: watch::Sender::new(Role::Waiting),
        ready: AtomicBool::new(false),
        stopping: CancellationToken::new(),
        answered_secrets: Mutex::default(),
        in_flight: watch::Sender::new(()),
    });
    tracing::info!(%listening, metrics = %health_address, webhook = host, mode = ?settings.mode, "started");

    let (for_reviews, for_health) = (replica.clone(), replica.clone());
    let handle = move |caller, request| for_reviews.clone().handle(caller, request);
    let take_part = async {
        tokio::select! {
            () = replica.campaign() => {}
            () = install::follow_owner(&replica.home, &settings) => {}
            () = Tls::keep_current(&replica.tls, &replica.home, &settings, &host) => {}
        }
        // Ending would only make a Deployment start this replica again, and with it the webhooks.
        tracing::warn!("quotum was uninstalled; this replica enforces nothing until it is restarted");
        replica.ready.store(false, Ordering::Relaxed);
        replica.role.send_replace(Role::Waiting);
        replica.stopping.cancelled().await;
    };
    let leave = async {
        stop.await;
        replica.stopping.cancel();
        let mut roles = replica.role.subscribe();
        if timeout(HAND_OVER, roles.wait_for(|role| !matches!(role, Role::Leading(_)))).await.is_err() {
            tracing::warn!("could not release the lease");
        }
        sleep(LINGER).await;
        timeout(FINISH, replica.in_flight.closed()).await.ok();
        sleep(FLUSH).await;
    };
    tokio::select! {
        () = listen::serve_tls(reviews, replica.tls.subscribe(), handle) => {}
        () = listen::serve_plain(health, move |path| for_health.handle_health(path)) => {}
        () = take_part => {}
        () = leave => {}
    }
    Ok(Served::UntilStopped)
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
