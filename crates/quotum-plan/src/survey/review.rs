//! The figures of a quota review: teams, their namespaces and workloads, and the cluster's overcommit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Body, Name, Qos, Quantity, ResourceList, names};
use rayon::prelude::*;
use serde::Serialize;

use super::holdings::Holding;
use super::{Capacity, QuotaView, Survey, Team};
use crate::{Gauge, Level};

/// Some namespaces, with their teams and the cluster quotas over them.
#[derive(Debug, Serialize)]
pub struct Review<'a> {
    /// By name.
    pub teams: Vec<Group<'a>>,
    /// One for each cluster quota that is no team's own.
    pub shared: Vec<Group<'a>>,
    /// By name.
    pub namespaces: Vec<Group<'a>>,
    /// Unknown when some pods could not be read.
    pub total: Option<Footprint>,
    /// Empty when nodes, or some of the pods, are not known.
    pub capacity: Vec<Capacity>,
}

/// A team or a shared quota with its namespaces, or a namespace with its workloads.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group<'a> {
    /// Of the team, the quota or the namespace.
    pub name: &'a str,
    /// The team of a namespace, or the teams that share a quota.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<&'a str>,
    /// The namespaces of a team or a shared quota.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<&'a str>,
    /// Its own.
    pub quotas: Vec<QuotaView<'a>>,
    /// The names of the cluster quotas over a namespace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_quotas: Vec<&'a str>,
    /// No quota of either kind governs it. False also when that could not be read, and likewise the next.
    pub lacks_quota: bool,
    /// It has no LimitRange.
    pub lacks_limit_range: bool,
    /// The kinds of policy that could not be read for a namespace, such as `LimitRange`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<&'static str>,
    /// Unknown when its pods could not be read.
    pub footprint: Option<Footprint>,
    /// Largest first, by [`Footprint::largest_share`].
    pub parts: Vec<Part>,
}

/// A workload of a namespace, or a namespace of a team.
#[derive(Debug, Serialize)]
pub struct Part {
    /// Of the workload or the namespace.
    pub name: String,
    /// What its pods ask for.
    pub footprint: Footprint,
}

/// What the pods that have not ended ask for.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Footprint {
    /// How many there are.
    pub pods: u64,
    /// How many of them are of this QoS class, and likewise the next two.
    pub guaranteed: u64,
    /// Those that are Burstable.
    pub burstable: u64,
    /// Those that are BestEffort.
    pub best_effort: u64,
    /// `requests.cpu`, `limits.memory` and their like.
    pub amounts: ResourceList,
}

impl Footprint {
    /// Nothing for what is not a pod, or has ended.
    fn of(holding: &Holding) -> Option<Footprint> {
        if !holding.usage.amounts.contains("pods") {
            return None;
        }
        let mut amounts = holding.usage.amounts.times(holding.count);
        amounts.retain(|key, _| key.starts_with("requests.") || key.starts_with("limits."));
        let mut footprint = Footprint { pods: holding.count, amounts, ..Footprint::default() };
        match holding.qos? {
            Qos::Guaranteed => footprint.guaranteed = holding.count,
            Qos::Burstable => footprint.burstable = holding.count,
            Qos::BestEffort => footprint.best_effort = holding.count,
        }
        Some(footprint)
    }

    fn add(&mut self, other: &Footprint) {
        self.pods += other.pods;
        self.guaranteed += other.guaranteed;
        self.burstable += other.burstable;
        self.best_effort += other.best_effort;
        self.amounts.add(&other.amounts);
    }

    /// The requests for CPU.
    pub fn cpu(&self) -> &Quantity {
        self.amounts.amount("requests.cpu")
    }

    /// The requests for memory.
    pub fn memory(&self) -> &Quantity {
        self.amounts.amount("requests.memory")
    }

    /// The GPUs and other extended resources that are requested, by their own names.
    pub fn extended(&self) -> impl Iterator<Item = (&str, &Quantity)> {
        let requested = self.amounts.iter().filter(|(key, amount)| names::is_extended_key(key) && amount.is_positive());
        requested.map(|(key, amount)| (names::split_key(key).1, amount))
    }

    /// Its share of `whole` in the resource of which it takes most, in millionths. Little CPU thus hides no memory.
    pub fn largest_share(&self, whole: &Footprint) -> u64 {
        let is_compared = |key: &str| matches!(key, "requests.cpu" | "requests.memory") || names::is_extended_key(key);
        let compared = self.amounts.iter().filter(|(key, _)| is_compared(key));
        compared.filter_map(|(key, own)| own.times(10_000).percent_of(whole.amounts.amount(key))).max().unwrap_or(0)
    }
}

impl<'a> QuotaView<'a> {
    /// Below this share of its CPU and memory, a quota is mostly unused.
    pub const UNUSED_PERCENT: u64 = 25;

    /// Whether any key is at [`Level::HIGH_PERCENT`] or more.
    pub fn is_nearly_full(&self) -> bool {
        self.fullest().is_some_and(|gauge| gauge.level > Level::Ok)
    }

