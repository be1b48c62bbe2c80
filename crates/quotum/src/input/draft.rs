//! The objects of one cluster, before they become a scenario.

use quotum_engine::Object;
use quotum_gitops::{Cluster, Delivery, Deployer, Identity, Pruning};
use quotum_manifest::{Loaded as LoadedText, Oddity, Origin, Skipped};
use quotum_plan::{Finding, ObjectId, Options, Scenario};
use rustc_hash::FxHashSet;

use super::{Files, Loaded, Repository, Revision, conflicts, files};

/// What one cluster has, and what is deployed to it.
pub struct Draft {
    pub cluster: Cluster,
    pub existing: Existing,
    pub parts: Vec<Part>,
    /// What the base deploys to it.
    pub base_parts: Vec<Part>,
}

/// What a cluster has already, from dumps or from the cluster itself.
#[derive(Clone, Default)]
pub struct Existing {
    pub objects: Vec<Object>,
    /// Of each object.
    pub origins: Vec<Option<Origin>>,
    pub options: Options,
    pub skipped: Vec<Skipped>,
    pub oddities: Vec<Oddity>,
    /// What the cluster withheld.
    pub gaps: Vec<Finding>,
    /// Set when the cluster may be asked what its webhooks do.
    pub dry_runner: Option<std::sync::Arc<crate::live::DryRunner>>,
}

/// What one deployer applies in one go: an application, or the plain files of a folder.
#[derive(Clone)]
pub struct Part {
    pub deployer: Deployer,
    pub pruning: Pruning,
    /// Their positions in the revision.
    pub applications: Vec<usize>,
    pub objects: Vec<Object>,
    /// Of each object, with the position of its application.
    pub origins: Vec<(Origin, usize)>,
    /// The existing objects that the deployer deletes.
    pub pruned: FxHashSet<Identity>,
}

impl Existing {
    pub(super) fn add(&mut self, objects: Vec<Object>, dump: &LoadedText<Object>) {
        append(&mut self.objects, objects);
        self.origins.extend(dump.origins.iter().copied().map(Some));
        self.skipped.extend(dump.skipped.iter().cloned());
        self.oddities.extend(dump.oddities.iter().cloned());
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Object) -> bool) {
        retain_both(&mut self.objects, &mut self.origins, is_kept);
    }
}

impl Part {
    pub fn new(deployer: Deployer, pruning: Pruning) -> Part {
        Part {
            deployer,
            pruning,
            applications: Vec::new(),
            objects: Vec::new(),
            origins: Vec::new(),
            pruned: FxHashSet::default(),
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Object) -> bool) {
        retain_both(&mut self.objects, &mut self.origins, is_kept);
    }
}

/// One file may hold a whole fleet, which is not worth copying.
pub(super) fn append(objects: &mut Vec<Object>, mut more: Vec<Object>) {
    if objects.is_empty() {
        *objects = more;
    } else {
        objects.append(&mut more);
    }
}

pub(super) fn retain_both<T>(objects: &mut Vec<Object>, beside: &mut Vec<T>, is_kept: impl Fn(&Object) -> bool) {
    let mut verdicts = objects.iter().map(&is_kept);
    beside.retain(|_| verdicts.next().unwrap_or(true));
    objects.retain(is_kept);
}

impl Repository {
    pub fn identity(&self, object: &Object) -> Identity {
        Identity::of(object, &self.namespace)
    }

    /// The scenario in which these parts of `revision` are applied to what exists.
    pub fn assemble(
        &self,
        mut existing: Existing,
        mut parts: Vec<Part>,
        revision: &Revision,
    ) -> anyhow::Result<Loaded> {
        self.forget_last_hooks(&mut existing, &parts);
        let mut files = Files {
            sources: self.sources.clone(),
            applications: vec![None; existing.origins.len()],
            origins: existing.origins,
            skipped: existing.skipped,
            oddities: existing.oddities,
            unknown_fields: self.unknown_fields.clone(),
            gaps: existing.gaps,
        };
        let mut input = Vec::new();
        for part in &mut parts {
            append(&mut input, std::mem::take(&mut part.objects));
            files.origins.extend(part.origins.iter().map(|(origin, _)| Some(*origin)));
            files.applications.extend(part.origins.iter().map(|(_, application)| Some(*application)));
        }
        let applications = || parts.iter().flat_map(|part| &part.applications).map(|it| &revision.applications[*it]);
        for batch in applications().flat_map(|application| &application.batches) {
            files.skipped.extend(self.batches[*batch].loaded.skipped.iter().cloned());
            files.oddities.extend(self.batches[*batch].loaded.oddities.iter().cloned());
        }
        files.name_left_out(applications());
        files.gaps.extend(files::unknown_release(existing.options.release));

        self.config.operators.declare(&mut existing.objects, &mut input, &self.namespace, &files)?;
        let first_input = existing.objects.len();
        let mut scenario = Scenario::new(existing.objects, input, &self.namespace).assuming(&self.config.installed.0);
        files.applications.resize(scenario.objects().len(), None);
        let mut failures: Vec<_> = applications().flat_map(|application| application.failures.clone()).collect();
        failures.extend(conflicts::failures(&scenario, &files, &revision.applications));
        let manifest = |id| files.origin(id).map(|origin| files.sources.value(origin));
        scenario.keep_patches(manifest);
        let options = Options {
            nodes: self.nodes,
            injectors: self.config.injectors(),
            settings: self.config.settings(),
            dry_runs: existing.dry_runner.map(|runner| runner.answers_for(&scenario, manifest)).unwrap_or_default(),
            schedules: quotum_gitops::schedules(&self.deliveries(&scenario, &parts, first_input)),
            ..existing.options
        };
        Ok(Loaded { scenario, options, files, failures })
    }

    /// Argo CD deletes what is left of a hook before it runs that hook again.
    fn forget_last_hooks(&self, existing: &mut Existing, parts: &[Part]) {
        let objects = parts.iter().filter(|part| part.deployer == Deployer::Argo).flat_map(|part| &part.objects);
        let hooks: FxHashSet<Identity> =
            objects.filter(|it| Deployer::Argo.runs_afresh(it)).map(|it| self.identity(it)).collect();
        if !hooks.is_empty() {
            existing.retain(|object| !hooks.contains(&self.identity(object)));
        }
    }

    fn deliveries<'a>(&self, scenario: &'a Scenario, parts: &[Part], first_input: usize) -> Vec<Delivery<'a>> {
        let mut next = first_input;
        let mut deliveries = Vec::new();
        for part in parts {
            let ids = next..next + part.origins.len();
            next = ids.end;
            let with_object = |id: ObjectId| (id, &scenario[id]);
            let mut pruned = Vec::new();
            if !part.pruned.is_empty() {
                pruned.extend(
                    scenario
                        .existing()
                        .filter(|id| part.pruned.contains(&self.identity(&scenario[*id])))
                        .map(with_object),
                );
            }
            deliveries.push(Delivery {
                deployer: part.deployer,
                pruning: part.pruning,
                applied: ids.map(ObjectId::at).map(with_object).collect(),
                pruned,
            });
        }
        deliveries
    }
}
