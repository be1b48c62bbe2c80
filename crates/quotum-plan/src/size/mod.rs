//! The quota that workloads need: at rest plus the largest of what may happen from there, or what was seen to happen.

mod evidence;
mod line;
mod manifests;
mod meter;
mod nesting;
mod nodes;
mod subject;

use std::collections::BTreeSet;

use quotum_engine::{Name, Quantity, counted_by};
use rustc_hash::FxHashMap;
use serde_json::Value;

pub use self::evidence::Unseen;
pub use self::line::{Line, Observed};
use self::subject::Selection;
pub use self::subject::Subject;
use crate::cluster::NamespaceId;
use crate::limit_ranges::defaults;
use crate::simulation::ahead::Demand;
pub use crate::simulation::ahead::{Stage, Term};
use crate::simulation::books::AccountId;
use crate::simulation::{RestingState, Unbounded};
use crate::{Finding, ObjectId, Options, Rule, Scenario, explain, units};

/// The objects to apply, with the arithmetic behind them.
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

/// A quota with the values that it should have.
pub struct SizedQuota {
    /// The quota that this one would replace.
    pub in_place: Option<ObjectId>,
    /// `None` for a cluster quota.
    pub namespace: Option<Name>,
    /// The known namespaces that it governs.
    pub members: Vec<Name>,
    /// What each object takes, and when.
    pub terms: Vec<Term>,
    /// One for each key.
    pub lines: Vec<Line>,
    /// The object to apply.
    pub manifest: Value,
}

/// A cluster quota of which only a part was seen.
pub struct KeptQuota {
    /// The quota, or a tenant's applied copy of it.
    pub object: ObjectId,
    /// The part that was not seen.
    pub unseen: Unseen,
    /// The keys that are too low even for the part that was seen.
    pub short: Vec<Line>,
}

/// Sizes the input from its workloads alone.
///
/// With a `headroom` of zero per cent the values are exact. Any other also rounds them up.
pub fn size(scenario: &Scenario, options: &Options, headroom: u32, team: &str) -> Sizing {
    let observe_nothing = |_: &mut [SizedQuota]| Ok::<(), std::convert::Infallible>(());
    let Ok(sizing) = size_observed(scenario, options, Subject::Input { team }, headroom, observe_nothing);
    sizing
}

/// Like [`size`], but `observe` may fill in each [`Line::observed`] before values are suggested.
///
/// The quotas that it is handed have no manifest yet, and a new one still has every key that it could get.
pub fn size_observed<E>(
    scenario: &Scenario,
    options: &Options,
    subject: Subject,
    headroom: u32,
    observe: impl FnOnce(&mut [SizedQuota]) -> Result<(), E>,
) -> Result<Sizing, E> {
    let actual = RestingState::of(scenario, options);
    let selection = Selection::new(subject, &actual);
    // A new quota caps CPU and memory on both sides, so its containers need all four values.
    let newly_governed: BTreeSet<NamespaceId> = selection.new_quotas.iter().flatten().copied().collect();
    let suggest_range = |&namespace: &NamespaceId| {
        let is_needed = |side, resource: &str| {
            newly_governed.contains(&namespace) || defaults::is_compulsory(&actual, namespace, side, resource)
        };
        Some((namespace, defaults::suggest(&actual, namespace, is_needed)?))
    };
    let extra_ranges: FxHashMap<_, _> = selection.namespaces.iter().filter_map(suggest_range).collect();
    let (wanted, spec) = (vec![true; scenario.namespace_count()], meter::spec(&actual));
    let assumed =
        Unbounded { wanted: &wanted, extra_ranges: &extra_ranges, meter: Some((&spec, &selection.new_quotas)) };
    let mut unbounded = RestingState::unbounded(scenario, options, &assumed).with_renewed_pods();

    let accounts: BTreeSet<AccountId> =
        selection.namespaces.iter().flat_map(|namespace| unbounded.books().governing(*namespace)).collect();
    let mut demands = unbounded.demands(&accounts);
    let mut quotas = Vec::new();
    for id in &accounts {
        quotas.push(modelled(&unbounded, *id, demands.remove(id).unwrap_or_default()));
    }
    observe(&mut quotas)?;

    let range = |namespace| Some(defaults::manifest(scenario, namespace, extra_ranges.get(&namespace)?));
    let limit_ranges = selection.namespaces.iter().copied().filter_map(range).collect();
    let mut sizing = Sizing { limit_ranges, quotas: Vec::new(), kept: Vec::new(), findings: lasting_findings(&actual) };
    for quota in &mut quotas {
        quota.suggest(subject, headroom);
    }
    let accounts = Vec::from_iter(accounts);
    if headroom > 0 {
        nesting::keep_inner_quotas_reachable(unbounded.books(), &accounts, &mut quotas);
    }
    for (id, mut quota) in accounts.into_iter().zip(quotas) {
        let account = &unbounded.books().accounts[id];
        if let Some(object) = quota.in_place
            && let Some(unseen) = evidence::unseen(&unbounded, account, &selection.namespaces, subject)
        {
            quota.lines.retain(|line| line.in_place.as_ref().is_some_and(|hard| line.need > *hard));
            sizing.kept.push(KeptQuota { object, unseen, short: quota.lines });
        } else if !quota.lines.is_empty() {
            quota.manifest = manifests::quota(scenario, account, &quota.lines, selection.team_name(&account.members));
            let adds_defaults = extra_ranges.contains_key(&account.members[0]);
            sizing.findings.extend(nodes::finding(&unbounded, &quota, adds_defaults));
            sizing.quotas.push(quota);
        }
    }
    sizing.quotas.sort_by(|a, b| (a.namespace.is_none(), &a.namespace).cmp(&(b.namespace.is_none(), &b.namespace)));
    Ok(sizing)
}

