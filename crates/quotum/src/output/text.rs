//! The report for people: what changes, the clusters, failures and findings, then how full each quota is, then the verdict.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::{count_of, list_of};

use super::digest::{self, Digest, Hidden, QuotaRow};
use super::summary::{self, Grid};
use super::{Report, change, excerpts};
use crate::table::{Inert, Table};
use crate::views::gauge;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if report.checked().base.is_some() {
        write_grid(&change::quotas(report), out)?;
        for line in change::sentences(report) {
            writeln!(out, "{}", Inert(line))?;
        }
        writeln!(out)?;
    }
    write_grid(&summary::clusters(report), out)?;
    let (failures, more) = digest::first_rows(report, report.failures(), "failure");
    for failure in failures {
        excerpts::write_failure(failure, out)?;
    }
    if let Some(more) = more {
        writeln!(out, "{more}\n")?;
    }
    write_findings(report, out)?;
    write_quotas(report, out)?;
    let colour = if report.is_refused() || !report.failures().is_empty() { AnsiColor::Red } else { AnsiColor::Green };
    let style = colour.on_default().bold();
    writeln!(out, "{style}{}{style:#}: {}", report.verdict(), Inert(report.details()))
}

fn write_grid(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    if grid.rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new("");
    for title in &grid.titles {
        table.styled(Style::new().bold(), title.to_uppercase());
    }
    table.end_row();
    for row in &grid.rows {
        table.cells(row).end_row();
    }
    table.write(out)?;
    writeln!(out, "{}", grid.footer.as_ref().map(|line| format!("{line}\n")).unwrap_or_default())
}

fn write_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Digest { shown, hidden, left_out } = digest::findings(report);
    for entry in shown {
        excerpts::write_under(
            &entry.headline(),
            entry.finding,
            entry.cluster.outcome.scenario,
            entry.cluster.files(),
            out,
        )?;
    }
    if !hidden.is_empty() {
        writeln!(out, "More of the same (--all shows each):")?;
        let mut table = Table::new("  ");
        for Hidden { severity, rule, count, namespaces } in hidden {
            table.cell(count_of(count, severity.as_str())).cell(rule.id()).cell(namespaces).end_row();
        }
        table.write(out)?;
        writeln!(out)?;
    }
    if !left_out.is_empty() {
        writeln!(out, "Left out (not-followed):")?;
        for (reason, applications) in left_out {
            writeln!(out, "  {}\n    {}", Inert(reason), Inert(list_of(applications, 4)))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_quotas(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (rows, footer) = digest::quotas(report);
    if rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new("");
    if report.names_clusters() {
        table.styled(Style::new().bold(), "CLUSTER");
    }
    for title in ["NAMESPACE", "QUOTA", "RESOURCE", "USED", "HARD", "USE"] {
        table.styled(Style::new().bold(), title);
    }
    table.end_row();
    let mut previous = None;
    for QuotaRow { cluster, quota, namespace, name, gauge } in rows {
        let cells = if previous == Some((cluster, quota)) { ["", "", ""] } else { [cluster, namespace, name] };
        previous = Some((cluster, quota));
        table.cells(&cells[usize::from(!report.names_clusters())..]);
        gauge::cells(table.cell(gauge.resource), &gauge);
        table.end_row();
    }
    table.write(out)?;
    writeln!(out, "{footer}")
}
