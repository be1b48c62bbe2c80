//! Putting classes, LimitRanges and quotas into force.

use indexmap::IndexMap;
use quotum_engine::{Body, LimitRange, Name, Quota, QuotaSpec, ResourceList};

use super::{Ranges, Simulation, Unbounded};
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::cluster::NamespaceIndex;
use crate::limit_ranges::defaults;
use crate::simulation::books::Account;
use crate::simulation::lots;
use crate::simulation::lots::Lots;
use crate::survey::Notice;

/// The versions of one cluster quota.
#[derive(Default)]
struct ClusterQuota<'a> {
    /// The one in force.
    latest: ObjectId,
    existing: Option<&'a Quota>,
    /// The namespaces in which a tenant sees it.
    applied_in: Vec<NamespaceId>,
}

/// What `counted` holds beyond `explained`.
fn excess(counted: &ResourceList, explained: &ResourceList) -> ResourceList {
    let differences = counted.iter().map(|(key, amount)| (key.clone(), amount - explained.amount(key)));
    differences.filter(|(_, difference)| !difference.is_negative()).collect()
}

impl<'a> Simulation<'a> {
    /// Cluster-wide objects take effect before all else, and no quota refuses them.
    pub(super) fn learn_cluster(&mut self) {
        let scenario = self.scenario;
        self.classes.complete = self.options.knows_all_classes;
        let cluster_wide = scenario.all().filter(|id| scenario.namespace_of(*id).is_none());
        let is_stored_default = |id: &ObjectId| scenario.exists(*id) && scenario[*id].is_default_priority_class();
        let stored_default = cluster_wide.clone().find(is_stored_default).map(|id| &scenario[id].meta.name);
        for id in cluster_wide {
            if !scenario.exists(id)
                && let Err(cause) = scenario[id]
                    .validate(None, self.options.release)
                    .and_then(|()| self.classes.admit(&scenario[id], stored_default))
            {
                self.refuse(id, cause.into());
                continue;
            }
            self.classes.learn(&scenario[id]);
            self.evaluator.learn(&scenario[id]);
            self.records[id].is_live = true;
            if let Some(before) = scenario.before(id) {
                self.records[before].is_live = false;
            }
        }
        self.nodes = scenario
            .all()
            .filter(|id| self.records[*id].is_live && matches!(scenario[*id].body, Body::Node(_)))
            .collect();
    }

    pub(super) fn set_range(
        &mut self,
        namespace: NamespaceId,
        object: Option<ObjectId>,
        name: &'a str,
        range: &'a LimitRange,
    ) {
        let Ranges { named, objects } = &mut self.ranges[namespace];
        let is_update = object.is_some_and(|id| self.scenario.before(id).is_some());
        if is_update && let Some(position) = named.iter().position(|(known, _)| *known == name) {
            (named[position], objects[position]) = ((name, range), object);
        } else {
            named.push((name, range));
            objects.push(object);
        }
    }

    /// Opens the cluster quotas, as the input leaves them, and the existing quotas of namespaces.
    pub(super) fn open_quotas(&mut self) {
        let scenario = self.scenario;
        let mut cluster_quotas: IndexMap<&str, ClusterQuota> = IndexMap::new();
        for id in scenario.all().filter(|id| self.records[*id].refusal.is_none()) {
            let exists = scenario.exists(id);
            match &scenario[id].body {
                Body::ClusterQuota(quota) => {
                    let versions = cluster_quotas.entry(&scenario[id].meta.name).or_default();
                    versions.latest = id;
                    if exists {
                        versions.existing = Some(quota);
                    }
                }
                Body::AppliedQuota(quota) if exists => {
                    let copy = || ClusterQuota { latest: id, existing: Some(quota), applied_in: Vec::new() };
                    cluster_quotas
                        .entry(&scenario[id].meta.name)
                        .or_insert_with(copy)
                        .applied_in
                        .extend(scenario.namespace_of(id));
                }
                _ => {}
            }
        }
        if !cluster_quotas.is_empty() {
            let index = NamespaceIndex::new(scenario);
            for versions in cluster_quotas.values() {
                self.open_cluster_quota(versions, &index);
            }
        }
        for (id, namespace) in self.namespaced(scenario.existing()) {
            if let Body::Quota(quota) = &scenario[id].body {
                let spec = self.enforced(id, quota);
                let unexplained = excess(&quota.status.used, &lots::charged(spec, self.present_in(namespace).iter()));
                self.open(Some(id), spec, vec![namespace], vec![(scenario[id].meta.namespace.clone(), unexplained)]);
            }
        }
    }

    /// The stored ResourceQuota whose status binds: this one, or the one that it leaves unchanged.
    fn binding_status(&self, id: ObjectId) -> Option<ObjectId> {
        let stored = self.scenario.back_from(Some(id)).find(|id| self.scenario.exists(*id))?;
        let is_unchanged = self.scenario[stored].quota()?.spec == self.scenario[id].quota()?.spec;
        // What would be enough is a matter of the spec, which the status catches up with.
        (is_unchanged && !self.books.unbounded && self.scenario[stored].enforced_hard().is_some()).then_some(stored)
    }

