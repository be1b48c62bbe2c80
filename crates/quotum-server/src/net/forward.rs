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
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::tls::REPLICA_NAME;

const MAX_IDLE: usize = 128;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Forwarder {
    pub leader: SocketAddr,
    idle: Mutex<Vec<SendRequest<Full<Bytes>>>>,
}

impl Forwarder {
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
