//! Keeps a namespace in its cluster quotas, unless whoever takes it out may update them.

use quotum_engine::{Labels, Name};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::authorization::may_update_quota;
use super::{Answer, Refusal, Review};
use crate::cache::Cache;

/// Without it, a deleted namespace goes at once and leaves its pods running, where no quota sees them.
pub const FINALIZER: &str = "kubernetes";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Namespace {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: Labels,
    annotations: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    finalizers: Vec<Name>,
}

impl Namespace {
    fn read(raw: &RawValue) -> Result<Self, Refusal> {
        serde_json::from_str(raw.get()).map_err(|error| Refusal::unreadable("namespace", &error))
    }

    fn has_finalizer(&self) -> bool {
        self.spec.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }
}

/// Judges an update of a namespace.
pub async fn answer(cache: &Cache, review: &Review<'_>) -> Result<Answer, Refusal> {
    let Some(old) = review.old_object else { return Ok(Answer::default()) };
    let (old, new, user) = (Namespace::read(old)?, Namespace::read(review.object)?, review.user());
    let drops_finalizer = old.has_finalizer() && !new.has_finalizer() && !user.is_controller();

    cache.wait_until(|state| state.directory.is_listed()).await;
    let mut left = Vec::new();
    for (name, quota) in &cache.state.lock().directory.quotas {
        let selects = |it: &Namespace| quota.definition.selector.selects(&it.metadata.labels, &it.metadata.annotations);
        if selects(&old) && (drops_finalizer || !selects(&new)) {
            left.push(name.clone());
        }
    }
    for quota in left {
        if !may_update_quota(&cache.home.cluster, &user, Some(&quota)).await? {
            let change = if drops_finalizer { "removing its finalizer" } else { "this change" };
            return Err(Refusal::Forbidden(format!(
                "namespaces {:?} is forbidden: {change} would take it out of cluster quota {quota}, which only a user \
                 who may update that quota can do",
                review.name
            )));
        }
    }
    Ok(Answer::default())
}
