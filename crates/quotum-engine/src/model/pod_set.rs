//! Like pods that one controller keeps: how many, of what, for how long, and how they are replaced.

use super::{AddedContainer, CanarySteps, Claim, CronSettings, JobSettings, Strategy, Template};
use super::{ContainerSource, Dependent};
use crate::{FieldPath, LabelSelector, Name};

/// Pods of one template. Most workloads have one such set, and an operator's resource may have several.
#[derive(Clone, Debug, PartialEq)]
pub struct PodSet {
    /// All that the names of its pods start with, such as `db-leader`. Empty for the workload's own name.
    /// Sets of one workload differ in it.
    pub name: Name,
    /// How many pods it asks for.
    pub count: Count,
    /// Of each pod.
    pub template: Template,
    /// Of the claims that each pod gets before it is made, and that outlast it. They need `ordinals`.
    pub claim_templates: Vec<Claim>,
    /// Set when its pods are numbered, as a StatefulSet's are.
    pub ordinals: Option<Ordinals>,
    /// How a changed template reaches its pods.
    pub strategy: Strategy,
    /// When its pods are there.
    pub lifetime: Lifetime,
    /// What its controller makes for each template before any pod, and then keeps.
    pub revisions: Option<Revisions>,
    /// Where it is written, so that findings can point at it and fixes can edit it.
    pub source: Source,
    /// Set when its controller adopts what this matches.
    pub selector: Option<LabelSelector>,
    /// Containers that the manifest lacks and an update keeps.
    pub patched_in: Vec<AddedContainer>,
    /// Equal for templates that differ only in what the server fills in, and in `kubectl rollout restart`'s mark.
    /// [`super::Object::read`] works it out from `source.template`. Without it, the templates themselves are compared.
    pub template_hash: Option<u64>,
    /// The other objects that its operator makes with it.
    pub dependents: Vec<Dependent>,
    /// Set when its pods are not there at rest, and come on some occasion.
    pub later: Option<Box<Later>>,
    /// The pod that carries out each of its rollouts, as a DeploymentConfig's does.
    pub deployer: Option<Box<PodSet>>,
    /// The weights at which a canary holds its rolling update.
    pub canary: Option<Box<CanarySteps>>,
    /// The limits that its operator gives the first container once a quota caps limits.
    pub limits_under_quota: crate::ResourceList,
}

/// When the pods of a set come that is not there at rest. The workload's pods that run until they complete have ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Later {
    /// Such as `when its certificate is issued or renewed`.
    pub occasion: String,
    /// The positions of the sets whose pods come together, this one among them.
    pub together: std::ops::Range<usize>,
}

/// How many pods a set asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Left out, it stays what it is in the cluster, or else is one.
    Replicas(Option<i32>),
    /// One for each Node that suits the template.
    PerNode,
    /// What the Job of its [`Lifetime`] runs at once.
    Parallelism,
}

/// When a set's pods are there.
#[derive(Clone, Debug, PartialEq)]
pub enum Lifetime {
    /// For as long as the workload is.
    UntilDeleted,
    /// Until their Job ends.
    UntilComplete(Box<JobSettings>),
    /// In a Job for each firing, and not at rest.
    Scheduled(Box<CronSettings>),
}

/// How a set's pods are numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordinals {
    /// The number of the first pod.
    pub start: u32,
    /// Whether pods are made in batches, and not each after the one before it.
    pub is_parallel: bool,
    /// Whether a pod's claims go with it when the set shrinks.
    pub deletes_claims_when_scaled: bool,
}

/// The objects in which a controller records a set's templates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revisions {
    /// Of those objects.
    pub kind: RevisionKind,
    /// How many old ones are kept, by default ten.
    pub history_limit: Option<u32>,
    /// How an existing pod shows which template it was made from. Without a mark it is taken to be current.
    pub mark: Option<RevisionMark>,
}

/// The kind of object that records a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are Kubernetes' kinds")]
pub enum RevisionKind {
    /// As for a Deployment.
    ReplicaSet,
    /// As for a StatefulSet or a DaemonSet.
    ControllerRevision,
    /// As for a DeploymentConfig.
    ReplicationController,
}

/// How a pod shows which template it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RevisionMark {
    /// Its owner holds that template and has a size of its own, as a Deployment's ReplicaSet does.
    Owner,
    /// By the label `controller-revision-hash`, which the workload's status has too.
    Hash,
    /// By the label `pod-template-generation`, which an annotation of the workload has too.
    Generation,
}

