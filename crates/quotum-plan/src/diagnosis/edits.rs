//! Making a fix's edits in the slim model, so that the fix can be tried. A cluster's objects have no text to edit.

use quotum_engine::model::{Portion, Strategy, Workload};
use quotum_engine::{Body, Bound, LimitRange, Object, Quantity, Side};
use serde::Deserialize;
use serde_json::Value;

use super::what_if::WhatIf;
use crate::{Edit, ObjectId};

impl WhatIf<'_, '_> {
    /// `None` if the model has no such field.
    pub(super) fn apply(&mut self, edit: &Edit) -> Option<()> {
        match edit {
            Edit::Set { object, path, value } => {
                let path: Vec<&str> = path.iter().map(quotum_engine::Name::as_str).collect();
                self.set(*object, &path, value)
            }
            Edit::Add(manifest) => {
                self.create(Object::read(manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?, manifest).ok()?);
                Some(())
            }
            Edit::Remove { .. } => None,
        }
    }

    fn set(&mut self, id: ObjectId, path: &[&str], value: &Value) -> Option<()> {
        let is_workload = self.get(id)?.workload().is_some();
        let object = if is_workload { self.update(id)? } else { self.get_mut(id)? };
        match (&mut object.body, path) {
            (Body::Workload(workload), _) => set_in_workload(workload, path, value)?,
            (Body::Autoscaler(autoscaler), ["spec", field]) if *field == autoscaler.max_field => {
                autoscaler.max = read(value)?;
            }
            (Body::LimitRange(range), ["spec", "limits", item, field, resource]) => {
                set_in_range(range, item.parse().ok()?, field, resource, read(value)?)?;
            }
            (_, [.., "hard", key]) => {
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

fn set_in_workload(workload: &mut Workload, path: &[&str], value: &Value) -> Option<()> {
    match path {
        ["spec", "replicas"] => workload.replicas = read(value)?,
        ["spec", "revisionHistoryLimit"] => workload.revision_history_limit = read(value)?,
        ["spec", "successfulJobsHistoryLimit"] => workload.cron.as_mut()?.successful_jobs_history_limit = read(value)?,
        ["spec", "failedJobsHistoryLimit"] => workload.cron.as_mut()?.failed_jobs_history_limit = read(value)?,
        ["spec", "concurrencyPolicy"] => workload.cron.as_mut()?.concurrency_policy = read(value)?,
        [.., "terminationGracePeriodSeconds"] => workload.template.spec.termination_grace_period_seconds = read(value)?,
        [.., "spec", "parallelism"] => workload.job.parallelism = read(value)?,
        [.., field @ ("maxSurge" | "maxUnavailable")] => {
            let Strategy::Rolling { surge, unavailable } = &mut workload.strategy else { return None };
            let bound = if *field == "maxSurge" { surge } else { unavailable };
            *bound = read::<Portion>(value)?;
        }
        [.., list, index, "resources", side, resource] => {
            let spec = &mut workload.template.spec;
            let containers = if *list == "containers" { &mut spec.containers } else { &mut spec.init_containers };
            let side = Side::BOTH.into_iter().find(|known| known.as_str() == *side)?;
            containers.get_mut(index.parse::<usize>().ok()?)?.resources.side_mut(side).insert(resource, read(value)?);
            // Any other revision makes it a new template.
            workload.revision = Some(workload.revision.unwrap_or_default().wrapping_add(1));
        }
        _ => return None,
    }
    Some(())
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
