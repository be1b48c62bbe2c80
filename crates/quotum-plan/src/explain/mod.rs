//! From refusals to findings: one for each cause, with what holds the quota and the ways out.

mod fixes;
mod needs;
mod places;
mod trouble;
mod uncounted;

use indexmap::IndexMap;
use quotum_engine::{Cause, Overrun};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

pub use self::fixes::widened;
use self::needs::{Needs, Shortages};
pub use self::places::hard_path;
use self::trouble::Trouble;
pub use self::trouble::is_changed;
use crate::ahead::Prospect;
use crate::books::Account;
use crate::settings::silences;
use crate::simulation::Simulation;
use crate::{Finding, ObjectId, Rule, Scenario, count_of, list_of, title};

/// How many of the stopped objects, and of the largest consumers, a finding names.
const NAMED: usize = 5;

pub fn findings(simulation: &Simulation, prospects: &[Prospect]) -> Vec<Finding> {
    let (refused, uncounted) = (|| refusals(simulation, prospects), || uncounted::findings(simulation));
    let (mut findings, gaps) =
        if simulation.scenario.is_large() { rayon::join(refused, uncounted) } else { (refused(), uncounted()) };
    findings.extend(gaps);
    findings
}

fn refusals(simulation: &Simulation, prospects: &[Prospect]) -> Vec<Finding> {
    let troubles = trouble::collect(simulation, prospects);
    let mut by_cause: IndexMap<_, Vec<&Trouble>, FxBuildHasher> = IndexMap::default();
    for trouble in &troubles {
        let silenced =
            [trouble.rule(), Rule::HooksOverlap].map(|rule| silences(&simulation.scenario[trouble.object], rule));
        by_cause.entry((trouble.cause_key(), silenced)).or_default().push(trouble);
    }
    if troubles.is_empty() {
        return Vec::new();
    }
    let groundwork = needs::Groundwork::new(simulation, &troubles);
    let mut needs = Needs::new(simulation, &groundwork);
    let causes: Vec<_> = by_cause.values().map(|group| (group, needs.shortages(group))).collect();
    let explain = |(group, shortages): &(&Vec<&Trouble>, Shortages)| finding(simulation, &needs, group, shortages);
    if simulation.scenario.is_large() {
        causes.par_iter().map(explain).collect()
    } else {
        causes.iter().map(explain).collect()
    }
}

fn finding(simulation: &Simulation, needs: &Needs, group: &[&Trouble], shortages: &Shortages) -> Finding {
    let (scenario, first) = (simulation.scenario, group[0]);
    let others = match group.len() - 1 {
        0 => String::new(),
        more => format!(" (and {} with it)", count_of(more, "other")),
    };
    let message = format!("{}{others}: {}", first.describe(scenario), reason(simulation, first));
    let mut finding = Finding::new(first.rule(), places::of_victim(scenario, first), message);
    finding.places.extend(places::of_policy(simulation, first));
    finding.affected = group.iter().map(|trouble| trouble.object).collect();
    finding.measures = group.iter().flat_map(|trouble| trouble.measures()).collect();
    finding.server_message = Some(first.denial.refusal.to_string());
    finding.denial = Some(first.denial.clone());
    if group.len() > 1 {
        let described = group[1..].iter().map(|trouble| trouble.describe_beside(scenario, first));
        finding.notes.push(format!("also, {}", list_of(described, NAMED)));
    }
    if let Cause::Exceeded { overruns, .. } = &first.denial.refusal.cause
        && let Some(account) = account_of(simulation, first)
    {
        finding.notes.extend(holders(simulation, account, first, &overruns[0]));
        finding.notes.extend(counted_twice(scenario, account, first, &overruns[0]));
    }
    if scenario.stored(first.object).is_some_and(|stored| stored.meta.patches.is_some()) {
        finding
            .notes
            .push("others have patched its copy in the cluster, and what the manifest omits of that stays".into());
    }
    if finding.rule == Rule::QuotaExceeded && needs.are_due_to_hooks(shortages) {
        (finding.rule, finding.severity) = (Rule::HooksOverlap, Rule::HooksOverlap.severity());
        finding.notes.push(
            "this needs Helm hooks that never run together, so only applying the rendered chart whole meets it".into(),
        );
    }
    finding.fixes = fixes::for_group(simulation, needs, group, shortages);
    finding
}

