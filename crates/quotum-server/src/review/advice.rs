//! Warnings for a workload or autoscaler that is being applied: what `quotum check --live` would say of its
//! policies. Nothing is reserved, and nothing is refused.

use futures::future::try_join_all;
use jiff::Timestamp;
use quotum_cluster::{Cluster, Error, Query, Resource};
use quotum_engine::{Body, Meta, Object, Quota, QuotaStatus};
use quotum_plan::{Options, Scenario, Severity, list_of, plan};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::Review;
use super::enforcement::nearly_full;
use crate::cache::Cache;
use crate::cache::state::State;
use crate::home;

/// Each piece of advice costs a few lists, so a large sync gets only as much as there is time for.
static AT_ONCE: Semaphore = Semaphore::const_new(4);

/// API version, kind and plural of the workloads that can be scaled.
const SCALABLE: [[&str; 3]; 4] = [
    ["apps/v1", "Deployment", "deployments"],
    ["apps/v1", "StatefulSet", "statefulsets"],
    ["apps/v1", "ReplicaSet", "replicasets"],
    ["v1", "ReplicationController", "replicationcontrollers"],
];

/// What kubectl should print about the workload in a review.
pub async fn warnings(cache: &Cache, review: &Review<'_>) -> Vec<String> {
    let Some(policies) = policies(&cache.state.lock(), &review.namespace) else { return Vec::new() };
    if review.kind.kind == "ResourceQuota" {
        return review.read(review.object).map(|quota| unreachable(&quota, &policies)).unwrap_or_default();
    }
    let turn = AT_ONCE.acquire().await;
    let (mut existing, input) = match gather(&cache.home.cluster, review).await {
        Ok(Some(gathered)) => gathered,
        Ok(None) => return Vec::new(),
        Err(error) => {
            tracing::warn!(%error, "cannot advise on a workload");
            return Vec::new();
        }
    };
    existing.extend(policies);
    let options = Options { release: cache.home.release, now: Some(Timestamp::now()), ..Options::default() };
    let foreseen = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        let namespace = input.meta.namespace.clone();
        foresee(&Scenario::new(existing, vec![input], &namespace), &options)
    });
    foreseen.await.unwrap_or_default()
}

/// For a ResourceQuota, a warning for each cluster quota above it that is smaller.
fn unreachable(quota: &Object, policies: &[Object]) -> Vec<String> {
    let mut warnings = Vec::new();
    for above in policies.iter().filter(|above| !above.is_on_trial()) {
        let Some((own, wider)) = quota.quota().zip(above.quota()) else { continue };
        let keys = own.spec.unreachable_under(&wider.spec);
        if !keys.is_empty() {
            let (name, above, keys) = (&quota.meta.name, &above.meta.name, list_of(keys, 3));
            warnings
                .push(format!("quota {name} can never be reached, because cluster quota {above} allows less: {keys}"));
        }
    }
    warnings
}

/// The namespace and the cluster quotas that bind it, as the ledger has them. `None` if it has no policy of any kind.
fn policies(state: &State, namespace: &str) -> Option<Vec<Object>> {
    let object = |api_version: &str, kind: &str, meta: &Meta, body| Object {
        api_version: api_version.into(),
        kind: kind.into(),
        meta: meta.clone(),
        body,
    };
    let binding = state.ledger.accounts_of(namespace).filter(|(id, _)| id.is_cluster());
    let quotas = binding.filter_map(|(id, account)| {
        let definition = &state.directory.quotas.get(id.name())?.definition;
        let quota = Quota {
            spec: definition.spec.clone(),
            selector: Some(definition.selector.clone()),
            // Without reservations, one of which may be for this very object.
            status: QuotaStatus { used: account.existing.clone(), ..QuotaStatus::default() },
            ..Quota::default()
        };
        Some(object(home::QUOTA_API, &home::cluster_quotas().kind, &definition.meta, Body::ClusterQuota(quota.into())))
    });
    let mut policies: Vec<_> = quotas.collect();
    if policies.is_empty() && state.policies.in_namespace(namespace).is_empty() {
        return None;
    }
    policies
        .extend(state.directory.namespaces.get(namespace).map(|meta| object("v1", "Namespace", meta, Body::Namespace)));
    Some(policies)
}

