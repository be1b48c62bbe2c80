//! What a review says of each quota: its history, the values that it should have, and the command that sets them.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Body, Name, Object, Quantity};
use quotum_history::KeyHistory;
use quotum_plan::diagnosis::Change;
use quotum_plan::size::{Line, SizedQuota, Sizing};
use quotum_plan::survey::{Notice, QuotaView, Survey};
use quotum_plan::{Severity, title};
use serde::Serialize;
use serde_json::json;

use super::{Histories, Tenancy};
use crate::views::history::{reason_for, reason_to_keep};
use crate::views::kubectl::Kubectl;

/// All that a review adds to the present figures.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice<'a> {
    /// Sorted by namespace and name, with the cluster quotas first.
    pub sizes: Vec<QuotaAdvice<'a>>,
    /// By namespace, the command that adds the LimitRange which the sizes assume.
    pub limit_ranges: BTreeMap<&'a str, String>,
    /// Sorted by namespace.
    pub blocked: Vec<Blocked<'a>>,
}

/// A quota that is in place, or one that a namespace should get.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QuotaAdvice<'a> {
    /// `None` for a cluster quota.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    #[serde(rename = "new")]
    pub is_new: bool,
    /// Why it gets no values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsized_because: Option<String>,
    pub resources: BTreeMap<&'a str, KeyAdvice<'a>>,
    /// `None` when nothing should change.
    pub command: Option<String>,
}

/// One key. Only its history is known when the quota was not sized.
#[derive(Default, Serialize)]
pub struct KeyAdvice<'a> {
    pub need: Option<&'a Quantity>,
    /// Whether the model or the past sets the need, and when.
    pub reason: Option<String>,
    pub suggested: Option<&'a Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<&'a KeyHistory>,
}

/// A workload that lacks pods, or cannot finish its rollout, because a policy refuses them.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Blocked<'a> {
    pub namespace: &'a str,
    /// Such as `Deployment web`.
    pub workload: String,
    /// Such as `ResourceQuota compute`.
    pub by: String,
}

fn namespace_of(quota: &Object) -> Option<&str> {
    matches!(quota.body, Body::Quota(_)).then_some(&quota.meta.namespace)
}

impl<'a> Advice<'a> {
    pub fn new(
        tenancy: &'a Tenancy,
        survey: &Survey<'a>,
        sizing: &'a Sizing,
        histories: Option<&'a Histories>,
        kubectl: &Kubectl,
    ) -> Advice<'a> {
        let scenario = &tenancy.scenario;
        let mut sizes: BTreeMap<(Option<&str>, &str), QuotaAdvice> = BTreeMap::new();
        for quota in survey.all_quotas() {
            let members = survey.members(quota);
            if members.iter().any(|member| tenancy.choice.scope.contains(member)) {
                let reason = members.iter().find_map(|member| tenancy.reason_to_leave(member));
                let advice = QuotaAdvice::without_values(quota, reason.map(String::from), histories);
                sizes.insert((advice.namespace, advice.name), advice);
            }
        }
        for kept in &sizing.kept {
            let advice =
                QuotaAdvice::without_values(&scenario[kept.object], Some(reason_to_keep(&kept.unseen)), histories);
            sizes.insert((advice.namespace, advice.name), advice);
        }
        for quota in &sizing.quotas {
            let advice = QuotaAdvice::of_sized(quota, tenancy, histories, kubectl);
            sizes.insert((advice.namespace, advice.name), advice);
        }
        let mut limit_ranges = BTreeMap::new();
        for range in &sizing.limit_ranges {
            let namespace = range["metadata"]["namespace"].as_str().unwrap_or_default();
            if tenancy.snapshot.coverage.has("limitranges", Some(namespace)) {
                limit_ranges.insert(namespace, kubectl.make(&Change::Create(range.clone())));
            }
        }
        // A namespace whose quotas are unread may well have one.
        sizes.retain(|(namespace, _), advice| {
            !advice.is_new || tenancy.snapshot.coverage.has("resourcequotas", *namespace)
        });
        Advice { sizes: sizes.into_values().collect(), limit_ranges, blocked: blocked(tenancy) }
    }

    /// The quotas of one namespace, or with `None` the cluster quotas.
    pub fn sizes_in(&self, namespace: Option<&str>) -> &[QuotaAdvice<'a>] {
        let from = &self.sizes[self.sizes.partition_point(|advice| advice.namespace < namespace)..];
        &from[..from.partition_point(|advice| advice.namespace == namespace)]
    }

    pub fn of(&self, quota: &QuotaView) -> Option<&QuotaAdvice<'a>> {
        let sizes = self.sizes_in(quota.namespace);
        Some(&sizes[sizes.binary_search_by(|advice| advice.name.cmp(quota.name)).ok()?])
    }

    pub fn blocked_in(&self, namespace: &str) -> &[Blocked<'a>] {
        let from = &self.blocked[self.blocked.partition_point(|blocked| blocked.namespace < namespace)..];
        &from[..from.partition_point(|blocked| blocked.namespace == namespace)]
    }
}

