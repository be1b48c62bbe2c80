//! The text of `describe`.

use std::io::{self, Write};

use anstyle::Style;
use quotum_engine::ResourceList;
use quotum_plan::Gauge;
use quotum_plan::survey::{Bottleneck, FromDefaults, Layers, QuotaView, RangeView};

use super::amount::{Legible, Percent};
use super::gauge;
use crate::table::{Inert, OrDash, Table};

const BOLD: Style = Style::new().bold();
const MOST_NAMESPACES: usize = 20;
const MOST_CONSUMERS: usize = 5;
const MOST_COLUMNS: usize = 4;

pub fn quota(out: &mut dyn Write, quota: &QuotaView, wide: bool) -> io::Result<()> {
    let scopes = Some(quota.scopes.join(", ")).filter(|scopes| !scopes.is_empty());
    let defaults = quota.defaults.map(|defaults| defaults.to_string());
    let fields = [
        ("Name:", Some(quota.name)),
        ("Namespace:", quota.namespace),
        ("From:", defaults.as_deref()),
        ("Selector:", quota.selector.as_deref()),
        ("Scopes:", scopes.as_deref()),
    ];
    heading(out, &fields)?;
    quota_body(out, quota, "", wide)
}

fn heading(out: &mut dyn Write, fields: &[(&str, Option<&str>)]) -> io::Result<()> {
    let mut table = Table::new("");
    for (label, value) in fields.iter().filter_map(|(label, value)| Some((label, (*value)?))) {
        table.cell(label).cell(value).end_row();
    }
    table.write(out)?;
    writeln!(out)
}

fn quota_body(out: &mut dyn Write, quota: &QuotaView, indent: &'static str, wide: bool) -> io::Result<()> {
    let mut table = Table::new(indent);
    table.cells(["Resource", "Used", "Hard", "Used%", ""]).end_row();
    for line in &quota.resources {
        gauge::cells(table.cell(line.resource), line);
        table.end_row();
    }
    table.write(out)?;
    for notice in &quota.notices {
        writeln!(out, "\n{indent}{BOLD}This quota {}.{BOLD:#}", Inert(notice))?;
    }

    let most = |usual| if wide { usize::MAX } else { usual };
    let mut columns = quota.fullest_first();
    columns.retain(|line| line.used.as_ref().is_none_or(quotum_engine::Quantity::is_positive) && !line.ignored);
    let shares = quota.namespaces.iter().map(|share| (share.namespace.to_owned(), &share.used));
    let elsewhere = Some(("(other namespaces)".to_owned(), &quota.elsewhere)).filter(|(_, rest)| !rest.is_empty());
    let parts = Parts { columns: &columns, most_columns: most(MOST_COLUMNS), indent };
    parts.write(out, "Namespace", shares.chain(elsewhere).collect(), most(MOST_NAMESPACES))?;
    let consumers = quota.consumers.iter().map(|consumer| match quota.namespace {
        Some(_) => (consumer.holder.to_string(), &consumer.used),
        None => (format!("{}: {}", consumer.namespace, consumer.holder), &consumer.used),
    });
    parts.write(out, "Largest consumers", consumers.collect(), most(MOST_CONSUMERS))
}

/// Who holds how much of a quota's fullest resources.
struct Parts<'a> {
    columns: &'a [&'a Gauge<'a>],
    most_columns: usize,
    indent: &'static str,
}

impl Parts<'_> {
    fn write(
        &self,
        out: &mut dyn Write,
        title: &str,
        mut rows: Vec<(String, &ResourceList)>,
        most: usize,
    ) -> io::Result<()> {
        let left_out = rows.len().saturating_sub(most);
        rows.truncate(most);
        if rows.is_empty() {
            return Ok(());
        }
        let is_held = |line: &&&Gauge| rows.iter().any(|(_, used)| used.contains(line.resource));
        let columns: Vec<_> = self.columns.iter().filter(is_held).take(self.most_columns).collect();
        let mut table = Table::new(self.indent);
        table.cell(title).cells(columns.iter().map(|line| line.resource)).end_row();
        for (name, used) in &rows {
            table.cell(name);
            for line in &columns {
                match used
                    .get(line.resource)
                    .map(|amount| (Legible(line.resource, amount), amount.percent_of(line.hard)))
                {
                    Some((amount, Some(percent))) => table.cell(format_args!("{amount} ({percent}%)")),
                    other => table.cell(OrDash(other.map(|(amount, _)| amount))),
                };
            }
            table.end_row();
        }
        writeln!(out)?;
        table.write(out)?;
        if left_out > 0 { writeln!(out, "{}and {left_out} more (-o wide shows all)", self.indent) } else { Ok(()) }
    }
}

