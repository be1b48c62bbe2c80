//! The lists of teams, shared quotas and namespaces, and what a row shows when it is opened.

use std::cmp::Reverse;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use quotum_engine::Quantity;
use quotum_plan::survey::{Footprint, Group};

use super::quotas::QuotaSection;
use super::standing::{Standing, Standings};
use super::{Facts, Line, qos, text};
use crate::views::amount::Rounded;

/// The rest are behind a line that opens.
const MOST_PARTS_AT_FIRST: usize = 12;

pub struct List {
    pub id: &'static str,
    pub title: &'static str,
    pub columns: [&'static str; 2],
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    pub second: String,
    /// The words that the filter looks through.
    pub search: String,
    pub flags: String,
    pub teams: String,
    /// The address of a team's own view, after `#team=`.
    pub link: String,
    pub is_blocked: bool,
    pub tags: Vec<String>,
    /// Of all the quotas that bind the row. Its label names the quota unless that is the row's only one.
    pub fullest: Option<Line>,
    pub fullness: i64,
    /// It may have a quota that could not be read.
    pub has_unknown_quotas: bool,
    pub load: Load,
    pub qos: Vec<Line>,
    pub blocked: Vec<String>,
    pub quotas: Vec<QuotaSection>,
    /// The fullest line of each quota that binds the row and is not its own.
    pub others: Vec<Line>,
    /// The command that adds a LimitRange.
    pub limit_range: String,
    pub breakdowns: Vec<Breakdown>,
}

/// The namespaces or workloads of a row, largest first.
pub struct Breakdown {
    pub title: &'static str,
    pub first: Vec<(String, Load)>,
    pub rest: Vec<(String, Load)>,
}

pub struct Load {
    pub cpu: Requested,
    pub memory: Requested,
    pub pods: Option<u64>,
    /// Such as `2 nvidia.com/gpu`.
    pub extended: Vec<String>,
}

pub struct Requested {
    pub text: String,
    pub sort_key: f64,
    /// In per cent of the whole that it is part of.
    pub share: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Team,
    SharedQuota,
    Namespace,
}

pub fn lists<'a>(facts: &Facts<'a>, standings: &Standings<'a>) -> Vec<List> {
    let list = |kind, id, title, columns, groups: &'a [Group<'a>]| {
        let mut rows: Vec<Row> = groups.iter().map(|group| Row::new(kind, group, facts, standings)).collect();
        rows.sort_by_key(|row| Reverse((row.is_blocked, row.fullness)));
        List { id, title, columns, rows }
    };
    let mut lists = vec![
        list(Kind::Team, "teams", "Teams", ["Team", "Namespaces"], &facts.review.teams),
        list(Kind::SharedQuota, "shared", "Shared quotas", ["Cluster quota", "Namespaces"], &facts.review.shared),
        list(Kind::Namespace, "namespaces", "Namespaces", ["Namespace", "Team"], &facts.review.namespaces),
    ];
    lists.retain(|list| !list.rows.is_empty());
    lists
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
        let extended = footprint.into_iter().flat_map(Footprint::extended);
        Load {
            cpu: part("cpu", Footprint::cpu),
            memory: part("memory", Footprint::memory),
            pods: footprint.map(|footprint| footprint.pods),
            extended: extended.map(|(name, amount)| text(format_args!("{amount} {name}"))).collect(),
        }
    }
}

impl Breakdown {
    fn new(title: &'static str, mut parts: Vec<(String, &Footprint)>, whole: &Footprint) -> Breakdown {
        parts.sort_by_cached_key(|(_, part)| Reverse(part.largest_share(whole)));
        let mut first: Vec<_> =
            parts.iter().map(|(name, part)| (text(name), Load::of(Some(part), Some(whole)))).collect();
        let rest = first.split_off(first.len().min(MOST_PARTS_AT_FIRST));
        Breakdown { title, first, rest }
    }

    fn all(kind: Kind, group: &Group, members: &[&Group]) -> Vec<Breakdown> {
        let Some(whole) = &group.footprint else { return Vec::new() };
        if group.parts.is_empty() {
            return Vec::new();
        }
        let parts = group.parts.iter().map(|part| (part.name.clone(), &part.footprint)).collect();
        let mut breakdowns =
            vec![Breakdown::new(if kind == Kind::Namespace { "Workloads" } else { "Namespaces" }, parts, whole)];
        if kind == Kind::Team && whole.pods > 0 {
            let mut workloads = Vec::new();
            for member in members {
                workloads
                    .extend(member.parts.iter().map(|it| (format!("{} in {}", it.name, member.name), &it.footprint)));
            }
            breakdowns.push(Breakdown::new("Workloads", workloads, whole));
        }
        breakdowns
    }
}

