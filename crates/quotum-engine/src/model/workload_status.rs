//! What a workload's controller reports.

use jiff::Timestamp;

use super::Condition;
use crate::Name;

wire_struct! {
    /// The fields of all built-in kinds' statuses.
    pub struct WorkloadStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        pub replicas: u32,
        pub active: u32,
        pub succeeded: u32,
        pub failed: u32,
        pub ready_replicas: u32,
        pub number_ready: u32,
        pub start_time: Option<Timestamp>,
        pub last_schedule_time: Option<Timestamp>,
        pub current_number_scheduled: u32,
        pub desired_number_scheduled: Option<u32>,
        pub update_revision: Name,
    }
}
