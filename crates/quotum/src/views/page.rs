//! The HTML page of `report`. The template escapes every text, and styles take only numbers.

use std::cmp::Reverse;

use askama::Template;
use quotum_engine::Quantity;
use quotum_plan::survey::{Capacity, Footprint, Group, QuotaView, Review};
use quotum_plan::{Gauge, Level};

use super::amount::{Percent, Rounded};
use crate::live::Snapshot;
use crate::table::{Inert, OrDash};

const MOST_HIGHLIGHTS: usize = 8;
const MOST_WORKLOADS: usize = 12;

#[derive(Template)]
#[template(path = "report.html", whitespace = "suppress")]
pub struct Page {
    subtitle: String,
    unread: Vec<String>,
    notices: Vec<String>,
    tiles: Vec<Tile>,
    panels: [Panel; 3],
    qos: Vec<Line>,
    lists: [List; 2],
}

struct Tile {
    flag: &'static str,
    title: &'static str,
    hint: String,
    count: usize,
}

struct Panel {
    title: &'static str,
    hint: String,
    sections: Vec<Section>,
}

struct Section {
    title: String,
    lines: Vec<Line>,
    note: String,
}

/// A label, a bar and its figures.
struct Line {
    label: String,
    class: &'static str,
    width: u64,
    percent: String,
    amount: String,
}