/// Where the parts of a set are written. What has no path is neither pointed at nor edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// The pod template, which has `metadata` and `spec`.
    pub template: Option<FieldPath>,
    /// The number of pods.
    pub count: Option<FieldPath>,
    /// The list of claim templates.
    pub claim_templates: Option<FieldPath>,
    /// The mapping with `maxSurge` and `maxUnavailable`.
    pub rolling_update: Option<FieldPath>,
    /// The mapping with its history limits, and a CronJob's `concurrencyPolicy`.
    pub history_limits: Option<FieldPath>,
    /// The pods' labels and annotations, where no `template` has them.
    pub metadata: Option<FieldPath>,
    /// For the containers that no `template` has.
    pub containers: Vec<ContainerSource>,
}

impl Source {
    /// `spec.template` and `spec.replicas`, where most kinds have them.
    pub const USUAL: Source = Source {
        template: Some(FieldPath::of("spec.template")),
        count: Some(FieldPath::of("spec.replicas")),
        claim_templates: None,
        rolling_update: None,
        history_limits: None,
        metadata: None,
        containers: Vec::new(),
    };
}

impl RevisionKind {
    /// As in an object's `kind`.
    pub fn as_str(self) -> &'static str {
        match self {
            RevisionKind::ReplicaSet => "ReplicaSet",
            RevisionKind::ControllerRevision => "ControllerRevision",
            RevisionKind::ReplicationController => "ReplicationController",
        }
    }

    /// The plural with its group.
    pub fn resource(self) -> &'static str {
        match self {
            RevisionKind::ReplicaSet => "replicasets.apps",
            RevisionKind::ControllerRevision => "controllerrevisions.apps",
            RevisionKind::ReplicationController => "replicationcontrollers",
        }
    }
}

impl PodSet {
    /// Pods that stay as they are until the workload is deleted, and that no fix edits. A kind sets the rest.
    pub fn new(count: Count, template: Template) -> PodSet {
        PodSet {
            name: Name::default(),
            count,
            template,
            claim_templates: Vec::new(),
            ordinals: None,
            strategy: Strategy::Never,
            lifetime: Lifetime::UntilDeleted,
            revisions: None,
            source: Source::default(),
            selector: None,
            patched_in: Vec::new(),
            template_hash: None,
            dependents: Vec::new(),
            later: None,
            deployer: None,
            canary: None,
            limits_under_quota: crate::ResourceList::new(),
        }
    }

    /// The number that is written for [`Count::Replicas`].
    pub fn replicas(&self) -> Option<i32> {
        if let Count::Replicas(replicas) = self.count { replicas } else { None }
    }

    /// Of a Job, or of a CronJob's Jobs.
    pub fn job(&self) -> Option<&JobSettings> {
        match &self.lifetime {
            Lifetime::UntilDeleted => None,
            Lifetime::UntilComplete(job) => Some(job),
            Lifetime::Scheduled(cron) => Some(&cron.job_template.spec),
        }
    }

    /// The same, to be changed.
    pub fn job_mut(&mut self) -> Option<&mut JobSettings> {
        match &mut self.lifetime {
            Lifetime::UntilDeleted => None,
            Lifetime::UntilComplete(job) => Some(job),
            Lifetime::Scheduled(cron) => Some(&mut cron.job_template.spec),
        }
    }

    /// Of a CronJob.
    pub fn cron(&self) -> Option<&CronSettings> {
        if let Lifetime::Scheduled(cron) = &self.lifetime { Some(cron) } else { None }
    }

    /// Whether these are the pods of a Job itself.
    pub fn is_job(&self) -> bool {
        matches!(self.lifetime, Lifetime::UntilComplete(_))
    }

    /// Whether its Job or CronJob makes no pods for now.
    pub fn is_suspended(&self) -> bool {
        self.job().is_some_and(|job| job.suspended)
    }

    /// The number of its first pod.
    pub fn first_ordinal(&self) -> u32 {
        self.ordinals.map_or(0, |ordinals| ordinals.start)
    }

    /// How its pods show their template, if they do.
    pub fn revision_mark(&self) -> Option<RevisionMark> {
        self.revisions?.mark
    }

    /// When `kubectl rollout restart` was last run, which counts as a change of the template.
    pub fn restarted_at(&self) -> Option<&str> {
        self.template.metadata.annotations.get(super::revision::RESTARTED_AT)
    }

    /// Whether both have the same template, apart from the mark of a restart.
    pub fn has_template_of(&self, other: &PodSet) -> bool {
        match (self.template_hash, other.template_hash) {
            (None, None) => self.template == other.template,
            (own, others) => own == others,
        }
    }

    /// Whether this ReplicaSet or ControllerRevision records the template that `current` has.
    pub fn is_revision_of(&self, current: &PodSet) -> bool {
        self.has_template_of(current) && self.restarted_at() == current.restarted_at()
    }
}
