//! A server whose certificate is its own authority, behind each kind of proxy. One socket plays both.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use quotum_cluster::{Access, Cluster};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// Reads the head of an HTTP request, answers, and gives the head.
async fn answer(stream: &mut impl Stream, response: &str) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    stream.write_all(response.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    head
}

async fn tunnel(mut stream: impl Stream, tls: &TlsAcceptor) {
    let head = answer(&mut stream, "HTTP/1.1 200 OK\r\n\r\n").await;
    assert!(head.starts_with("CONNECT 127.0.0.1:") && head.contains(&BASE64_STANDARD.encode("ada:p@ss")), "{head}");
    api_server(stream, tls).await;
}

async fn socks(mut stream: impl Stream, tls: &TlsAcceptor) {
    let exchanges: [(&[u8], usize, &[u8]); 3] = [
        (&[5, 1, 2], 0, &[5, 2]),
        (b"\x01\x03ada\x04p@ss", 0, &[1, 0]),
        // A request for an IPv4 address, whose port varies.
        (&[5, 1, 0, 1, 127, 0, 0, 1], 2, &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]),
    ];
    for (expected, further, reply) in exchanges {
        let mut received = vec![0; expected.len() + further];
        stream.read_exact(&mut received).await.unwrap();
        assert!(received.starts_with(expected), "{received:?}");
        stream.write_all(reply).await.unwrap();
    }
    api_server(stream, tls).await;
}

async fn api_server(stream: impl Stream, tls: &TlsAcceptor) {
    answer(&mut tls.accept(stream).await.unwrap(), "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\ntrue").await;
}

#[tokio::test]
async fn a_self_signed_server_is_trusted_through_a_proxy() {
    let mut parameters = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = parameters.self_signed(&key).unwrap();
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = TlsAcceptor::from(Arc::new(tls.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap()));

    for scheme in ["http", "https", "socks5"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, kubeconfig) = (listener.local_addr().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let cluster = json!({
            "server": format!("https://{address}"),
            "proxy-url": format!("{scheme}://ada:p%40ss@{address}"),
            "certificate-authority-data": BASE64_STANDARD.encode(certificate.pem()),
        });
        let config = json!({
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        });
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        let access = Access { kubeconfig: Some(kubeconfig.path().into()), ..Access::default() };
        let cluster = Cluster::connect(&access).await.unwrap();

        let proxy = async {
            let (stream, _) = listener.accept().await.unwrap();
            match scheme {
                "http" => tunnel(stream, &tls).await,
                "https" => tunnel(tls.accept(stream).await.unwrap(), &tls).await,
                _ => socks(stream, &tls).await,
            }
        };
        let ask = async { assert_eq!(cluster.get::<Value>("/").await.unwrap(), true, "{scheme}") };
        tokio::join!(proxy, ask);
    }
}
