//! The connection to one API server, and single reads from it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use kube::client::Body;
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscoveryList};
use quotum_engine::Release;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::{Access, Discovery, Error};

/// A little more than the API server gives a request, so that its own message comes first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// How often a request that the server's flow control turned away is sent again.
const RETRIES: u32 = 10;
pub(crate) const JSON: &str = "application/json";
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
pub(crate) const USER_AGENT: &str = concat!("quotum/", env!("CARGO_PKG_VERSION"));

/// A cluster to read from. Clones share connections and discovery.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: kube::Client,
    server: Arc<str>,
    pub(crate) timeout: Duration,
    pub(crate) discovery: Arc<OnceCell<Discovery>>,
}

impl Cluster {
    /// Reads the configuration and credentials. The server is first contacted by the first read.
    pub async fn connect(access: &Access) -> Result<Self, Error> {
        let config = access.config().await?;
        // A URL's user name and password stay out of messages.
        let authority = config.cluster_url.authority().and_then(|a| a.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{authority}", config.cluster_url.scheme_str().unwrap_or("https")).into();
        let client = crate::transport::client(config, access.stdin)
            .await
            .map_err(|error| Error::of_credentials(&*error).unwrap_or_else(|| Error::Config(error.to_string())))?;
        let timeout = access.request_timeout.unwrap_or(REQUEST_TIMEOUT);
        let timeout = if timeout.is_zero() { Duration::MAX } else { timeout };
        Ok(Self { client, server, timeout, discovery: Arc::default() })
    }

    /// Its address, without any login.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The namespace of the kubeconfig context or of the pod, else `default`.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The release that the server behaves as, which is an older one than its own while it emulates that.
    pub async fn version(&self) -> Result<Release, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            git_version: String,
            #[serde(default)]
            emulation_minor: String,
        }
        let Info { git_version, emulation_minor } = self.get("/version").await?;
        let version = if emulation_minor.is_empty() { git_version } else { format!("1.{emulation_minor}") };
        version.parse().map_err(|error| Error::decode("/version", &error))
    }

    /// Asks the server once, and keeps the answer.
    pub async fn discovery(&self) -> Result<&Discovery, Error> {
        self.discovery.get_or_try_init(|| self.discover()).await
    }

    /// Asks the server afresh, for a process that outlives the cluster's set of definitions.
    pub async fn discover(&self) -> Result<Discovery, Error> {
        let read = |path| self.get_as::<APIGroupDiscoveryList>(path, ACCEPT_AGGREGATED_DISCOVERY_V2);
        let (core, groups) = futures::try_join!(read("/api"), read("/apis"))?;
        Discovery::new(core, groups)
    }

    /// Reads one JSON document. Build `path` with [`crate::Resource::path`].
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.get_as(path, JSON).await
    }

    /// Reads one object's `metadata` alone.
    pub async fn get_metadata<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.get_as(path, METADATA).await
    }

    pub(crate) async fn get_as<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.get_bytes(path, accept).await?).map_err(|error| Error::decode(path, &error))
    }

    pub(crate) async fn get_bytes(&self, path: &str, accept: &str) -> Result<Bytes, Error> {
        let read = async { self.open(path, accept).await?.collect_bytes().await.map_err(|error| self.failure(&error)) };
        self.within(self.timeout, read).await
    }

    /// Gives up on `exchange` after `limit`.
    pub async fn within<T>(
        &self,
        limit: Duration,
        exchange: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::time::timeout(limit, exchange).await.unwrap_or_else(|_| {
            Err(Error::Unreachable { server: self.server.to_string(), cause: format!("no answer in {limit:?}") })
        })
    }

    /// Sends a GET and returns the body of a successful answer as a stream, with no deadline.
    pub(crate) async fn open(&self, path: &str, accept: &str) -> Result<Body, Error> {
        let mut retries = 0..RETRIES;
        loop {
            let request = Request::get(path)
                .header(header::ACCEPT, accept)
                .header(header::USER_AGENT, USER_AGENT)
                .body(Body::empty())
                .map_err(|_| Error::Name(path.into()))?;
            let response = self.client.send(request).await.map_err(|error| self.failure(&error))?;
            if response.status().is_success() {
                return Ok(response.into_body());
            }
            if response.status() != StatusCode::TOO_MANY_REQUESTS || retries.next().is_none() {
                return Err(self.refusal(response).await);
            }
            let wait = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(wait.unwrap_or(1))).await;
        }
    }

    pub(crate) async fn refusal(&self, response: Response<Body>) -> Error {
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }
        let code = response.status();
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        let reason = || code.canonical_reason().unwrap_or_default().to_lowercase();
        let message = serde_json::from_slice::<Status>(&body).map_or_else(|_| reason(), |status| status.message);
        match code {
            StatusCode::UNAUTHORIZED => Error::Unauthorized { server: self.server.to_string() },
            StatusCode::FORBIDDEN => Error::Forbidden(message),
            StatusCode::NOT_FOUND => Error::NotFound(message),
            StatusCode::GONE => Error::Expired,
            _ => Error::Status { code: code.as_u16(), message },
        }
    }

    pub(crate) fn failure(&self, error: &kube::Error) -> Error {
        Error::of_credentials(error)
            .unwrap_or_else(|| Error::Unreachable { server: self.server.to_string(), cause: Error::root_cause(error) })
    }
}