fn account_of<'s, 'a>(simulation: &'s Simulation<'a>, trouble: &Trouble) -> Option<&'s Account<'a>> {
    let mut accounts = simulation.books.governing(trouble.namespace?).map(|id| &simulation.books.accounts[id]);
    accounts.find(|account| account.object == trouble.denial.by)
}

fn reason(simulation: &Simulation, trouble: &Trouble) -> String {
    let policy = trouble.denial.by.map(|id| title(&simulation.scenario[id]));
    match (&trouble.denial.refusal.cause, policy) {
        (Cause::Exceeded { overruns, .. }, Some(quota)) => {
            format!("{quota} has too little {}", list_of(overruns.iter().map(|overrun| &overrun.key), 3))
        }
        (Cause::MustSpecify { missing, .. }, Some(quota)) => {
            format!("{quota} needs every container to set {}", list_of(missing.iter().map(|(key, _)| key), 6))
        }
        (Cause::OutOfBounds { violations, .. }, Some(range)) => {
            format!("its {} is outside the `{}` of {range}", violations[0].resource, violations[0].bound.field())
        }
        (Cause::Invalid(_), Some(range)) => format!("the defaults of {range} make it invalid"),
        (_, None) if trouble.changes_what_is_fixed() => {
            let is_workload = simulation.scenario[trouble.object].workload().is_some();
            format!("{} cannot be changed", if is_workload { "its claim templates" } else { "this part of its spec" })
        }
        (Cause::Invalid(errors), None) => format!("{} is invalid", errors[0].field),
        (cause, _) => cause.to_string(),
    }
}

/// A dump that lacks a whole kind leaves its objects in the quota's status, and the input then brings them again.
fn counted_twice(scenario: &Scenario, account: &Account, trouble: &Trouble, overrun: &Overrun) -> Option<String> {
    let object = &scenario[trouble.object];
    let is_unexplained = account
        .unexplained
        .iter()
        .any(|(namespace, used)| *namespace == object.meta.namespace && used.amount(&overrun.key).is_positive());
    let neighbours = &scenario.namespaces[trouble.namespace?].objects;
    let lacks_kind = || !neighbours.iter().any(|id| scenario.exists(*id) && scenario[*id].kind == object.kind);
    (is_unexplained && lacks_kind())
        .then(|| format!("the state holds no {}, so this one is counted twice if it exists already", object.kind))
}

enum Holder<'a> {
    Object(ObjectId),
    /// What a status counts in a namespace beyond the objects given, or with no name in those that it does not list.
    Unexplained(&'a str),
}

/// Names what takes up the key that ran out, largest first.
fn holders(simulation: &Simulation, account: &Account, trouble: &Trouble, overrun: &Overrun) -> Option<String> {
    let (scenario, key) = (simulation.scenario, &overrun.key);
    let objects = simulation.holders(account, key).map(|(id, amount)| (amount, Holder::Object(id)));
    let unexplained =
        account.unexplained.iter().map(|(namespace, used)| (used.amount(key).clone(), Holder::Unexplained(namespace)));
    let mut held: Vec<_> = objects.chain(unexplained).filter(|(amount, _)| amount.is_positive()).collect();
    held.sort_by(|a, b| b.0.cmp(&a.0));
    let names = held.iter().map(|(amount, holder)| match holder {
        Holder::Object(id) => {
            format!("{} ({amount})", trouble::title_beside(&scenario[*id], &scenario[trouble.object]))
        }
        Holder::Unexplained("") => format!("other namespaces ({amount})"),
        Holder::Unexplained(namespace) => format!("other objects in {namespace} ({amount})"),
    });
    (!held.is_empty()).then(|| format!("{key} is taken by {}", list_of(names, NAMED)))
}
