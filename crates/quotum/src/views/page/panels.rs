//! The top of the page: the counts, the quotas to talk about first, and the cluster's overcommit.

use std::cmp::Reverse;

use quotum_engine::Quantity;
use quotum_plan::survey::{Capacity, Group, QuotaView, Review};
use quotum_plan::{Gauge, Level, list_of};

use super::standing::{Standing, Standings};
use super::{Facts, Line, text};
use crate::table::OrDash;
use crate::views::amount::{Percent, Rounded};

/// A count, which also filters the rows that have its flag.
pub struct Tile {
    pub flag: &'static str,
    pub title: &'static str,
    pub hint: String,
    pub count: usize,
    /// Something was not read, so there may be more.
    pub is_partial: bool,
}

impl Tile {
    /// The script words a count in the same way.
    pub fn figure(&self) -> String {
        match self.count {
            0 if self.is_partial => "?".into(),
            count if self.is_partial => format!("{count}+"),
            count => count.to_string(),
        }
    }
}

/// What has one flag, worst first. The script shows the first few.
pub struct Highlights {
    pub flag: &'static str,
    pub title: &'static str,
    pub hint: &'static str,
    pub entries: Vec<Highlight>,
    /// Something was not read, so there may be more.
    pub is_partial: bool,
}

pub struct Highlight {
    pub teams: String,
    pub line: Line,
}

/// One resource of the cluster.
pub struct Section {
    pub title: String,
    pub lines: Vec<Line>,
    pub note: String,
}

pub fn highlights(facts: &Facts, standings: &Standings) -> Vec<Highlights> {
    let namespaces = &facts.review.namespaces;
    let mut blocked = Vec::new();
    for namespace in namespaces {
        let refusals = facts.advice.blocked_in(namespace.name);
        if !refusals.is_empty() {
            let causes = list_of(refusals.iter().map(|it| format!("{} refuses {}", it.by, it.workload)), 2);
            let line =
                Line { label: text(namespace.name), class: "", width: 0, percent: String::new(), amount: text(causes) };
            blocked.push(Highlight { teams: standings.team_numbers(&namespace.teams), line });
        }
    }
    let nearly_full = standings.all.iter().filter(|it| it.quota.is_nearly_full());
    let mut full: Vec<_> = nearly_full.filter_map(|it| Some((it, it.quota.fullest()?))).collect();
    full.sort_by_key(|(_, gauge)| Reverse(gauge.fullness()));
    let mut unused: Vec<_> = standings.all.iter().filter_map(|it| Some((it, it.unused?))).collect();
    unused.sort_by_key(|(_, gauge)| gauge.percent);
    let entry = |(standing, gauge): (&Standing, &Gauge)| Highlight {
        teams: standings.team_numbers(&standing.teams),
        line: standing.line(gauge),
    };

    let mut gauges = standings.all.iter().flat_map(|it| &it.quota.resources);
    let lacks_figures =
        namespaces.iter().any(Group::has_unknown_quotas) || gauges.any(|gauge| gauge.used.is_none() && !gauge.ignored);
    vec![
        Highlights {
            flag: "blocked",
            title: "Blocked",
            hint: "A quota or LimitRange refuses pods now.",
            entries: blocked,
            is_partial: namespaces.iter().any(|group| !group.unknown.is_empty() || group.footprint.is_none()),
        },
        Highlights {
            flag: "full",
            title: "Nearly full",
            hint: "The next pod or rollout may be refused.",
            entries: full.into_iter().map(entry).collect(),
            is_partial: lacks_figures,
        },
        Highlights {
            flag: "unused",
            title: "Mostly unused",
            hint: "Room that another team could have.",
            entries: unused.into_iter().map(entry).collect(),
            is_partial: lacks_figures,
        },
    ]
}

pub fn tiles(review: &Review, highlights: &[Highlights]) -> Vec<Tile> {
    let hints = [
        "namespaces whose pods are refused".into(),
        format!("quotas at {}% or more", Level::HIGH_PERCENT),
        format!("quotas under {}% of CPU and memory", QuotaView::UNUSED_PERCENT),
    ];
    let of_highlights = |(Highlights { flag, title, entries, is_partial, .. }, hint): (&Highlights, String)| Tile {
        flag,
        title,
        hint,
        count: entries.len(),
        is_partial: *is_partial,
    };
    let mut tiles: Vec<Tile> = highlights.iter().zip(hints).map(of_highlights).collect();
    let namespaces = || review.namespaces.iter();
    tiles.push(Tile {
        flag: "no-quota",
        title: "No quota",
        hint: "namespaces with no cap of either kind".into(),
        count: namespaces().filter(|group| group.lacks_quota).count(),
        is_partial: namespaces().any(Group::has_unknown_quotas),
    });
    tiles.push(Tile {
        flag: "no-range",
        title: "No LimitRange",
        hint: "namespaces with no defaults".into(),
        count: namespaces().filter(|group| group.lacks_limit_range).count(),
        is_partial: namespaces().any(|group| group.unknown.contains(&"LimitRange")),
    });
    tiles
}

pub fn overcommit(capacity: &Capacity) -> Section {
    let Capacity { resource, allocatable, requests, limits, unscheduled, promised } = capacity;
    let scale = promised.iter().fold(allocatable.max(requests).max(limits), Ord::max);
    let line = |(label, amount): (&str, Option<&Quantity>)| match amount {
        Some(amount) => Line {
            label: label.into(),
            class: if amount > allocatable { "high" } else { "" },
            width: amount.percent_of(scale).unwrap_or(0),
            percent: text(OrDash(amount.percent_of(allocatable).map(Percent))),
            amount: text(Rounded(resource, amount)),
        },
        None => Line { label: label.into(), class: "", width: 0, percent: "?".into(), amount: "?".into() },
    };
    let rows = [
        ("Allocatable", Some(allocatable)),
        ("Requests", Some(requests)),
        ("Limits", Some(limits)),
        ("Requests that quotas allow", promised.as_ref()),
    ];
    let title = match resource.as_str() {
        "cpu" => "CPU".into(),
        "memory" => "Memory".into(),
        extended => text(extended),
    };
    let note = if unscheduled.is_positive() {
        format!("Pods that are on no node ask for another {}.", Rounded(resource, unscheduled))
    } else {
        String::new()
    };
    Section { title, lines: rows.map(line).into(), note }
}
