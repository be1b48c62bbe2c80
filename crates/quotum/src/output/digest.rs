//! What a report for people shows of many findings and quotas.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use quotum_plan::{Gauge, Level, ObjectId, QuotaUse, Rule, Severity, count_of, list_of};

use super::{Entry, Report};
use crate::ClusterReport;

/// A report with more findings than this shows only the first few of each rule.
const MOST_FINDINGS: usize = 15;
const FINDINGS_PER_RULE: usize = 2;
/// A report with more quotas than this shows only the fullest resource of the fullest quotas.
const MOST_QUOTAS_IN_FULL: usize = 6;
const FULLEST_QUOTAS: usize = 15;
/// Of clusters, changed quotas and failures.
const MOST_ROWS: usize = 25;

/// The findings of one rule that are not shown.
pub struct Hidden {
    pub severity: Severity,
    pub rule: Rule,
    pub count: usize,
    /// Such as `in shop and billing`.
    pub namespaces: String,
}

#[derive(Default)]
pub struct Digest<'a> {
    pub shown: Vec<Entry<'a>>,
    pub hidden: Vec<Hidden>,
    /// In place of many warnings: each reason for which applications are left out, and those applications.
    pub left_out: IndexMap<&'a str, IndexSet<&'a str>>,
}

pub fn findings(report: &Report) -> Digest<'_> {
    let entries = report.entries();
    if report.checked().shows_all || entries.len() <= MOST_FINDINGS {
        return Digest { shown: entries, ..Digest::default() };
    }
    let mut digest = Digest::default();
    let mut by_rule: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
    for entry in entries {
        let finding = entry.finding;
        if let (Rule::NotFollowed, Some(reason)) = (finding.rule, finding.notes.first()) {
            digest.left_out.entry(reason).or_default().extend(finding.places.iter().map(|place| place.label.as_str()));
            continue;
        }
        let alike = by_rule.entry((Reverse(finding.severity), finding.rule)).or_default();
        alike.push(entry);
        if alike.len() <= FINDINGS_PER_RULE {
            digest.shown.push(entry);
        }
    }
    for ((Reverse(severity), rule), alike) in by_rule {
        if let Some(hidden @ [_, ..]) = alike.get(FINDINGS_PER_RULE..) {
            digest.hidden.push(Hidden { severity, rule, count: hidden.len(), namespaces: namespaces_of(hidden) });
        }
    }
    digest
}

/// The first rows of a list, and a line that counts the others if there are any.
pub fn first_rows<'a, T>(report: &Report, rows: &'a [T], noun: &str) -> (&'a [T], Option<String>) {
    if report.checked().shows_all || rows.len() <= MOST_ROWS {
        return (rows, None);
    }
    (&rows[..MOST_ROWS], Some(format!("Not shown: {} (--all shows each).", count_of(rows.len() - MOST_ROWS, noun))))
}

fn namespaces_of(entries: &[Entry]) -> String {
    let objects = entries.iter().flat_map(|it| it.finding.affected.iter().map(|id| &it.cluster.outcome.scenario[*id]));
    let mut names: Vec<_> = objects.map(|object| &object.meta.namespace).filter(|name| !name.is_empty()).collect();
    names.sort_by_key(|name| (name.len(), *name));
    names.dedup();
    if names.is_empty() { String::new() } else { format!("in {}", list_of(names, 4)) }
}

pub struct QuotaRow<'a> {
    pub cluster: &'a str,
    pub quota: ObjectId,
    pub namespace: &'a str,
    pub name: &'a str,
    pub gauge: Gauge<'a>,
}

fn rows<'a>(cluster: &'a ClusterReport, quota: QuotaUse<'a>) -> impl Iterator<Item = QuotaRow<'a>> {
    let meta = &cluster.outcome.scenario[quota.object].meta;
    let namespace = if quota.is_cluster_wide() { "(cluster)" } else { &meta.namespace };
    quota.gauges().map(move |gauge| QuotaRow {
        cluster: cluster.name,
        quota: quota.object,
        namespace,
        name: &meta.name,
        gauge,
    })
}

/// The rows of the table of quotas, and a line that says what they leave out, if anything.
pub fn quotas(report: &Report) -> (Vec<QuotaRow<'_>>, String) {
    // With a base, the report opens with the quotas that change.
    if report.checked().base.is_some() && !report.checked().shows_all {
        return (Vec::new(), String::new());
    }
    let quotas =
        || report.clusters().iter().flat_map(|cluster| cluster.outcome.quotas().map(|quota| rows(cluster, quota)));
    if report.checked().shows_all || quotas().count() <= MOST_QUOTAS_IN_FULL {
        return (quotas().flatten().collect(), String::new());
    }
    let mut rows: Vec<_> = quotas().filter_map(|rows| rows.max_by_key(|row| row.gauge.fullness())).collect();
    rows.sort_by_key(|row| Reverse(row.gauge.fullness()));
    let hidden = rows.split_off(rows.len().min(FULLEST_QUOTAS));
    let marked = hidden.iter().filter(|row| row.gauge.level != Level::Ok).count();
    let rest = format!(
        " Not shown: {}, {marked} of them at {}% or more.",
        count_of(hidden.len(), "quota"),
        Level::HIGH_PERCENT
    );
    let rest = if hidden.is_empty() { "" } else { &rest };
    (rows, format!("Each row is a quota's fullest resource (--all shows everything).{rest}\n"))
}
