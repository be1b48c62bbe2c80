//! What to read for each kind of question, and no more.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Body, Name, Object, names, resources_counted_by};
use rustc_hash::FxHashSet;

use super::kinds::{APPLIED_QUOTAS, CLUSTER_QUOTAS, DEVICE_CLASSES, LIMIT_RANGES, NAMESPACES, QUOTAS};
use super::source::home;
use super::{Reader, Scope, Target, Want};

/// Which keys of a quota to read the objects for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    /// To name the consumers.
    All,
    /// To fill the gaps in a status.
    WithoutStatus,
}

impl Reader {
    /// All three layers over these namespaces, which must exist.
    pub fn read_policies(&mut self, scope: &Scope) -> anyhow::Result<()> {
        self.read_cluster_quotas(scope, vec![Want::required(QUOTAS, scope), Want::required(LIMIT_RANGES, scope)])?;
        self.confirm_namespaces(scope)
    }

    /// The namespaces that have the labels of `-l`.
    pub fn select_namespaces(&mut self, target: &Target) -> anyhow::Result<Scope> {
        self.read([Want::required(NAMESPACES, &Scope::All)])?;
        let chosen =
            self.snapshot.objects.iter().filter(|object| object.body == Body::Namespace && target.selects(object));
        Ok(Scope::of(chosen.map(|namespace| namespace.meta.name.clone())))
    }

    /// A test for the quotas and cluster quotas, of those read so far, that govern one of these namespaces.
    pub fn quotas_over(&self, scope: &Scope) -> impl Fn(&Object) -> bool + use<> {
        let survey = self.snapshot.survey();
        let governs = |members: &[&str]| *scope == Scope::All || members.iter().any(|member| scope.contains(member));
        let wide = survey.cluster_quotas().filter(|(_, members)| governs(members));
        let (wide, scope): (BTreeSet<Name>, _) =
            (wide.map(|(quota, _)| quota.meta.name.clone()).collect(), scope.clone());
        move |quota| match quota.body {
            Body::Quota(_) => scope.contains(&quota.meta.namespace),
            _ => wide.contains(&quota.meta.name),
        }
    }

    /// Reads `others` and the cluster quotas over `scope`: the real ones, or else a tenant's applied copies.
    pub fn read_cluster_quotas(&mut self, scope: &Scope, others: Vec<Want>) -> anyhow::Result<()> {
        let own = [Want::tentative(CLUSTER_QUOTAS, &Scope::All), Want::tentative(NAMESPACES, scope)];
        self.read(others.into_iter().chain(own))?;
        let has_real_ones = self.snapshot.coverage.has(CLUSTER_QUOTAS, None);
        if has_real_ones && !self.snapshot.objects.iter().any(|object| matches!(object.body, Body::ClusterQuota(_))) {
            return Ok(());
        }
        self.read([if has_real_ones {
            Want::expected(NAMESPACES, scope)
        } else {
            Want::useful(APPLIED_QUOTAS, scope)
        }])?;
        self.distrust_unenforced_quotas();
        if !has_real_ones && self.live().is_none() {
            // Most clusters have no cluster quotas, so that is what a dump without them is taken to mean.
            self.snapshot.coverage.add(APPLIED_QUOTAS, None);
        }
        Ok(())
    }

    /// Reads the objects that some keys of the chosen quotas count.
    pub fn read_counted(&mut self, is_chosen: impl Fn(&Object) -> bool, wanted: Keys) -> anyhow::Result<()> {
        let release = self.snapshot.release;
        let keys = |object: &Object| -> Vec<(Name, bool)> {
            let Some(quota) = object.quota() else { return Vec::new() };
            if !is_chosen(object) {
                return Vec::new();
            }
            let keys = quota.spec.hard.names().map(|key| (key, !quota.status.hard.contains(key)));
            let keys = keys.filter(|(_, has_no_status)| *has_no_status || wanted == Keys::All);
            let mut resources = Vec::new();
            for (key, has_no_status) in keys {
                resources.extend(resources_counted_by(key, release).map(|resource| (resource.into(), has_no_status)));
            }
            resources
        };
        let wide = self.snapshot.objects.iter().filter(|object| matches!(object.body, Body::ClusterQuota(_)));
        if wide.flat_map(keys).next().is_some() {
            self.read([Want::expected(NAMESPACES, &Scope::All)])?;
        }

        let survey = self.snapshot.survey();
        let mut needed: BTreeMap<Name, (BTreeSet<&str>, bool)> = BTreeMap::new();
        for quota in survey.all_quotas() {
            for (resource, has_no_status) in keys(quota) {
                let (namespaces, is_only_source) = needed.entry(resource).or_default();
                namespaces.extend(survey.members(quota));
                *is_only_source |= has_no_status;
            }
        }
        let want = |(resource, (namespaces, is_only_source)): (Name, (BTreeSet<&str>, bool))| {
            let want = if is_only_source || resource == "pods" { Want::expected } else { Want::useful };
            want(&resource, &Scope::of(namespaces)).only_to_count()
        };
        let counts_devices = needed.contains_key(names::RESOURCE_CLAIMS) && release.has_extended_resource_claims();
        let mut wants: Vec<_> = needed.into_iter().map(want).collect();
        if counts_devices {
            wants.push(Want::useful(DEVICE_CLASSES, &Scope::All));
        }
        drop(survey);
        self.read(wants)
    }

    /// An error if one of these is known not to exist, since a misspelt namespace would otherwise look empty.
    pub fn confirm_namespaces(&self, scope: &Scope) -> anyhow::Result<()> {
        let Scope::Namespaces(names) = scope else { return Ok(()) };
        let homes: FxHashSet<&str> = self.snapshot.objects.iter().filter_map(home).collect();
        let is_knowable = |name| self.live().is_none() || self.snapshot.coverage.has(NAMESPACES, Some(name));
        match names.iter().find(|name| is_knowable(name) && !homes.contains(name.as_str())) {
            Some(name) => anyhow::bail!("namespaces {name:?} not found"),
            None => Ok(()),
        }
    }
}
