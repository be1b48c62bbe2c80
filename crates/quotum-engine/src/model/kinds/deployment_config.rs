//! OpenShift's DeploymentConfigs.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::strategy::Bounds;
use crate::model::{Count, PodSet, Portion, RevisionKind, Revisions, Source, Strategy, Template, Workload};
use crate::validate::Errors;
use crate::{FieldPath, Name};

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        template: Template,
        strategy: StrategySpec,
        revision_history_limit: Option<u32>,
        paused: bool,
    }

    struct StrategySpec {
        r#type: Name,
        rolling_params: Bounds,
    }
}

pub struct DeploymentConfig;

impl Kind for DeploymentConfig {
    const GROUP: &str = "apps.openshift.io";
    const KIND: &str = "DeploymentConfig";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let rolling = spec.strategy.rolling_params.or(Portion::QUARTER, Portion::QUARTER);
        let history_limit = spec.revision_history_limit;
        let set = PodSet {
            strategy: if spec.strategy.r#type == "Recreate" { Strategy::Recreate } else { rolling },
            revisions: Some(Revisions { kind: RevisionKind::ReplicationController, history_limit, mark: None }),
            source: Source {
                rolling_update: Some(FieldPath::of("spec.strategy.rollingParams")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
        };
        Ok(Workload { paused: spec.paused, status, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        let set = &workload.pod_sets[0];
        errors.check_count("spec.replicas", set.replicas());
        errors.check_pod_spec("spec.template.spec", &set.template.spec);
    }
}