    /// Its lines for CPU and memory.
    pub fn compute(&self) -> impl Iterator<Item = &Gauge<'a>> {
        self.resources.iter().filter(|gauge| matches!(names::split_key(gauge.resource).1, "cpu" | "memory"))
    }

    /// Its fullest line for CPU or memory, if even that is mostly unused at present.
    pub fn mostly_unused(&self) -> Option<&Gauge<'a>> {
        if self.is_nearly_full() || self.compute().any(|gauge| gauge.used.is_none()) {
            return None;
        }
        let fullest = self.compute().max_by_key(|gauge| gauge.percent)?;
        (fullest.percent? < Self::UNUSED_PERCENT).then_some(fullest)
    }
}

impl Group<'_> {
    /// Whether ResourceQuotas or cluster quotas could not be read for this namespace or team.
    pub fn has_unknown_quotas(&self) -> bool {
        self.unknown.iter().any(|kind| kind.ends_with("Quota"))
    }

    fn set_parts(&mut self, mut parts: Vec<Part>) {
        let mut whole = Footprint::default();
        for part in &parts {
            whole.add(&part.footprint);
        }
        parts.sort_by_cached_key(|part| Reverse((part.footprint.largest_share(&whole), part.footprint.pods)));
        (self.footprint, self.parts) = (Some(whole), parts);
    }
}

/// The reviewed namespaces, by name.
type Namespaces<'n, 'a> = BTreeMap<&'a str, &'n Group<'a>>;

/// A group of those of the `members` that are reviewed.
fn group_of<'a, 'm>(name: &'a str, members: impl Iterator<Item = &'m str>, reviewed: &Namespaces<'_, 'a>) -> Group<'a> {
    let members: Vec<&Group> = members.filter_map(|member| reviewed.get(member).copied()).collect();
    let mut group = Group { name, namespaces: members.iter().map(|member| member.name).collect(), ..Group::default() };
    let part = |member: &&Group| Some(Part { name: member.name.into(), footprint: member.footprint.clone()? });
    if let Some(parts) = members.iter().map(part).collect() {
        group.set_parts(parts);
    }
    group
}

impl<'a> Survey<'a> {
    /// Of the given namespaces, which are sorted. `teams` are those of [`Survey::teams`].
    pub fn review(&self, chosen: &[&'a str], teams: &'a [Team]) -> Review<'a> {
        let mut team_of: BTreeMap<&str, &str> = BTreeMap::new();
        for team in teams {
            team_of.extend(team.namespaces.iter().map(|namespace| (namespace.as_str(), team.name.as_str())));
        }
        let with_team =
            |name: &&'a str| Group { teams: Vec::from_iter(team_of.get(name).copied()), ..self.namespace_group(name) };
        let namespaces: Vec<Group> = chosen.par_iter().map(with_team).collect();
        let reviewed: Namespaces = namespaces.iter().map(|group| (group.name, group)).collect();
        let has_all_namespaces = chosen.len() == self.namespaces.len();

        let mut team_groups = Vec::new();
        for team in teams {
            let mut group = group_of(&team.name, team.namespaces.iter().map(Name::as_str), &reviewed);
            let quotas = team.quotas.iter().filter_map(|name| self.cluster_quotas.get(name.as_str()));
            group.quotas = quotas.map(|quota| self.quota(quota.object)).collect();
            if !group.namespaces.is_empty() || (has_all_namespaces && !group.quotas.is_empty()) {
                team_groups.push(group);
            }
        }
        let owned: BTreeSet<&Name> = teams.iter().flat_map(|team| &team.quotas).collect();
        let mut shared = Vec::new();
        for (quota, members) in self.cluster_quotas().filter(|(quota, _)| !owned.contains(&quota.meta.name)) {
            let mut group = group_of(&quota.meta.name, members.iter().copied(), &reviewed);
            let sharers: BTreeSet<&str> =
                group.namespaces.iter().filter_map(|name| team_of.get(name).copied()).collect();
            (group.teams, group.quotas) = (Vec::from_iter(sharers), vec![self.quota(quota)]);
            if !group.namespaces.is_empty() {
                shared.push(group);
            }
        }
        let total = group_of("", chosen.iter().copied(), &reviewed).footprint;
        let capacity = if has_all_namespaces && self.coverage.has("pods", None) { self.capacity() } else { Vec::new() };
        Review { teams: team_groups, shared, namespaces, total, capacity }
    }

    fn namespace_group(&self, name: &'a str) -> Group<'a> {
        let mut group = Group {
            name,
            quotas: self.quotas_in(name).map(|quota| self.quota(quota)).collect(),
            cluster_quotas: self.cluster_quotas_over(name).map(|quota| quota.meta.name.as_str()).collect(),
            unknown: self.unknown_layers(name),
            ..Group::default()
        };
        group.lacks_quota = !group.has_unknown_quotas() && group.quotas.is_empty() && group.cluster_quotas.is_empty();
        group.lacks_limit_range = !group.unknown.contains(&"LimitRange")
            && !self.objects_in(name).any(|object| matches!(object.body, Body::LimitRange(_)));
        if self.coverage.has("pods", Some(name)) {
            let mut workloads: BTreeMap<_, Footprint> = BTreeMap::new();
            for holding in self.holdings(name) {
                if let Some(footprint) = Footprint::of(holding) {
                    workloads.entry(holding.holder).or_default().add(&footprint);
                }
            }
            let parts = workloads.into_iter().map(|(holder, footprint)| Part { name: holder.to_string(), footprint });
            group.set_parts(parts.collect());
        }
        group
    }
}
