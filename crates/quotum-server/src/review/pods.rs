//! The ways in which a pod could come to use more than it is charged: a `nodeName`, a binding, and a forged status.

use quotum_engine::{Cause, Object, Traits};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::enforcement::Parsed;
use super::{Answer, Refusal, Review};
use crate::cache::Cache;
use crate::cache::state::State;
use crate::ledger::{Account, Attributes, Key, Ledger, QuotaId};
use crate::objects::read_metadata;

fn enforced<'a>(ledger: &'a Ledger, namespace: &str) -> impl Iterator<Item = (&'a QuotaId, &'a Account)> {
    ledger.accounts_of(namespace).filter(|(id, account)| id.is_cluster() && !account.is_on_trial())
}

fn forbidden(name: &str, reason: &str) -> Refusal {
    Refusal::Forbidden(format!("pods {name:?} is forbidden: {reason}"))
}

/// Gives a new pod that names its node the tolerations by which it stays charged. Once it is stored, its `nodeName`
/// looks like that of a scheduled pod.
pub async fn add_pool_tolerations(cache: &Cache, review: &Review<'_>) -> Result<Answer, Refusal> {
    #[derive(Deserialize)]
    struct Pod {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        tolerations: Option<IgnoredAny>,
    }
    let (Ok(object), Ok(Pod { spec })) = (review.read(review.object), serde_json::from_str(review.object.get())) else {
        return Ok(Answer::default());
    };
    cache.wait_until(|state| state.directory.knows(&review.namespace)).await;
    let State { ledger, devices, .. } = &*cache.state.lock();
    let traits = object.pod().map(|pod| devices.evaluator.pod_usage(&pod.spec).traits).unwrap_or_default();
    let mut tolerations: Vec<Value> = Vec::new();
    for (_, account) in ledger.accounts_of(&review.namespace) {
        for toleration in account.spec.tolerations_to_record(&traits) {
            if !tolerations.contains(&toleration) {
                tolerations.push(toleration);
            }
        }
    }
    if tolerations.is_empty() {
        return Ok(Answer::default());
    }
    let mut patch = Vec::new();
    if spec.tolerations.is_none() {
        patch.push(json!({"op": "add", "path": "/spec/tolerations", "value": []}));
    }
    patch.extend(tolerations.iter().map(|value| json!({"op": "add", "path": "/spec/tolerations/-", "value": value})));
    Ok(Answer { patch: Some(patch.into()), ..Answer::default() })
}

/// Refuses a write that would leave a pod charged for less than it may use.
pub fn check_charge(
    ledger: &Ledger,
    review: &Review<'_>,
    parsed: &Parsed,
    attributes: &Attributes,
) -> Result<(), Refusal> {
    let (request, name) = (&attributes.request, &attributes.key.name);
    for (id, Account { spec, .. }) in enforced(ledger, &attributes.key.namespace) {
        let quota = id.name();
        // The webhook that adds the tolerations fails open, and another try usually finds it.
        if let Some(toleration) = spec.tolerations_to_record(&request.usage.traits).first() {
            let message =
                format!("pod {name} names its node, so cluster quota {quota} needs the toleration {toleration}");
            return Err(Refusal::Retry { message, seconds: 1 });
        }
        if review.sub_resource == "status"
            && let Some(before) = &request.before
            && spec.charges(before).any(|(key, was)| {
                is_called_infeasible(parsed)
                    || !spec.covers(&request.usage.traits)
                    || request.usage.amounts.amount(key) < was
            })
        {
            let reason = format!("only its kubelet can lower what it is charged in cluster quota {quota}");
            return Err(Refusal::Forbidden(review.wording(name, Cause::Rejected(reason))));
        }
    }
    Ok(())
}

/// Whether the write adds or alters the condition under which a pod's spec is not charged.
fn is_called_infeasible(Parsed { object, old_object, .. }: &Parsed) -> bool {
    let generation = |pod: &Object| Some(pod.pod()?.status.infeasible_resize()?.observed_generation);
    generation(object).is_some() && generation(object) != old_object.as_ref().and_then(generation)
}

/// Judges a binding by somebody who is no scheduler of the whole cluster, and so need not heed taints.
pub async fn check_binding(cache: &Cache, review: &Review<'_>) -> Result<Answer, Refusal> {
    let binding = read_metadata(review.object).map_err(|error| Refusal::unreadable("binding", &error))?;
    let key = Key { namespace: review.namespace.as_ref().into(), resource: "pods".into(), name: binding.meta.name };
    cache.wait_until(|state| state.directory.knows(&key.namespace)).await;
    let ledger = &cache.state.lock().ledger;
    let seen: Vec<&Traits> = ledger.traits_of(&key).collect();
    for (id, account) in enforced(ledger, &key.namespace).filter(|(_, account)| account.spec.is_for_a_pool()) {
        if seen.is_empty() {
            return Err(Refusal::Retry { message: format!("quotum has not seen pod {} yet", key.name), seconds: 1 });
        }
        if seen.iter().any(|traits| account.spec.is_escaped_by_binding(traits)) {
            let reason = format!(
                "a binding could put it on a node of cluster quota {}, where it is not charged; add a toleration of \
                 that quota's taint first",
                id.name()
            );
            return Err(forbidden(&key.name, &reason));
        }
    }
    Ok(Answer::default())
}
