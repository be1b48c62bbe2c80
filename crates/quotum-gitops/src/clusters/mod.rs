//! Which applications share a cluster, and so share quotas.

mod rivals;
mod sharing;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use self::rivals::Contest;
use crate::tree::paths;
use crate::{Application, Home, Manifests, NamedBy};

/// The name of the cluster that nothing names.
const DEFAULT: &str = "default";

/// Applications that are checked together.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub grouping: Grouping,
    /// Positions among the applications, in order. One that several clusters need is in each.
    pub applications: Vec<usize>,
}

/// Why a cluster's applications belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    Named(NamedBy),
    /// Others define this object too, such as `Deployment shop/web`.
    Alternative(String),
    /// Nothing says where they go.
    Rest,
}

/// The applications of one home.
struct Group<'a> {
    name: Option<(&'a str, NamedBy)>,
    folder: Option<&'a Path>,
    applications: Vec<usize>,
}

/// A cluster while groups are joining it.
struct Forming {
    grouping: Grouping,
    groups: Vec<usize>,
    /// The version that it has of each contested object.
    versions: FxHashMap<usize, usize>,
}

struct Sorter<'a> {
    applications: &'a [Application],
    manifests: &'a Manifests<'a>,
    groups: Vec<Group<'a>>,
    contests: Vec<Contest>,
    /// For each group, its contests and its side in each.
    sides: Vec<Vec<(usize, usize)>>,
    clusters: IndexMap<String, Forming>,
    /// The folder that holds all applications. Names above it say nothing of any one.
    top: PathBuf,
}

/// Where there are cluster quotas, through which any two namespaces could compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterQuotas {
    OnlyInManifests,
    MayExist,
}

/// Sorts applications into clusters. There is always at least one.
pub fn group_into_clusters(applications: &[Application], manifests: &Manifests, quotas: ClusterQuotas) -> Vec<Cluster> {
    let groups = groups_of(applications);
    let contests = if groups.len() > 1 { rivals::contests(&groups, applications, manifests) } else { Vec::new() };
    let mut sides = vec![Vec::new(); groups.len()];
    for (number, contest) in contests.iter().enumerate() {
        for (position, side) in contest.sides.iter().enumerate() {
            sides[side.group].push((number, position));
        }
    }
    let mut sorter = Sorter {
        applications,
        manifests,
        groups,
        contests,
        sides,
        clusters: IndexMap::new(),
        top: top_of(applications),
    };
    sorter.place_named();
    sorter.place_alternatives();
    let shared = sorter.place_by_path();
    sorter.place_shared(shared, quotas);

    let cluster = |(name, forming): (String, Forming)| {
        let mut applications: Vec<usize> =
            forming.groups.iter().flat_map(|it| &sorter.groups[*it].applications).copied().collect();
        applications.sort_unstable();
        Cluster { name, grouping: forming.grouping, applications }
    };
    sorter.clusters.into_iter().map(cluster).collect()
}

fn top_of(applications: &[Application]) -> PathBuf {
    let mut paths = applications.iter().map(|it| it.path.as_path()).filter(|path| path.is_absolute());
    let first = paths.next().unwrap_or(Path::new(""));
    paths.fold(first, |top, path| top.ancestors().find(|above| path.starts_with(above)).unwrap_or(top)).to_owned()
}

fn groups_of(applications: &[Application]) -> Vec<Group<'_>> {
    let mut groups: IndexMap<(Option<&str>, Option<&Path>), Group> = IndexMap::new();
    for (position, application) in applications.iter().enumerate().filter(|(_, it)| !it.is_dropped) {
        let (name, folder) = match &application.home {
            Home::Cluster(name, named_by) => (Some((name.as_str(), *named_by)), None),
            Home::Folder(folder) => (None, Some(folder.as_path())),
        };
        let group = groups.entry((name.map(|(name, _)| name), folder));
        group.or_insert_with(|| Group { name, folder, applications: Vec::new() }).applications.push(position);
    }
    groups.into_values().collect()
}

impl Sorter<'_> {
    /// Adds the group to the cluster of this name, unless that has another version of one of its objects.
    fn join(&mut self, group: usize, name: &str, grouping: &Grouping) -> bool {
        let versions =
            self.sides[group].iter().map(|&(contest, side)| (contest, self.contests[contest].sides[side].version));
        let fresh = || Forming { grouping: grouping.clone(), groups: Vec::new(), versions: FxHashMap::default() };
        let cluster = self.clusters.entry(name.into()).or_insert_with(fresh);
        if versions
            .clone()
            .any(|(contest, version)| cluster.versions.get(&contest).is_some_and(|known| *known != version))
        {
            return false;
        }
        cluster.versions.extend(versions);
        cluster.groups.push(group);
        true
    }

    fn place_named(&mut self) {
        for group in 0..self.groups.len() {
            if let Some((name, named_by)) = self.groups[group].name {
                self.join(group, name, &Grouping::Named(named_by));
            }
        }
    }

    /// Alternatives that differ from their rivals in the same way, such as each overlay named `staging`, go together.
    fn place_alternatives(&mut self) {
        let mut alternatives = Vec::new();
        for (group, sides) in self.sides.iter().enumerate() {
            let widest = sides.iter().rev().max_by_key(|(contest, _)| self.contests[*contest].sides.len());
            if let (Some(folder), Some(&(contest, side))) = (self.groups[group].folder, widest) {
                let Contest { title, sides } = &self.contests[contest];
                alternatives.push((group, folder, sides[side].label.clone(), Grouping::Alternative(title.clone())));
            }
        }
        // An application with fewer overlays has shorter labels: `staging` then joins `eu/staging`, if its path has that.
        alternatives.sort_by_key(|(_, _, label, _)| Reverse(label.matches('/').count()));
        for (group, folder, label, grouping) in alternatives {
            let longer = self.cluster_named_in(folder).filter(|name| name.contains(&label) || label.contains(name));
            let label = if label.is_empty() { DEFAULT.into() } else { label };
            let numbered = (2..).map(|number| format!("{} ({number})", paths::name(folder)));
            for name in longer.into_iter().chain([label, paths::name(folder)]).chain(numbered) {
                if self.join(group, &name, &grouping) {
                    break;
                }
            }
        }
    }

    /// The longest name of a cluster that is a part of this path.
    fn cluster_named_in(&self, folder: &Path) -> Option<String> {
        let path = format!("/{}/", folder.strip_prefix(&self.top).unwrap_or(folder).display());
        self.clusters.keys().filter(|name| path.contains(&format!("/{name}/"))).max_by_key(|name| name.len()).cloned()
    }

    /// A folder with a cluster's name in its path goes there. Returns the groups that are still left.
    fn place_by_path(&mut self) -> Vec<usize> {
        let mut shared = Vec::new();
        for group in 0..self.groups.len() {
            let Some(folder) = self.groups[group].folder else { continue };
            if !self.sides[group].is_empty() {
                continue;
            }
            match self.cluster_named_in(folder) {
                Some(name) => drop(self.join(group, &name, &Grouping::Rest)),
                None => shared.push(group),
            }
        }
        shared
    }
}
