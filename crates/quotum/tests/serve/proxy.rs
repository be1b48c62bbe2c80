//! Stands between a replica and the API server, and answers some requests itself.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use quotum_testkit::{Enforcer, Http, Plane, Process, Value, free_port, wait_until};

use crate::rig::QUOTUM;

/// A replica, and the `kubectl proxy` through which it talks.
pub struct Proxied {
    pub replica: Enforcer,
    _kubectl: Process,
}

/// Starts a replica. `answer` is given the path of each GET, and may give the body of a successful answer.
pub fn start(plane: &Plane, answer: impl Fn(&str) -> Option<Value> + Send + Sync + 'static) -> Proxied {
    let upstream = free_port();
    let kubectl = Process::spawn(
        plane.kubectl().args(["proxy", &format!("--port={upstream}")]),
        plane.folder().join("proxy.log"),
    );
    wait_until("kubectl proxy", || Http::plain(upstream).get("/version").is_ok());

    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let server = format!("--server=http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || relay(client, upstream, &*answer));
        }
    });
    Proxied { replica: Enforcer::start(QUOTUM, plane, &[&server]), _kubectl: kubectl }
}

/// A client sends a GET in one piece, and only once it has the previous answer.
fn relay(mut client: TcpStream, upstream: u16, answer: &impl Fn(&str) -> Option<Value>) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
    let (mut from_server, mut to_client) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from_server, &mut to_client).and_then(|_| to_client.shutdown(Shutdown::Both)));
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = client.read(&mut buffer)? {
        let text = String::from_utf8_lossy(&buffer[..length]);
        match text.strip_prefix("GET ").and_then(|rest| answer(rest.split(' ').next()?)) {
            Some(body) => {
                let body = format!("{body}\n");
                write!(client, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
            }
            None => server.write_all(&buffer[..length])?,
        }
    }
    server.shutdown(Shutdown::Both)
}
