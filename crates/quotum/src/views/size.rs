//! What `size` prints: the arithmetic by workload, then the objects to apply.

use std::collections::BTreeMap;
use std::io::{self, Write};

use quotum_engine::{Name, Object, Quantity, ResourceList};
use quotum_history::{HIGH_PERCENT, KeyHistory, Window};
use quotum_plan::size::{KeptQuota, Line, SizedQuota, Sizing, Stage, Term};
use quotum_plan::{Scenario, count_of, detaching, list_of, title, units};

use super::history::{self, reason_for, reason_to_keep};
use crate::sizing::Histories;
use crate::table::{Format, Inert, OrDash, Table};

/// The keys that are worked out by workload.
const COLUMNS: [&str; 6] =
    ["pods", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "requests.storage"];
/// How many quotas are worked out by workload, and how many workloads are shown for each stage.
const MOST_QUOTAS: usize = 10;
const MOST_TERMS: usize = 20;

/// A sizing, with all that it takes to explain it.
pub struct SizeView<'a> {
    pub sizing: &'a Sizing,
    pub scenario: &'a Scenario,
    /// In per cent.
    pub headroom: u32,
    pub histories: Option<&'a Histories>,
    /// Sentences that stand as comments above the objects.
    pub remarks: Vec<String>,
}

type Keys = BTreeMap<Name, KeyHistory>;

impl SizeView<'_> {
    /// For each quota: what its workloads take, what was recorded, and the values that follow.
    pub fn write_arithmetic(&self, out: &mut dyn Write) -> io::Result<()> {
        for (position, quota) in self.sizing.quotas.iter().enumerate() {
            let kind = quota.manifest["kind"].as_str().unwrap_or_default();
            let place = quota.namespace.as_ref().map(|name| format!(" in {}", Inert(name))).unwrap_or_default();
            let bold = anstyle::Style::new().bold();
            writeln!(out, "{bold}{kind} {}{place}{bold:#}\n", Inert(quota.name()))?;
            if position < MOST_QUOTAS {
                write_terms(quota, self.scenario, out)?;
            }
            if let Some((keys, window)) = self.history_of(quota) {
                write_history(quota, keys, window, out)?;
            }
            self.write_lines(quota, out)?;
        }
        if let Some(more @ 1..) = self.sizing.quotas.len().checked_sub(MOST_QUOTAS) {
            writeln!(out, "The workloads of {} are not shown.\n", count_of(more, "further quota"))?;
        }
        if !self.sizing.limit_ranges.is_empty() {
            writeln!(
                out,
                "Some containers lack values. They are counted with the defaults of the LimitRange below.\n"
            )?;
        }
        Ok(())
    }

    fn history_of(&self, quota: &SizedQuota) -> Option<(&Keys, Window)> {
        Some((self.histories?.of_sized(quota, self.scenario)?, self.histories?.window))
    }

    fn write_lines(&self, quota: &SizedQuota, out: &mut dyn Write) -> io::Result<()> {
        let suggested = if self.headroom == 0 { "QUOTA".into() } else { format!("+{}%, ROUNDED", self.headroom) };
        let mut table = Table::new("  ");
        table.cells(["RESOURCE", "AT REST", "NEEDED", "WHEN"]).cell(suggested);
        table.cells(quota.in_place.is_some().then_some("IN PLACE")).end_row();
        let keys = self.history_of(quota).map(|(keys, _)| keys);
        for line in &quota.lines {
            let when = reason_for(line, keys.and_then(|keys| keys.get(&line.key)), self.scenario);
            table.cell(&line.key).cells([&line.at_rest, &line.need]).cell(when).cell(&line.suggested);
            if let Some(hard) = &line.in_place {
                table.cell(hard).cell(advice(line, hard));
            }
            table.end_row();
        }
        table.write(out)?;
        writeln!(out)
    }

    /// The objects to apply. What qualifies them is in comments, so that it stays with them when they are saved.
    pub fn write_manifests(&self, out: &mut dyn Write) -> io::Result<()> {
        let left_out: Vec<_> = self.sizing.findings.iter().filter_map(|finding| finding.left_out.as_ref()).collect();
        if !left_out.is_empty() {
            writeln!(out, "# This leaves out {}.", Inert(list_of(left_out, 10)))?;
        }
        for remark in &self.remarks {
            writeln!(out, "# {}", Inert(remark))?;
        }
        for quota in &self.sizing.kept {
            write_kept(quota, self.scenario, out)?;
        }
        for manifest in &self.sizing.limit_ranges {
            writeln!(out, "---")?;
            Format::Yaml.write_data(out, manifest)?;
        }
        for quota in &self.sizing.quotas {
            writeln!(out, "---")?;
            if let Some(in_place) = quota.in_place {
                write_cautions(quota, &self.scenario[in_place], out)?;
            }
            if let Some((keys, window)) = self.history_of(quota) {
                write_history_comments(quota, keys, window, out)?;
            }
            Format::Yaml.write_data(out, &quota.manifest)?;
        }
        Ok(())
    }
}

