//! DaemonSets.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::strategy::StrategySpec;
use crate::model::{
    Count, PodSet, Portion, RevisionKind, RevisionMark, Revisions, Source, Strategy, Template, Workload,
};
use crate::validate::Errors;
use crate::{FieldPath, LabelSelector};

wire_struct! {
    struct Spec {
        selector: Option<LabelSelector>,
        template: Template,
        update_strategy: StrategySpec,
        revision_history_limit: Option<u32>,
    }
}

pub struct DaemonSet;

impl Kind for DaemonSet {
    const GROUP: &str = "apps";
    const KIND: &str = "DaemonSet";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let rolling = spec.update_strategy.bounds().or(Portion::Pods(0), Portion::Pods(1));
        let set = PodSet {
            strategy: spec.update_strategy.unless_named(rolling),
            revisions: Some(Revisions {
                kind: RevisionKind::ControllerRevision,
                history_limit: spec.revision_history_limit,
                mark: Some(RevisionMark::Generation),
            }),
            source: Source {
                count: None,
                rolling_update: Some(FieldPath::of("spec.updateStrategy.rollingUpdate")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            selector: spec.selector,
            ..PodSet::new(Count::PerNode, spec.template)
        };
        Ok(Workload { status, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        const SURGE: &str = "spec.updateStrategy.rollingUpdate.maxSurge";
        const UNAVAILABLE: &str = "spec.updateStrategy.rollingUpdate.maxUnavailable";
        let set = &workload.pod_sets[0];
        errors.check_pod_spec("spec.template.spec", &set.template.spec);
        errors.forbid_deadline(set, Self::KIND);
        let Strategy::Rolling { surge, unavailable } = set.strategy else { return };
        errors.check_at_most_all(UNAVAILABLE, unavailable);
        errors.check_at_most_all(SURGE, surge);
        match (surge.is_zero(), unavailable.is_zero()) {
            (false, false) => errors.invalid_portion(SURGE, surge, "may not be set when maxUnavailable is non-zero"),
            (true, true) => errors.add(UNAVAILABLE, "Required value: cannot be 0 when maxSurge is 0"),
            _ => {}
        }
    }
}
