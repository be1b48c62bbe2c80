//! Gathering what each deployer applies to a cluster.

use quotum_engine::Object;
use quotum_gitops::{Application, BatchId, Cluster, Deployer};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::append;
use super::{Part, Repository, Revision};

impl Repository {
    pub(super) fn parts_of(&mut self, cluster: &Cluster) -> Vec<Part> {
        let applications = || cluster.applications.iter().map(|it| &self.current.applications[*it]);
        let mut seen = FxHashSet::default();
        let is_each_used_once = self.base.is_none()
            && self.current.clusters.len() == 1
            && applications().flat_map(|it| &it.batches).all(|batch| seen.insert(*batch));
        let mut moved: FxHashMap<BatchId, Vec<Object>> = FxHashMap::default();
        if is_each_used_once {
            moved.extend(seen.into_iter().map(|batch| (batch, self.batches.take_objects(batch))));
        }
        let objects = |batch| moved.remove(&batch).unwrap_or_else(|| self.batches[batch].loaded.items.clone());
        self.gather(&self.current, &cluster.applications, objects)
    }

    /// What the base deploys to a cluster of the working tree: the same applications, and those that are gone.
    ///
    /// A change may regroup applications, as when a second overlay makes the first an alternative.
    pub(super) fn base_parts_of(&self, cluster: &Cluster) -> Vec<Part> {
        let Some(base) = &self.base else { return Vec::new() };
        let members = cluster.applications.iter().map(|it| &self.current.applications[*it]);
        let here: FxHashMap<&str, &Application> = members.map(|it| (it.id.as_str(), it)).collect();
        let deployed = self.current.applications.iter().filter(|it| it.is_deployed());
        let anywhere: FxHashSet<&str> = deployed.map(|it| it.id.as_str()).collect();
        let id = |position: &usize| base.applications[*position].id.as_str();
        let is_read_here = |position: &&usize| here.get(id(position)).is_some_and(|it| it.is_read);
        let likeness = |earlier: &&Cluster| {
            (earlier.name == cluster.name, earlier.applications.iter().filter(is_read_here).count())
        };
        let is_only_one = base.clusters.len() == 1 && self.current.clusters.len() == 1;
        let likest = base.clusters.iter().max_by_key(likeness).filter(|it| likeness(it) > (false, 0) || is_only_one);
        let members_before = likest.map_or(&[][..], |it| &it.applications);
        let gone = members_before.iter().filter(|it| !anywhere.contains(id(it)));
        let kept = (0..base.applications.len()).filter(|position| {
            let earlier = &base.applications[*position];
            // An overlay that no longer renders has no rivals to show that it belongs elsewhere.
            let is_misplaced =
                earlier.is_read && !is_read_here(&position) && members_before.binary_search(position).is_err();
            earlier.is_deployed() && here.contains_key(id(position)) && !is_misplaced
        });
        let mut positions: Vec<usize> = kept.chain(gone.copied()).collect();
        positions.sort_unstable();
        self.gather(base, &positions, |batch| self.batches[batch].loaded.items.clone())
    }

    fn gather(
        &self,
        revision: &Revision,
        positions: &[usize],
        mut objects_of: impl FnMut(BatchId) -> Vec<Object>,
    ) -> Vec<Part> {
        let application = |position: &usize| &revision.applications[*position];
        let go_together = |a: &Application, b: &Application| a.is_plain_file() && b.is_plain_file() && a.home == b.home;
        let mut parts = Vec::new();
        for positions in positions.chunk_by(|a, b| go_together(application(a), application(b))) {
            let first = application(&positions[0]);
            let mut part = Part { applications: positions.to_vec(), ..Part::new(first.deployer, first.pruning) };
            for position in positions {
                let Application { batches, namespace, .. } = application(position);
                for batch in batches {
                    let mut objects = objects_of(*batch);
                    // The scenario gives the usual namespace itself, and knows better which kinds have none.
                    if *namespace != self.namespace {
                        for object in objects.iter_mut().filter(|object| object.meta.namespace.is_empty()) {
                            object.meta.namespace.clone_from(namespace);
                        }
                    }
                    append(&mut part.objects, objects);
                    part.origins.extend(self.batches[*batch].loaded.origins.iter().map(|origin| (*origin, *position)));
                }
            }
            part.deployer = part.deployer.judging_by(part.objects.iter());
            if part.deployer == Deployer::Argo {
                part.retain(|object| Deployer::Argo.applies(object));
            }
            if first.deployer == Deployer::Argo {
                self.keep_last_of_each(&mut part);
            }
            parts.push(part);
        }
        parts
    }

    /// Of an object that an Application's sources hold twice, Argo CD applies the last.
    fn keep_last_of_each(&self, part: &mut Part) {
        let mut later = FxHashSet::default();
        for position in (0..part.objects.len()).rev() {
            let object = &part.objects[position];
            if !object.meta.name.is_empty() && !later.insert(self.identity(object)) {
                part.objects.remove(position);
                part.origins.remove(position);
            }
        }
    }
}
