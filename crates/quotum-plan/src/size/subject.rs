//! Which namespaces are sized, and which of them get a quota that is written from nothing.

use std::collections::BTreeSet;

use super::meter;
use crate::cluster::NamespaceId;
use crate::simulation::RestingState;

/// What to size.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The namespaces of the input, which are one team.
    Input {
        /// The name for a new cluster quota over them.
        team: &'a str,
    },
    /// Namespaces whose workloads were all read.
    Existing {
        /// Those that are empty at present count too.
        namespaces: &'a [&'a str],
        /// The name for each team's new cluster quota, with the team's namespaces.
        teams: &'a [(String, Vec<&'a str>)],
        /// Whether the scenario has every Namespace object, so that a selector's members are known.
        knows_all_namespaces: bool,
    },
}

/// A [`Subject`], looked up in a scenario.
pub struct Selection<'a> {
    /// Those that are sized.
    pub namespaces: BTreeSet<NamespaceId>,
    /// The namespaces under each new quota. One alone gets a ResourceQuota, and several a cluster quota.
    pub new_quotas: Vec<Vec<NamespaceId>>,
    /// The name and the namespaces of each new cluster quota.
    teams: Vec<(&'a str, Vec<NamespaceId>)>,
}

impl<'a> Selection<'a> {
    pub fn new(subject: Subject<'a>, actual: &RestingState) -> Self {
        let scenario = actual.scenario();
        let ids = |names: &[&str]| -> BTreeSet<NamespaceId> {
            names.iter().filter_map(|name| scenario.find_namespace(name)).collect()
        };
        let (namespaces, mut teams): (BTreeSet<NamespaceId>, Vec<(&str, Vec<NamespaceId>)>) = match subject {
            Subject::Input { team } => {
                let measured = scenario.all().filter(|id| actual.concerns(*id) && meter::is_measured(&scenario[*id]));
                let namespaces: BTreeSet<_> = measured.filter_map(|id| scenario.namespace_of(id)).collect();
                let members = namespaces.iter().copied().collect();
                (namespaces, vec![(team, members)])
            }
            Subject::Existing { namespaces, teams, .. } => {
                let teams = teams.iter().map(|(name, members)| (name.as_str(), ids(members).into_iter().collect()));
                (ids(namespaces), teams.collect())
            }
        };
        let unscoped_quotas = |namespace: NamespaceId| {
            let accounts = actual.books().governing(namespace).map(|id| &actual.books().accounts[id]);
            accounts.filter(|account| account.spec.scope_terms().next().is_none())
        };
        let has_own_quota = |namespace| unscoped_quotas(namespace).any(|account| !account.is_cluster_wide);
        // A cluster quota that reaches beyond a team, such as one over all of production, is not that team's budget.
        let has_cluster_quota = |members: &[NamespaceId]| {
            let mut quotas = members.iter().flat_map(|namespace| unscoped_quotas(*namespace));
            quotas.any(|account| {
                let is_within = account.members.iter().all(|member| members.contains(member));
                account.is_cluster_wide && (is_within || matches!(subject, Subject::Input { .. }))
            })
        };
        teams.retain(|(_, members)| members.len() > 1 && !has_cluster_quota(members));
        let without_quota = namespaces.iter().filter(|namespace| !has_own_quota(**namespace));
        let mut new_quotas: Vec<Vec<NamespaceId>> = without_quota.map(|namespace| vec![*namespace]).collect();
        new_quotas.extend(teams.iter().map(|(_, members)| members.clone()));
        Selection { namespaces, new_quotas, teams }
    }

    /// The name for a new cluster quota over these namespaces.
    pub fn team_name(&self, members: &[NamespaceId]) -> &'a str {
        self.teams.iter().find(|(_, team)| team == members).map_or("", |(name, _)| name)
    }
}
