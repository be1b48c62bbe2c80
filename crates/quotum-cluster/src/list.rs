//! Paged lists. One page is decoded while the next is fetched, so memory holds two pages at most.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::OptionFuture;
use http_body_util::{BodyExt, Limited};
use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::client::JSON;
use crate::{Cluster, Error, Query};

const PAGE_SIZE: usize = 1000;
const PAGE_BYTES: usize = 32 << 20;
const SHRINK_BY: usize = 16;
/// No plain JSON to fall back on: a Secret's data must never be sent.
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

impl Cluster {
    /// Lists at one revision, hands each page's decoded items to `on_page`, and returns the list's resourceVersion.
    /// `decode` runs off the async threads. Items carry no `kind` or `apiVersion` of their own.
    pub async fn list_with<T, E, D>(
        &self,
        query: &Query,
        decode: D,
        mut on_page: impl FnMut(Vec<T>),
    ) -> Result<String, Error>
    where
        T: Send + 'static,
        E: fmt::Display,
        D: Fn(&RawValue) -> Result<T, E> + Send + Sync + 'static,
    {
        let failed = |cause: String| Error::decode(&query.resource, &cause);
        let decode = Arc::new(decode);
        let mut size = PAGE_SIZE;
        let mut page = self.page(query, "", &mut size).await?;
        loop {
            let ListMeta { resource_version, next } = ListMeta::of(&page).map_err(|error| failed(error.to_string()))?;
            let decode = Arc::clone(&decode);
            let decoding = tokio::task::spawn_blocking(move || decode_items(&page, &*decode));
            let fetching = OptionFuture::from((!next.is_empty()).then(|| self.page(query, &next, &mut size)));
            let (items, following) = futures::join!(decoding, fetching);
            on_page(items.map_err(|panic| failed(panic.to_string()))?.map_err(failed)?);
            match following {
                Some(following) => page = following?,
                None => return Ok(resource_version),
            }
        }
    }

    /// Asks for `size` items, and lowers that for good when they are too many bytes.
    async fn page(&self, query: &Query, token: &str, size: &mut usize) -> Result<Bytes, Error> {
        loop {
            let url = query.url(&[("limit", &size.to_string()), ("continue", token)])?;
            // A server that ignores the limit is read whole in the end.
            let most = if *size < SHRINK_BY { usize::MAX } else { PAGE_BYTES };
            let read = async {
                let body = self.open(&url, if query.is_metadata_only() { METADATA_LIST } else { JSON }).await?;
                match Limited::new(body, most)
                    .collect()
                    .await
                    .map_err(<dyn std::error::Error + Send + Sync>::downcast::<kube::Error>)
                {
                    Ok(collected) => Ok(Some(collected.to_bytes())),
                    Err(Ok(error)) => Err(self.failure(&error)),
                    Err(Err(_too_long)) => Ok(None),
                }
            };
            match self.within(self.timeout, read).await? {
                Some(page) => return Ok(page),
                None => *size /= SHRINK_BY,
            }
        }
    }
}

fn decode_items<T, E: fmt::Display>(page: &[u8], decode: impl Fn(&RawValue) -> Result<T, E>) -> Result<Vec<T>, String> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        items: Option<Vec<&'a RawValue>>,
    }
    let page: Page = serde_json::from_slice(page).map_err(|error| error.to_string())?;
    page.items.into_iter().flatten().map(|item| decode(item).map_err(|error| error.to_string())).collect()
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    #[serde(rename = "continue")]
    next: String,
}

impl ListMeta {
    /// Reads no further than `metadata`, which built-in kinds put before their items.
    fn of(page: &[u8]) -> serde_json::Result<Self> {
        struct UpToMetadata<'a>(&'a mut Option<ListMeta>);
        impl<'de> Visitor<'de> for UpToMetadata<'_> {
            type Value = ();

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
                while map.next_key::<&str>()?.ok_or_else(|| de::Error::missing_field("metadata"))? != "metadata" {
                    map.next_value::<IgnoredAny>()?;
                }
                *self.0 = Some(map.next_value()?);
                Ok(())
            }
        }
        let mut found = None;
        // Stopping early is an error to the parser, so it only counts when nothing was found.
        let outcome = serde_json::Deserializer::from_slice(page).deserialize_map(UpToMetadata(&mut found));
        found.map_or_else(|| outcome.map(|()| Self::default()), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_is_found_before_or_after_the_items() {
        let metadata = r#""metadata":{"resourceVersion":"7","continue":"t"}"#;
        let items = r#""items":[{"metadata":{"resourceVersion":"1"}}]"#;
        for page in [format!("{{{metadata},{items}}}"), format!("{{{items},{metadata}}}")] {
            let meta = ListMeta::of(page.as_bytes()).unwrap();
            assert_eq!((meta.resource_version.as_str(), meta.next.as_str()), ("7", "t"));
        }
    }

    #[test]
    fn an_answer_that_is_no_list_is_not_an_empty_list() {
        assert!(ListMeta::of(b"{}").is_err());
        assert!(ListMeta::of(b"<html>").is_err());
    }
}
