//! StatefulSets.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::strategy::StrategySpec;
use crate::model::{
    Claim, Count, Ordinals, PodSet, Portion, RevisionKind, RevisionMark, Revisions, Source, Strategy, Template,
    Workload,
};
use crate::validate::Errors;
use crate::{FieldPath, LabelSelector, Name};

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        selector: Option<LabelSelector>,
        template: Template,
        update_strategy: StrategySpec,
        volume_claim_templates: Vec<Claim>,
        pod_management_policy: Name,
        ordinals: FirstOrdinal,
        persistent_volume_claim_retention_policy: Retention,
        revision_history_limit: Option<i32>,
    }

    struct FirstOrdinal {
        start: u32,
    }

    struct Retention {
        when_scaled: Name,
    }
}

pub struct StatefulSet;

impl Kind for StatefulSet {
    const GROUP: &str = "apps";
    const KIND: &str = "StatefulSet";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let bounds = spec.update_strategy.bounds();
        let (partition, unavailable) = (bounds.partition, bounds.max_unavailable.unwrap_or(Portion::Pods(1)));
        let set = PodSet {
            claim_templates: spec.volume_claim_templates,
            ordinals: Some(Ordinals {
                start: spec.ordinals.start,
                is_parallel: spec.pod_management_policy == "Parallel",
                deletes_claims_when_scaled: spec.persistent_volume_claim_retention_policy.when_scaled == "Delete",
            }),
            strategy: spec.update_strategy.unless_named(Strategy::OneByOne { partition, unavailable }),
            revisions: Some(Revisions {
                kind: RevisionKind::ControllerRevision,
                // A negative limit keeps every revision. No quota holds that, so the default is planned for.
                history_limit: spec.revision_history_limit.and_then(|limit| limit.try_into().ok()),
                mark: Some(RevisionMark::Hash),
            }),
            source: Source {
                claim_templates: Some(FieldPath::of("spec.volumeClaimTemplates")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            selector: spec.selector,
            ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
        };
        Ok(Workload { status, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, before: Option<&Workload>, errors: &mut Errors) {
        let set = &workload.pod_sets[0];
        errors.check_count("spec.replicas", set.replicas());
        if errors.release.validates_stateful_templates() {
            errors.check_pod_spec("spec.template.spec", &set.template.spec);
            for (index, claim) in set.claim_templates.iter().enumerate() {
                errors.check_claim(format_args!("spec.volumeClaimTemplates[{index}].spec"), claim);
            }
        }
        errors.forbid_deadline(set, Self::KIND);
        if let Some(before) = before {
            check_claim_templates_stay(&set.claim_templates, &before.pod_sets[0].claim_templates, errors);
        }
    }
}

fn check_claim_templates_stay(new: &[Claim], old: &[Claim], errors: &mut Errors) {
    if new.len() == old.len() && new.iter().zip(old).all(|(new, old)| new.asks_the_same_as(old)) {
        return;
    }
    if errors.release.names_immutable_stateful_fields() {
        errors.add("spec.volumeClaimTemplates", "Invalid value: field is immutable");
        return;
    }
    let history = if errors.release.lets_history_limit_change() { "'revisionHistoryLimit', " } else { "" };
    errors.add(
        "spec",
        format_args!(
            "Forbidden: updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', \
             'updateStrategy', {history}'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden"
        ),
    );
}
