//! Which roots to follow first. One that another deploys has to be seen as that one renders it.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

/// A root that declares applications.
pub(super) struct Entrance {
    pub root: usize,
    pub path: PathBuf,
    /// The folders that its declarations probably deploy from.
    pub folders: Vec<PathBuf>,
}

/// The roots that no other one deploys. If they all deploy each other in rings, the one that leads to the most.
pub(super) fn first_of(entrances: &[Entrance]) -> Vec<usize> {
    let mut by_folder: FxHashMap<&Path, Vec<usize>> = FxHashMap::default();
    for (position, entrance) in entrances.iter().enumerate() {
        for folder in &entrance.folders {
            by_folder.entry(folder).or_default().push(position);
        }
    }
    let mut deployed: Vec<Vec<usize>> = vec![Vec::new(); entrances.len()];
    let mut outermost = Vec::new();
    for (position, entrance) in entrances.iter().enumerate() {
        let deployers = entrance.path.ancestors().filter_map(|folder| by_folder.get(folder)).flatten();
        let mut is_deployed = false;
        for &deployer in deployers.filter(|deployer| **deployer != position) {
            deployed[deployer].push(position);
            is_deployed = true;
        }
        if !is_deployed {
            outermost.push(entrance.root);
        }
    }
    if outermost.is_empty() {
        let widest = (0..entrances.len()).rev().max_by_key(|start| reach(*start, &deployed));
        outermost.extend(widest.map(|position| entrances[position].root));
    }
    outermost
}

fn reach(start: usize, deployed: &[Vec<usize>]) -> usize {
    let (mut reached, mut next) = (FxHashSet::default(), vec![start]);
    while let Some(position) = next.pop() {
        if reached.insert(position) {
            next.extend(&deployed[position]);
        }
    }
    reached.len()
}
