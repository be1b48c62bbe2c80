//! The report for people: findings, then how full each quota is, then the verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::survey::{Gauge, Level};
use quotum_plan::{Finding, QuotaUse, Scenario, count_of, list_of};

use super::{Report, write_finding};
use crate::table::{Inert, Table};
use crate::views::gauge;

/// A report with more findings than this shows only the first few of each rule.
const MOST_FINDINGS: usize = 15;
const FINDINGS_PER_RULE: usize = 2;
/// A report with more quotas than this shows only the fullest resource of the fullest quotas.
const MOST_QUOTAS_IN_FULL: usize = 6;
const FULLEST_QUOTAS: usize = 15;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_findings(report, out)?;
    write_quotas(report, out)?;
    let (verdict, details) = report.verdict();
    let colour = if report.outcome.is_refused { AnsiColor::Red } else { AnsiColor::Green };
    let style = colour.on_default().bold();
    writeln!(out, "{style}{verdict}{style:#}: {}", Inert(details))
}

fn write_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (findings, scenario) = (&report.outcome.findings, report.outcome.scenario);
    let is_cut = !report.shows_all && findings.len() > MOST_FINDINGS;
    let mut by_rule: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        let alike = by_rule.entry((Reverse(finding.severity), finding.rule)).or_default();
        alike.push(finding);
        if !is_cut || alike.len() <= FINDINGS_PER_RULE {
            write_finding(finding, scenario, report.files, out)?;
        }
    }
    by_rule.retain(|_, alike| is_cut && alike.len() > FINDINGS_PER_RULE);
    if by_rule.is_empty() {
        return Ok(());
    }
    writeln!(out, "More of the same (--all shows each):")?;
    let mut table = Table::new("  ");
    for ((Reverse(severity), rule), alike) in by_rule {
        let hidden = &alike[FINDINGS_PER_RULE..];
        table
            .cell(count_of(hidden.len(), severity.as_str()))
            .cell(rule.id())
            .cell(namespaces_of(hidden, scenario))
            .end_row();
    }
    table.write(out)?;
    writeln!(out)
}

fn namespaces_of(findings: &[&Finding], scenario: &Scenario) -> String {
    let objects = findings.iter().flat_map(|finding| &finding.affected);
    let mut names: Vec<_> = objects.map(|id| &scenario[*id].meta.namespace).filter(|name| !name.is_empty()).collect();
    names.sort_by_key(|name| (name.len(), *name));
    names.dedup();
    if names.is_empty() { String::new() } else { format!("in {}", list_of(names, 4)) }
}

fn write_quotas(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let quotas: Vec<_> = report.outcome.quotas().collect();
    let mut footer = String::new();
    let mut rows: Vec<(QuotaUse, Gauge)>;
    if report.shows_all || quotas.len() <= MOST_QUOTAS_IN_FULL {
        rows = quotas.iter().flat_map(|quota| quota.gauges().map(|gauge| (*quota, gauge))).collect();
    } else {
        rows = quotas.iter().filter_map(|quota| Some((*quota, quota.gauges().max_by_key(Gauge::fullness)?))).collect();
        rows.sort_by_key(|(_, gauge)| Reverse(gauge.fullness()));
        let hidden = rows.split_off(rows.len().min(FULLEST_QUOTAS));
        let marked = hidden.iter().filter(|(_, gauge)| gauge.level != Level::Ok).count();
        let rest = format!(", and not {}, {marked} of them at 80% or more", count_of(hidden.len(), "other quota"));
        footer = format!(
            "Shown is each quota's fullest resource{} (--all shows each).\n",
            if hidden.is_empty() { "" } else { &rest }
        );
    }
    if rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new("");
    for title in ["NAMESPACE", "QUOTA", "RESOURCE", "USED", "HARD", "USE"] {
        table.styled(Style::new().bold(), title);
    }
    table.end_row();
    let mut previous = None;
    for (quota, gauge) in rows {
        let meta = &report.outcome.scenario[quota.object].meta;
        let namespace = if quota.is_cluster_wide() { "(cluster)" } else { &meta.namespace };
        table.cells(if previous.replace(quota.object) == Some(quota.object) {
            ["", ""]
        } else {
            [namespace, &meta.name]
        });
        gauge::cells(table.cell(gauge.resource), &gauge);
        table.end_row();
    }
    table.write(out)?;
    writeln!(out, "{footer}")
}
