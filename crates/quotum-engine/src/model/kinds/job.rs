//! Jobs and CronJobs.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::FieldPath;
use crate::model::{Count, CronSettings, Lifetime, PodSet, Source, Template, Workload, WorkloadStatus};
use crate::validate::Errors;
use crate::wire::spec;

wire_struct! {
    struct JobSpec {
        template: Template,
    }

    /// Its `status.active` is a list, where a Job's is a number.
    struct CronJobDocument {
        spec: CronJobSpec,
        status: CronJobStatus,
    }

    struct CronJobSpec {
        suspend: bool,
        job_template: JobTemplate,
    }

    struct JobTemplate {
        spec: JobSpec,
    }

    struct CronJobStatus {
        last_schedule_time: Option<Timestamp>,
    }
}

/// `spec` is where the Job's spec stands in the object.
fn validate(spec: &str, set: &PodSet, errors: &mut Errors) {
    let Some(job) = set.job() else { return };
    errors.check_count(format_args!("{spec}.parallelism"), job.parallelism);
    errors.check_count(format_args!("{spec}.completions"), job.completions);
    errors.check_pod_spec(&[spec, ".template.spec"].concat(), &set.template.spec);
}

pub struct Job;

impl Kind for Job {
    const GROUP: &str = "batch";
    const KIND: &str = "Job";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document { spec: JobSpec { template }, status } = Document::deserialize(document)?;
        let set = PodSet {
            lifetime: Lifetime::UntilComplete(spec(document)?),
            source: Source { count: Some(FieldPath::of("spec.parallelism")), ..Source::USUAL },
            ..PodSet::new(Count::Parallelism, template)
        };
        Ok(Workload { status, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        validate("spec", &workload.pod_sets[0], errors);
    }
}

pub struct CronJob;

impl Kind for CronJob {
    const GROUP: &str = "batch";
    const KIND: &str = "CronJob";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let CronJobDocument { spec: own, status } = CronJobDocument::deserialize(document)?;
        let mut cron: Box<CronSettings> = spec(document)?;
        cron.job_template.spec.suspended |= own.suspend;
        let set = PodSet {
            lifetime: Lifetime::Scheduled(cron),
            source: Source {
                template: Some(FieldPath::of("spec.jobTemplate.spec.template")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::default()
            },
            ..PodSet::new(Count::Parallelism, own.job_template.spec.template)
        };
        let status = WorkloadStatus { last_schedule_time: status.last_schedule_time, ..WorkloadStatus::default() };
        Ok(Workload { status, ..Workload::new(vec![set]) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        validate("spec.jobTemplate.spec", &workload.pod_sets[0], errors);
    }
}