impl SizedQuota {
    /// The name in its manifest.
    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn suggest(&mut self, subject: Subject, headroom: u32) {
        for line in &mut self.lines {
            line.suggest(headroom);
        }
        if self.in_place.is_some() {
            return;
        }
        // A new quota does not forbid what nothing uses yet.
        self.lines.retain(|line| !line.need.is_zero());
        // In a cluster, a namespace with nothing but Services, as `default` has, is not worth a quota.
        let has_only_services = self.lines.iter().all(|line| counted_by(&line.key) == Some("services"));
        if has_only_services && matches!(subject, Subject::Existing { .. }) {
            self.lines.clear();
        }
    }
}

fn lasting_findings(actual: &RestingState) -> Vec<Finding> {
    let mut findings = explain::findings(actual, &[]);
    findings.extend(crate::rules::find_gaps(actual));
    findings.retain(|finding| match finding.rule {
        Rule::Ungoverned => false,
        Rule::OutOfBounds | Rule::Invalid | Rule::InjectedSidecar => true,
        _ => finding.left_out.is_some(),
    });
    findings
}

/// A quota with what the model needs of each key, and nothing suggested yet.
fn modelled(unbounded: &RestingState, id: AccountId, demand: Demand) -> SizedQuota {
    let account = &unbounded.books().accounts[id];
    let line = |(key, at_rest): (&Name, &Quantity)| {
        let peak = demand.peak(account, key);
        let modelled = units::exact(key, &peak.amount);
        Line {
            key: key.clone(),
            at_rest: units::exact(key, at_rest),
            peak: (peak.stage, peak.object),
            observed: None,
            need: modelled.clone(),
            suggested: modelled.clone(),
            modelled,
            in_place: account.object.map(|_| account.spec.hard.amount(key).clone()),
        }
    };
    let lines: Vec<Line> = account.used.iter().map(line).collect();
    let resting = unbounded.consumers(account).map(|(object, amounts)| Term { object, stage: Stage::AtRest, amounts });
    let members: Vec<Name> =
        account.members.iter().map(|id| unbounded.scenario().namespace_name(*id).clone()).collect();
    SizedQuota {
        in_place: account.object,
        namespace: if account.is_cluster_wide { None } else { Some(members[0].clone()) },
        members,
        terms: resting.chain(demand.terms).collect(),
        lines,
        manifest: Value::Null,
    }
}
