//! What has to be deleted for a fix to take effect.

use indexmap::IndexMap;
use quotum_engine::{FieldPath, Object, Quantity};

use super::subject::{Cluster, Subject};
use super::what_if::WhatIf;
use super::{Change, Remedy, Shortage};
use crate::simulation::history::Limits;
use crate::{Edit, Finding, Fix, ObjectId, Severity, list_of, title};

impl<'a> Cluster<'a> {
    /// The tenant's way out for workloads whose next revision is refused. It takes a deletion, so the plan lacks it.
    pub(super) fn keep_fewer_revisions(&self, finding: &Finding) -> Option<Fix> {
        if finding.rule.severity() != Severity::Error {
            return None;
        }
        let refusal = finding.refusal.as_ref()?;
        if !matches!(refusal.answer.subject.kind.as_str(), "ReplicaSet" | "ControllerRevision") {
            return None;
        }
        let short_by = Shortage::in_denial(refusal).first()?.short_by.holds(&Quantity::from(1));
        let mut fix = Fix::default();
        for subject in finding.affected.iter().filter_map(|id| self.subjects.get(id)) {
            // The current revision is not one of the old ones that the limit counts.
            let limit = (subject.children.len() as u64).checked_sub(short_by + 1)?;
            fix = fix.and(Fix {
                summary: format!("set `revisionHistoryLimit: {limit}` in {}", title(subject.object)),
                edits: vec![Edit::set(subject.id, FieldPath::of("spec.revisionHistoryLimit"), limit)],
            });
        }
        Some(fix)
    }

    /// A controller that cannot make its new revision prunes no old ones, and a starved Job keeps its template.
    pub(super) fn add_deletions(&self, remedy: &mut Remedy<'a>, trial: &mut WhatIf, fix: &Fix) {
        let mut edited: IndexMap<ObjectId, Vec<&FieldPath>> = IndexMap::new();
        for edit in &fix.edits {
            if let Edit::Set { object, path, .. } = edit {
                edited.entry(*object).or_default().push(path);
            }
        }
        for (id, paths) in edited {
            let Some(subject) = self.subjects.get(&id) else { continue };
            let limits = trial.update(id).and_then(|object| Limits::of(object.first_pod_set()?));
            let mut doomed = Vec::new();
            if let Some(limits) = limits
                && paths.iter().any(|path| path.last_key().is_some_and(|key| key.ends_with("HistoryLimit")))
            {
                let surplus = self.beyond(subject, limits);
                for id in &surplus {
                    let pods = self.subjects.get(id).into_iter().flat_map(|job| &job.pods);
                    for own in pods {
                        trial.delete(own.id);
                    }
                    trial.delete(*id);
                }
                // The CronJob controller prunes before it creates.
                if !subject.is_cron_job() {
                    doomed = surplus;
                }
            }
            if paths.iter().any(|path| path.has_key("resources")) {
                doomed.extend(self.starved_jobs_of(subject).iter().map(|job| job.id));
            }
            if !doomed.is_empty() {
                let objects: Vec<&Object> = doomed.iter().map(|id| &self.scenario[*id]).collect();
                remedy.summary =
                    format!("{}, and delete {}", remedy.summary, list_of(objects.iter().map(|it| title(it)), 2));
                remedy.changes.push(Change::Delete(objects));
            }
        }
    }

    /// The oldest revisions or finished Jobs that these limits do not keep.
    fn beyond(&self, subject: &Subject<'a>, limits: Limits) -> Vec<ObjectId> {
        let oldest = |mut ids: Vec<ObjectId>, kept: u32| {
            ids.truncate(ids.len().saturating_sub(kept as usize));
            ids
        };
        match limits {
            Limits::Revisions(kept) => {
                let unused = subject.children.iter().copied().filter(|id| !self.is_in_use(subject, *id));
                oldest(unused.collect(), kept)
            }
            Limits::Jobs { successful, failed } => {
                let ended = |kind| self.jobs_of(subject).filter(move |job| job.condition(kind, "True").is_some());
                let ids = |kind| ended(kind).map(|job| job.id).collect();
                [oldest(ids("Complete"), successful), oldest(ids("Failed"), failed)].concat()
            }
        }
    }

    fn is_in_use(&self, subject: &Subject, revision: ObjectId) -> bool {
        let revision = &self.scenario[revision];
        let name = revision.meta.name.as_str();
        let Some(workload) = subject.workload() else { return true };
        if let Some((replica_set, set)) = revision.workload().zip(revision.first_pod_set()) {
            return set.replicas() != Some(0) || replica_set.status.replicas > 0 || subject.has_template_of(revision);
        }
        let mut hashes = subject.pods.iter().filter_map(|own| own.object.meta.revision_hash());
        hashes.any(|hash| name.ends_with(hash)) || workload.status.update_revision == name
    }
}