impl<'a> QuotaAdvice<'a> {
    fn without_values(quota: &'a Object, reason: Option<String>, histories: Option<&'a Histories>) -> Self {
        let keys = histories.and_then(|histories| histories.of_object(quota)).into_iter().flatten();
        let key = |(key, history): (&'a Name, _)| {
            (key.as_str(), KeyAdvice { history: Some(history), ..KeyAdvice::default() })
        };
        QuotaAdvice {
            namespace: namespace_of(quota),
            name: &quota.meta.name,
            is_new: false,
            unsized_because: reason,
            resources: keys.map(key).collect(),
            command: None,
        }
    }

    fn of_sized(
        quota: &'a SizedQuota,
        tenancy: &'a Tenancy,
        histories: Option<&'a Histories>,
        kubectl: &Kubectl,
    ) -> Self {
        let scenario = &tenancy.scenario;
        let keys = histories.and_then(|histories| histories.of_sized(quota, scenario));
        let key = |line: &'a Line| {
            let history = keys.and_then(|keys| keys.get(&line.key));
            let reason = Some(reason_for(line, history, scenario));
            (line.key.as_str(), KeyAdvice { need: Some(&line.need), reason, suggested: Some(&line.suggested), history })
        };
        let changed = quota.lines.iter().filter(|line| line.in_place.as_ref() != Some(&line.suggested));
        let hard: BTreeMap<&Name, &Quantity> = changed.map(|line| (&line.key, &line.suggested)).collect();
        let change = match quota.in_place {
            _ if hard.is_empty() => None,
            None => Some(Change::Create(quota.manifest.clone())),
            Some(id) => {
                let spec =
                    if quota.namespace.is_some() { json!({"hard": hard}) } else { json!({"quota": {"hard": hard}}) };
                Some(Change::Patch { object: &scenario[id], style: "merge", body: json!({"spec": spec}) })
            }
        };
        QuotaAdvice {
            namespace: quota.namespace.as_deref(),
            name: quota.name(),
            is_new: quota.in_place.is_none(),
            unsized_because: None,
            resources: quota.lines.iter().map(key).collect(),
            command: change.map(|change| kubectl.make(&change)),
        }
    }
}

/// What is refused now, whether or not the project silences that.
fn blocked(tenancy: &Tenancy) -> Vec<Blocked<'_>> {
    let scenario = &tenancy.scenario;
    let outcome = quotum_plan::plan(scenario, &tenancy.options);
    let mut blocked = BTreeSet::new();
    for finding in outcome.findings.iter().chain(&outcome.silenced) {
        let Some(policy) = finding.refusal.as_ref().and_then(|refusal| refusal.by).map(|id| &scenario[id]) else {
            continue;
        };
        if finding.rule.severity() != Severity::Error || Notice::of_unenforced(policy).is_some() {
            continue;
        }
        for workload in finding.affected.iter().map(|id| &scenario[*id]) {
            let namespace = workload.meta.namespace.as_str();
            if tenancy.choice.scope.contains(namespace) {
                blocked.insert(Blocked { namespace, workload: title(workload), by: title(policy) });
            }
        }
    }
    Vec::from_iter(blocked)
}
