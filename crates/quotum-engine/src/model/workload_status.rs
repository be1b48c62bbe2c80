//! What a workload's controller reports.

use jiff::Timestamp;

use super::Condition;
use crate::Name;

wire_struct! {
    /// The fields of all built-in kinds' statuses.
    pub struct WorkloadStatus {
        /// Such as `ReplicaFailure`, or a Job's `Complete`.
        pub conditions: Vec<Condition>,
        /// The `generation` of the spec that its controller has last seen.
        pub observed_generation: i64,
        /// The pods that it has.
        pub replicas: u32,
        /// A Job's pods that have not ended.
        pub active: u32,
        /// A Job's pods that have succeeded.
        pub succeeded: u32,
        /// A Job's pods that have failed.
        pub failed: u32,
        /// Those of its pods that are ready.
        pub ready_replicas: u32,
        /// The same, of a DaemonSet.
        pub number_ready: u32,
        /// When a Job began.
        pub start_time: Option<Timestamp>,
        /// When a CronJob last made a Job.
        pub last_schedule_time: Option<Timestamp>,
        /// The nodes on which a DaemonSet has a pod.
        pub current_number_scheduled: u32,
        /// The nodes on which a DaemonSet wants one.
        pub desired_number_scheduled: Option<u32>,
        /// The ControllerRevision of a StatefulSet's current template.
        pub update_revision: Name,
    }
}
