//! Quotas that are full, and quotas that promise more than the nodes have.

use std::cmp::Reverse;

use quotum_engine::{Name, Quantity, ResourceList, names};

use super::{Context, Quota};
use crate::settings::silences;
use crate::survey::promises::{self, Promise};
use crate::{Finding, Fix, Measure, Place, Rule, count_of, list_of, lots, title, units};

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<_> = context.quotas().filter_map(|quota| fullness(context, quota)).collect();
    let mut allocatable = promises::allocatable(context.simulation.nodes.iter().map(|id| &context.scenario[*id]));
    allocatable.retain(|resource, _| matches!(resource.as_str(), "cpu" | "memory") || names::is_extended(resource));
    findings.extend(allocatable.iter().filter_map(|(resource, amount)| overpromised(context, resource, amount)));
    findings
}

/// What the quota charges for the objects that the input brings or sets to work.
fn charged_for_input(context: &Context, quota: Quota) -> ResourceList {
    let simulation = context.simulation;
    let objects = simulation.objects_under(quota.account).filter(|id| simulation.concerns(*id));
    lots::charged(quota.spec, objects.flat_map(|id| simulation.records[id].lots()))
}

fn fullness(context: &Context, quota: Quota) -> Option<Finding> {
    // Beyond all of it a quota is overdrawn, whatever counts as nearly full.
    let threshold = context.simulation.options.settings.thresholds.nearly_full.min(100);
    let (used, hard) = (&quota.account.used, &quota.spec.hard);
    let mut full: Vec<&Name> =
        hard.names().filter(|key| used.amount(key).times(100) > hard.amount(key).times(threshold)).collect();
    if full.is_empty() {
        return None;
    }
    // `configmaps: 0` is a ban, though every namespace has one.
    let ambient =
        lots::charged(quota.spec, context.simulation.ambient.iter()).times(quota.account.members.len() as u64);
    let added = (!context.changes(quota.id)).then(|| charged_for_input(context, quota));
    full.retain(|key| {
        used.amount(key) > ambient.amount(key)
            && !context.is_blamed(quota.id, key)
            && added.as_ref().is_none_or(|added| added.contains(key))
    });
    full.sort_by_key(|key| Reverse(used.amount(key).percent_of(hard.amount(key)).unwrap_or(u64::MAX)));
    let is_over = |key: &&Name| used.amount(key) > hard.amount(key);
    let shown = |key: &&Name| format!("{key} ({} of {})", used.amount(key), hard.amount(key));
    let mut finding = if is_over(full.first()?) {
        let message = format!(
            "{} is exceeded already: {}",
            quota.title(),
            list_of(full.iter().copied().filter(is_over).map(|key| shown(&key)), 3)
        );
        Finding::new(Rule::QuotaOverdrawn, quota.place(full[0], format!("{} used", used.amount(full[0]))), message)
            .with_note(
                "what exists stays, but nothing that adds to it is admitted, not even in place of a pod that dies",
            )
    } else if hard.names().any(|key| context.is_blamed(quota.id, key)) {
        return None;
    } else {
        let message = format!("{} is above {threshold}%: {}", quota.title(), list_of(full.iter().map(shown), 3));
        Finding::new(Rule::QuotaNearlyFull, quota.place(full[0], format!("{} used", used.amount(full[0]))), message)
    };
    for key in &full {
        let amount = used.amount(key) - hard.amount(key);
        finding.measures.push(Measure { object: quota.id, key: Some((*key).clone()), amount });
    }
    let roomy = |key: &Name| {
        let step = Quantity::from_millis(if names::split_key(key).1 == "cpu" { 100 } else { 1000 });
        units::readable(key, &used.amount(key).scaled(100, threshold).rounded_up_to(&step))
    };
    finding.fixes.push(Fix {
        summary: format!("raise {}", list_of(full.iter().map(|key| format!("`{key}` to {}", roomy(key))), 6)),
        edits: full.iter().map(|key| quota.set(key, &roomy(key))).collect(),
    });
    Some(finding)
}

fn overpromised(context: &Context, resource: &str, allocatable: &Quantity) -> Option<Finding> {
    let governing = context.namespaces().map(|namespace| context.governing(namespace).map(|quota| quota.object));
    let promised = promises::of(governing, resource);
    let total = promises::total(&promised);
    if total.times(100) <= allocatable.times(context.simulation.options.settings.thresholds.promised) {
        return None;
    }
    let with_ids = promised.iter().filter_map(|it| Some((context.scenario.objects().element_offset(it.quota)?, it)));
    let (id, Promise { quota, key, .. }) = with_ids
        .filter(|(id, _)| context.changes(*id))
        .min_by_key(|(_, it)| (silences(it.quota, Rule::QuotasExceedNodes), Reverse(it.hard)))?;
    let who = match promised.len() {
        1 => format!("{} promises", title(quota)),
        count => format!("{count} quotas together promise"),
    };
    let [total, allocatable] = [&total, allocatable].map(|amount| units::readable(resource, amount));
    let nodes = count_of(context.simulation.nodes.len(), "node");
    let message = format!("{who} {total} of {resource}, but there is {allocatable} on {nodes}");
    let place = Place::new(id, quota.hard_path(key), "the largest promise in the input");
    let finding = Finding::new(Rule::QuotasExceedNodes, place, message);
    Some(finding.with_note("a quota reserves nothing: pods that it admits stay Pending once the nodes are full"))
}
