//! What a Service does for the enforcer's replicas, on loopback.

use std::sync::{Arc, Mutex};

use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use crate::{Enforcer, free_port, runtime};

/// Hands each new connection to the next endpoint that accepts it. Open connections stay where they are, until it is
/// dropped.
pub struct Balancer {
    port: u16,
    endpoints: Arc<Mutex<Vec<u16>>>,
    task: JoinHandle<()>,
}

impl Balancer {
    /// Listens on a free port, with no replica yet.
    pub fn start() -> Self {
        let port = free_port();
        let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let endpoints = Arc::<Mutex<Vec<u16>>>::default();
        let shared = endpoints.clone();
        let task = runtime().spawn(async move {
            let listener = TcpListener::from_std(listener).unwrap();
            let mut relays = JoinSet::new();
            for turn in 0.. {
                let Ok((client, _)) = listener.accept().await else { continue };
                let mut ports = shared.lock().unwrap().clone();
                let first = turn % ports.len().max(1);
                ports.rotate_left(first);
                relays.spawn(relay(client, ports));
                while relays.try_join_next().is_some() {}
            }
        });
        Self { port, endpoints, task }
    }

    /// A way to one port that can be cut.
    pub fn before(port: u16) -> Self {
        let balancer = Self::start();
        balancer.endpoints.lock().unwrap().push(port);
        balancer
    }

    /// The `--url` for every replica.
    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    /// Begins to send connections to a replica.
    pub fn add(&self, replica: &Enforcer) {
        self.endpoints.lock().unwrap().push(replica.port);
    }

    /// Stops sending new connections to a replica.
    pub fn remove(&self, replica: &Enforcer) {
        self.endpoints.lock().unwrap().retain(|port| *port != replica.port);
    }
}

impl Drop for Balancer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(mut client: TcpStream, ports: Vec<u16>) -> std::io::Result<()> {
    for port in ports {
        if let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)).await {
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            return tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop);
        }
    }
    Ok(())
}
