//! Follows namespaces, the policies over them and DeviceClasses.

use quotum_cluster::{Query, Resource};
use quotum_engine::Object;

use super::Cache;
use super::directory::{StoredQuota, put_own_quota};
use super::mirror::{Mirror, Update};
use super::policies::StoredDefaults;
use super::state::State;
use crate::home;
use crate::ledger::QuotaId;
use crate::objects::read_stored;

/// Never returns.
pub async fn follow_directory(cache: &Cache) {
    let namespaces = Mirror::new(
        Query::new(Resource::cluster_wide("v1", "Namespace", "namespaces")).metadata_only(),
        |raw| Object::read_new("v1", "Namespace", raw),
        |namespace| &namespace.meta,
    );
    let cluster_quotas =
        Mirror::new(Query::new(home::cluster_quotas()), StoredQuota::decode, |quota| &quota.definition.meta);
    let mut own_quotas = Mirror::new(
        Query::new(Resource::namespaced("v1", "ResourceQuota", "resourcequotas")),
        |raw| read_stored("v1", "ResourceQuota", raw),
        |quota| &quota.meta,
    );
    let mut limit_ranges = Mirror::new(
        Query::new(Resource::namespaced("v1", "LimitRange", "limitranges")),
        |raw| read_stored("v1", "LimitRange", raw),
        |range| &range.meta,
    );
    let mut defaults = Mirror::new(Query::new(home::defaults()), StoredDefaults::decode, |stored| &stored.object.meta);
    let cluster = &cache.home.cluster;
    tokio::join!(
        follow_afresh_in_each_term(cache, namespaces, apply_namespace),
        follow_afresh_in_each_term(cache, cluster_quotas, apply_cluster_quota),
        own_quotas.follow(cluster, |update| cache.change(|state| apply_own_quota(state, update))),
        limit_ranges.follow(cluster, |update| cache.change(|state| state.policies.update_limit_range(update))),
        defaults.follow(cluster, |update| cache.change(|state| state.policies.update_defaults(update))),
        follow_device_classes(cache),
    );
}

async fn follow_afresh_in_each_term<T: Send + 'static>(
    cache: &Cache,
    mut mirror: Mirror<T>,
    apply: fn(&mut State, Update<T>),
) {
    loop {
        let term_began = cache.term_began.notified();
        let term = cache.state.lock().terms;
        let on_update = |update| {
            cache.change(|state| {
                // The end of a list that began before this term proves nothing.
                if state.terms == term || !matches!(update, Update::Listed) {
                    apply(state, update);
                }
            });
        };
        tokio::select! {
            () = mirror.follow(&cache.home.cluster, on_update) => {}
            () = term_began => {}
        }
    }
}

async fn follow_device_classes(cache: &Cache) {
    const API: &str = "resource.k8s.io/v1";
    if !cache.home.release.has_extended_resource_claims() {
        return;
    }
    let mut classes = Mirror::new(
        Query::new(Resource::cluster_wide(API, "DeviceClass", "deviceclasses")),
        |raw| read_stored(API, "DeviceClass", raw),
        |class| &class.meta,
    );
    let on_update = |update| cache.change(|state| state.devices.update_class(&mut state.ledger, update));
    classes.follow(&cache.home.cluster, on_update).await;
}

fn apply_namespace(State { directory, ledger, policies, .. }: &mut State, update: Update<Object>) {
    policies.revision += 1;
    match update {
        Update::Put(namespace) => directory.put_namespace(ledger, namespace.meta),
        Update::Removed { name, .. } => directory.remove_namespace(ledger, &name),
        Update::Listed => directory.listed.namespaces = true,
    }
}

fn apply_cluster_quota(State { directory, ledger, .. }: &mut State, update: Update<StoredQuota>) {
    match update {
        Update::Put(quota) => directory.put_quota(ledger, quota),
        Update::Removed { name, .. } => directory.remove_quota(ledger, &name),
        Update::Listed => directory.listed.cluster_quotas = true,
    }
}

fn apply_own_quota(State { directory, ledger, policies, .. }: &mut State, update: Update<Object>) {
    match update {
        Update::Put(quota) => {
            put_own_quota(ledger, &quota);
            policies.put(quota);
        }
        Update::Removed { namespace, name } => {
            policies.remove("ResourceQuota", &namespace, &name);
            ledger.remove_quota(&QuotaId::Own { namespace, name });
        }
        Update::Listed => directory.listed.own_quotas = true,
    }
}
