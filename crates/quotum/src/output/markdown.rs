//! GitHub-flavoured Markdown, for a comment on a pull request or a job's summary.

use std::io::{self, Write};

use quotum_plan::{Level, count_of, list_of};

use super::annotation::{Anchor, anchor};
use super::digest::{self, Digest, QuotaRow};
use super::summary::{self, Grid};
use super::{Entry, Report, change, remarks, shown_places};
use crate::table::{Inert, OrDash};
use crate::views::amount::Percent;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### quotum: {}\n\n{}", report.verdict(), text(&report.details()))?;
    if report.checked().base.is_some() {
        write_grid(&change::quotas(report), out)?;
        for line in change::sentences(report) {
            writeln!(out, "\n{}", text(&line))?;
        }
    }
    write_grid(&summary::clusters(report), out)?;
    write_findings(report, out)?;
    let (rows, footer) = digest::quotas(report);
    if rows.is_empty() {
        return Ok(());
    }
    let (title, rule) = if report.names_clusters() { ("| Cluster ", "|---") } else { ("", "") };
    writeln!(out, "\n{title}| Namespace | Quota | Resource | Used | Hard | Use |\n{rule}|---|---|---|--:|--:|--:|")?;
    for QuotaRow { cluster, namespace, name, gauge, .. } in rows {
        if report.names_clusters() {
            write!(out, "| {} ", cell(cluster))?;
        }
        let [namespace, name, key] = [namespace, name, gauge.resource].map(cell);
        let (used, percent) = (OrDash(gauge.used), OrDash(gauge.percent.map(Percent)));
        let bold = if gauge.level == Level::Ok || gauge.percent.is_none() { "" } else { "**" };
        writeln!(out, "| {namespace} | {name} | {key} | {used} | {} | {bold}{percent}{bold} |", gauge.hard)?;
    }
    write!(out, "\n{footer}")
}

fn cell(content: &str) -> String {
    text(content).replace('|', r"\|")
}

fn write_grid(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    if grid.rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| {} |\n{}|", grid.titles.join(" | "), "|---".repeat(grid.titles.len()))?;
    for row in &grid.rows {
        writeln!(out, "| {} |", row.iter().map(|content| cell(content)).collect::<Vec<_>>().join(" | "))?;
    }
    write!(out, "{}", grid.footer.as_ref().map(|line| format!("\n{line}\n")).unwrap_or_default())
}

fn write_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Digest { shown, hidden, left_out } = digest::findings(report);
    let (failures, more_failures) = digest::first_rows(report, report.failures(), "failure");
    if !(shown.is_empty() && failures.is_empty() && left_out.is_empty()) {
        writeln!(out)?;
    }
    for failure in failures {
        let place =
            format!("{}{}", Inert(&failure.file), failure.line.map(|line| format!(":{line}")).unwrap_or_default());
        let note = failure.application.as_ref().map(|title| format!("{title} is not checked")).unwrap_or_default();
        writeln!(out, "- **error**: {}\n  - {} {}", text(&failure.cause), code(&place), text(&note))?;
    }
    if let Some(more) = more_failures {
        writeln!(out, "- {more}")?;
    }
    for entry in shown {
        write_finding(entry, out)?;
    }
    for more in &hidden {
        let count = count_of(more.count, &format!("more {}", more.severity.as_str()));
        writeln!(out, "- **{count}** `{}` {}", more.rule.id(), text(&more.namespaces))?;
    }
    for (reason, applications) in left_out {
        writeln!(out, "- **left out** {}: {}", text(&list_of(applications, 4)), text(reason))?;
    }
    Ok(())
}

fn write_finding(entry: Entry, out: &mut dyn Write) -> io::Result<()> {
    let finding = entry.finding;
    writeln!(out, "- **{}** `{}`: {}", finding.severity.as_str(), finding.rule.id(), text(&entry.headline()))?;
    for place in shown_places(finding) {
        if let Some(Anchor { path, line }) = anchor(entry.cluster.files(), place) {
            writeln!(out, "  - {} {}", code(&format!("{}:{line}", Inert(path))), text(&place.label))?;
        }
    }
    for (name, remark) in remarks(finding) {
        let remark = if name == "server" { code(&Inert(remark).to_string()) } else { text(remark) };
        writeln!(out, "  - {name}: {remark}")?;
    }
    Ok(())
}

/// Keeps a message's own code spans, and makes one of every word that could be markup. Backslashes would not do,
/// since GitHub finds links and mentions after it has removed them.
fn text(message: &str) -> String {
    let message = Inert(message).to_string();
    let (mut rest, mut words) = (message.as_str(), Vec::new());
    while !rest.is_empty() {
        let span = rest.strip_prefix('`').and_then(|inside| inside.find('`')).filter(|&length| length > 0);
        let span_end = span.map_or(0, |length| length + 2);
        let end = rest[span_end..].find(' ').map_or(rest.len(), |at| span_end + at);
        words.push(if is_plain(&rest[span_end..end]) { rest[..end].to_owned() } else { code(&rest[..end]) });
        rest = rest[end..].trim_start_matches(' ');
    }
    words.join(" ")
}

fn is_plain(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || ".,:;/()%=+'\"-".contains(c))
        && !word.contains("://")
        && !word.to_ascii_lowercase().contains("www.")
}

fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
