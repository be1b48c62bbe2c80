//! A cluster with some changes made, to plan with.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Object, Quantity, ResourceList};
use rustc_hash::FxHashMap;

use super::subject::Cluster;
use crate::{Edit, Finding, ObjectId, Options, Scenario};

#[derive(Clone)]
pub struct WhatIf<'c, 'a> {
    pub cluster: &'c Cluster<'a>,
    /// The changes that these come on top of.
    base: Option<&'c WhatIf<'c, 'a>>,
    /// `None` for an object that is deleted.
    changed: FxHashMap<ObjectId, Option<Object>>,
    /// New versions of workloads, which their controllers then roll out.
    updates: BTreeMap<ObjectId, Object>,
    created: Vec<Object>,
    /// Objects that never share a finding with the others. Sorted.
    apart: Vec<ObjectId>,
}

impl<'c, 'a> WhatIf<'c, 'a> {
    pub fn new(cluster: &'c Cluster<'a>) -> Self {
        let (changed, updates, created, apart) = Default::default();
        WhatIf { cluster, base: None, changed, updates, created, apart }
    }

    pub fn on_top_of(base: &'c WhatIf<'c, 'a>) -> Self {
        WhatIf {
            base: Some(base),
            updates: base.updates.clone(),
            apart: base.apart.clone(),
            ..WhatIf::new(base.cluster)
        }
    }

    pub fn reporting_apart(self, apart: Vec<ObjectId>) -> Self {
        WhatIf { apart, ..self }
    }

    pub fn is_unchanged(&self) -> bool {
        self.changed.is_empty() && self.updates.is_empty() && self.created.is_empty()
    }

    pub fn get(&self, id: ObjectId) -> Option<&Object> {
        match (self.changed.get(&id), self.base) {
            (Some(changed), _) => changed.as_ref(),
            (None, Some(base)) => base.get(id),
            (None, None) => Some(&self.cluster.scenario[id]),
        }
    }

    /// The object, to be changed as if it had always been so.
    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        if !self.changed.contains_key(&id) {
            self.changed.insert(id, self.get(id).cloned());
        }
        self.changed.get_mut(&id)?.as_mut()
    }

    /// The workload, to be changed as by an update.
    pub fn update(&mut self, id: ObjectId) -> Option<&mut Object> {
        if !self.updates.contains_key(&id) {
            // The update is the stored object itself, so there are no fields of others for it to keep.
            self.get_mut(id)?.meta.patches = None;
            self.updates.insert(id, self.get(id)?.clone());
        }
        self.updates.get_mut(&id)
    }

    pub fn create(&mut self, object: Object) {
        self.created.push(object);
    }

    /// Deletes an object, and takes its charge off the quotas' statuses.
    pub fn delete(&mut self, id: ObjectId) {
        if self.get(id).is_none() {
            return;
        }
        let namespace = &self.cluster.scenario[id].meta.namespace;
        for quota in self.cluster.quotas_over(namespace) {
            self.give_back(quota, namespace, &self.cluster.charge(id, quota));
        }
        self.changed.insert(id, None);
    }

    /// Lowers what a quota's status says that a namespace uses.
    pub fn give_back(&mut self, quota: &Object, namespace: &str, amounts: &ResourceList) {
        if amounts.is_empty() {
            return;
        }
        for id in self.cluster.copies_of(quota) {
            let Some(quota) = self.get_mut(id).and_then(Object::quota_mut) else { continue };
            let share = quota.shares.iter_mut().find(|(name, _)| name == namespace).map(|(_, share)| share);
            for used in share.into_iter().chain([&mut quota.status.used]) {
                for (key, amount) in amounts.iter() {
                    if let Some(used) = used.get_mut(key) {
                        *used = (&*used - amount).max(Quantity::ZERO);
                    }
                }
            }
        }
    }

    /// The findings of a plan for these namespaces, silenced ones too, with the ids that the objects have in the cluster.
    pub fn findings(&self, namespaces: &BTreeSet<&str>, speaks_first_of: &[ObjectId]) -> Vec<Finding> {
        let mut ids = self.cluster.objects_for(namespaces);
        ids.retain(|id| self.get(*id).is_some());
        let mut existing: Vec<Object> = ids.iter().filter_map(|id| self.get(*id).cloned()).collect();
        existing.extend(self.created.iter().cloned());
        let renumbered =
            |own: &[ObjectId]| own.iter().filter_map(|id| ids.binary_search(id).ok()).map(ObjectId::at).collect();
        let options = Options {
            reviews_existing: true,
            speaks_first_of: renumbered(speaks_first_of),
            reports_apart: renumbered(&self.apart),
            ..self.cluster.options.clone()
        };

        let updates: Vec<_> = self.updates.iter().filter(|(id, _)| ids.binary_search(id).is_ok()).collect();
        let created = self.created.iter().map(|_| None);
        let originals: Vec<Option<ObjectId>> =
            ids.into_iter().map(Some).chain(created).chain(updates.iter().map(|(id, _)| Some(**id))).collect();
        let updates = updates.iter().map(|(_, update)| (*update).clone()).collect();
        let scenario = Scenario::new(existing, updates, "default").assuming(self.cluster.scenario.installed());
        let outcome = crate::plan(&scenario, &options);
        let mut findings = outcome.findings;
        findings.extend(outcome.silenced);
        for finding in &mut findings {
            renumber(finding, &originals);
        }
        findings
    }
}

/// What was created has no id in the cluster, so a fix that edits it is dropped.
fn renumber(finding: &mut Finding, originals: &[Option<ObjectId>]) {
    finding.places.clear();
    finding.measures.retain_mut(|measure| {
        let Some(original) = originals[measure.object] else { return false };
        measure.object = original;
        true
    });
    finding.affected = finding.affected.iter().filter_map(|id| originals[*id]).collect();
    if let Some(refusal) = &mut finding.refusal {
        refusal.by = refusal.by.and_then(|id| originals[id]);
    }
    finding.fixes.retain_mut(|fix| {
        for edit in &mut fix.edits {
            if let Edit::Set { object, .. } | Edit::Remove { object, .. } = edit {
                let Some(original) = originals[*object] else { return false };
                *object = original;
            }
        }
        true
    });
}
