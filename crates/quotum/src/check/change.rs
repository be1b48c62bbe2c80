//! The scenario of a change: the base is what exists, and the working tree is applied to it.

use std::collections::BTreeMap;

use quotum_engine::{Body, Object};
use quotum_gitops::{Application, Deployer, Failure, Fate, HELM_RECORD_PREFIX, Identity, Pruning, fate_of};
use quotum_manifest::Origin;
use quotum_plan::{ObjectId, Outcome, Step, title};
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::KnownFindings;
use super::quota_changes::{self, Quotas};
use crate::input::{Draft, Existing, Loaded, Part, Repository, Revision};

/// What the working tree changes in one cluster.
#[derive(Default)]
pub(crate) struct Change {
    /// `None` if the change does not reach this cluster.
    pub(super) before: Option<Before>,
    pub removed: Vec<Removed>,
}

impl Change {
    pub fn reaches_cluster(&self) -> bool {
        self.before.is_some()
    }
}

/// What checking the base gave.
pub(super) struct Before {
    pub findings: KnownFindings,
    pub quotas: Quotas,
    pub failures: Vec<Failure>,
    /// Where the base has each object.
    pub origins: FxHashMap<Identity, Origin>,
}

/// An object that the base has and the working tree has not.
pub(crate) struct Removed {
    /// Such as `Deployment web in shop`.
    pub title: String,
    pub identity: Identity,
    pub removal: Removal,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Removal {
    Pruned,
    /// It was in a plain file or kustomization, and nothing says who applies that.
    TakenAsPruned,
    NotPruned,
}

/// What the base leaves in the cluster.
#[derive(Default)]
struct Remains {
    /// How many pods each workload got that did not get all.
    pods: FxHashMap<Identity, u64>,
    /// The Jobs that Argo CD saw to their end.
    ended: FxHashSet<Identity>,
}

pub(super) fn apply(repository: &Repository, base: &Revision, draft: Draft) -> anyhow::Result<(Loaded, Change)> {
    let Draft { mut existing, mut parts, base_parts, .. } = draft;
    let current = &repository.current;
    let earlier: FxHashMap<&str, &Application> =
        applications(&base_parts, base).map(|it| (it.id.as_str(), it)).collect();
    let is_same = |application: &Application| {
        earlier.get(application.id.as_str()).is_some_and(|before| {
            (&before.batches, &before.namespace, &before.left_out, &before.failures)
                == (&application.batches, &application.namespace, &application.left_out, &application.failures)
        })
    };
    if applications(&parts, current).all(is_same)
        && applications(&parts, current).count() == applications(&base_parts, base).count()
    {
        return Ok((repository.assemble(existing, parts, current)?, Change::default()));
    }

    let removed = plan_pruning(repository, base, &base_parts, &mut parts);
    let of_base = repository.assemble(existing.clone(), base_parts.clone(), base)?;
    let outcome = super::find_all(&of_base);
    let remains = add_what_remains(repository, &of_base, &outcome, &base_parts, &mut existing);
    // Policies take effect before anything is applied, and so do their removals.
    let pruned: FxHashSet<&Identity> =
        removed.iter().filter(|it| it.removal != Removal::NotPruned).map(|it| &it.identity).collect();
    existing.retain(|object| !(takes_effect_first(object) && pruned.contains(&repository.identity(object))));
    for source in pruned.iter().filter(|identity| identity.kind == "NamespaceDefaults") {
        existing
            .retain(|object| object.defaults_source() != Some(&source.name) || object.unedited_defaults().is_none());
    }

    let is_changed = |part: &Part| {
        !part.pruned.is_empty() || !part.applications.iter().all(|it| is_same(&current.applications[*it]))
    };
    for part in &mut parts {
        if is_changed(part) {
            part.retain(|object| runs_at_each_sync(object) || !remains.ended.contains(&repository.identity(object)));
            add_helm_revision(part, &existing, repository);
        } else {
            let deployer = part.deployer;
            part.retain(|object| {
                !deployer.runs_afresh(object) && !remains.ended.contains(&repository.identity(object))
            });
        }
    }
    // Controllers that were short of pods before wait longer with each refusal, so what is unchanged comes last.
    parts.sort_by_key(|part| !is_changed(part));

    let mut loaded = repository.assemble(existing, parts, current)?;
    let scenario = &loaded.scenario;
    if !remains.pods.is_empty() {
        let pods = |id: ObjectId| Some((id, *remains.pods.get(&repository.identity(&scenario[id]))?));
        loaded.options.existing_pods = scenario.existing().filter_map(pods).collect();
    }
    let differs = |id: &ObjectId| scenario.stored(*id).is_none_or(|stored| stored.body != scenario[*id].body);
    loaded.options.speaks_first_of = scenario.input().filter(differs).collect();

    let origins = of_base
        .scenario
        .input()
        .filter_map(|id| Some((repository.identity(&of_base.scenario[id]), of_base.files.origin(id)?)));
    let before = Before {
        findings: KnownFindings::of(&outcome),
        quotas: quota_changes::at_rest(&outcome),
        failures: of_base.failures.clone(),
        origins: origins.collect(),
    };
    Ok((loaded, Change { before: Some(before), removed }))
}

fn applications<'a>(parts: &'a [Part], revision: &'a Revision) -> impl Iterator<Item = &'a Application> {
    parts.iter().flat_map(|part| &part.applications).map(|position| &revision.applications[*position])
}

/// A hook runs at each sync. Any other Job that has ended stays so.
fn runs_at_each_sync(object: &Object) -> bool {
    Deployer::Argo.runs_afresh(object)
}

fn takes_effect_first(object: &Object) -> bool {
    object.quota().is_some()
        || matches!(
            object.body,
            Body::LimitRange(_)
                | Body::NamespaceDefaults(_)
                | Body::Autoscaler(_)
                | Body::PriorityClass(_)
                | Body::RuntimeClass(_)
                | Body::StorageClass(_)
        )
}

fn is_helm_record(object: &Object) -> bool {
    object.kind == "Secret" && object.meta.name.starts_with(HELM_RECORD_PREFIX)
}

/// Gives each object that the change removes to the part that prunes it, if any does.
fn plan_pruning(repository: &Repository, base: &Revision, base_parts: &[Part], parts: &mut Vec<Part>) -> Vec<Removed> {
    let current = &repository.current;
    let deployed = current.applications.iter().filter(|it| it.is_deployed());
    let by_id: BTreeMap<&str, &Application> = deployed.map(|it| (it.id.as_str(), it)).collect();
    let mut seen: FxHashSet<Identity> =
        parts.iter().flat_map(|part| &part.objects).map(|it| repository.identity(it)).collect();
    // Plain files, and applications that are gone as a whole, are pruned before all else.
    let mut first = Part::new(Deployer::Kubectl, Pruning::AsUsual);
    let mut removed = Vec::new();
    for base_part in base_parts {
        for (object, (_, position)) in base_part.objects.iter().zip(&base_part.origins) {
            let (identity, application) = (repository.identity(object), &base.applications[*position]);
            if base_part.deployer.runs_afresh(object) || !seen.insert(identity.clone()) {
                continue;
            }
            let removal = match fate_of(object, application, &base.applications, &by_id) {
                Fate::Unknown => continue,
                Fate::Orphaned => Removal::NotPruned,
                Fate::Pruned if application.deployer == Deployer::Kubectl => Removal::TakenAsPruned,
                Fate::Pruned => Removal::Pruned,
            };
            if removal != Removal::NotPruned {
                let is_own = |part: &&mut Part| {
                    part.applications.iter().any(|it| current.applications[*it].id == application.id)
                };
                let own = if removal == Removal::Pruned { parts.iter_mut().find(is_own) } else { None };
                own.unwrap_or(&mut first).pruned.insert(identity.clone());
            }
            let place =
                if identity.namespace.is_empty() { String::new() } else { format!(" in {}", identity.namespace) };
            removed.push(Removed { title: format!("{}{place}", title(object)), identity, removal });
        }
    }
    parts.insert(0, first);
    removed
}

/// Adds to `existing` what applying the base leaves. A dump knows better than the base, and a live cluster knows all.
fn add_what_remains(
    repository: &Repository,
    of_base: &Loaded,
    outcome: &Outcome,
    base_parts: &[Part],
    existing: &mut Existing,
) -> Remains {
    let mut remains = Remains::default();
    if repository.is_live {
        return remains;
    }
    let scenario = &of_base.scenario;
    for step in of_base.options.schedules.iter().flatten() {
        if let Step::EndPods(id) = step
            && outcome.verdict(*id).replicas.is_some_and(|pods| pods.refusal.is_none())
        {
            remains.ended.insert(repository.identity(&scenario[*id]));
        }
    }
    let mut passed_over: FxHashSet<Identity> = existing.objects.iter().map(|it| repository.identity(it)).collect();
    for part in base_parts {
        passed_over
            .extend(part.objects.iter().filter(|it| part.deployer.runs_afresh(it)).map(|it| repository.identity(it)));
    }
    // Of an object that the base holds twice, the last counts.
    let ids: Vec<ObjectId> = scenario.input().collect();
    let mut kept = Vec::new();
    for id in ids.into_iter().rev() {
        let (identity, verdict) = (repository.identity(&scenario[id]), outcome.verdict(id));
        let is_there =
            verdict.refusal.is_none() && !scenario[id].meta.name.is_empty() && !remains.ended.contains(&identity);
        if is_there && passed_over.insert(identity.clone()) {
            if let Some(pods) = verdict.replicas.filter(|pods| pods.admitted < pods.wanted) {
                remains.pods.insert(identity, pods.admitted);
            }
            kept.push(id);
        }
    }
    for id in kept.into_iter().rev() {
        existing.objects.push(scenario[id].clone());
        existing.origins.push(of_base.files.origin(id));
    }
    remains
}

/// The base has stored the revision that the working tree was rendered as, so an upgrade stores the next.
fn add_helm_revision(part: &mut Part, existing: &Existing, repository: &Repository) {
    for record in part.objects.iter_mut().filter(|object| is_helm_record(object)) {
        let identity = repository.identity(record);
        let is_stored =
            existing.objects.iter().any(|object| is_helm_record(object) && repository.identity(object) == identity);
        if let (true, Some((release, revision))) = (is_stored, identity.name.rsplit_once(".v")) {
            record.meta.name = format!("{release}.v{}", revision.parse::<u64>().unwrap_or(0) + 1).into();
        }
    }
}
