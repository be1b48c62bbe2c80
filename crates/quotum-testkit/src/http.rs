//! HTTP/1.1 to one port of loopback or of a node, over kept connections. It never retries a request that may have been sent.

use std::error::Error;
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Runtime;
use tokio_rustls::TlsConnector;

use crate::isolation::Network;

const TIMEOUT: Duration = Duration::from_mins(2);

type Connection = SendRequest<Full<Bytes>>;
type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The runtime that carries every blocking call here. Benchmarks may spawn on it too.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    &RUNTIME
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
pub(crate) fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// An answer. When none came, `code` is 0 and the body says why.
#[derive(Clone)]
pub struct Reply {
    /// The HTTP status code.
    pub code: u16,
    /// All of the body.
    pub body: Bytes,
    /// The texts of the `Warning` headers.
    pub warnings: Vec<String>,
    /// Whether the server asked to close the connection.
    pub closes_connection: bool,
}

impl Reply {
    /// Whether the code is a success.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The body of a request that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.is_ok(), "{self:?}");
        self.json()
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// A refusal's `Status.message`, or else the whole body.
    pub fn message(&self) -> String {
        self.json()["message"].as_str().map_or_else(|| self.text(), String::from)
    }
}

impl std::fmt::Debug for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.code, self.message())
    }
}

/// Clones share their connections, and each concurrent request has its own.
#[derive(Clone)]
pub struct Http {
    network: Network,
    host: Ipv4Addr,
    port: u16,
    tls: Option<TlsConnector>,
    idle: Arc<Mutex<Vec<Connection>>>,
}

impl Http {
    /// A client for a port on loopback, without TLS.
    pub fn plain(port: u16) -> Self {
        Self { network: Network::default(), host: Ipv4Addr::LOCALHOST, port, tls: None, idle: Arc::default() }
    }

    pub(crate) fn in_network(self, network: &Network) -> Self {
        Self { network: network.clone(), ..self }
    }

    pub(crate) fn on_host(self, host: Ipv4Addr) -> Self {
        Self { host, ..self }
    }

    /// Trusts the authorities in `ca_pem`.
    pub fn tls(port: u16, ca_pem: &[u8]) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca_pem).map(Result::unwrap));
        let config = rustls::ClientConfig::builder_with_provider(cryptography());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_root_certificates(roots).with_no_client_auth();
        Self { tls: Some(Arc::new(config).into()), ..Self::plain(port) }
    }

    /// Sends a GET and waits for its answer.
    pub fn get(&self, path: &str) -> Reply {
        self.call(Request::get(path).body(Bytes::new()).unwrap())
    }

    /// Sends JSON and waits for its answer.
    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.call(Request::post(path).header("content-type", "application/json").body(body.to_string().into()).unwrap())
    }

    /// Blocks this thread until the answer is in.
    pub fn call(&self, request: Request<Bytes>) -> Reply {
        let (http, (sender, receiver)) = (self.clone(), mpsc::sync_channel(1));
        runtime().spawn(async move { sender.send(http.send(request).await) });
        receiver.recv().unwrap()
    }

    /// Sends any request.
    pub async fn send(&self, request: Request<Bytes>) -> Reply {
        let outcome = tokio::time::timeout(TIMEOUT, self.exchange(request)).await.unwrap_or_else(|e| Err(e.into()));
        outcome.unwrap_or_else(|error| Reply {
            code: 0,
            body: error.to_string().into(),
            warnings: Vec::new(),
            closes_connection: true,
        })
    }

    async fn exchange(&self, mut request: Request<Bytes>) -> Fallible<Reply> {
        request.headers_mut().insert("host", format!("{}:{}", self.host, self.port).parse()?);
        let mut connection = self.connection().await?;
        let (head, body) = connection.send_request(request.map(Full::new)).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        self.idle.lock().unwrap().push(connection);
        let warnings = head.headers.get_all("warning").iter();
        let warnings = warnings.filter_map(|w| serde_json::from_slice(w.as_bytes().strip_prefix(b"299 - ")?).ok());
        let closes_connection = head.headers.get("connection").is_some_and(|value| value == "close");
        Ok(Reply { code: head.status.as_u16(), body, warnings: warnings.collect(), closes_connection })
    }

    async fn connection(&self) -> Fallible<Connection> {
        let kept = || self.idle.lock().unwrap().pop();
        while let Some(mut connection) = kept() {
            if connection.ready().await.is_ok() {
                return Ok(connection);
            }
        }
        let stream = self.network.connect((self.host, self.port)).await?;
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => handshake(tls.connect(self.host.into(), stream).await?).await,
            None => handshake(stream).await,
        }
    }
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Fallible<Connection> {
    let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(connection)
}
