//! The report for people: findings, then how full each quota is, then the verdict.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::count_of;

use super::digest::{self, Hidden, QuotaRow};
use super::{Report, write_finding};
use crate::table::{Inert, Table};
use crate::views::gauge;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_findings(report, out)?;
    write_quotas(report, out)?;
    let (verdict, details) = report.verdict();
    let colour = if report.outcome.is_refused { AnsiColor::Red } else { AnsiColor::Green };
    let style = colour.on_default().bold();
    writeln!(out, "{style}{verdict}{style:#}: {}", Inert(details))
}

fn write_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (shown, hidden) = digest::findings(report);
    for finding in shown {
        write_finding(finding, report.outcome.scenario, report.files, out)?;
    }
    if hidden.is_empty() {
        return Ok(());
    }
    writeln!(out, "More of the same (--all shows each):")?;
    let mut table = Table::new("  ");
    for Hidden { severity, rule, count, namespaces } in hidden {
        table.cell(count_of(count, severity.as_str())).cell(rule.id()).cell(namespaces).end_row();
    }
    table.write(out)?;
    writeln!(out)
}

fn write_quotas(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (rows, footer) = digest::quotas(report);
    if rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new("");
    for title in ["NAMESPACE", "QUOTA", "RESOURCE", "USED", "HARD", "USE"] {
        table.styled(Style::new().bold(), title);
    }
    table.end_row();
    let mut previous = None;
    for QuotaRow { quota, namespace, name, gauge } in rows {
        table.cells(if previous.replace(quota) == Some(quota) { ["", ""] } else { [namespace, name] });
        gauge::cells(table.cell(gauge.resource), &gauge);
        table.end_row();
    }
    table.write(out)?;
    writeln!(out, "{footer}")
}
