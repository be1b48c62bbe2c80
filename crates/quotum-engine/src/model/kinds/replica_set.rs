//! ReplicaSets and ReplicationControllers, which keep a number of pods and replace none.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::{Count, PodSet, Source, Template, Workload, WorkloadStatus};
use crate::validate::Errors;
use crate::{LabelSelector, Labels};

wire_struct! {
    struct ReplicaSetSpec {
        replicas: Option<i32>,
        selector: Option<LabelSelector>,
        template: Template,
    }

    struct ControllerSpec {
        replicas: Option<i32>,
        /// Plain labels, by default the template's.
        selector: Labels,
        template: Template,
    }
}

fn workload(spec: ReplicaSetSpec, status: WorkloadStatus) -> Workload {
    let ReplicaSetSpec { replicas, selector, template } = spec;
    let set = PodSet { selector, source: Source::USUAL, ..PodSet::new(Count::Replicas(replicas), template) };
    Workload { status, ..Workload::new(vec![set]) }
}

fn validate(kind: &str, set: &PodSet, errors: &mut Errors) {
    errors.check_count("spec.replicas", set.replicas());
    errors.check_pod_spec("spec.template.spec", &set.template.spec);
    errors.forbid_deadline(set, kind);
}

pub struct ReplicaSet;

impl Kind for ReplicaSet {
    const GROUP: &str = "apps";
    const KIND: &str = "ReplicaSet";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document { spec, status } = Document::deserialize(document)?;
        Ok(workload(spec, status))
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        validate(Self::KIND, &workload.pod_sets[0], errors);
    }
}

pub struct ReplicationController;

impl Kind for ReplicationController {
    const GROUP: &str = "";
    const KIND: &str = "ReplicationController";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document { spec: ControllerSpec { replicas, selector, template }, status } =
            Document::deserialize(document)?;
        let match_labels = if selector.is_empty() { template.metadata.labels.clone() } else { selector };
        let selector = Some(LabelSelector { match_labels, match_expressions: Vec::new() });
        Ok(workload(ReplicaSetSpec { replicas, selector, template }, status))
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        validate(Self::KIND, &workload.pod_sets[0], errors);
    }
}
