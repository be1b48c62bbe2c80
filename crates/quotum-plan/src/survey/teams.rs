//! Which namespaces make a team, and which cluster quotas are a team's own.
//!
//! The team label decides. Namespaces without it are grouped by their cluster quotas, but never by one that spans teams.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Name, NamespaceSelector, Object};

use super::Survey;

/// Labels that cut across teams.
const STAGE_LABELS: [&str; 4] = ["env", "environment", "stage", "tier"];

/// Namespaces that belong together. No namespace is in two teams.
#[derive(Clone, Debug, Default)]
pub struct Team {
    /// That of its cluster quota if it has just one, and else the value of its label.
    pub name: Name,
    /// The value of the team label.
    pub label: Option<Name>,
    /// Sorted.
    pub namespaces: Vec<Name>,
    /// The names of the cluster quotas that hold no other team's namespace.
    pub quotas: Vec<Name>,
}

/// The cluster quotas that choose the same namespaces, as a team's scoped ones do.
struct Alike<'a> {
    quotas: Vec<&'a Object>,
    members: &'a [&'a str],
    /// The labels and annotations that they choose by.
    keys: BTreeSet<&'a str>,
}

impl Alike<'_> {
    fn is_by_stage(&self) -> bool {
        !self.keys.is_empty()
            && self.keys.iter().all(|key| STAGE_LABELS.iter().any(|label| key.rsplit('/').next() == Some(label)))
    }

    /// That of the quota which counts every pod, or else the shortest.
    fn name(&self) -> Name {
        let rank = |quota: &&&Object| {
            (quota.quota().is_some_and(|quota| quota.spec.scope_terms().next().is_some()), quota.meta.name.len())
        };
        self.quotas.iter().min_by_key(rank).map(|quota| quota.meta.name.clone()).unwrap_or_default()
    }
}

fn selector_of(quota: &Object) -> Option<&NamespaceSelector> {
    quota.quota()?.selector.as_ref()
}

fn keys_of(selector: &NamespaceSelector) -> BTreeSet<&str> {
    let mut keys: BTreeSet<&str> = selector.annotations.iter().map(|(key, _)| key).collect();
    if let Some(labels) = &selector.labels {
        keys.extend(labels.match_labels.iter().map(|(key, _)| key));
        keys.extend(labels.match_expressions.iter().map(|expression| expression.key.as_str()));
    }
    keys
}

/// Teams as they are being found.
#[derive(Default)]
struct Roster<'a> {
    teams: Vec<Team>,
    /// The position of each namespace's team.
    team_of: BTreeMap<&'a str, usize>,
}

impl<'a> Roster<'a> {
    /// Adds the team if it is new.
    fn position(&mut self, name: &str) -> usize {
        if let Some(position) = self.teams.iter().position(|team| team.name == name) {
            return position;
        }
        self.teams.push(Team { name: name.into(), ..Team::default() });
        self.teams.len() - 1
    }

    fn join(&mut self, team: usize, namespace: &'a str) {
        if self.team_of.insert(namespace, team).is_none() {
            self.teams[team].namespaces.push(namespace.into());
        }
    }

    /// Gives these quotas to a team, unless they are shared.
    fn place(&mut self, alike: &Alike<'a>, team_label: &str) {
        let touched: BTreeSet<usize> =
            alike.members.iter().filter_map(|name| self.team_of.get(name).copied()).collect();
        let team = match Vec::from_iter(touched)[..] {
            [] => {
                let chosen =
                    selector_of(alike.quotas[0]).and_then(|it| it.labels.as_ref()?.match_labels.get(team_label));
                let labelled = self.teams.iter().position(|team| chosen.is_some() && team.label.as_deref() == chosen);
                labelled.unwrap_or_else(|| self.position(&alike.name()))
            }
            [team] => team,
            _ => return,
        };
        let has_strangers = alike.members.iter().any(|name| !self.team_of.contains_key(name));
        let holds_whole_team = self.teams[team].namespaces.iter().all(|name| alike.members.contains(&name.as_str()));
        let is_new_team = self.teams[team].quotas.is_empty() && self.teams[team].label.is_none();
        // A quota over a stage is open to every team's namespaces, whichever happen to be in it.
        if !is_new_team
            && (alike.is_by_stage() || (has_strangers && !holds_whole_team && self.teams[team].name != alike.name()))
        {
            return;
        }
        for member in alike.members {
            self.join(team, member);
        }
        self.teams[team].quotas.extend(alike.quotas.iter().map(|quota| quota.meta.name.clone()));
    }
}

impl Survey<'_> {
    /// The teams of the known namespaces, by name. A cluster quota that is no team's own is shared between them.
    pub fn teams(&self, team_label: &str) -> Vec<Team> {
        let mut roster = Roster::default();
        for (name, contents) in &self.namespaces {
            if let Some(label) = contents.namespace.and_then(|namespace| namespace.meta.labels.get(team_label)) {
                let team = roster.position(label);
                roster.teams[team].label = Some(label.into());
                roster.join(team, name);
            }
        }
        for alike in self.likeliest_team_quotas_first() {
            roster.place(&alike, team_label);
        }
        let names: BTreeSet<Name> = roster.teams.iter().map(|team| team.name.clone()).collect();
        for team in &mut roster.teams {
            team.namespaces.sort();
            team.quotas.sort();
            if let [only] = &team.quotas[..]
                && self.cluster_quotas[only.as_str()].members.len() == team.namespaces.len()
                && !names.contains(only)
            {
                team.name = only.clone();
            }
        }
        roster.teams.sort_by(|a, b| a.name.cmp(&b.name));
        roster.teams
    }

    /// A cluster has more teams than anything else, so the keys that most quotas choose by are taken to tell teams apart.
    fn likeliest_team_quotas_first(&self) -> Vec<Alike<'_>> {
        let mut groups: Vec<Alike> = Vec::new();
        for (quota, members) in self.cluster_quotas() {
            let keys = selector_of(quota).map(keys_of).unwrap_or_default();
            let is_alike = |group: &&mut Alike| {
                group.members == members
                    && group.keys == keys
                    && (!members.is_empty() || selector_of(group.quotas[0]) == selector_of(quota))
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.quotas.push(quota),
                None => groups.push(Alike { quotas: vec![quota], members, keys }),
            }
        }
        let mut users: BTreeMap<BTreeSet<&str>, usize> = BTreeMap::new();
        for group in &groups {
            *users.entry(group.keys.clone()).or_default() += 1;
        }
        groups.sort_by_cached_key(|group| (group.is_by_stage(), Reverse(users[&group.keys]), group.members.len()));
        groups
    }
}
