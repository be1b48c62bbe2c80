//! Single writes. None is retried: after a failure the caller cannot know whether it landed.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::client::{JSON, USER_AGENT};
use crate::{Cluster, Error};

/// A little more than the API server lets a write live.
const WRITE_TIMEOUT: Duration = Duration::from_secs(35);

impl Cluster {
    /// Creates `object` in the collection at that path, and returns what was stored.
    pub async fn create<T: DeserializeOwned>(&self, collection: &str, object: &impl Serialize) -> Result<T, Error> {
        self.write(Method::POST, collection, JSON, object).await
    }

    /// Replaces the object at `path`. If `object` has a resourceVersion, nobody else may have written since.
    pub async fn replace<T: DeserializeOwned>(&self, path: &str, object: &impl Serialize) -> Result<T, Error> {
        self.write(Method::PUT, path, JSON, object).await
    }

    /// Creates or updates by server-side apply, and takes over the fields that `object` sets.
    pub async fn apply<T: DeserializeOwned>(&self, path: &str, object: &impl Serialize) -> Result<T, Error> {
        let path = format!("{path}?fieldManager=quotum&force=true");
        self.write(Method::PATCH, &path, "application/apply-patch+yaml", object).await
    }

    /// Changes an object by a JSON merge patch.
    pub async fn patch<T: DeserializeOwned>(&self, path: &str, changes: &impl Serialize) -> Result<T, Error> {
        self.write(Method::PATCH, path, "application/merge-patch+json", changes).await
    }

    /// Returns whether there was anything to delete.
    pub async fn delete(&self, path: &str) -> Result<bool, Error> {
        match self.send(Method::DELETE, path, JSON, Vec::new()).await {
            Err(Error::NotFound(_)) => Ok(false),
            deleted => deleted.map(|_| true),
        }
    }

    /// Deletes an object only while it is still at this resourceVersion, and otherwise fails with a conflict.
    pub async fn delete_unchanged(&self, path: &str, version: &str) -> Result<(), Error> {
        let options = serde_json::json!({"preconditions": {"resourceVersion": version}});
        self.write::<serde::de::IgnoredAny>(Method::DELETE, path, JSON, &options).await.map(drop)
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        object: &impl Serialize,
    ) -> Result<T, Error> {
        let body = serde_json::to_vec(object).expect("an API object has only strings for keys");
        let answer = self.send(method, path, content_type, body).await?;
        serde_json::from_slice(&answer).map_err(|error| Error::decode(path, &error))
    }

    async fn send(&self, method: Method, path: &str, content_type: &str, body: Vec<u8>) -> Result<Bytes, Error> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, USER_AGENT)
            .body(body.into())
            .map_err(|_| Error::Name(path.into()))?;
        let exchange = async {
            let response = self.client.send(request).await.map_err(|error| self.failure(&error))?;
            if !response.status().is_success() {
                return Err(self.refusal(response).await);
            }
            response.into_body().collect_bytes().await.map_err(|error| self.failure(&error))
        };
        self.within(WRITE_TIMEOUT, exchange).await
    }
}