impl Row {
    fn new<'a>(kind: Kind, group: &'a Group<'a>, facts: &Facts<'a>, standings: &Standings<'a>) -> Row {
        let namespaces = if kind == Kind::Namespace { std::slice::from_ref(&group.name) } else { &group.namespaces };
        let members: Vec<&Group> = namespaces.iter().map(|name| standings.namespace(name)).collect();
        let own: Vec<&Standing> = standings.own(group).collect();
        let is_own = |standing: &Standing| own.iter().any(|it| std::ptr::eq(*it, standing));
        // A shared quota's row is about that quota, and not about whatever else binds its namespaces.
        let bound = if kind == Kind::SharedQuota { &[] } else { namespaces };
        let others: Vec<&Standing> = standings.binding(bound).filter(|it| !is_own(it)).collect();
        let binding = || own.iter().chain(&others).copied();
        let fullest =
            binding().filter_map(|it| Some((it, it.quota.fullest()?))).min_by_key(|(_, it)| Reverse(it.fullness()));

        let mut blocked = Vec::new();
        for refusal in bound.iter().flat_map(|namespace| facts.advice.blocked_in(namespace)) {
            blocked.push(text(format_args!("{} refuses {} in {}.", refusal.by, refusal.workload, refusal.namespace)));
        }
        let flags = [
            ("blocked", !blocked.is_empty()),
            ("full", binding().any(|it| it.quota.is_nearly_full())),
            ("unused", own.iter().any(|it| it.unused.is_some())),
            ("no-quota", group.lacks_quota),
            ("no-range", group.lacks_limit_range),
        ];
        let flags: Vec<&str> = flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| *flag).collect();
        let mut quotas: Vec<QuotaSection> =
            group.quotas.iter().map(|quota| QuotaSection::in_place(quota, facts)).collect();
        let mut limit_range = String::new();
        if kind == Kind::Namespace {
            let proposed = facts.advice.sizes_in(Some(group.name)).iter().filter(|advice| advice.is_new);
            quotas.extend(proposed.map(|advice| QuotaSection::proposed(advice, facts)));
            limit_range = facts.advice.limit_ranges.get(group.name).map(text).unwrap_or_default();
        }
        let teams = if kind == Kind::Team { std::slice::from_ref(&group.name) } else { &group.teams };
        let mut others: Vec<_> = others.iter().filter_map(|it| Some((*it, it.quota.fullest()?))).collect();
        others.sort_by_key(|(_, gauge)| Reverse(gauge.fullness()));
        Row {
            name: text(group.name),
            second: if kind == Kind::Namespace {
                text(group.teams.join(", "))
            } else {
                namespace_count(group).to_string()
            },
            search: search_words(kind, group, &members),
            flags: flags.join(" "),
            // A shared quota's row names the namespaces of other teams, so no team's view has it.
            teams: if kind == Kind::SharedQuota { String::new() } else { standings.team_numbers(teams) },
            link: match (kind, facts.team) {
                (Kind::Team, None) => utf8_percent_encode(&text(group.name), NON_ALPHANUMERIC).to_string(),
                _ => String::new(),
            },
            is_blocked: !blocked.is_empty(),
            tags: tags(group),
            fullest: fullest
                .map(|(it, gauge)| if own.len() == 1 && is_own(it) { Line::of(gauge) } else { it.line(gauge) }),
            fullness: fullest.and_then(|(_, it)| it.fullness()).map_or(-1, |it| it.try_into().unwrap_or(i64::MAX)),
            has_unknown_quotas: members.iter().any(|member| member.has_unknown_quotas()),
            load: Load::of(group.footprint.as_ref(), None),
            qos: group.footprint.as_ref().map(qos).unwrap_or_default(),
            blocked,
            quotas,
            others: others.into_iter().map(|(it, gauge)| it.line(gauge)).collect(),
            limit_range,
            breakdowns: Breakdown::all(kind, group, &members),
        }
    }
}

/// A tenant is shown one namespace, while its cluster quota tells of the others.
fn namespace_count(group: &Group) -> usize {
    group.quotas.iter().map(|quota| quota.namespaces.len()).fold(group.namespaces.len(), usize::max)
}

fn tags(group: &Group) -> Vec<String> {
    let mut tags = Vec::new();
    if group.lacks_quota {
        tags.push("no quota".into());
    }
    if group.lacks_limit_range {
        tags.push("no LimitRange".into());
    } else if group.unknown.contains(&"LimitRange") {
        tags.push("LimitRange ?".into());
    }
    tags
}

fn search_words(kind: Kind, group: &Group, members: &[&Group]) -> String {
    let mut words = vec![group.name];
    words.extend(&group.namespaces);
    if kind != Kind::SharedQuota {
        words.extend(&group.teams);
        words.extend(members.iter().flat_map(|member| &member.parts).map(|part| part.name.as_str()));
    }
    words.join(" ").to_lowercase()
}
