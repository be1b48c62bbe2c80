//! HorizontalPodAutoscaler and KEDA's ScaledObject.

use serde::{Deserialize, Deserializer};

use super::Condition;
use crate::Name;
use crate::wire::spec;

/// A HorizontalPodAutoscaler or a ScaledObject.
#[derive(Clone, Debug, PartialEq)]
pub struct Autoscaler {
    /// The workload that it scales.
    pub target: Target,
    /// The fewest replicas that it scales to.
    pub min: u32,
    /// The most replicas that it scales to.
    pub max: u32,
    /// The name of the field that holds `max`.
    pub max_field: &'static str,
    /// What the autoscaler asks for now, according to its status.
    pub desired: Option<u32>,
    /// Says whether it can scale at all.
    pub conditions: Vec<Condition>,
    /// Whether it goes by something that can be measured with no pod running.
    pub(crate) has_outside_metric: bool,
}

wire_struct! {
    /// An autoscaler's `scaleTargetRef`, in the autoscaler's namespace.
    pub struct Target {
        /// The workload's kind. Its group is not kept, since references often misname it.
        pub kind: Name,
        /// The workload's name.
        pub name: Name,
    }

    struct Horizontal {
        spec: HorizontalSpec,
        status: HorizontalStatus,
    }

    struct HorizontalSpec {
        scale_target_ref: Target,
        min_replicas: Option<u32>,
        max_replicas: u32,
        metrics: Vec<Metric>,
    }

    struct Metric {
        r#type: Name,
    }

    struct HorizontalStatus {
        desired_replicas: Option<u32>,
        conditions: Vec<Condition>,
    }

    struct KedaSpec {
        scale_target_ref: Target,
        min_replica_count: u32,
        max_replica_count: Option<u32>,
        idle_replica_count: Option<u32>,
    }
}

impl Autoscaler {
    pub(crate) fn read_horizontal<'de, D: Deserializer<'de>>(document: D) -> Result<Autoscaler, D::Error> {
        let Horizontal { spec, status } = Horizontal::deserialize(document)?;
        Ok(Autoscaler {
            target: spec.scale_target_ref,
            min: spec.min_replicas.unwrap_or(1),
            max: spec.max_replicas,
            max_field: "maxReplicas",
            desired: status.desired_replicas,
            conditions: status.conditions,
            has_outside_metric: spec
                .metrics
                .iter()
                .any(|metric| matches!(metric.r#type.as_str(), "Object" | "External")),
        })
    }

    pub(crate) fn read_keda<'de, D: Deserializer<'de>>(document: D) -> Result<Autoscaler, D::Error> {
        let spec: KedaSpec = spec(document)?;
        let mut target = spec.scale_target_ref;
        if target.kind.is_empty() {
            target.kind = "Deployment".into();
        }
        Ok(Autoscaler {
            target,
            min: spec.idle_replica_count.unwrap_or(spec.min_replica_count),
            max: spec.max_replica_count.unwrap_or(100),
            max_field: "maxReplicaCount",
            desired: None,
            conditions: Vec::new(),
            has_outside_metric: true,
        })
    }
}
