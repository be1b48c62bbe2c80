//! The two listeners, and the bounds on what a caller can make them hold.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::pki_types::CertificateDer;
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
/// Larger bodies share a budget of bytes. Strangers have their own, so that they cannot use up the API server's.
const SMALL_BODY: u32 = 32 << 10;
const MAX_BUFFER: usize = 32 << 10;
static BODY_BUDGET: Semaphore = Semaphore::const_new(32 << 20);
static STRANGERS_BUDGET: Semaphore = Semaphore::const_new(16 << 20);
/// For a handshake or a body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never writes to one that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(100);

/// The chain that a caller showed, as an extension of each of its requests. Only `--client-ca` has it verified.
#[derive(Clone)]
pub struct ClientCertificates(pub Arc<[CertificateDer<'static>]>);

/// What is known of whoever has connected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// Proven by its certificate.
    Replica,
    /// Has shown that it knows the secret path.
    Known,
    Stranger,
}

/// The usual soft limit of 1,024 files is below the limit on connections.
pub fn allow_enough_files() {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(2 * MAX_REVIEW_CONNECTIONS as u64));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, ..limit }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Gives the address too, since `address` may leave the port open.
pub async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map(|(local, listener)| (listener, local)).map_err(|source| Error::Listen { address, source })
}

/// Serves reviews and other replicas for ever.
pub async fn serve_tls<H, F>(listener: TcpListener, tls: watch::Receiver<Arc<Tls>>, handle: H)
where
    H: Fn(Caller, Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response<Bytes>> + Send,
{
    accept(listener, MAX_REVIEW_CONNECTIONS, move |stream, answered| {
        let (tls, handle) = (tls.borrow().clone(), handle.clone());
        async move {
            let handshake = async {
                let start = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await?;
                let is_replica = start.client_hello().server_name() == Some(REPLICA_NAME);
                let config = if is_replica { &tls.for_replicas } else { &tls.for_callers };
                io::Result::Ok((is_replica, start.into_stream(config.clone()).await?))
            };
            let (is_replica, stream) =
                match timeout(READ_TIMEOUT, handshake).await.unwrap_or_else(|late| Err(late.into())) {
                    Ok(shaken) => shaken,
                    Err(error) => return tracing::debug!(%error, "a TLS handshake failed"),
                };
            let chain = stream.get_ref().1.peer_certificates().map(|chain| ClientCertificates(chain.into()));
            converse(stream, IDLE_TIMEOUT, |request| async {
                let mut request = request;
                if let (Some(chain), false) = (&chain, is_replica) {
                    request.extensions_mut().insert(chain.clone());
                }
                let caller = match (is_replica, answered.load(Ordering::Relaxed)) {
                    (true, _) => Caller::Replica,
                    (false, true) => Caller::Known,
                    (false, false) => Caller::Stranger,
                };
                let response = handle(caller, request).await;
                answered.fetch_or(response.status().is_success(), Ordering::Relaxed);
                response.map(Full::new)
            })
            .await;
        }
    })
    .await;
}

/// Serves metrics and health for ever. `handle` takes the path.
pub async fn serve_plain<B>(listener: TcpListener, handle: impl Fn(&str) -> Response<B> + Clone + Send + Sync + 'static)
where
    B: Body<Data = Bytes, Error = Infallible> + Send + 'static,
{
    accept(listener, MAX_METRICS_CONNECTIONS, move |stream, _| {
        let handle = handle.clone();
        converse(stream, READ_TIMEOUT, move |request| std::future::ready(handle(request.uri().path())))
    })
    .await;
}

/// Serves up to `limit` connections. One whose flag has not been set gives way when half as many have come after it,
/// so that idle strangers cannot keep the API server or the kubelet out.
async fn accept<F>(listener: TcpListener, limit: usize, serve: impl Fn(TcpStream, Arc<AtomicBool>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(limit));
    let mut newest = VecDeque::new();
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let stream = match listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let answered = Arc::new(AtomicBool::new(false));
        // Boxed, since a handle keeps its task's memory.
        let connection = Box::pin(serve(stream, answered.clone()));
        let task = tokio::spawn(async move {
            connection.await;
            drop(slot);
        });
        newest.push_back((task, answered));
        if newest.len() > limit / 2
            && let Some((task, answered)) = newest.pop_front()
            && !answered.load(Ordering::Relaxed)
        {
            task.abort();
        }
    }
}

async fn converse<F, B>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    idle: Duration,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response<B>>,
    B: Body<Data = Bytes, Error = Infallible> + 'static,
{
    let service = service_fn(move |request| {
        let response = handle(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(idle).max_buf_size(MAX_BUFFER).auto_date_header(false);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "a connection ended");
    }
}

/// Reads a whole body. Keep the permit for as long as the bytes.
pub async fn read_body(
    mut body: Incoming,
    caller: Caller,
) -> Result<(Bytes, Option<SemaphorePermit<'static>>), &'static str> {
    let announced = body.size_hint().exact().unwrap_or(MAX_BODY.into());
    let budget = if caller == Caller::Stranger { &STRANGERS_BUDGET } else { &BODY_BUDGET };
    let read = async {
        if let Some(size) = u32::try_from(announced).ok().filter(|size| *size <= MAX_BODY) {
            let permit = if size > SMALL_BODY { budget.acquire_many(size).await.ok() } else { None };
            if let Ok(collected) = Limited::new(&mut body, size as usize).collect().await {
                return Ok((collected.to_bytes(), permit));
            }
        }
        // A caller that is still sending would see a reset, not the refusal.
        while let Some(Ok(_)) = body.frame().await {}
        Err("the body is larger than 8 MiB, or was cut short")
    };
    timeout(READ_TIMEOUT, read).await.unwrap_or(Err("the body did not arrive in time"))
}

/// A response with any body.
pub fn respond<B>(status: StatusCode, content_type: &'static str, body: B) -> Response<B> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
    response
}

/// Has the connection closed after this response.
pub fn last_on_its_connection(mut response: Response<Bytes>) -> Response<Bytes> {
    response.headers_mut().insert(header::CONNECTION, header::HeaderValue::from_static("close"));
    response
}

/// A response that says only its status.
pub fn plain(status: StatusCode) -> Response<Bytes> {
    respond(status, "text/plain", format!("{status}\n").into())
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn echoes(stream: &mut TcpStream) -> bool {
        stream.write_u8(1).await.is_ok() && stream.read_u8().await.is_ok()
    }

    #[tokio::test]
    async fn idle_strangers_give_way_and_a_caller_that_was_answered_stays() {
        let (listener, address) = bind(([127, 0, 0, 1], 0).into()).await.unwrap();
        tokio::spawn(accept(listener, 4, |mut stream, answered| async move {
            while let Ok(byte) = stream.read_u8().await {
                answered.store(true, Ordering::Relaxed);
                stream.write_u8(byte).await.unwrap();
            }
        }));
        let connect = async || TcpStream::connect(address).await.unwrap();
        let exchange = async {
            let mut known = connect().await;
            assert!(echoes(&mut known).await);
            let mut idle = futures::future::join_all((0..10).map(|_| connect())).await;
            assert!(echoes(&mut connect().await).await && echoes(&mut known).await);
            assert!(!echoes(&mut idle[0]).await);
        };
        timeout(Duration::from_mins(1), exchange).await.unwrap();
    }
}
