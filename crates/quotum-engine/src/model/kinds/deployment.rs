//! Deployments.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::strategy::StrategySpec;
use crate::model::{Count, PodSet, RevisionKind, RevisionMark, Revisions, Source, Strategy, Template, Workload};
use crate::validate::Errors;
use crate::{FieldPath, LabelSelector};

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        selector: Option<LabelSelector>,
        template: Template,
        strategy: StrategySpec,
        revision_history_limit: Option<u32>,
        paused: bool,
    }
}

pub struct Deployment;

impl Kind for Deployment {
    const GROUP: &str = "apps";
    const KIND: &str = "Deployment";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let strategy = spec.strategy.of_deployment();
        let set = PodSet {
            strategy,
            revisions: Some(Revisions {
                kind: RevisionKind::ReplicaSet,
                history_limit: spec.revision_history_limit,
                mark: Some(RevisionMark::Owner),
            }),
            source: Source {
                rolling_update: Some(FieldPath::of("spec.strategy.rollingUpdate")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            selector: spec.selector,
            ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
        };
        let has_needless_bounds = strategy == Strategy::Recreate && spec.strategy.rolling_update.is_some();
        Ok(Workload { paused: spec.paused, status, has_needless_bounds, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        let set = &workload.pod_sets[0];
        errors.check_count("spec.replicas", set.replicas());
        errors.check_pod_spec("spec.template.spec", &set.template.spec);
        errors.forbid_deadline(set, "ReplicaSet");
        if let Strategy::Rolling { surge, unavailable } = set.strategy {
            let field = "spec.strategy.rollingUpdate.maxUnavailable";
            if surge.is_zero() && unavailable.is_zero() {
                errors.invalid_portion(field, unavailable, "may not be 0 when `maxSurge` is 0");
            }
            errors.check_at_most_all(field, unavailable);
        }
        if workload.has_needless_bounds {
            let problem = "Forbidden: may not be specified when strategy `type` is 'Recreate'";
            errors.add("spec.strategy.rollingUpdate", problem);
        }
    }
}
