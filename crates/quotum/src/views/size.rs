//! What `size` prints: the arithmetic by workload, then the objects to apply.

use std::io::{self, Write};

use quotum_engine::{Quantity, ResourceList};
use quotum_plan::size::{KeptQuota, Line, SizedQuota, Sizing, Stage, Term, Unseen};
use quotum_plan::{Scenario, count_of, list_of, title, units};

use crate::table::{Format, Inert, Table};

/// The keys that are worked out by workload.
const COLUMNS: [&str; 6] =
    ["pods", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "requests.storage"];
/// How many quotas are worked out, and how many workloads are shown for each stage.
const MOST_QUOTAS: usize = 10;
const MOST_TERMS: usize = 20;

pub fn write_arithmetic(sizing: &Sizing, scenario: &Scenario, headroom: u32, out: &mut dyn Write) -> io::Result<()> {
    for quota in sizing.quotas.iter().take(MOST_QUOTAS) {
        let text =
            |pointer| Inert(quota.manifest.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default());
        let place = quota.namespace.as_ref().map(|namespace| format!(" in {}", Inert(namespace))).unwrap_or_default();
        let bold = anstyle::Style::new().bold();
        writeln!(out, "{bold}{} {}{place}{bold:#}\n", text("/kind"), text("/metadata/name"))?;
        write_terms(quota, scenario, out)?;
        write_lines(quota, scenario, headroom, out)?;
    }
    if let Some(more @ 1..) = sizing.quotas.len().checked_sub(MOST_QUOTAS) {
        writeln!(out, "The arithmetic of {} is not shown.\n", count_of(more, "further quota"))?;
    }
    if !sizing.limit_ranges.is_empty() {
        writeln!(out, "Some containers lack values. They are counted with the defaults of the LimitRange below.\n")?;
    }
    Ok(())
}

fn write_terms(quota: &SizedQuota, scenario: &Scenario, out: &mut dyn Write) -> io::Result<()> {
    let columns: Vec<&str> = COLUMNS
        .into_iter()
        .filter(|key| quota.lines.iter().any(|line| line.key == *key && !line.need.is_zero()))
        .collect();
    if columns.is_empty() {
        return Ok(());
    }
    let mut table = Table::new("  ");
    table.cells(["WHEN", "OBJECT"]).cells(&columns).end_row();
    let stages = [
        (Stage::AtRest, "at rest", ""),
        (Stage::History, "history", "+"),
        (Stage::Rollout, "rollout", "+"),
        (Stage::Maximum, "autoscaled", "+"),
        (Stage::CronJob, "firing", "+"),
        (Stage::Later, "later", "+"),
    ];
    for (stage, when, sign) in stages {
        let is_shown = |term: &&Term| term.stage == stage && columns.iter().any(|key| term.amounts.contains(key));
        let mut terms: Vec<&Term> = quota.terms.iter().filter(is_shown).collect();
        terms.sort_by(|a, b| b.amounts.amount("requests.cpu").cmp(a.amounts.amount("requests.cpu")));
        let rest = terms.split_off(terms.len().min(MOST_TERMS));
        let mut row = |name: String, amounts: &ResourceList| {
            let cell = |key: &&str| {
                amounts.get(key).map_or_else(|| "-".into(), |amount| format!("{sign}{}", units::exact(key, amount)))
            };
            table.cell(when).cell(name).cells(columns.iter().map(cell)).end_row();
        };
        for Term { object, amounts, .. } in terms {
            let object = &scenario[*object];
            row(
                if quota.namespace.is_some() {
                    title(object)
                } else {
                    format!("{} in {}", title(object), object.meta.namespace)
                },
                amounts,
            );
        }
        if !rest.is_empty() {
            let adds_up = matches!(stage, Stage::AtRest | Stage::History | Stage::Maximum);
            let mut amounts = ResourceList::new();
            let combine = if adds_up { ResourceList::add } else { ResourceList::raise_to };
            for term in &rest {
                combine(&mut amounts, &term.amounts);
            }
            row(format!("{}{}", if adds_up { "" } else { "the largest of " }, count_of(rest.len(), "other")), &amounts);
        }
    }
    table.write(out)?;
    writeln!(out)
}

fn advice(line: &Line, hard: &Quantity) -> String {
    if line.need > *hard {
        format!("raise to {}", line.suggested)
    } else if line.suggested > *hard {
        format!("enough; raise to {} for headroom", line.suggested)
    } else if line.need.is_zero() && hard.is_positive() {
        "unused here".into()
    } else if line.suggested < *hard {
        format!("{} could be given back", units::exact(&line.key, &(hard - &line.suggested)))
    } else {
        String::new()
    }
}

fn write_lines(quota: &SizedQuota, scenario: &Scenario, headroom: u32, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new("  ");
    table.cells(["RESOURCE", "AT REST", "NEEDED", "WHEN"]).cell(if headroom == 0 {
        "QUOTA".into()
    } else {
        format!("+{headroom}%, ROUNDED")
    });
    table.cells(quota.in_place.map(|_| "IN PLACE")).end_row();
    for line in &quota.lines {
        let when = match (line.peak.0, line.peak.1.map(|id| title(&scenario[id]))) {
            (Stage::AtRest, _) => "at rest".into(),
            (Stage::Maximum, _) => "autoscalers at their maximum".into(),
            (Stage::History, _) => "history is full".into(),
            (Stage::CronJob, Some(cron_job)) => format!("{cron_job} fires"),
            (Stage::CronJob, None) => "CronJobs fire together".into(),
            (Stage::Later, workload) => format!("{} gets later pods", workload.as_deref().unwrap_or("a workload")),
            (Stage::Rollout, workload) => format!("{} rolls out", workload.as_deref().unwrap_or("the update")),
        };
        table.cell(&line.key).cells([&line.at_rest, &line.need]).cell(when).cell(&line.suggested);
        if let Some(hard) = &line.in_place {
            table.cell(hard).cell(advice(line, hard));
        }
        table.end_row();
    }
    table.write(out)?;
    writeln!(out)
}

/// A comment, so that it stays with the objects when they are saved.
fn write_kept(quota: &KeptQuota, scenario: &Scenario, out: &mut dyn Write) -> io::Result<()> {
    let reason = match &quota.unseen {
        Unseen::Namespaces(names) => {
            let names = names.iter().map(|name| if name.is_empty() { "other namespaces" } else { name });
            format!("it also holds {}", list_of(names, 5))
        }
        Unseen::Siblings => "it may hold other namespaces too".into(),
    };
    let name = Inert(title(&scenario[quota.object]));
    writeln!(out, "# {name} stays as it is, since {}. Size all of them together to change it.", Inert(reason))?;
    if !quota.short.is_empty() {
        let needs = quota.short.iter().map(|line| format!("{} of {}", line.need, line.key));
        writeln!(out, "# It is too small already: at least {} is needed.", Inert(list_of(needs, 10)))?;
    }
    Ok(())
}

pub fn write_manifests(sizing: &Sizing, scenario: &Scenario, out: &mut dyn Write) -> io::Result<()> {
    let left_out: Vec<_> = sizing.findings.iter().filter_map(|finding| finding.left_out.as_ref()).collect();
    if !left_out.is_empty() {
        writeln!(out, "# This leaves out {}.", Inert(list_of(left_out, 10)))?;
    }
    for quota in &sizing.kept {
        write_kept(quota, scenario, out)?;
    }
    for manifest in sizing.limit_ranges.iter().chain(sizing.quotas.iter().map(|quota| &quota.manifest)) {
        writeln!(out, "---")?;
        Format::Yaml.write_data(out, manifest)?;
    }
    Ok(())
}
