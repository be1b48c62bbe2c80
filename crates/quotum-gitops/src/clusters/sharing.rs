//! Placing the folders that belong to no one cluster, such as a folder of quotas that every overlay needs.

use quotum_engine::{Body, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClusterQuotas, DEFAULT, Forming, Grouping, Sorter};
use crate::{Application, Identity};

impl Sorter<'_> {
    /// The other groups join each cluster whose namespaces they touch. Those that touch none make up one more.
    pub(super) fn place_shared(&mut self, shared: Vec<usize>, quotas: ClusterQuotas) {
        if self.clusters.is_empty() {
            let rest = Forming { grouping: Grouping::Rest, groups: shared, versions: FxHashMap::default() };
            self.clusters.insert(DEFAULT.into(), rest);
            return;
        }
        let mut touched: Vec<FxHashSet<Name>> = (0..self.groups.len()).map(|group| self.namespaces_of(group)).collect();
        for (group, namespaces) in touched.iter_mut().enumerate() {
            if quotas == ClusterQuotas::MayExist
                || self
                    .objects_of(group)
                    .any(|(object, _)| matches!(object.body, Body::ClusterQuota(_) | Body::NamespaceDefaults(_)))
            {
                namespaces.insert(ANY.into());
            }
        }
        let named = self.clusters.values().filter(|cluster| matches!(cluster.grouping, Grouping::Named(_))).count();
        let mut placed = FxHashSet::default();
        for position in 0..self.clusters.len() {
            let mut candidates = shared.clone();
            if matches!(self.clusters[position].grouping, Grouping::Named(_)) {
                candidates.retain(|group| self.may_join_named(*group, named));
            }
            placed.extend(attract(&mut self.clusters[position].groups, candidates, &touched));
        }
        let (others, mut rest): (Vec<usize>, Vec<usize>) = shared.into_iter().partition(|group| placed.contains(group));
        // Files with no objects need a cluster only to be reported.
        if rest.iter().all(|group| self.objects_of(*group).next().is_none()) {
            return self.clusters[0].groups.extend(rest);
        }
        attract(&mut rest, others, &touched);
        for group in rest {
            if self.clusters.get(DEFAULT).is_none_or(|cluster| !cluster.groups.contains(&group)) {
                self.join(group, DEFAULT, &Grouping::Rest);
            }
        }
    }

    /// With one named cluster, what no deployer takes is applied to it by hand. With several, that is assumed only of
    /// plain files that run nothing, such as a folder of quotas.
    fn may_join_named(&self, group: usize, named_clusters: usize) -> bool {
        let mut applications = self.groups[group].applications.iter().map(|it| &self.applications[*it]);
        if named_clusters == 1 {
            return applications.all(|application| application.declared_by.is_none());
        }
        applications.all(Application::is_plain_file)
            && self.objects_of(group).all(|(object, _)| object.pod_spec().is_none())
    }

    fn objects_of(&self, group: usize) -> impl Iterator<Item = (&quotum_engine::Object, &Application)> {
        let applications = self.groups[group].applications.iter().map(|it| &self.applications[*it]);
        applications.flat_map(|application| {
            application
                .batches
                .iter()
                .flat_map(|batch| &self.manifests[*batch].loaded.items)
                .map(move |object| (object, application))
        })
    }

    fn namespaces_of(&self, group: usize) -> FxHashSet<Name> {
        let mut namespaces = FxHashSet::default();
        for (object, application) in self.objects_of(group) {
            match object.body {
                Body::Namespace => namespaces.insert(object.meta.name.clone()),
                Body::Node(_) | Body::PriorityClass(_) | Body::RuntimeClass(_) | Body::StorageClass(_) => {
                    namespaces.insert(CLASSES.into())
                }
                _ => namespaces.insert(Identity::of(object, &application.namespace).namespace),
            };
        }
        namespaces.remove("");
        namespaces
    }
}

/// In place of a namespace, for a group with a cluster quota, which may bear on any other group and they on it.
const ANY: &str = "*";
/// In place of a namespace, for a group with Nodes or classes, which any other group may need.
const CLASSES: &str = "+";

/// Moves each candidate that shares a namespace with the members to them, until there is none. Returns those that moved.
fn attract(members: &mut Vec<usize>, mut candidates: Vec<usize>, touched: &[FxHashSet<Name>]) -> Vec<usize> {
    let first_new = members.len();
    let mut namespaces: FxHashSet<&str> = [CLASSES].into_iter().collect();
    let mut learned = 0;
    while learned < members.len() {
        namespaces.extend(members[learned..].iter().flat_map(|group| &touched[*group]).map(Name::as_str));
        learned = members.len();
        let is_drawn = |group: &mut usize| {
            namespaces.contains(ANY)
                || touched[*group].iter().any(|name| name == ANY || namespaces.contains(name.as_str()))
        };
        members.extend(candidates.extract_if(.., is_drawn));
    }
    members[first_new..].to_vec()
}
