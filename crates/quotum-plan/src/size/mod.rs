//! The quota that workloads need: at rest, plus the largest of what may happen from there.

mod evidence;
mod manifests;
mod meter;
mod nodes;

use std::collections::BTreeSet;

use quotum_engine::{Name, Quantity};
use rustc_hash::FxHashMap;
use serde_json::Value;

pub use self::evidence::Unseen;
use crate::ahead::Demand;
pub use crate::ahead::{Stage, Term};
use crate::books::AccountId;
use crate::scenario::NamespaceId;
use crate::simulation::{Ideal, Simulation};
use crate::{Finding, ObjectId, Options, Rule, Scenario, defaults, explain, units};

pub struct Sizing {
    /// For the namespaces whose containers lack values. The quotas assume them.
    pub limit_ranges: Vec<Value>,
    /// Each namespace's own, then the cluster quotas.
    pub quotas: Vec<SizedQuota>,
    /// The cluster quotas that stay as they are, since others depend on them too.
    pub kept: Vec<KeptQuota>,
    /// What could not be counted, and refusals that no quota can mend.
    pub findings: Vec<Finding>,
}

pub struct SizedQuota {
    /// The quota that this one would replace.
    pub in_place: Option<ObjectId>,
    /// `None` for a cluster quota.
    pub namespace: Option<Name>,
    pub terms: Vec<Term>,
    pub lines: Vec<Line>,
    pub manifest: Value,
}

/// A cluster quota of which only a part was seen.
pub struct KeptQuota {
    pub object: ObjectId,
    pub unseen: Unseen,
    /// The keys that are too low even for the part that was seen.
    pub short: Vec<Line>,
}

/// One key of a quota.
pub struct Line {
    pub key: Name,
    pub at_rest: Quantity,
    pub need: Quantity,
    /// When the need is greatest, and through which workload if it is one.
    pub peak: (Stage, Option<ObjectId>),
    pub suggested: Quantity,
    pub in_place: Option<Quantity>,
}

/// With a `headroom` of zero per cent the values are exact. Any other also rounds them up.
pub fn size(scenario: &Scenario, options: &Options, headroom: u32, team: &str) -> Sizing {
    let actual = Simulation::run(scenario, options);
    let is_subject = |id: &ObjectId| actual.concerns(*id) && meter::is_measured(&scenario[*id]);
    let subjects: BTreeSet<NamespaceId> =
        scenario.all().filter(is_subject).filter_map(|id| scenario.namespace_of(id)).collect();
    let unscoped = |namespace| {
        actual
            .books
            .governing(namespace)
            .map(|id| &actual.books.accounts[id])
            .filter(|account| account.spec.scope_terms().next().is_none())
    };
    let mut groups: Vec<Vec<NamespaceId>> = subjects
        .iter()
        .filter(|namespace| unscoped(**namespace).all(|account| account.is_cluster_wide))
        .map(|namespace| vec![*namespace])
        .collect();
    let fresh: BTreeSet<NamespaceId> = groups.iter().flatten().copied().collect();
    if subjects.len() > 1
        && !subjects.iter().any(|namespace| unscoped(*namespace).any(|account| account.is_cluster_wide))
    {
        groups.push(subjects.iter().copied().collect());
    }
    let needs_all_values = |namespace| fresh.contains(&namespace) || groups.last().is_some_and(|group| group.len() > 1);
    let suggest = |&namespace: &NamespaceId| {
        let is_needed = |side, resource: &str| {
            needs_all_values(namespace) || defaults::is_compulsory(&actual, namespace, side, resource)
        };
        Some((namespace, defaults::suggest(&actual, namespace, is_needed)?))
    };
    let extra_ranges: FxHashMap<_, _> = subjects.iter().filter_map(suggest).collect();
    let (wanted, spec) = (vec![true; scenario.namespaces.len()], meter::spec(&actual));
    let mut ideal = Simulation::run_as(
        scenario,
        options,
        Some(&Ideal { wanted: &wanted, extra_ranges: &extra_ranges, meter: Some((&spec, &groups)) }),
    );
    ideal.renew_pods();

    let accounts: BTreeSet<AccountId> =
        subjects.iter().flat_map(|namespace| ideal.books.governing(*namespace)).collect();
    let mut demands = Demand::on(&mut ideal, &accounts);
    let (mut quotas, mut kept, mut findings) = (Vec::new(), Vec::new(), lasting_findings(&actual));
    for id in accounts {
        let mut quota = sized(&ideal, id, demands.remove(&id).unwrap_or_default(), headroom, team);
        if let Some((object, unseen)) =
            quota.in_place.zip(evidence::unseen(&ideal, &ideal.books.accounts[id], &subjects))
        {
            quota.lines.retain(|line| line.in_place.as_ref().is_some_and(|hard| line.need > *hard));
            kept.push(KeptQuota { object, unseen, short: quota.lines });
        } else if !quota.lines.is_empty() {
            let adds_defaults = extra_ranges.contains_key(&ideal.books.accounts[id].members[0]);
            findings.extend(nodes::finding(&ideal, &quota, adds_defaults));
            quotas.push(quota);
        }
    }
    quotas.sort_by(|a, b| (a.namespace.is_none(), &a.namespace).cmp(&(b.namespace.is_none(), &b.namespace)));
    let range = |namespace| Some(defaults::manifest(scenario, namespace, extra_ranges.get(&namespace)?));
    Sizing { limit_ranges: subjects.iter().copied().filter_map(range).collect(), quotas, kept, findings }
}

fn lasting_findings(actual: &Simulation) -> Vec<Finding> {
    let mut findings = explain::findings(actual, &[]);
    findings.retain(|finding| match finding.rule {
        Rule::Ungoverned => false,
        Rule::OutOfBounds | Rule::Invalid | Rule::InjectedSidecar => true,
        _ => finding.left_out.is_some(),
    });
    findings
}

fn sized(ideal: &Simulation, id: AccountId, demand: Demand, headroom: u32, team: &str) -> SizedQuota {
    let account = &ideal.books.accounts[id];
    let line = |(key, at_rest): (&Name, &Quantity)| {
        let peak = demand.peak(account, key);
        let (need, peak) = (units::exact(key, &peak.amount), (peak.stage, peak.object));
        let in_place = account.object.map(|_| account.spec.hard.amount(key).clone());
        // What nothing here uses is not this sizing's to take away, or to forbid.
        let suggested = match &in_place {
            Some(hard) if need.is_zero() => hard.clone(),
            None if need.is_zero() => return None,
            _ if headroom == 0 => need.clone(),
            hard => {
                let padded = units::round(key, &need.scaled(100 + u64::from(headroom), 100));
                hard.iter().filter(|_| meter::grows_unseen(key)).fold(padded, |padded, hard| padded.max(hard.clone()))
            }
        };
        Some(Line { key: key.clone(), at_rest: units::exact(key, at_rest), need, peak, suggested, in_place })
    };
    let lines: Vec<Line> = account.used.iter().filter_map(line).collect();
    let resting = ideal.consumers(account).map(|(object, amounts)| Term { object, stage: Stage::AtRest, amounts });
    SizedQuota {
        in_place: account.object,
        namespace: (!account.is_cluster_wide).then(|| ideal.scenario.namespace_name(account.members[0]).clone()),
        manifest: manifests::quota(ideal.scenario, account, &lines, team),
        terms: resting.chain(demand.terms).collect(),
        lines,
    }
}
