//! A follower's connections to the leader.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::ClientConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::tls::{Failure, REPLICA_NAME, trusting};

const MAX_IDLE: usize = 128;

/// Keeps connections to one leader open.
pub struct Forwarder {
    pub leader: SocketAddr,
    idle: Mutex<Vec<SendRequest<Full<Bytes>>>>,
}

impl Forwarder {
    /// Connects on the first request.
    pub fn new(leader: SocketAddr) -> Self {
        Self { leader, idle: Mutex::default() }
    }

    /// Sending twice is harmless: a second reservation of one write replaces the first.
    pub async fn send(&self, tls: Arc<ClientConfig>, path: &str, body: Bytes) -> Result<Response<Bytes>, Failure> {
        let mut connection = match self.reuse().await {
            Some(connection) => connection,
            None => self.connect(tls).await?,
        };
        let request = Request::post(path).header(header::HOST, REPLICA_NAME).body(Full::new(body))?;
        let (head, body) = connection.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(connection);
        }
        Ok(Response::from_parts(head, body))
    }

    async fn reuse(&self) -> Option<SendRequest<Full<Bytes>>> {
        loop {
            let mut connection = self.idle.lock().pop()?;
            if connection.ready().await.is_ok() {
                return Some(connection);
            }
        }
    }

    async fn connect(&self, tls: Arc<ClientConfig>) -> Result<SendRequest<Full<Bytes>>, Failure> {
        let stream = TcpStream::connect(self.leader).await?;
        stream.set_nodelay(true)?;
        let stream = TlsConnector::from(tls).connect(REPLICA_NAME.try_into()?, stream).await?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

/// Whether the replica at `address` turns away a caller that has no client certificate.
pub async fn wants_client_certificate(address: SocketAddr, host: &str, ca_bundle: &str) -> Result<bool, Failure> {
    let connector = TlsConnector::from(Arc::new(trusting(ca_bundle)?.with_no_client_auth()));
    let mut stream = connector.connect(host.to_owned().try_into()?, TcpStream::connect(address).await?).await?;
    // The handshake ends before the server has judged the client.
    let answer = async {
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
        stream.read_u8().await
    };
    Ok(answer.await.is_err())
}
