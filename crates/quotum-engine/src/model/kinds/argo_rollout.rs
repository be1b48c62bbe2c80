//! Argo's Rollouts.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::FieldPath;
use crate::model::{Count, PodSet, Portion, RevisionKind, Revisions, Source, Strategy, Template, Workload};
use crate::wire::Present;

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        template: Template,
        strategy: StrategySpec,
        revision_history_limit: Option<u32>,
        paused: bool,
    }

    struct StrategySpec {
        canary: Canary,
        blue_green: Option<Present>,
    }

    struct Canary {
        max_surge: Option<Portion>,
        max_unavailable: Option<Portion>,
        traffic_routing: Option<Present>,
        dynamic_stable_scale: bool,
    }
}

fn strategy(StrategySpec { canary, blue_green }: &StrategySpec) -> Strategy {
    let keeps_stable_pods = canary.traffic_routing.is_some() && !canary.dynamic_stable_scale;
    if blue_green.is_some() || keeps_stable_pods {
        return Strategy::SideBySide;
    }
    Strategy::Rolling {
        surge: canary.max_surge.unwrap_or(Portion::QUARTER),
        unavailable: canary.max_unavailable.unwrap_or(Portion::QUARTER),
    }
}

pub struct Rollout;

impl Kind for Rollout {
    const GROUP: &str = "argoproj.io";
    const KIND: &str = "Rollout";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let history_limit = spec.revision_history_limit;
        let set = PodSet {
            strategy: strategy(&spec.strategy),
            revisions: Some(Revisions { kind: RevisionKind::ReplicaSet, history_limit, mark: None }),
            source: Source {
                rolling_update: Some(FieldPath::of("spec.strategy.canary")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
        };
        Ok(Workload { paused: spec.paused, status, ..Workload::new(vec![set]) })
    }
}
