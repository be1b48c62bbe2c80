//! Follows a collection as puts and removals, whatever its lists and watches go through.

use std::collections::HashSet;

use quotum_cluster::{Change, Cluster, Query};
use quotum_engine::{Meta, Name};
use serde_json::value::RawValue;

use crate::timing::{BACKOFF, pause_after};

/// A [`Change`], with what a list no longer holds turned into removals.
pub enum Update<T> {
    Put(T),
    Removed {
        namespace: Name,
        name: Name,
    },
    /// A list has ended.
    Listed,
}

/// Remembers the names in a collection.
pub struct Mirror<T> {
    query: Query,
    decode: fn(&RawValue) -> serde_json::Result<T>,
    meta: fn(&T) -> &Meta,
    known: HashSet<(Name, Name)>,
    /// Known before the list under way began, and not in it so far.
    unlisted: HashSet<(Name, Name)>,
}

impl<T: Send + 'static> Mirror<T> {
    /// `meta` finds the metadata in what `decode` gives.
    pub fn new(query: Query, decode: fn(&RawValue) -> serde_json::Result<T>, meta: fn(&T) -> &Meta) -> Self {
        Self { query, decode, meta, known: HashSet::new(), unlisted: HashSet::new() }
    }

    /// Lists and watches for ever. It may be dropped and called again, which lists afresh.
    pub async fn follow(&mut self, cluster: &Cluster, mut on_update: impl FnMut(Update<T>)) {
        let (query, mut backoff) = (self.query.clone(), BACKOFF);
        loop {
            let following = cluster.follow(&query, self.decode, |change| {
                if matches!(change, Change::WatchWorks) {
                    backoff.reset();
                }
                self.apply(change, &mut on_update);
            });
            let error = following.await;
            pause_after(&format!("follow {}", query.resource), &error, &mut backoff).await;
        }
    }

    fn apply(&mut self, change: Change<T>, on_update: &mut impl FnMut(Update<T>)) {
        let meta = self.meta;
        let key = |item: &T| (meta(item).namespace.clone(), meta(item).name.clone());
        let removed = |(namespace, name)| Update::Removed { namespace, name };
        match change {
            Change::ListStarted => self.unlisted.extend(self.known.drain()),
            Change::Put(item) => {
                self.unlisted.remove(&key(&item));
                self.known.insert(key(&item));
                on_update(Update::Put(item));
            }
            Change::Deleted(item) => {
                self.known.remove(&key(&item));
                on_update(removed(key(&item)));
            }
            Change::ListDone(_) => {
                for gone in std::mem::take(&mut self.unlisted) {
                    on_update(removed(gone));
                }
                on_update(Update::Listed);
            }
            Change::WatchFailed(error) => tracing::warn!(%error, "cannot watch {}", self.query.resource),
            Change::WatchWorks => {}
        }
    }
}