fn write_cautions(quota: &SizedQuota, in_place: &Object, out: &mut dyn Write) -> io::Result<()> {
    if quota.lines.iter().all(|line| line.in_place.as_ref() == Some(&line.suggested)) {
        return Ok(());
    }
    if let Some(note) = detaching(in_place) {
        writeln!(out, "# This is an edit, and {}.", Inert(note))?;
    }
    if in_place.quota().is_some_and(|quota| quota.spec.is_for_a_pool()) {
        writeln!(
            out,
            "# This counts every pod that could run in the pool. Pin elsewhere those that need not, and size again."
        )?;
    }
    Ok(())
}

fn write_history(quota: &SizedQuota, keys: &Keys, window: Window, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new("  ");
    table.cells(["RESOURCE", "MODELLED"]).cell(format_args!("PEAK IN {}", window.length)).cell("WHEN");
    table.cell(format_args!("ABOVE {HIGH_PERCENT}%")).cell("USED OF REQUESTED").end_row();
    for line in &quota.lines {
        let Some(recorded) = keys.get(&line.key) else { continue };
        table.cell(&line.key).cell(&line.modelled);
        match &recorded.peak {
            Some(peak) => table.cell(history::peak_amount(&line.key, peak)).cell(history::observed_moment(peak)),
            None => table.cells(["?", "-"]),
        };
        table.cell(OrDash(history::time_high(recorded)));
        table.cell(OrDash(recorded.real_use.as_ref().map(|real| history::real_use(&line.key, real))));
        table.cells(history::gap(recorded, window)).end_row();
    }
    table.write(out)?;
    writeln!(out)
}

fn write_history_comments(quota: &SizedQuota, keys: &Keys, window: Window, out: &mut dyn Write) -> io::Result<()> {
    let mut gaps: BTreeMap<String, Vec<&Name>> = BTreeMap::new();
    for line in &quota.lines {
        let Some(recorded) = keys.get(&line.key) else { continue };
        if let Some(peak) = &recorded.peak
            && (line.is_set_by_observation() || peak.touched_hard)
        {
            let (amount, when) = (history::peak_amount(&line.key, peak), history::observed_moment(peak));
            writeln!(out, "# {}: a peak of {amount} was observed {when}.", Inert(&line.key))?;
        }
        if let Some(gap) = history::gap(recorded, window) {
            gaps.entry(gap).or_default().push(&line.key);
        }
    }
    for (gap, keys) in gaps {
        writeln!(out, "# {}: {gap}.", Inert(list_of(keys, usize::MAX)))?;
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
    } else if line.observed.as_ref().is_some_and(|observed| observed.is_lower_bound) {
        "not lowered: more may be needed".into()
    } else {
        String::new()
    }
}

fn write_kept(quota: &KeptQuota, scenario: &Scenario, out: &mut dyn Write) -> io::Result<()> {
    let reason = reason_to_keep(&quota.unseen);
    let name = Inert(title(&scenario[quota.object]));
    writeln!(out, "# {name} stays as it is, since {}. Size all of them together to change it.", Inert(reason))?;
    if !quota.short.is_empty() {
        let needs = quota.short.iter().map(|line| format!("{} of {}", line.need, line.key));
        writeln!(out, "# It is too small already: at least {} is needed.", Inert(list_of(needs, 10)))?;
    }
    Ok(())
}