struct List {
    title: &'static str,
    columns: [&'static str; 2],
    parts_title: &'static str,
    rows: Vec<Row>,
}

struct Row {
    name: String,
    second: String,
    search: String,
    flags: String,
    tag: &'static str,
    fullest: Option<Line>,
    fullness: i64,
    load: Load,
    qos: Vec<Line>,
    quotas: Vec<Section>,
    parts: Vec<(String, Load)>,
    more_parts: usize,
}

struct Load {
    cpu: Requested,
    memory: Requested,
    pods: Option<u64>,
}

struct Requested {
    text: String,
    sort_key: f64,
    /// In per cent of the whole that it is part of.
    share: u64,
}

fn text(value: impl std::fmt::Display) -> String {
    Inert(value).to_string()
}

fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn extent(review: &Review) -> String {
    let pods =
        review.namespaces.iter().any(|group| group.footprint.is_some()).then(|| counted(review.total.pods, "pod"));
    let parts = [counted(review.teams.len(), "team"), counted(review.namespaces.len(), "namespace")];
    parts.into_iter().chain(pods).collect::<Vec<_>>().join(", ")
}

pub fn notices(review: &Review) -> impl Iterator<Item = String> {
    review.teams.iter().chain(&review.namespaces).flat_map(|group| &group.quotas).flat_map(super::notices_of)
}

impl Page {
    pub fn new(review: &Review, snapshot: &Snapshot) -> Page {
        let quotas: Vec<_> = review.teams.iter().chain(&review.namespaces).flat_map(|group| &group.quotas).collect();
        let mut full: Vec<_> =
            quotas.iter().filter(|q| q.is_nearly_full()).filter_map(|q| Some((*q, q.fullest()?))).collect();
        full.sort_by_key(|(quota, gauge)| (Reverse(gauge.fullness()), quota.namespace.is_some()));
        let mut unused: Vec<_> = quotas.iter().filter_map(|quota| Some((*quota, quota.mostly_unused()?))).collect();
        unused.sort_by_key(|(quota, gauge)| (gauge.percent, quota.namespace.is_some()));

        let full_hint = format!("quotas at {}% or more", Level::HIGH_PERCENT);
        let unused_hint = format!("quotas under {}% of CPU and memory", QuotaView::UNUSED_PERCENT);
        let lacking = |lacks: fn(&&Group) -> bool| review.namespaces.iter().filter(lacks).count();
        let tile = |flag, title, hint: &str, count| Tile { flag, title, hint: hint.into(), count };
        let when = snapshot.taken.map(|time| time.strftime(" · %Y-%m-%d %H:%M UTC").to_string());
        Page {
            subtitle: format!("{} · {}{}", extent(review), Inert(&snapshot.source), when.unwrap_or_default()),
            unread: snapshot.unread.iter().map(text).collect(),
            notices: notices(review).map(text).collect(),
            tiles: vec![
                tile("full", "Nearly full", &full_hint, full.len()),
                tile("unused", "Mostly unused", &unused_hint, unused.len()),
                tile(
                    "no-quota",
                    "No quota",
                    "namespaces with no cap of either kind",
                    lacking(|group| group.lacks_quota),
                ),
                tile(
                    "no-range",
                    "No LimitRange",
                    "namespaces with no defaults",
                    lacking(|group| group.lacks_limit_range),
                ),
            ],
            panels: [
                highlights("Nearly full", "The next pod or rollout may be refused.", &full),
                highlights("Mostly unused", "Room that another team could have.", &unused),
                overcommit(&review.capacity),
            ],
            qos: qos(&review.total),
            lists: [
                List {
                    title: "Teams",
                    columns: ["Team", "Namespaces"],
                    parts_title: "Namespaces",
                    rows: rows(&review.teams, true),
                },
                List {
                    title: "Namespaces",
                    columns: ["Namespace", "Team"],
                    parts_title: "Workloads",
                    rows: rows(&review.namespaces, false),
                },
            ],
        }
    }
}

fn highlights(title: &'static str, hint: &str, found: &[(&QuotaView, &Gauge)]) -> Panel {
    let line = |(quota, gauge): &(&QuotaView, &Gauge)| {
        let owner = quota.namespace.map_or_else(|| format!("{} (team)", quota.name), String::from);
        Line { label: text(format_args!("{owner} · {}", gauge.resource)), ..Line::of(gauge) }
    };
    let note = match found.len().saturating_sub(MOST_HIGHLIGHTS) {
        0 if found.is_empty() => "None.".into(),
        0 => String::new(),
        more => format!("and {more} more below"),
    };
    let lines = found.iter().take(MOST_HIGHLIGHTS).map(line).collect();
    Panel { title, hint: hint.into(), sections: vec![Section { title: String::new(), lines, note }] }
}

fn overcommit(capacity: &[Capacity]) -> Panel {
    let section = |Capacity { resource, allocatable, requests, limits, promised }: &Capacity| {
        let scale = allocatable.max(requests).max(limits).max(promised);
        let line = |(label, amount): (&str, &Quantity)| Line {
            label: label.into(),
            class: if amount > allocatable { "high" } else { "" },
            width: amount.percent_of(scale).unwrap_or(0),
            percent: text(OrDash(amount.percent_of(allocatable).map(Percent))),
            amount: text(Rounded(resource, amount)),
        };
        let rows = [
            ("Allocatable", allocatable),
            ("Requests", requests),
            ("Limits", limits),
            ("Requests that quotas allow", promised),
        ];
        let title = if *resource == "cpu" { "CPU" } else { "Memory" };
        Section { title: title.into(), lines: rows.map(line).into(), note: String::new() }
    };
    let hint = if capacity.is_empty() {
        "Unknown: it takes the nodes and every namespace's pods."
    } else {
        "Against what all nodes can give."
    };
    Panel { title: "Overcommit", hint: hint.into(), sections: capacity.iter().map(section).collect() }
}

fn qos(of: &Footprint) -> Vec<Line> {
    let classes = [
        ("Guaranteed", "guaranteed", of.guaranteed),
        ("Burstable", "burstable", of.burstable),
        ("BestEffort", "best-effort", of.best_effort),
    ];
    let line = |(label, class, count): (&str, _, u64)| {
        let percent = format!("{}%", (count * 100 + of.pods / 2) / of.pods);
        Line { label: label.into(), class, width: count, percent, amount: counted(count, "pod") }
    };
    classes.into_iter().filter(|_| of.pods > 0).map(line).collect()
}

impl Line {
    fn of(gauge: &Gauge) -> Line {
        let used = gauge.used.as_ref().map(|used| text(Rounded(gauge.resource, used)));
        let used = used.unwrap_or_else(|| if gauge.ignored { "not counted" } else { "unknown" }.into());
        Line {
            label: text(gauge.resource),
            class: match gauge.level {
                Level::Ok => "",
                Level::High => "high",
                Level::Critical => "critical",
            },
            width: gauge.fullness().unwrap_or(0).min(100),
            percent: text(OrDash(gauge.percent.map(Percent))),
            amount: format!("{used} of {}", Rounded(gauge.resource, gauge.hard)),
        }
    }
}

impl Load {
    fn of(footprint: Option<&Footprint>, whole: Option<&Footprint>) -> Load {
        let part = |resource, amount: fn(&Footprint) -> &Quantity| match footprint.map(amount) {
            Some(own) => {
                let share = whole.and_then(|whole| own.percent_of(amount(whole)));
                Requested { text: text(Rounded(resource, own)), sort_key: own.to_f64(), share: share.unwrap_or(0) }
            }
            None => Requested { text: "?".into(), sort_key: -1.0, share: 0 },
        };
        Load {
            cpu: part("cpu", Footprint::cpu),
            memory: part("memory", Footprint::memory),
            pods: footprint.map(|f| f.pods),
        }
    }
}

/// Fullest first.
fn rows(groups: &[Group], are_teams: bool) -> Vec<Row> {
    let mut rows: Vec<_> = groups.iter().map(|group| Row::of(group, are_teams)).collect();
    rows.sort_by_key(|row| Reverse(row.fullness));
    rows
}

impl Row {
    fn of(group: &Group, is_team: bool) -> Row {
        let flags = [
            ("full", group.quotas.iter().any(QuotaView::is_nearly_full)),
            ("unused", group.quotas.iter().any(|quota| quota.mostly_unused().is_some())),
            ("no-quota", group.lacks_quota),
            ("no-range", group.lacks_limit_range),
        ];
        let fullest = group.quotas.iter().filter_map(QuotaView::fullest).max_by_key(|gauge| gauge.fullness());
        let shown = &group.parts[..if is_team { group.parts.len() } else { group.parts.len().min(MOST_WORKLOADS) }];
        let words = [group.name]
            .into_iter()
            .chain(group.teams.iter().copied())
            .chain(group.parts.iter().map(|part| &*part.name));
        let whole = group.footprint.as_ref();
        let section = |quota: &QuotaView| {
            let terms = quota.selector.iter().chain(&quota.scopes).map(|term| format!(" · {term}"));
            let title = text(format_args!("{} {}{}", quota.kind, quota.name, terms.collect::<String>()));
            Section { title, lines: quota.resources.iter().map(Line::of).collect(), note: String::new() }
        };
        let members = group.quotas.first().map_or(group.parts.len(), |quota| quota.namespaces.len());
        Row {
            name: text(group.name),
            second: if is_team { members.to_string() } else { text(group.teams.join(", ")) },
            search: words.collect::<Vec<_>>().join(" ").to_lowercase(),
            flags: flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| *flag).collect::<Vec<_>>().join(" "),
            tag: match (group.lacks_quota, group.lacks_limit_range) {
                (true, true) => "no quota, no LimitRange",
                (true, false) => "no quota",
                (false, true) => "no LimitRange",
                (false, false) => "",
            },
            fullest: fullest.map(Line::of),
            fullness: fullest.and_then(Gauge::fullness).map_or(-1, |percent| percent.try_into().unwrap_or(i64::MAX)),
            load: Load::of(whole, None),
            qos: whole.map(qos).unwrap_or_default(),
            quotas: group.quotas.iter().map(section).collect(),
            parts: shown.iter().map(|part| (text(&part.name), Load::of(Some(&part.footprint), whole))).collect(),
            more_parts: group.parts.len() - shown.len(),
        }
    }
}
