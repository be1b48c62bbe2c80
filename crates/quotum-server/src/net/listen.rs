//! The two listeners, and the bounds on what a caller can make them hold.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;

use super::tls::{REPLICA_NAME, Tls};
use crate::Error;

/// An API server runs at most 600 requests at once by default.
const MAX_REVIEW_CONNECTIONS: usize = 2048;
const MAX_METRICS_CONNECTIONS: usize = 64;
/// An update carries two objects, and the API server takes 3 MiB for each.
const MAX_BODY: u32 = 8 << 20;
/// Larger bodies share [`BODY_BUDGET`].
const SMALL_BODY: u32 = 32 << 10;
const MAX_BUFFER: usize = 32 << 10;
static BODY_BUDGET: Semaphore = Semaphore::const_new(32 << 20);
/// For a handshake, a body, and the first request of a connection.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never writes to one that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// Proven by its certificate.
    Replica,
    Other,
}

pub async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map(|(local, listener)| (listener, local)).map_err(|source| Error::Listen { address, source })
}

pub async fn serve_tls<H, F>(listener: TcpListener, tls: watch::Receiver<Arc<Tls>>, handle: H)
where
    H: Fn(Caller, Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response<Bytes>> + Send,
{
    accept(listener, MAX_REVIEW_CONNECTIONS, move |stream| {
        let (tls, handle) = (tls.borrow().clone(), handle.clone());
        async move {
            let handshake = async {
                let start = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await?;
                let (caller, config) = match start.client_hello().server_name() {
                    Some(REPLICA_NAME) => (Caller::Replica, &tls.for_replicas),
                    _ => (Caller::Other, &tls.for_callers),
                };
                io::Result::Ok((caller, start.into_stream(config.clone()).await?))
            };
            match timeout(READ_TIMEOUT, handshake).await.unwrap_or_else(|late| Err(late.into())) {
                Ok((caller, stream)) => converse(stream, IDLE_TIMEOUT, |request| handle(caller, request)).await,
                Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
            }
        }
    })
    .await;
}

pub async fn serve_plain(
    listener: TcpListener,
    handle: impl Fn(&str) -> Response<Bytes> + Clone + Send + Sync + 'static,
) {
    accept(listener, MAX_METRICS_CONNECTIONS, move |stream| {
        let handle = handle.clone();
        converse(stream, READ_TIMEOUT, move |request| std::future::ready(handle(request.uri().path())))
    })
    .await;
}

async fn accept<F>(listener: TcpListener, limit: usize, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(limit));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        match listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => {
                let connection = serve(stream);
                tokio::spawn(async move {
                    connection.await;
                    drop(slot);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    idle: Duration,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response<Bytes>>,
{
    let service = service_fn(move |request| {
        let response = handle(request);
        async { Ok::<_, Infallible>(response.await.map(Full::new)) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(idle).max_buf_size(MAX_BUFFER).auto_date_header(false);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "a connection ended");
    }
}

/// Reads a whole body. Keep the permit for as long as the bytes.
pub async fn read_body(body: Incoming) -> Result<(Bytes, Option<SemaphorePermit<'static>>), &'static str> {
    const TOO_LARGE: &str = "the body is larger than 8 MiB, or was cut short";
    let announced = body.size_hint().exact().unwrap_or(MAX_BODY.into());
    let size = u32::try_from(announced).ok().filter(|size| *size <= MAX_BODY).ok_or(TOO_LARGE)?;
    let read = async {
        let permit = if size > SMALL_BODY { BODY_BUDGET.acquire_many(size).await.ok() } else { None };
        let collected = Limited::new(body, size as usize).collect().await.map_err(|_| TOO_LARGE)?;
        Ok((collected.to_bytes(), permit))
    };
    timeout(READ_TIMEOUT, read).await.unwrap_or(Err("the body did not arrive in time"))
}

pub fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
    response
}

pub fn plain(status: StatusCode) -> Response<Bytes> {
    respond(status, "text/plain", format!("{status}\n"))
}
