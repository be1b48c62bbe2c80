//! Follows namespaces and both kinds of quota.

use std::collections::HashSet;
use std::sync::Arc;

use quotum_cluster::{Change, Query, Resource};
use quotum_engine::{Meta, Name, Object};
use serde_json::value::RawValue;

use super::directory::{StoredQuota, put_own_quota};
use super::state::State;
use crate::home;
use crate::leader::{Term, pause_after};
use crate::ledger::QuotaId;
use crate::objects::read_stored;

/// A [`Change`], with what a list no longer holds turned into removals.
pub enum Update<T> {
    Put(T),
    Removed {
        namespace: Name,
        name: Name,
    },
    /// Once, after the first list.
    Listed,
}

/// Follows a collection for ever.
pub async fn mirror<T: Send + 'static>(
    term: &Term,
    query: Query,
    decode: fn(&RawValue) -> serde_json::Result<T>,
    meta: fn(&T) -> &Meta,
    mut on_update: impl FnMut(Update<T>),
) {
    let key = |item: &T| (meta(item).namespace.clone(), meta(item).name.clone());
    let removed = |(namespace, name)| Update::Removed { namespace, name };
    let (mut known, mut unlisted, mut first) = (HashSet::new(), HashSet::new(), true);
    loop {
        let following = term.home().cluster.follow(&query, decode, |change| match change {
            Change::ListStarted => unlisted.extend(known.drain()),
            Change::Put(item) => {
                unlisted.remove(&key(&item));
                known.insert(key(&item));
                on_update(Update::Put(item));
            }
            Change::Deleted(item) => {
                known.remove(&key(&item));
                on_update(removed(key(&item)));
            }
            Change::ListDone => {
                std::mem::take(&mut unlisted).into_iter().map(removed).for_each(&mut on_update);
                if std::mem::take(&mut first) {
                    on_update(Update::Listed);
                }
            }
        });
        pause_after(&format!("follow {}", query.resource), &following.await).await;
    }
}

fn apply_namespace(State { directory, ledger, .. }: &mut State, update: Update<Object>) {
    match update {
        Update::Put(namespace) => directory.put_namespace(ledger, namespace.meta),
        Update::Removed { name, .. } => directory.remove_namespace(ledger, &name),
        Update::Listed => directory.unlisted -= 1,
    }
}

fn apply_cluster_quota(State { directory, ledger, reports, .. }: &mut State, update: Update<StoredQuota>) {
    match update {
        Update::Put(quota) => directory.put_quota(ledger, quota),
        Update::Removed { name, .. } => {
            directory.remove_quota(ledger, &name);
            reports.remove(&name);
        }
        Update::Listed => directory.unlisted -= 1,
    }
}

fn apply_own_quota(State { directory, ledger, .. }: &mut State, update: Update<Object>) {
    match update {
        Update::Put(quota) => put_own_quota(ledger, &quota),
        Update::Removed { namespace, name } => drop(ledger.remove_quota(&QuotaId::Own { namespace, name })),
        Update::Listed => directory.unlisted -= 1,
    }
}

pub async fn follow_directory(term: Arc<Term>) {
    tokio::join!(
        mirror(
            &term,
            Query::new(Resource::new("v1", "Namespace", "namespaces", false)).metadata_only(),
            |raw| Object::read_new("v1", "Namespace", raw),
            |namespace| &namespace.meta,
            |update| term.advance(|state| apply_namespace(state, update)),
        ),
        mirror(
            &term,
            Query::new(home::cluster_quotas()),
            StoredQuota::decode,
            |quota| &quota.definition.meta,
            |update| term.advance(|state| apply_cluster_quota(state, update)),
        ),
        mirror(
            &term,
            Query::new(Resource::new("v1", "ResourceQuota", "resourcequotas", true)),
            |raw| read_stored("v1", "ResourceQuota", raw),
            |quota| &quota.meta,
            |update| term.advance(|state| apply_own_quota(state, update)),
        ),
    );
}
