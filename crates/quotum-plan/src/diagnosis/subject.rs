//! The workloads of a cluster, each with what it has made. All indexing for a diagnosis is here.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use quotum_engine::model::{Condition, Event, JobSettings, Pod, PodSet, Workload};
use quotum_engine::{Body, Object};
use rustc_hash::FxHashMap;

use crate::cluster::revisions::{is_outdated, pod_set_of};
use crate::survey::{Coverage, Survey};
use crate::{ObjectId, Options, Scenario};

/// Seconds since the Unix epoch. Sums of them saturate, since an object may state any duration.
pub type Time = i64;

pub fn time(timestamp: Option<Timestamp>) -> Option<Time> {
    timestamp.map(Timestamp::as_second)
}

pub struct Cluster<'a> {
    pub scenario: &'a Scenario,
    pub options: &'a Options,
    pub survey: Survey<'a>,
    pub now: Time,
    pub subjects: BTreeMap<ObjectId, Subject<'a>>,
    /// The Jobs that still want pods.
    pub unfinished_jobs: Vec<ObjectId>,
    /// Warnings, by the uid of the object that they are about.
    events: FxHashMap<&'a str, Vec<&'a Event>>,
    /// Classes and definitions, which bear on every namespace.
    unnamespaced: Vec<ObjectId>,
    /// Each cluster quota and its applied copies, by name.
    quota_copies: FxHashMap<&'a str, Vec<ObjectId>>,
}

/// What answers for pods: a topmost workload, a Job, or a pod that has no workload.
pub struct Subject<'a> {
    pub id: ObjectId,
    pub object: &'a Object,
    pub pods: Vec<OwnedPod<'a>>,
    /// Its ReplicaSets or ControllerRevisions, or a CronJob's Jobs. Oldest first.
    pub children: Vec<ObjectId>,
    /// The CronJob that made this Job.
    pub cron_job: Option<ObjectId>,
}

pub struct OwnedPod<'a> {
    pub id: ObjectId,
    pub object: &'a Object,
    pub pod: &'a Pod,
    /// Of its workload's pod sets. A bare pod has none.
    pub set: Option<&'a PodSet>,
    /// Whether it was made from an earlier template than its workload has.
    pub is_outdated: bool,
}

