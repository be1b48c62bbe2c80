//! The quota to add where the server's `limitedResources` admits a pod only under one.

use quotum_engine::Quantity;
use serde_json::json;

use super::outlook::Outlook;
use super::reported::Objection;
use super::subject::Subject;
use super::{Change, Remedy};
use crate::list_of;

/// A quota that covers what the server limits, with room for every workload of the namespace to double.
pub(super) fn remedy<'a>(
    outlook: &Outlook<'_, 'a>,
    subject: &Subject<'a>,
    objection: &Objection,
) -> Option<Remedy<'a>> {
    const LEAST_PODS: u64 = 10;
    let (cluster, namespace) = (outlook.cluster, subject.namespace());
    let verdict = outlook.present.verdict(subject.id);
    let neighbours = cluster.subjects.values().filter(|other| other.namespace() == namespace);
    let most_pods = |other: &Subject| {
        let verdict = outlook.present.verdict(other.id);
        verdict.autoscale.or(verdict.replicas).map_or(1, |replicas| replicas.wanted)
    };
    let pods = neighbours.map(most_pods).sum::<u64>().saturating_mul(2).max(LEAST_PODS);
    let class = &verdict.pod?.priority_class_name;
    let (name, covers, spec) = match objection {
        Objection::NoQuotaWithScope { scope } => {
            let (name, covers, term) = if *scope == "PriorityClass" {
                let term = json!({"scopeName": scope, "operator": "In", "values": [class]});
                (class.to_string(), format!("scoped to PriorityClass {class}"), term)
            } else {
                (scope.to_lowercase(), format!("scoped to {scope}"), json!({"scopeName": scope, "operator": "Exists"}))
            };
            (
                name,
                covers,
                json!({"hard": {"pods": Quantity::from(pods)}, "scopeSelector": {"matchExpressions": [term]}}),
            )
        }
        Objection::NoQuotaWithKeys(keys) => {
            let usage = cluster.survey.evaluator().pod_usage(verdict.pod?);
            let limit = |key: &&str| Some(((*key).to_owned(), json!(usage.amounts.get(key)?.times(pods))));
            let hard: serde_json::Map<_, _> = keys.iter().map(limit).collect::<Option<_>>()?;
            ("limited-resources".into(), format!("for {}", list_of(keys, 3)), json!({"hard": hard}))
        }
        _ => return None,
    };
    let metadata = json!({"name": name, "namespace": namespace});
    let manifest = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec});
    let summary = format!("add a ResourceQuota to {namespace} {covers}, with room for {pods} pods");
    Some(Remedy { summary, changes: vec![Change::Create(manifest)] })
}
