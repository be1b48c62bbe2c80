//! How each quota stands: nearly full, mostly unused or neither, and whom it binds.

use std::collections::{BTreeMap, BTreeSet};

use quotum_plan::Gauge;
use quotum_plan::survey::{Group, QuotaView};

use super::{Facts, Line, text};

/// One quota on the page.
pub struct Standing<'a> {
    pub quota: &'a QuotaView<'a>,
    /// Those that it binds.
    pub teams: Vec<&'a str>,
    /// Its fullest line for CPU or memory, if it has room that others could have.
    pub unused: Option<&'a Gauge<'a>>,
}

/// Every quota on the page, and the ways to look one up.
pub struct Standings<'a> {
    /// Cluster quotas first.
    pub all: Vec<Standing<'a>>,
    /// Positions in `all`, by namespace and name.
    positions: BTreeMap<(Option<&'a str>, &'a str), usize>,
    namespaces: BTreeMap<&'a str, &'a Group<'a>>,
    teams: &'a [Group<'a>],
}

/// A quota has no room to give if it blocks a workload, if its need is high, or if too little of its history is known.
fn unused<'a>(quota: &'a QuotaView<'a>, namespaces: &[&str], facts: &Facts) -> Option<&'a Gauge<'a>> {
    if namespaces.iter().any(|namespace| !facts.advice.blocked_in(namespace).is_empty()) {
        return None;
    }
    for gauge in quota.compute() {
        let Some(key) = facts.advice.of(quota).and_then(|advice| advice.resources.get(gauge.resource)) else {
            continue;
        };
        if key.history.is_some_and(|history| history.is_short) {
            return None;
        }
        let peak = key.history.and_then(|history| history.peak.as_ref()).map(|peak| &peak.amount);
        if key.need.max(peak).and_then(|need| need.percent_of(gauge.hard)) >= Some(QuotaView::UNUSED_PERCENT) {
            return None;
        }
    }
    quota.mostly_unused()
}

impl<'a> Standings<'a> {
    pub fn new(facts: &Facts<'a>) -> Self {
        let review = facts.review;
        let mut all = Vec::new();
        let mut add = |group: &'a Group<'a>, teams: &[&'a str], namespaces: &[&str]| {
            for quota in &group.quotas {
                all.push(Standing { quota, teams: teams.to_vec(), unused: unused(quota, namespaces, facts) });
            }
        };
        for team in &review.teams {
            add(team, &[team.name], &team.namespaces);
        }
        for shared in &review.shared {
            add(shared, &shared.teams, &shared.namespaces);
        }
        for namespace in &review.namespaces {
            add(namespace, &namespace.teams, &[namespace.name]);
        }
        let positions = all.iter().enumerate().map(|(at, it)| ((it.quota.namespace, it.quota.name), at)).collect();
        let namespaces = review.namespaces.iter().map(|group| (group.name, group)).collect();
        Standings { all, positions, namespaces, teams: &review.teams }
    }

    pub fn namespace(&self, name: &str) -> &'a Group<'a> {
        self.namespaces[name]
    }

    /// A group's own quotas.
    pub fn own(&self, group: &Group<'a>) -> impl Iterator<Item = &Standing<'a>> {
        group.quotas.iter().map(|quota| &self.all[self.positions[&(quota.namespace, quota.name)]])
    }

    /// Every quota of either kind over any of these namespaces, each once.
    pub fn binding(&self, namespaces: &[&str]) -> impl Iterator<Item = &Standing<'a>> {
        let mut positions: BTreeSet<usize> = BTreeSet::new();
        for group in namespaces.iter().map(|name| self.namespace(name)) {
            let own = group.quotas.iter().map(|quota| (quota.namespace, quota.name));
            let above = group.cluster_quotas.iter().map(|name| (None, *name));
            positions.extend(own.chain(above).filter_map(|identity| self.positions.get(&identity)));
        }
        positions.into_iter().map(|position| &self.all[position])
    }

    /// The teams' places in the page's list of teams, from 1. Unlike a name, a number needs no quoting in the script.
    pub fn team_numbers(&self, teams: &[&str]) -> String {
        let places = teams.iter().filter_map(|name| self.teams.binary_search_by(|team| team.name.cmp(name)).ok());
        places.map(|place| (place + 1).to_string()).collect::<Vec<_>>().join(" ")
    }
}

impl Standing<'_> {
    /// One of its lines, with a label that tells it from those of all other quotas.
    pub fn line(&self, gauge: &Gauge) -> Line {
        let label = match self.quota.namespace {
            Some(namespace) => format!("{namespace} / {} · {}", self.quota.name, gauge.resource),
            None => format!("cluster quota {} · {}", self.quota.name, gauge.resource),
        };
        Line { label: text(label), ..Line::of(gauge) }
    }
}
