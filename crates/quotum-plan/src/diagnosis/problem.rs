//! What a diagnosis finds, as data.

use quotum_engine::Object;
use quotum_engine::model::Condition;
use serde::Serialize;

use super::{Headcount, PodSymptom, Release, Remedy, Shortage, Unenforced};
use crate::survey::{Notice, ObjectRef};

/// Whether someone has to act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Something is held up, and will stay so.
    Blocked,
    /// Something is held up, and time will mend it.
    Waiting,
    /// It lies ahead, has passed, or was asked for.
    Warning,
}

/// One cause, with all the workloads that it touches.
#[derive(Debug)]
pub struct Problem<'a> {
    /// Whether it will mend itself.
    pub state: State,
    /// What it is, in short.
    pub headline: Headline<'a>,
    /// Those that have it.
    pub workloads: Vec<Headcount<'a>>,
    /// The quota or LimitRange that refuses, if one does.
    pub layer: Option<Layer<'a>>,
    /// What the API server says, word for word.
    pub message: Option<String>,
    /// What the next refused object lacks.
    pub shortages: Vec<Shortage>,
    /// The facts behind the verdict.
    pub evidence: Vec<Evidence<'a>>,
    /// About the longest until the next pod is made or ready, where that can be told.
    pub wait_seconds: Option<i64>,
    /// Alternatives, each enough on its own.
    pub remedies: Vec<Remedy<'a>>,
    /// Controllers that have been refused, and wait longer after each refusal.
    pub backing_off: Vec<&'a Object>,
}

/// A quota or LimitRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Layer<'a> {
    /// Such as `ResourceQuota`.
    pub kind: &'a str,
    /// The policy's name.
    pub name: &'a str,
    /// Empty for a cluster quota.
    #[serde(skip)]
    namespace: &'a str,
}

/// The kind of a problem.
#[derive(Debug)]
pub enum Headline<'a> {
    /// A finding of the plan, which words it.
    Finding(String),
    /// A quota or LimitRange refuses its controller, which the plan does not foresee.
    Unforeseen,
    /// The server admits its pods only under a quota that covers them, and there is none.
    NoCoveringQuota,
    /// Its controller has stopped trying, or will have by the time that there is room.
    GivenUp,
    /// A Job reached its deadline with no pod admitted.
    Starved,
    /// A Job's deadline comes before there is room for its pod.
    WillStarve,
    /// Something other than a policy keeps pods from being made or from running.
    NotRunning,
    /// Its rollout is held back by `spec.paused`.
    Paused,
    /// For room in a quota, or for a refused controller's next try.
    AwaitsQuota,
    /// For pods to start or end, or for its controller.
    InProgress,
    /// It is suspended, or has failed.
    Idle,
    /// It runs, but a status shows trouble.
    Troubled,
    /// This autoscaler cannot scale.
    AutoscalerInactive(&'a Object),
    /// A quota over the workloads refuses nothing.
    Unenforced(&'a Unenforced),
}

/// One fact that bears on a problem.
#[derive(Debug)]
pub enum Evidence<'a> {
    /// A note of the plan's finding.
    Note(String),
    /// What is the matter with some of its pods.
    Pods(PodSymptom<'a>),
    /// From a condition or an event of the workload.
    Controller {
        /// One word for why.
        reason: &'a str,
        /// The same, in a sentence.
        message: &'a str,
    },
    /// A quota does not do what its spec says.
    Quota(&'a Object, Notice),
    /// These Jobs hold room, and nothing says when they will end.
    RunningJobs(Vec<&'a Object>),
    /// These Jobs of a CronJob have no pod.
    StarvedJobs(Vec<&'a Object>),
    /// This Job of a CronJob reached its deadline with no pod.
    LastJobStarved(&'a Object),
    /// The last of `others + 1` releases of one kind, which is `seconds` away.
    Release {
        /// That last one.
        release: Release<'a>,
        /// How many come before it.
        others: usize,
        /// How long until it comes.
        seconds: i64,
    },
    /// The figures are those for when this many objects have stopped being charged.
    AfterReleases(usize),
    /// Once there is room, its controller may take this many seconds to try again.
    Backoff(i64),
    /// The rollouts that are under way make the room.
    RoomFromRollouts,
    /// No status says what its controller waits for.
    AwaitsController,
    /// This blocked workload may take the room first.
    Competitor(ObjectRef<'a>),
    /// The server charges more for its pod than the template and the defaults come to.
    WebhookAdds,
    /// An autoscaler's maximum does not fit.
    AutoscalerStalled {
        /// The autoscaler.
        autoscaler: &'a Object,
        /// How many pods fit.
        fitting: u64,
        /// How many it asks for now, where that counts.
        desired: Option<u32>,
        /// Its maximum.
        max: u32,
    },
    /// From an autoscaler's status.
    Autoscaler(&'a Condition),
}

impl<'a> Problem<'a> {
    pub(super) fn new(state: State, headline: Headline<'a>) -> Self {
        Problem {
            state,
            headline,
            workloads: Vec::new(),
            layer: None,
            message: None,
            shortages: Vec::new(),
            evidence: Vec::new(),
            wait_seconds: None,
            remedies: Vec::new(),
            backing_off: Vec::new(),
        }
    }

    /// The Jobs with no deadline that hold the room which is lacking.
    pub fn running_jobs(&self) -> &[&'a Object] {
        let jobs = self.evidence.iter().find_map(|evidence| match evidence {
            Evidence::RunningJobs(jobs) => Some(jobs.as_slice()),
            _ => None,
        });
        jobs.unwrap_or_default()
    }
}

impl<'a> Layer<'a> {
    pub(super) fn of(policy: &'a Object) -> Self {
        match policy.kind.strip_prefix("Applied") {
            Some(kind) => Layer { kind, name: &policy.meta.name, namespace: "" },
            None => Layer { kind: &policy.kind, name: &policy.meta.name, namespace: &policy.meta.namespace },
        }
    }
}