/// What exists that bears on the review's object, and that object. `None` if there is nothing to go by.
async fn gather(cluster: &Cluster, review: &Review<'_>) -> Result<Option<(Vec<Object>, Object)>, Error> {
    let Ok(new) = serde_json::from_str::<Value>(review.object.get()) else { return Ok(None) };
    let query = |[api_version, kind, plural]: [&str; 3], namespaced| {
        Query::new(Resource::new(api_version, kind, plural, namespaced)).in_namespace(Some(&review.namespace))
    };
    let target = &new["spec"]["scaleTargetRef"];
    let scaled = SCALABLE.into_iter().find(|[_, kind, plural]| match &*review.kind.kind {
        "Scale" => review.resource.resource == *plural,
        _ => target["kind"] == *kind,
    });
    let stored = match scaled {
        Some(scaled) => find(cluster, query(scaled, true), target["name"].as_str().unwrap_or(&review.name)).await?,
        None => review.old_object.and_then(|old| serde_json::from_str(old.get()).ok()),
    };
    let input = match &stored {
        Some(stored) if review.kind.kind == "Scale" => {
            let mut resized = stored.clone();
            resized["spec"]["replicas"] = new["spec"]["replicas"].as_u64().unwrap_or_default().into();
            read(&resized)
        }
        _ => read(&new),
    };
    let Some(input) = input else { return Ok(None) };

    let mut queries = vec![
        query(["v1", "LimitRange", "limitranges"], true),
        query(["v1", "ResourceQuota", "resourcequotas"], true),
        query(["autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"], true),
        query(["scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"], false),
        query(["node.k8s.io/v1", "RuntimeClass", "runtimeclasses"], false),
        query(["storage.k8s.io/v1", "StorageClass", "storageclasses"], false),
    ];
    let mut existing = Vec::from_iter(stored.as_ref().and_then(read));
    if existing.iter().chain([&input]).flat_map(Object::pod_sets).any(|set| !set.claim_templates.is_empty()) {
        queries.push(query(["v1", "PersistentVolumeClaim", "persistentvolumeclaims"], true));
    }
    if let Some(selector) = stored.as_ref().and_then(label_selector) {
        let made = [["v1", "Pod", "pods"], ["apps/v1", "ReplicaSet", "replicasets"]];
        queries.extend(made.map(|kind| query(kind, true).with_labels(Some(&selector))));
    }
    let lists = queries.iter().map(|query| async move {
        let mut objects = Vec::new();
        cluster.list(query, |page| objects.extend(page)).await.map(|_| objects)
    });
    existing.extend(try_join_all(lists).await?.into_iter().flatten());
    // A quota that came in the same `kubectl apply` has no status yet, but will bind by the time the pods come.
    for quota in existing.iter_mut().filter(|it| it.quota().is_some_and(|quota| quota.status.hard.is_empty())) {
        quota.meta.uid.clear();
    }
    Ok(Some((existing, input)))
}

fn read(document: &Value) -> Option<Object> {
    Object::read(document["apiVersion"].as_str()?, document["kind"].as_str()?, document).ok()
}

/// An item of a list does not say what it is, so that is added.
async fn find(cluster: &Cluster, query: Query, name: &str) -> Result<Option<Value>, Error> {
    let resource = query.resource.clone();
    Ok(home::find_in_list(cluster, query, name).await?.map(|mut document: Value| {
        document["apiVersion"] = resource.api_version().into();
        document["kind"] = resource.kind.into();
        document
    }))
}

/// Matches at least the workload's own pods. Their owners tell the rest.
fn label_selector(workload: &Value) -> Option<String> {
    let selector = workload["spec"]["selector"].as_object()?;
    let labels = selector.get("matchLabels").and_then(Value::as_object).unwrap_or(selector);
    let terms: Vec<_> = labels.iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
    Some(terms.join(","))
}

fn foresee(scenario: &Scenario, options: &Options) -> Vec<String> {
    let outcome = plan(scenario, options);
    let refusals = outcome.findings.iter().filter(|it| it.severity >= Severity::Warning && it.refusal.is_some());
    let mut warnings = Vec::new();
    for finding in refusals {
        let policy = finding.refusal.as_ref().and_then(|refusal| scenario[refusal.by?].quota());
        warnings.push(finding.message.clone());
        warnings.extend(policy.and_then(|quota| quota.spec.way_out_of_pool()));
    }
    for after in outcome.quotas() {
        let object = &scenario[after.object];
        let Some(before) = object.quota() else { continue };
        let grown = after.used().iter().filter(|(key, used)| *used > before.status.used.amount(key));
        let levels = grown.map(|(key, used)| (key, used.clone(), before.spec.hard.amount(key)));
        let layer = if after.is_cluster_wide() { "cluster quota" } else { "quota" };
        let beyond: Vec<_> = levels.clone().filter(|(_, used, hard)| used > *hard).collect();
        if object.is_on_trial() && !beyond.is_empty() {
            let keys = list_of(beyond.iter().map(|(key, used, hard)| format!("{key} {used} of {hard}")), 3);
            warnings.push(format!("{layer} {} is on trial, and would refuse some of this: {keys}", object.meta.name));
        } else {
            warnings.extend(nearly_full(&format!("{layer} {}", object.meta.name), levels));
        }
    }
    warnings
}
