//! Following a collection: a consistent list, then every change after it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::AsyncBufReadExt;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::client::{JSON, METADATA};
use crate::{Backoff, Cluster, Error, Query};

/// The server ends each watch after this long, so one that outlives [`WATCH_DEADLINE`] has lost its connection.
const WATCH_SECONDS: &str = "60";
const WATCH_DEADLINE: Duration = Duration::from_secs(70);
/// A watch that has stayed open for this long works, even if it has nothing to report.
const WORKS_AFTER: Duration = Duration::from_secs(2);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(8));

/// What [`Cluster::follow`] reports, in the order in which it happened.
#[derive(Debug)]
pub enum Change<T> {
    /// A list begins. It shows the cluster as it is at some moment after this one.
    ListStarted,
    /// An item of the list, or an object that was added or modified after it.
    Put(T),
    /// With the object's last state, at the revision of its deletion.
    Deleted(T),
    /// The list was of this resourceVersion. An object that was not put since it started is gone.
    ListDone(u64),
    /// A watch was refused or broke off. It will be tried again.
    WatchFailed(Error),
    /// A watch has delivered an event, or has stayed open for a while.
    WatchWorks,
}

impl Cluster {
    /// Lists, watches, and reconnects with backoff. It lists again only when the watch cannot go on from where it was:
    /// the server has dropped that revision, or the next event cannot be decoded.
    ///
    /// Returns when a list fails or the kind is gone.
    pub async fn follow<T, E, D>(&self, query: &Query, decode: D, mut on_change: impl FnMut(Change<T>)) -> Error
    where
        T: Send + 'static,
        E: fmt::Display,
        D: Fn(&RawValue) -> Result<T, E> + Send + Sync + 'static,
    {
        let decode = Arc::new(decode);
        let mut backoff = BACKOFF;
        loop {
            on_change(Change::ListStarted);
            let shared = Arc::clone(&decode);
            let put_all = |page: Vec<T>| page.into_iter().map(Change::Put).for_each(&mut on_change);
            let mut version = match self.list_with(query, move |item| shared(item), put_all).await {
                Ok(version) => version,
                Err(error) => return error,
            };
            on_change(Change::ListDone(version.parse().unwrap_or_default()));
            loop {
                let (started, mut last_event) = (Instant::now(), Vec::new());
                let watch = self.watch(query, &version, &mut last_event, &*decode, &mut on_change);
                let ended = timeout(WATCH_DEADLINE, watch).await.unwrap_or(Ok(()));
                version = version_of(&last_event).unwrap_or(version);
                // The server also ends a watch that falls behind in a burst, which must then go on at once.
                let has_worked = started.elapsed() >= WORKS_AFTER || (ended.is_ok() && !last_event.is_empty());
                if has_worked {
                    backoff.reset();
                }
                let error = match ended {
                    Ok(()) if has_worked => continue,
                    Ok(()) => Error::Status { code: 200, message: "the watch ended as soon as it began".into() },
                    Err(error @ Error::NotFound(_)) => return error,
                    Err(error) => error,
                };
                let needs_list = matches!(error, Error::Expired | Error::Decode { .. });
                on_change(Change::WatchFailed(error));
                backoff.wait().await;
                if needs_list {
                    break;
                }
            }
        }
    }

    /// Runs one watch request. Only the last event's revision matters, so the others are never searched for theirs.
    async fn watch<T, E: fmt::Display>(
        &self,
        query: &Query,
        version: &str,
        last_event: &mut Vec<u8>,
        decode: &impl Fn(&RawValue) -> Result<T, E>,
        on_change: &mut impl FnMut(Change<T>),
    ) -> Result<(), Error> {
        let url = query.url(&[
            ("watch", "true"),
            ("resourceVersion", version),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", WATCH_SECONDS),
        ])?;
        let body = self.open(&url, if query.is_metadata_only() { METADATA } else { JSON }).await?;
        let mut events = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
        if timeout(WORKS_AFTER, events.fill_buf()).await.is_err() {
            on_change(Change::WatchWorks);
        }
        let mut line = Vec::new();
        while events.read_until(b'\n', &mut line).await.is_ok() && line.ends_with(b"\n") {
            let event = Event::parse(&line, query)?;
            let object = || decode(event.object).map_err(|error| Error::decode(&query.resource, &error));
            match event.kind {
                "BOOKMARK" => {}
                "DELETED" => on_change(Change::Deleted(object()?)),
                _ => on_change(Change::Put(object()?)),
            }
            if last_event.is_empty() {
                on_change(Change::WatchWorks);
            }
            std::mem::swap(last_event, &mut line);
            line.clear();
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl<'a> Event<'a> {
    /// An event of the type `ERROR` becomes the error that it reports.
    fn parse(line: &'a [u8], query: &Query) -> Result<Self, Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Status {
            code: u16,
            message: String,
        }
        let event: Self = serde_json::from_slice(line).map_err(|error| Error::decode(&query.resource, &error))?;
        if matches!(event.kind, "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK") {
            return Ok(event);
        }
        let Status { code, message } = Status::deserialize(event.object).unwrap_or_default();
        // A revision is too large once etcd has been restored from a backup, which loses it as surely as time does.
        if code == 410 || message.contains("Too large resource version") {
            return Err(Error::Expired);
        }
        Err(Error::Status { code, message })
    }
}

/// Only the revision is read: a client can nest `managedFields` too deeply for a `Value`.
fn version_of(event: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        resource_version: String,
    }
    let event: Event = serde_json::from_slice(event).ok()?;
    Some(Object::deserialize(event.object).ok()?.metadata.resource_version)
}

#[test]
fn a_watch_resumes_after_an_object_that_is_deeply_nested() {
    let nested = format!("{}1{}", r#"{"f:a":"#.repeat(150), "}".repeat(150));
    let event = format!(r#"{{"type":"ADDED","object":{{"metadata":{{"resourceVersion":"7","fields":{nested}}}}}}}"#);
    assert_eq!(version_of(event.as_bytes()).as_deref(), Some("7"));
}
