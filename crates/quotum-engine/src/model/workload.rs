//! Objects whose controller makes pods from a template.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::strategy::StrategySpec;
use super::{Claim, Condition, Container, CronSettings, JobSettings, Strategy, Template, read};
use crate::{LabelSelector, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    Deployment,
    /// A ReplicaSet or a ReplicationController.
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    /// Argo's Rollout.
    Rollout,
    DeploymentConfig,
    /// Any other kind with `replicas` and a pod template.
    Custom,
}

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent fields of the API")]
pub struct Workload {
    pub controller: Controller,
    pub replicas: Option<i32>,
    /// Of the kinds that adopt what it matches.
    pub selector: Option<LabelSelector>,
    pub template: Template,
    /// Containers that the manifest lacks and an update keeps, each with whether it is an init container.
    pub patched_in: Vec<(Container, bool)>,
    /// Equal for templates that differ only in what the server fills in, and in `kubectl rollout restart`'s mark.
    /// Unknown after [`super::Object::read_new`].
    pub revision: Option<u64>,
    pub strategy: Strategy,
    /// Whether `rollingUpdate` is set, whichever the strategy.
    pub(crate) has_rolling_bounds: bool,
    pub claim_templates: Vec<Claim>,
    /// A StatefulSet's `podManagementPolicy: Parallel`.
    pub parallel: bool,
    pub first_ordinal: u32,
    pub deletes_claims_when_scaled: bool,
    pub revision_history_limit: Option<u32>,
    /// Whether rollouts are held back by `spec.paused`.
    pub paused: bool,
    pub job: JobSettings,
    /// Only a CronJob has these.
    pub cron: Option<Box<CronSettings>>,
    pub status: WorkloadStatus,
}

wire_struct! {
    pub struct WorkloadStatus {
        pub conditions: Vec<Condition>,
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

    struct Document {
        spec: Spec,
        status: WorkloadStatus,
    }

    struct Spec {
        replicas: Option<i32>,
        template: Template,
        strategy: StrategySpec,
        update_strategy: Option<StrategySpec>,
        volume_claim_templates: Vec<Claim>,
        pod_management_policy: Name,
        ordinals: Ordinals,
        persistent_volume_claim_retention_policy: Retention,
        revision_history_limit: Option<u32>,
        paused: bool,
        job_template: Option<Box<Document>>,
    }

    struct Ordinals {
        start: u32,
    }

    struct Retention {
        when_scaled: Name,
    }
}

impl Workload {
    pub(super) fn read<'de, D: Deserializer<'de> + Copy>(
        controller: Controller,
        document: D,
    ) -> Result<Workload, D::Error> {
        let Document { mut spec, status } = Document::deserialize(document)?;
        let (mut job, mut cron) = (JobSettings::default(), None);
        if controller == Controller::CronJob {
            spec = spec.job_template.take().unwrap_or_default().spec;
            let (own, of_jobs) = CronSettings::read(document)?;
            (cron, job) = (Some(Box::new(own)), of_jobs);
        } else if controller == Controller::Job {
            job = read::spec(document)?;
        }
        spec.template.spec.store();
        spec.volume_claim_templates.iter_mut().for_each(|claim| claim.spec.resources.store());
        let strategy = match controller {
            Controller::StatefulSet | Controller::DaemonSet => spec.update_strategy.unwrap_or_default(),
            Controller::Custom => spec.update_strategy.unwrap_or(spec.strategy),
            _ => spec.strategy,
        };
        Ok(Workload {
            controller,
            replicas: spec.replicas,
            selector: None,
            template: spec.template,
            patched_in: Vec::new(),
            revision: None,
            strategy: strategy.for_controller(controller),
            has_rolling_bounds: strategy.has_rolling_bounds(),
            claim_templates: spec.volume_claim_templates,
            parallel: spec.pod_management_policy == "Parallel",
            first_ordinal: spec.ordinals.start,
            deletes_claims_when_scaled: spec.persistent_volume_claim_retention_policy.when_scaled == "Delete",
            revision_history_limit: spec.revision_history_limit,
            paused: spec.paused,
            job,
            cron,
            status,
        })
    }

    /// Where the pod template stands in the object.
    pub fn template_path(&self) -> &'static str {
        if self.controller == Controller::CronJob { "spec.jobTemplate.spec.template" } else { "spec.template" }
    }

    /// When `kubectl rollout restart` was last run, which counts as a change of the template.
    pub fn restarted_at(&self) -> Option<&str> {
        self.template.metadata.annotations.get(super::revision::RESTARTED_AT)
    }

    /// How many pods a Job with this status runs at once.
    pub fn job_pods(&self, status: &WorkloadStatus) -> u64 {
        self.job.pods(status)
    }
}
