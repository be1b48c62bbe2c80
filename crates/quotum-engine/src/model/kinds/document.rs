//! The parts that every kind of workload has.

use serde::Deserialize;

use crate::model::WorkloadStatus;

/// An object's `spec`, with the status that built-in workloads have.
#[derive(Deserialize)]
#[serde(bound = "S: Deserialize<'de> + Default", expecting = "a mapping")]
pub struct Document<S> {
    #[serde(default, deserialize_with = "crate::wire::or_default")]
    pub spec: S,
    #[serde(default, deserialize_with = "crate::wire::or_default")]
    pub status: WorkloadStatus,
}
