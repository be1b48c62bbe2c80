//! Argo's Rollouts, as of release 1.9.1.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::FieldPath;
use crate::model::{
    CanarySteps, Count, PodSet, Portion, RevisionKind, Revisions, Source, Strategy, Template, Workload,
};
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
        traffic_routing: Option<TrafficRouting>,
        dynamic_stable_scale: bool,
        min_pods_per_replica_set: u32,
        steps: Vec<Step>,
    }

    struct TrafficRouting {
        max_traffic_weight: u32,
    }

    struct Step {
        set_weight: Option<u32>,
    }
}

fn strategy(StrategySpec { canary, blue_green }: &StrategySpec) -> Strategy {
    let keeps_stable_pods = canary.traffic_routing.is_some() && !canary.dynamic_stable_scale;
    if blue_green.is_some() || keeps_stable_pods {
        return Strategy::SideBySide;
    }
    // A router's weights alone size both sides.
    if canary.traffic_routing.is_some() {
        return Strategy::Rolling { surge: Portion::Percent(100), unavailable: Portion::Percent(100) };
    }
    Strategy::Rolling {
        surge: canary.max_surge.unwrap_or(Portion::QUARTER),
        unavailable: canary.max_unavailable.unwrap_or(Portion::QUARTER),
    }
}

fn steps(canary: &Canary) -> Option<Box<CanarySteps>> {
    let is_routed = canary.traffic_routing.is_some();
    if is_routed && !canary.dynamic_stable_scale {
        return None;
    }
    let stated = canary.traffic_routing.as_ref().map(|routing| u64::from(routing.max_traffic_weight));
    let full_weight = stated.filter(|weight| *weight > 0).unwrap_or(100);
    let mut weights = Vec::new();
    for weight in canary.steps.iter().filter_map(|step| step.set_weight).map(u64::from) {
        if weight < full_weight && weight > weights.last().copied().unwrap_or(0) {
            weights.push(weight);
        }
    }
    if weights.is_empty() && !is_routed {
        return None;
    }
    weights.push(full_weight);
    Some(Box::new(CanarySteps { weights, full_weight, is_routed, least_pods: canary.min_pods_per_replica_set.into() }))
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
            canary: steps(&spec.strategy.canary),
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
