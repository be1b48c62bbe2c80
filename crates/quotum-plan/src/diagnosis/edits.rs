//! Making a fix's edits in the slim model, so that the fix can be tried. A cluster's objects have no text to edit.

use quotum_engine::PathStep::{self, Index, Key};
use quotum_engine::model::{Count, Lifetime, PodSet, Portion, Strategy};
use quotum_engine::{Body, Bound, FieldPath, LimitRange, Object, Quantity, Side};
use serde::Deserialize;
use serde_json::Value;

use super::what_if::WhatIf;
use crate::{Edit, ObjectId};

impl WhatIf<'_, '_> {
    /// `None` if the model has no such field.
    pub(super) fn apply(&mut self, edit: &Edit) -> Option<()> {
        match edit {
            Edit::Set { object, path, value } => self.set(*object, path, value),
            Edit::Add(manifest) => {
                self.create(Object::read(manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?, manifest).ok()?);
                Some(())
            }
            Edit::Remove { .. } => None,
        }
    }

    fn set(&mut self, id: ObjectId, path: &FieldPath, value: &Value) -> Option<()> {
        let is_workload = self.get(id)?.workload().is_some();
        let object = if is_workload { self.update(id)? } else { self.get_mut(id)? };
        // An operator's resource gets its pod sets anew from its document.
        if let Some(document) = &mut object.meta.document {
            return path.set_in(std::sync::Arc::make_mut(document), value.clone());
        }
        let steps: Vec<PathStep> = path.steps().collect();
        match (&mut object.body, steps.as_slice()) {
            (Body::Workload(workload), _) => {
                let position = workload.position_at(path);
                set_in_pod_set(workload.pod_sets.get_mut(position)?, path, value)?;
            }
            (Body::Autoscaler(autoscaler), [Key("spec"), Key(field)]) if *field == autoscaler.max_field => {
                autoscaler.max = read(value)?;
            }
            (Body::LimitRange(range), [Key("spec"), Key("limits"), Index(item), Key(field), Key(resource)]) => {
                set_in_range(range, *item, field, resource, read(value)?)?;
            }
            (_, [.., Key("hard"), Key(key)]) => {
                let (quota, amount) = (object.quota_mut()?, read::<Quantity>(value)?);
                // A status that has not followed the last change will not follow this one.
                if quota.status.hard == quota.spec.hard || !quota.conditions.is_empty() {
                    quota.status.hard.insert(key, amount.clone());
                }
                quota.spec.hard.insert(key, amount);
            }
            _ => return None,
        }
        Some(())
    }
}

fn read<'v, T: Deserialize<'v>>(value: &'v Value) -> Option<T> {
    T::deserialize(value).ok()
}

fn set_in_pod_set(set: &mut PodSet, path: &FieldPath, value: &Value) -> Option<()> {
    if set.source.count.as_ref() == Some(path) {
        match set.job_mut() {
            Some(job) => job.parallelism = read(value)?,
            None => set.count = Count::Replicas(read(value)?),
        }
        return Some(());
    }
    let steps: Vec<PathStep> = path.steps().collect();
    match (steps.as_slice(), &mut set.lifetime) {
        ([.., Key("revisionHistoryLimit")], _) => set.revisions.as_mut()?.history_limit = read(value)?,
        ([.., Key("successfulJobsHistoryLimit")], Lifetime::Scheduled(cron)) => {
            cron.successful_jobs_history_limit = read(value)?;
        }
        ([.., Key("failedJobsHistoryLimit")], Lifetime::Scheduled(cron)) => {
            cron.failed_jobs_history_limit = read(value)?;
        }
        ([.., Key("concurrencyPolicy")], Lifetime::Scheduled(cron)) => cron.concurrency_policy = read(value)?,
        ([.., Key("terminationGracePeriodSeconds")], _) => {
            set.template.spec.termination_grace_period_seconds = read(value)?;
        }
        ([.., Key(field @ ("maxSurge" | "maxUnavailable"))], _) => {
            let Strategy::Rolling { surge, unavailable } = &mut set.strategy else { return None };
            let bound = if *field == "maxSurge" { surge } else { unavailable };
            *bound = read::<Portion>(value)?;
        }
        ([.., Key("metadata"), Key("annotations"), Key(key)], _) => {
            set.template.metadata.annotations.insert(key, value.as_str()?);
            set.template_hash = Some(set.template_hash.unwrap_or_default().wrapping_add(1));
        }
        ([.., Key("strategy"), Key("resources"), Key(side), Key(resource)], _) => {
            let side = Side::BOTH.into_iter().find(|known| known.as_str() == *side)?;
            let deployer = set.deployer.as_mut()?.template.spec.containers.first_mut()?;
            deployer.resources.side_mut(side).insert(resource, read(value)?);
        }
        ([.., Key(list), Index(index), Key("resources"), Key(side), Key(resource)], _) => {
            let spec = &mut set.template.spec;
            let containers = if *list == "containers" { &mut spec.containers } else { &mut spec.init_containers };
            let side = Side::BOTH.into_iter().find(|known| known.as_str() == *side)?;
            containers.get_mut(*index)?.resources.side_mut(side).insert(resource, read(value)?);
            mark_template_as_changed(set);
        }
        _ => return None,
    }
    Some(())
}

/// Any other hash makes it a new template.
pub(super) fn mark_template_as_changed(set: &mut PodSet) {
    set.template_hash = Some(set.template_hash.unwrap_or_default().wrapping_add(1));
}

fn set_in_range(range: &mut LimitRange, item: usize, field: &str, resource: &str, amount: Quantity) -> Option<()> {
    let limit = range.limits.get_mut(item)?;
    let values = match field {
        "default" => &mut limit.default,
        "defaultRequest" => &mut limit.default_request,
        _ => limit.bounds_mut([Bound::Min, Bound::Max, Bound::Ratio].into_iter().find(|it| it.field() == field)?),
    };
    values.insert(resource, amount);
    Some(())
}