pub fn limit_range(out: &mut dyn Write, range: &RangeView) -> io::Result<()> {
    let defaults = range.defaults.map(|defaults| defaults.to_string());
    heading(
        out,
        &[("Name:", Some(range.name)), ("Namespace:", Some(range.namespace)), ("From:", defaults.as_deref())],
    )?;
    range_body(out, range, "")
}

fn range_body(out: &mut dyn Write, range: &RangeView, indent: &'static str) -> io::Result<()> {
    let mut table = Table::new(indent);
    table
        .cells(["Type", "Resource", "Min", "Max", "Default Request", "Default Limit", "Max Limit/Request Ratio"])
        .end_row();
    for line in &range.limits {
        let amounts = [line.min, line.max, line.default_request, line.default, line.max_limit_request_ratio];
        table.cell(line.r#type).cell(line.resource).cells(amounts.map(OrDash)).end_row();
    }
    table.write(out)
}

pub fn namespace(out: &mut dyn Write, layers: &Layers, wide: bool) -> io::Result<()> {
    let absent = |out: &mut dyn Write, kind: &str, is_empty: bool| match (is_empty, layers.unknown.contains(&kind)) {
        (false, _) => Ok(()),
        (true, true) => writeln!(out, "\n{BOLD}{kind}{BOLD:#}: could not be read"),
        (true, false) => writeln!(out, "\n{BOLD}{kind}{BOLD:#}: none"),
    };
    let first = layers.bottlenecks.first().filter(|first| first.growth_percent.is_some());
    let mut table = Table::new("");
    table.cell("Name:").cell(layers.name).end_row();
    if let Some(first) = first {
        table.cell("Binds first:").cell(verdict(first)).end_row();
    }
    table.write(out)?;

    absent(out, "LimitRange", layers.limit_ranges.is_empty())?;
    for range in &layers.limit_ranges {
        writeln!(out, "\n{BOLD}LimitRange {}{BOLD:#}{}", Inert(range.name), Inert(origin(range.defaults)))?;
        range_body(out, range, "  ")?;
    }
    for (kind, quotas) in [("ResourceQuota", &layers.quotas), ("ClusterResourceQuota", &layers.cluster_quotas)] {
        absent(out, kind, quotas.is_empty())?;
        for quota in quotas {
            let details = bracketed(&quota.scopes) + &origin(quota.defaults);
            writeln!(out, "\n{BOLD}{kind} {}{BOLD:#}{}", Inert(quota.name), Inert(details))?;
            quota_body(out, quota, "  ", wide)?;
        }
    }
    if layers.bottlenecks.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{BOLD}What binds, soonest first{BOLD:#}")?;
    let mut table = Table::new("  ");
    table.cells(["Resource", "Left", "Room to grow", "Bound by", "LimitRange maximum"]).end_row();
    for Bottleneck { resource, scopes, kind, quota, left, growth_percent, largest } in &layers.bottlenecks {
        table.cell(format_args!("{resource}{}", bracketed(scopes))).cell(Legible(resource, left));
        table.cell(OrDash(growth_percent.map(Percent))).cell(format_args!("{kind} {quota}"));
        table.cell(OrDash(largest.as_ref().map(|largest| format!("{} per {}", largest.max, largest.per)))).end_row();
    }
    table.write(out)
}

fn verdict(Bottleneck { resource, kind, quota, left, .. }: &Bottleneck) -> String {
    let left = if left.is_zero() { "none".into() } else { Legible(resource, left).to_string() };
    format!("{resource} in {kind} {quota}, with {left} left")
}

fn origin(defaults: Option<FromDefaults>) -> String {
    defaults.map(|defaults| format!(", from {defaults}")).unwrap_or_default()
}

fn bracketed(scopes: &[String]) -> String {
    if scopes.is_empty() { String::new() } else { format!(" ({})", scopes.join(", ")) }
}
