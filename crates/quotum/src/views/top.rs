//! The tables of `top`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use quotum_engine::{Name, Quantity};
use quotum_plan::Level;
use quotum_plan::survey::{Commitment, ContainerLoad, Eviction, NodeLoad, PodLoad, QuotaView};

use super::amount::{Percent, Rounded};
use super::gauge;
use crate::table::{OrDash, Table};

/// Kubernetes' own monitoring rules call a container throttled from here on.
const THROTTLED_PERCENT: f64 = 25.0;
const OVERCOMMITTED_PERCENT: u64 = 101;

/// What a row of `top pods` stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum PodRows {
    Pods,
    Containers,
}

/// Which columns and titles a table has.
#[derive(Clone, Copy)]
pub struct Layout {
    pub wide: bool,
    pub headers: bool,
    pub namespaces: bool,
}

impl Layout {
    fn table(self, columns: &[(&str, bool)]) -> Table {
        let mut table = Table::new("");
        if self.headers {
            let shown = columns.iter().filter(|(_, is_shown)| *is_shown).flat_map(|(titles, _)| titles.split(' '));
            table.cells(self.namespaces.then_some("NAMESPACE")).cells(shown).end_row();
        }
        table
    }
}

pub fn quotas(out: &mut dyn Write, quotas: &[QuotaView], layout: Layout) -> io::Result<()> {
    let mut table = layout.table(&[("NAME RESOURCE USED HARD USED% ", true)]);
    for quota in quotas {
        let kind = if quota.namespace.is_some() { "quota" } else { "clusterquota" };
        for line in quota.fullest_first().into_iter().take(if layout.wide { usize::MAX } else { 1 }) {
            table.cells(layout.namespaces.then_some(OrDash(quota.namespace)));
            gauge::cells(table.cell(format_args!("{kind}/{}", quota.name)).cell(line.resource), line);
            table.end_row();
        }
    }
    table.write(out)
}

pub fn pods(out: &mut dyn Write, pods: &[PodLoad], rows: PodRows, layout: Layout) -> io::Result<()> {
    let containers = rows == PodRows::Containers;
    let extended: BTreeSet<&str> = pods.iter().flat_map(|pod| pod.total.extended.names()).map(Name::as_str).collect();
    let mut table = layout.table(&[
        ("POD", containers),
        ("NAME QOS CPU-REQ CPU-LIMIT CPU-USED THROTTLED MEM-REQ MEM-LIMIT MEM-USED OOM EVICTION", true),
        (&titles(&extended, &[""]), !extended.is_empty()),
        ("STATUS RESTARTS PRIORITY NODE", layout.wide),
    ]);
    for pod in pods {
        for load in if containers { &pod.containers[..] } else { std::slice::from_ref(&pod.total) } {
            table.cells(layout.namespaces.then_some(&pod.namespace)).cells(containers.then_some(&pod.total.name));
            load_cells(table.cell(&load.name).cell(pod.qos_class), load);
            match pod.eviction {
                Some(Eviction::Ranked { rank, of, estimated }) => {
                    table.cell(format_args!("{}{rank}/{of}", if estimated { "~" } else { "" }))
                }
                other => table.cell(OrDash(other.map(|_| "never"))),
            };
            table.cells(extended.iter().map(|name| OrDash(load.extended.get(name))));
            if layout.wide {
                table.cell(or_dash(&pod.phase)).cell(load.restarts).cell(pod.priority).cell(or_dash(&pod.node));
            }
            table.end_row();
        }
    }
    table.write(out)
}

/// The titles of the columns for extended resources, such as `NVIDIA.COM/GPU NVIDIA.COM/GPU-REQ`.
fn titles(resources: &BTreeSet<&str>, endings: &[&str]) -> String {
    let titles = resources.iter().flat_map(|name| endings.iter().map(move |ending| format!("{name}{ending}")));
    titles.collect::<Vec<_>>().join(" ").to_uppercase()
}

fn or_dash(text: &str) -> OrDash<&str> {
    OrDash(Some(text).filter(|text| !text.is_empty()))
}

/// The style of `level` once `value` has reached `threshold`.
fn alarm<T: PartialOrd + Copy>(value: T, threshold: T, level: Level) -> Style {
    gauge::style(if value >= threshold { level } else { Level::Ok })
}

fn load_cells(table: &mut Table, load: &ContainerLoad) {
    for (resource, own) in [("cpu", &load.cpu), ("memory", &load.memory)] {
        let [request, limit, used] =
            [&own.request, &own.limit, &own.used].map(|amount| OrDash(amount.as_ref().map(|a| Rounded(resource, a))));
        let percent_of_limit = match (&own.used, &own.limit) {
            (Some(used), Some(limit)) if !own.partly_unlimited => used.percent_of(limit),
            _ => None,
        };
        table.cell(request).cell(format_args!("{limit}{}", if own.partly_unlimited { "+" } else { "" }));
        table.styled(alarm(percent_of_limit, Some(Level::CRITICAL_PERCENT), Level::High), used);
        if resource == "cpu" {
            let style = alarm(load.throttled_percent, Some(THROTTLED_PERCENT), Level::High);
            table.styled(style, OrDash(load.throttled_percent.map(Percent)));
        }
    }
    table.styled(alarm(load.oom_kills, 1, Level::Critical), load.oom_kills);
}

pub fn nodes(out: &mut dyn Write, nodes: &[NodeLoad], layout: Layout) -> io::Result<()> {
    let extended: BTreeSet<&str> = nodes.iter().flat_map(|node| node.extended.keys()).map(Name::as_str).collect();
    let mut table = layout.table(&[
        ("NAME CPU CPU-REQ CPU-LIMIT CPU-USED MEMORY MEM-REQ MEM-LIMIT MEM-USED PODS", true),
        (&titles(&extended, &["", "-REQ"]), !extended.is_empty()),
        ("SCHEDULABLE", layout.wide),
    ]);
    for node in nodes {
        table.cell(&node.name);
        commitment_cells(&mut table, "cpu", &node.cpu);
        commitment_cells(&mut table, "memory", &node.memory);
        table.cell(format_args!("{}/{}", node.pods, Rounded("pods", &node.allocatable_pods)));
        for name in &extended {
            match node.extended.get(*name) {
                Some(own) => {
                    let requests = (Some(&own.requests), own.requests_percent);
                    share_cell(table.cell(&own.allocatable), name, requests, Level::CRITICAL_PERCENT);
                }
                None => {
                    table.cells(["-", "-"]);
                }
            }
        }
        table.cells(layout.wide.then_some(!node.unschedulable)).end_row();
    }
    table.write(out)
}

fn commitment_cells(table: &mut Table, resource: &str, own: &Commitment) {
    table.cell(Rounded(resource, &own.allocatable));
    share_cell(table, resource, (Some(&own.requests), own.requests_percent), Level::CRITICAL_PERCENT);
    share_cell(table, resource, (Some(&own.limits), own.limits_percent), OVERCOMMITTED_PERCENT);
    share_cell(table, resource, (own.used.as_ref(), own.used_percent), Level::CRITICAL_PERCENT);
}

/// An amount with its percentage of allocatable, which is coloured from `alarming` on.
fn share_cell(table: &mut Table, resource: &str, (amount, percent): (Option<&Quantity>, Option<u64>), alarming: u64) {
    let amount = OrDash(amount.map(|amount| Rounded(resource, amount)));
    match percent {
        Some(percent) => table.styled(alarm(percent, alarming, Level::High), format_args!("{amount} ({percent}%)")),
        None => table.cell(amount),
    };
}