impl<'a> Cluster<'a> {
    pub fn new(scenario: &'a Scenario, coverage: &'a Coverage, options: &'a Options) -> Self {
        let mut cluster = Cluster {
            scenario,
            options,
            survey: Survey::of(scenario, coverage, options),
            now: time(options.now).unwrap_or_default(),
            subjects: BTreeMap::new(),
            unfinished_jobs: Vec::new(),
            events: FxHashMap::default(),
            unnamespaced: Vec::new(),
            quota_copies: FxHashMap::default(),
        };
        for id in scenario.existing() {
            let object = &scenario[id];
            match &object.body {
                Body::Event(event) if event.r#type == "Warning" && !event.involved_object.uid.is_empty() => {
                    cluster.events.entry(&event.involved_object.uid).or_default().push(event);
                }
                Body::ClusterQuota(_) | Body::AppliedQuota(_) => {
                    cluster.quota_copies.entry(&object.meta.name).or_default().push(id);
                }
                Body::Namespace => {}
                _ if object.meta.namespace.is_empty() => cluster.unnamespaced.push(id),
                _ => {}
            }
        }
        for namespace in scenario.namespace_ids() {
            for id in scenario.objects_in(namespace) {
                cluster.add_to_its_subject(*id);
            }
        }
        for subject in cluster.subjects.values_mut() {
            subject.children.sort_by_key(|id| scenario[*id].meta.creation_timestamp);
            if subject.is_unfinished_job() {
                cluster.unfinished_jobs.push(subject.id);
            }
        }
        cluster
    }

    fn add_to_its_subject(&mut self, id: ObjectId) {
        let object = &self.scenario[id];
        if object.pod_spec().is_none() && object.kind != "ControllerRevision" {
            return;
        }
        let scenario = self.scenario;
        let above: Vec<&Object> = scenario
            .owners()
            .above(id)
            .map(|owner| &scenario[owner])
            .filter(|owner| owner.workload().is_some())
            .collect();
        if is_job(object) {
            let cron_job = above.first().filter(|owner| owner.kind == "CronJob").map(|owner| self.id_of(owner));
            self.subject_entry(id).cron_job = cron_job;
            if let Some(cron_job) = cron_job {
                self.subject_entry(cron_job).children.push(id);
            }
            return;
        }
        let head = above.iter().find(|owner| is_job(owner)).or(above.last()).copied().unwrap_or(object);
        if head.pod_spec().is_none() {
            return;
        }
        let subject = self.subject_entry(self.id_of(head));
        if let Some(pod) = object.pod() {
            let is_outdated = above.first().is_some_and(|maker| is_outdated(object, maker, head));
            subject.pods.push(OwnedPod { id, object, pod, set: pod_set_of(object, head), is_outdated });
        } else if subject.id != id {
            subject.children.push(id);
        }
    }

    fn subject_entry(&mut self, id: ObjectId) -> &mut Subject<'a> {
        let object = &self.scenario[id];
        self.subjects.entry(id).or_insert(Subject {
            id,
            object,
            pods: Vec::new(),
            children: Vec::new(),
            cron_job: None,
        })
    }

    pub fn id_of(&self, object: &Object) -> ObjectId {
        self.scenario.id_of(object)
    }

    /// The warning of this kind that was last given about an object.
    pub fn last_event(&self, object: &Object, is_wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        self.events_about(object).filter(|event| is_wanted(event)).max_by_key(|event| event.last_timestamp)
    }

    pub fn events_about(&self, object: &Object) -> impl Iterator<Item = &'a Event> {
        self.events.get(object.meta.uid.as_str()).into_iter().flatten().copied()
    }

    /// The namespace's own quotas, then the cluster quotas over it.
    pub fn quotas_over(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        self.survey.quotas_in(namespace).chain(self.survey.cluster_quotas_over(namespace))
    }

    pub fn governs(&self, quota: &Object, namespace: &str) -> bool {
        match quota.body {
            Body::Quota(_) => quota.meta.namespace == namespace,
            _ => self.survey.cluster_quotas_over(namespace).any(|over| over.meta.name == quota.meta.name),
        }
    }

    /// A quota's id, with those of its applied copies.
    pub fn copies_of(&self, quota: &Object) -> Vec<ObjectId> {
        match quota.body {
            Body::Quota(_) => vec![self.id_of(quota)],
            _ => self.quota_copies[quota.meta.name.as_str()].clone(),
        }
    }

    /// All that a plan for these namespaces needs, in order. A cluster quota's status stands for its other namespaces.
    pub fn objects_for(&self, namespaces: &BTreeSet<&str>) -> Vec<ObjectId> {
        let mut ids = self.unnamespaced.clone();
        for name in namespaces {
            let Some(namespace) = self.scenario.find_namespace(name) else { continue };
            ids.extend(self.scenario.namespace_object(namespace));
            let objects = self.scenario.objects_in(namespace).iter();
            ids.extend(objects.filter(|id| !matches!(self.scenario[**id].body, Body::Event(_))));
            let cluster_quotas = self.survey.cluster_quotas_over(name);
            ids.extend(cluster_quotas.filter(|quota| quota.meta.namespace.is_empty()).map(|quota| self.id_of(quota)));
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// A CronJob's Jobs, oldest first.
    pub fn jobs_of(&self, subject: &Subject<'a>) -> impl DoubleEndedIterator<Item = &Subject<'a>> {
        subject.children.iter().filter_map(|id| self.subjects.get(id))
    }

    /// The Jobs of a CronJob that lack every pod, and are just like the Job that it would make next.
    pub fn starved_jobs_of(&self, cron_job: &Subject<'a>) -> Vec<&Subject<'a>> {
        let is_like_the_next = |job: &Subject| {
            let (own, next) = (job.object.pod_spec(), cron_job.object.pod_spec());
            own == next && cron_job.job().is_some_and(|job| !job.suspended)
        };
        self.jobs_of(cron_job)
            .filter(|job| job.is_unfinished_job() && job.pods.is_empty() && is_like_the_next(job))
            .collect()
    }
}

fn is_job(object: &Object) -> bool {
    object.first_pod_set().is_some_and(PodSet::is_job)
}

impl<'a> Subject<'a> {
    pub fn namespace(&self) -> &'a str {
        &self.object.meta.namespace
    }

    pub fn workload(&self) -> Option<&'a Workload> {
        self.object.workload()
    }

    pub fn is_job(&self) -> bool {
        is_job(self.object)
    }

    pub fn is_cron_job(&self) -> bool {
        self.object.first_pod_set().is_some_and(|set| set.cron().is_some())
    }

    /// Of a Job, or of a CronJob's Jobs.
    pub fn job(&self) -> Option<&'a JobSettings> {
        self.object.first_pod_set()?.job()
    }

    /// Whether a ReplicaSet of its own records the template that it has now.
    pub fn has_template_of(&self, revision: &Object) -> bool {
        revision
            .first_pod_set()
            .zip(pod_set_of(revision, self.object))
            .is_some_and(|(made, set)| made.is_revision_of(set))
    }

    /// Its condition of this type, if that has this status.
    pub fn condition(&self, kind: &str, status: &str) -> Option<&'a Condition> {
        find_condition(&self.workload()?.status.conditions, kind, status)
    }

    /// The pods that are neither finished nor terminating.
    pub fn active_pods(&self) -> impl Iterator<Item = &OwnedPod<'a>> {
        self.pods.iter().filter(|own| own.is_active())
    }

    /// Whether its controller has yet to act on the last change of its spec. Jobs and custom kinds do not tell.
    pub fn is_unobserved(&self) -> bool {
        self.object.group() == "apps"
            && self.workload().is_some_and(|workload| workload.status.observed_generation < self.object.meta.generation)
    }

    /// The condition by which a Job has failed, or is about to.
    pub fn job_failure(&self) -> Option<&'a Condition> {
        self.condition("Failed", "True").or_else(|| self.condition("FailureTarget", "True"))
    }

    /// Whether it is a Job that still wants pods.
    pub fn is_unfinished_job(&self) -> bool {
        self.is_job() && self.job().zip(self.workload()).is_some_and(|(job, workload)| job.pods(&workload.status) > 0)
    }

    /// When a Job's `activeDeadlineSeconds` runs out.
    pub fn job_deadline(&self) -> Option<Time> {
        let job = self.workload()?;
        Some(time(job.status.start_time)?.saturating_add(self.job()?.active_deadline_seconds?))
    }
}

pub fn find_condition<'a>(conditions: &'a [Condition], kind: &str, status: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == kind && condition.status == status)
}

impl OwnedPod<'_> {
    pub fn is_terminating(&self) -> bool {
        self.object.meta.deletion_timestamp.is_some()
    }

    pub fn is_active(&self) -> bool {
        !self.is_terminating() && !self.pod.status.is_finished()
    }

    /// A manifest has no status to go by, and a trimmed dump only a phase.
    pub fn is_ready(&self) -> bool {
        let status = &self.pod.status;
        match status.phase.as_str() {
            "" | "Running" if status.conditions.is_empty() && status.container_statuses.is_empty() => true,
            _ => status.is_ready(),
        }
    }
}
