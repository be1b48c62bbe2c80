//! An Argo Rollout that takes its template from another workload.

use serde::Deserializer;

use super::{Context, Operation, Unknown};
use crate::model::kinds;
use crate::{Name, wire};

wire_struct! {
    struct Referring {
        workload_ref: Option<Reference>,
    }

    struct Reference {
        api_version: Name,
        kind: Name,
        name: Name,
    }
}

/// Whether a Rollout takes its template from another object.
pub fn has_reference<'de, D: Deserializer<'de>>(document: D) -> bool {
    wire::spec::<Referring, D>(document).is_ok_and(|spec| spec.workload_ref.is_some())
}

/// The Rollout with the template of the workload that its `workloadRef` names.
pub fn follow_reference(context: &Context) -> Result<Operation, Unknown> {
    let Reference { api_version, kind, name } = context.spec::<Referring>()?.workload_ref.unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let referred = context.find(group, &kind, &name).and_then(|object| object.first_pod_set());
    let referred = referred.ok_or_else(|| Unknown::missing(&kind, &name))?;
    let own = kinds::read("argoproj.io", "Rollout", context.document())
        .map_err(|error| Unknown(format!("its spec does not read: {error}")))?;
    let mut pod_sets = own.pod_sets;
    for set in &mut pod_sets {
        (set.template, set.template_hash) = (referred.template.clone(), referred.template_hash);
        set.source.template = None;
    }
    Ok(Operation { pod_sets, ..Operation::default() })
}
