//! What controllers will ask of the quota engine, and what to do about a refusal.
//!
//! ```text
//! Scenario ─► simulation ─► RestingState ─► explain ─► rules ─► Outcome
//! (cluster)   (policies,    (and what lies  (refusals  (gaps
//!             controllers)  ahead of it)    and fixes) and lint)
//! ```

#![warn(missing_docs)]

mod cluster;
pub mod diagnosis;
mod explain;
mod finding;
mod gauge;
mod limit_ranges;
mod outcome;
mod rules;
mod settings;
mod simulation;
pub mod size;
pub mod survey;
mod templated;
pub mod units;
mod wording;

use jiff::Timestamp;
use quotum_engine::{Name, Release};
use rustc_hash::FxHashMap;

pub use finding::{At, Edit, Finding, Fix, Measure, Place, Severity};
pub use gauge::{Gauge, Level};
pub use simulation::injection::{Answer, DryRun, DryRuns, Injector, known_injectors};

pub use cluster::{ClusterIndex, ObjectId, Scenario, read_dump};
pub use outcome::{Outcome, QuotaUse, Replicas, Verdict};
pub use rules::{Chapter, Rule, lint};
pub use settings::{QosPolicy, Settings, Thresholds};
pub use simulation::steps::{Schedule, Step};
pub use simulation::{Pace, PolicyRefusal};
pub use templated::detaching;
pub use wording::{count_of, list_of, nearest, title};

use crate::simulation::RestingState;

/// What is known beyond the objects.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The release of Kubernetes whose rules apply.
    pub release: Release,
    /// How many nodes DaemonSets run on, when there are no Node objects.
    pub nodes: Option<u32>,
    /// Tells which pods are past their deletion.
    pub now: Option<Timestamp>,
    /// The existing objects hold every PriorityClass and RuntimeClass, so that a pod which names another is refused.
    pub knows_all_classes: bool,
    /// If only some namespaces' policies and workloads were read, their names, sorted.
    pub read_namespaces: Option<Vec<Name>>,
    /// The cluster is known to be OpenShift, which has nothing of what `quotum serve` adds to cluster quotas.
    pub is_openshift: bool,
    /// Reports on every existing workload, and not only on those that the input changes or breaks.
    pub reviews_existing: bool,
    /// A finding that touches several objects is worded for one of these, if it can be. Sorted.
    pub speaks_first_of: Vec<ObjectId>,
    /// These objects never share a finding with the others, even where one cause stops both. Sorted.
    pub reports_apart: Vec<ObjectId>,
    /// When deployers apply and prune. Input that no schedule names is applied first, in order.
    pub schedules: Vec<Schedule>,
    /// How many pods an existing workload has that is only a manifest, where that is fewer than it asks for.
    pub existing_pods: FxHashMap<ObjectId, u64>,
    /// Those that quotum.toml declares.
    pub injectors: Vec<Injector>,
    /// What the cluster answered when the input's pods were sent to it as dry runs.
    pub dry_runs: DryRuns,
    /// The rules' levels and thresholds.
    pub settings: Settings,
}

/// Applies the scenario's input, lets controllers come to rest, and looks ahead from there.
pub fn plan<'a>(scenario: &'a Scenario, options: &'a Options) -> Outcome<'a> {
    let resting = RestingState::of(scenario, options);
    let prospects = resting.look_ahead();
    let (mut findings, gaps) =
        scenario.do_both(|| explain::findings(&resting, &prospects), || rules::find_gaps(&resting));
    findings.extend(gaps);
    Outcome::new(resting, prospects, findings)
}