    fn enforced(&self, id: ObjectId, quota: &'a Quota) -> &'a QuotaSpec {
        self.binding_status(id).and_then(|stored| self.scenario.stale_spec(stored)).unwrap_or(&quota.spec)
    }

    fn present_in(&mut self, namespace: NamespaceId) -> &Lots {
        if !self.present.contains_key(&namespace) {
            let mut present = Lots::default();
            for lot in self.lots_in(namespace) {
                present.add(&lot.bundle, lot.count);
            }
            self.present.insert(namespace, present);
        }
        &self.present[&namespace]
    }

    pub fn charged_in(&self, namespace: NamespaceId, spec: &QuotaSpec) -> ResourceList {
        lots::charged(spec, self.lots_in(namespace))
    }

    fn open_cluster_quota(&mut self, versions: &ClusterQuota<'a>, index: &NamespaceIndex) {
        let scenario = self.scenario;
        let Some(quota @ Quota { selector: Some(selector), .. }) = scenario[versions.latest].quota() else { return };
        let listed = versions
            .existing
            .iter()
            .flat_map(|existing| &existing.shares)
            .filter_map(|(name, _)| scenario.find_namespace(name));
        let members = index.members(selector, listed.chain(versions.applied_in.iter().copied()));
        let counted_alike =
            versions.existing.filter(|existing| existing.spec.scope_terms().eq(quota.spec.scope_terms()));
        let unexplained = counted_alike.map(|existing| self.unexplained_shares(existing, &members)).unwrap_or_default();
        self.open(Some(versions.latest), &quota.spec, members, unexplained);
    }

    /// What a cluster quota's status counts beyond the objects given, in the namespaces that it still selects.
    fn unexplained_shares(&self, existing: &Quota, members: &[NamespaceId]) -> Vec<(Name, ResourceList)> {
        let mut unlisted = existing.status.used.clone();
        let mut is_listed = vec![false; members.len()];
        let mut shares = Vec::new();
        for (name, used) in &existing.shares {
            unlisted.subtract(used);
            match self.scenario.find_namespace(name).map(|namespace| members.binary_search(&namespace)) {
                None => shares.push((name.clone(), used.clone())),
                Some(Ok(position)) => {
                    is_listed[position] = true;
                    shares.push((name.clone(), excess(used, &self.charged_in(members[position], &existing.spec))));
                }
                Some(Err(_)) => {}
            }
        }
        let others = members.iter().zip(is_listed).filter(|(_, is_listed)| !is_listed);
        let explained = lots::charged(&existing.spec, others.flat_map(|(namespace, _)| self.lots_in(*namespace)));
        shares.push((Name::default(), excess(&unlisted, &explained)));
        shares
    }

    /// A new or changed quota counts what is there, and is not retroactive.
    pub(super) fn open_own_quota(&mut self, id: ObjectId, namespace: NamespaceId, quota: &'a Quota) {
        let before = self.scenario.before(id);
        let replaced = self.books.account_of(before).map(|account| &self.books.accounts[account]);
        let counted_alike = replaced.filter(|account| account.spec.scope_terms().eq(quota.spec.scope_terms()));
        let unexplained = counted_alike.map(|account| account.unexplained.clone()).unwrap_or_default();
        self.open(Some(id), self.enforced(id, quota), vec![namespace], unexplained);
    }

    fn open(
        &mut self,
        id: Option<ObjectId>,
        spec: &'a QuotaSpec,
        members: Vec<NamespaceId>,
        mut unexplained: Vec<(Name, ResourceList)>,
    ) {
        let object = id.map(|id| &self.scenario[id]);
        let mut used = spec.nothing_used(self.scenario.catalog(), self.options.release);
        let mut uncounted = Vec::new();
        if let Some(stored) = id.and_then(|id| self.scenario[self.binding_status(id)?].quota()) {
            uncounted.extend(used.names().filter(|key| !stored.status.used.contains(key)).cloned());
        }
        for namespace in &members {
            lots::charge(spec, &mut used, self.present_in(*namespace).iter());
        }
        for (_, share) in &mut unexplained {
            share.retain(|key, _| spec.hard.contains(key));
            used.add(share);
        }
        // The server goes on from the notation in the status.
        for (key, counted) in object.and_then(|object| object.quota()).iter().flat_map(|quota| quota.status.used.iter())
        {
            if let Some(amount) = used.get_mut(key)
                && amount == counted
            {
                *amount = counted.clone();
            }
        }
        let account = Account {
            object: id,
            name: object.map_or("", |object| object.meta.display_name()),
            spec,
            // A meter over several namespaces stands for a cluster quota.
            is_cluster_wide: object.map_or(members.len() > 1, |object| !matches!(object.body, Body::Quota(_))),
            is_on_trial: !self.options.is_openshift && object.is_some_and(Notice::is_on_trial),
            members,
            peak: if self.books.unbounded { used.clone() } else { ResourceList::new() },
            used,
            unexplained,
            uncounted,
        };
        self.books.open(account, id.is_some_and(|id| self.scenario.before(id).is_some()));
    }

    pub(super) fn add_assumptions(&mut self, unbounded: &Unbounded<'a>) {
        for (namespace, range) in unbounded.extra_ranges {
            self.set_range(*namespace, None, "", range);
            self.books.charge(*namespace, &[defaults::usage()], 1);
        }
        if let Some((meter, groups)) = unbounded.meter {
            for group in groups {
                self.open(None, meter, group.clone(), Vec::new());
            }
        }
    }
}
