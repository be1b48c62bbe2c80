//! A webhook that allows everything: the least that any webhook can cost. It can also patch each pod alike.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::objects::{map, reference};
use crate::{Api, free_port};

type Reviews = Arc<Mutex<Vec<Bytes>>>;

/// It speaks HTTP/1.1 over TLS, as `serve` does, from threads of its own.
pub struct EmptyWebhook {
    reviews: Reviews,
    _runtime: Runtime,
}

impl EmptyWebhook {
    /// Starts it, and registers it for pods created in namespaces that have these labels.
    pub fn register(api: &Api, name: &str, labels: &str) -> Self {
        Self::start(api, name, labels, None)
    }

    /// The same as a mutating webhook, which makes this JSON patch to each pod.
    pub fn patching(api: &Api, name: &str, labels: &str, patch: &Value) -> Self {
        Self::start(api, name, labels, Some(BASE64_STANDARD.encode(patch.to_string()).into()))
    }

    fn start(api: &Api, name: &str, labels: &str, patch: Option<Arc<str>>) -> Self {
        let kind = if patch.is_some() { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" };
        let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let tls = rustls::ServerConfig::builder_with_provider(crate::http::cryptography());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![certified.cert.der().clone()], certified.signing_key.into()).unwrap();

        let (runtime, port, reviews) = (Runtime::new().unwrap(), free_port(), Reviews::default());
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).unwrap();
        runtime.spawn(accept(listener, Arc::new(tls).into(), reviews.clone(), patch));

        let mut configuration = reference("admissionregistration.k8s.io/v1", kind, "", name);
        configuration["webhooks"] = json!([{
            "name": format!("{name}.test.example"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": format!("https://127.0.0.1:{port}/"),
                "caBundle": BASE64_STANDARD.encode(certified.cert.pem()),
            },
            "namespaceSelector": {"matchLabels": map(labels)},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        }]);
        api.create(&configuration).ok();
        Self { reviews, _runtime: runtime }
    }

    /// The reviews received since the last call.
    pub fn take_reviews(&self) -> Vec<Bytes> {
        std::mem::take(&mut self.reviews.lock().unwrap())
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, reviews: Reviews, patch: Option<Arc<str>>) {
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let (handshake, reviews, patch) = (tls.accept(stream), reviews.clone(), patch.clone());
        tokio::spawn(async move {
            let service = service_fn(|request| allow(request, &reviews, patch.as_deref()));
            http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
        });
    }
}

async fn allow(
    request: Request<Incoming>,
    reviews: &Reviews,
    patch: Option<&str>,
) -> hyper::Result<Response<Full<Bytes>>> {
    #[derive(Deserialize)]
    struct Review<'a> {
        #[serde(borrow)]
        request: Identified<'a>,
    }
    #[derive(Deserialize)]
    struct Identified<'a> {
        #[serde(borrow)]
        uid: Cow<'a, str>,
    }

    let body = request.into_body().collect().await?.to_bytes();
    let mut response = json!({"uid": serde_json::from_slice::<Review>(&body).unwrap().request.uid, "allowed": true});
    if let Some(patch) = patch {
        (response["patchType"], response["patch"]) = ("JSONPatch".into(), patch.into());
    }
    let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    reviews.lock().unwrap().push(Bytes::copy_from_slice(&body));
    Ok(Response::builder().header("content-type", "application/json").body(answer.to_string().into()).unwrap())
}
