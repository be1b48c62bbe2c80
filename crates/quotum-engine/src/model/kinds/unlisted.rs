//! Any other kind with `replicas` and a pod template, which is taken to roll as a Deployment does.

use serde::{Deserialize, Deserializer};

use super::document::Document;
use crate::FieldPath;
use crate::model::strategy::StrategySpec;
use crate::model::{Claim, Count, PodSet, Source, Template, Workload};

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        template: Template,
        strategy: StrategySpec,
        update_strategy: Option<StrategySpec>,
        volume_claim_templates: Vec<Claim>,
        paused: bool,
    }
}

pub fn read<'de, D: Deserializer<'de>>(document: D) -> Result<Workload, D::Error> {
    let Document::<Spec> { spec, status } = Document::deserialize(document)?;
    let strategy = spec.update_strategy.unwrap_or(spec.strategy);
    let set = PodSet {
        claim_templates: spec.volume_claim_templates,
        strategy: strategy.of_deployment(),
        source: Source { claim_templates: Some(FieldPath::of("spec.volumeClaimTemplates")), ..Source::USUAL },
        ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
    };
    Ok(Workload { paused: spec.paused, status, ..Workload::new(vec![set]) })
}
