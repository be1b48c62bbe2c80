//! The objects whose history piles up under a quota that counts it.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use quotum_engine::model::Strategy;
use quotum_engine::{Object, Quantity, QuotaSpec, Usage};
use rayon::prelude::*;

use super::PodSetId;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::Simulation;
use crate::simulation::books::Books;
use crate::simulation::controller::{Controller, ObjectTemplate};
use crate::simulation::history::{History, Limits};
use crate::simulation::lots::{self, Bundle, Lots};

/// On the newest Secret of a Helm release, its `--history-max` where that is not the default.
const HISTORY_MAX_ANNOTATION: &str = "quotum/history-max";
const DEFAULT_HISTORY_MAX: u64 = 10;

static RELEASE_SECRET: LazyLock<ObjectTemplate> = LazyLock::new(|| ObjectTemplate::counted("Secret", "secrets"));

/// A workload or a Helm release, with the old objects that it has and those that are still to come.
pub struct Keeper {
    /// The workload's pod set, or the release's newest Secret.
    pub id: PodSetId,
    pub namespace: NamespaceId,
    /// What it makes for each update or firing.
    pub part: &'static ObjectTemplate,
    pub present: Lots,
    pub growth: Lots,
    /// After how many updates or firings its history is full.
    pub steps: u64,
    /// Whether the growth ends with the object for one more update, since no other event makes that.
    pub includes_update: bool,
}

impl Keeper {
    /// How much of a quota's key its history takes beyond today's, after so many updates or firings.
    pub fn growth_after(&self, steps: u64, spec: &QuotaSpec, key: &str) -> Quantity {
        lots::held(spec, key, self.growth.iter()).scaled(steps.min(self.steps), self.steps.max(1))
    }

    /// How much of a quota's key its history takes when it is full.
    pub fn at_most(&self, spec: &QuotaSpec, key: &str) -> Quantity {
        lots::held(spec, key, self.present.iter().chain(self.growth.iter()))
    }
}

/// A finished pod is only counted, and keeps the claims of its ephemeral volumes until it is deleted.
fn finished_pod(controller: &Controller) -> Bundle {
    let mut pod = controller.blueprint.pod.request.usage.clone();
    pod.amounts.retain(|key, _| key == "count/pods");
    let is_claim = |usage: &&Usage| usage.amounts.contains("persistentvolumeclaims");
    std::iter::once(pod).chain(controller.blueprint.bundle.iter().filter(is_claim).cloned()).collect()
}

/// What a workload keeps once its history is full under these limits.
pub fn kept_under(controller: &Controller, limits: Limits) -> Option<Lots> {
    let history = History::under(controller.set?, limits)?;
    let mut lots = Lots::default();
    lots.add(controller.blueprint.revision?.bundle(), history.kept + u64::from(includes_update(controller)));
    if history.finished_pods > 0 {
        lots.add(&finished_pod(controller), history.finished_pods);
    }
    Some(lots)
}

/// Under `OnDelete` an update makes a revision, but there is no rollout to try.
fn includes_update(controller: &Controller) -> bool {
    controller.strategy == Strategy::Never && !controller.is_scheduled()
}

fn of_workload(simulation: &Simulation, id: ObjectId, controller: &Controller) -> Option<Keeper> {
    let (set, part, books) = (controller.set?, controller.blueprint.revision?, &simulation.books);
    let pod = if controller.is_scheduled() { finished_pod(controller) } else { Arc::default() };
    if set.is_suspended()
        || !(books.counts(controller.namespace, part.bundle()) || books.counts(controller.namespace, &pod))
    {
        return None;
    }
    let history = History::under(set, Limits::of(set)?)?;
    let (mut objects, mut pods) = (controller.revisions.count(), 0);
    for job in simulation.jobs_of(id).filter(|job| simulation.scenario[*job].job_outcome().is_some()) {
        objects += 1;
        pods += simulation.records[job].dependents.count();
    }
    let includes_update = includes_update(controller);
    let steps = (history.kept + u64::from(includes_update)).saturating_sub(objects);
    let (mut present, mut growth) = (Lots::default(), Lots::default());
    present.add(part.bundle(), objects);
    present.add(&pod, pods);
    growth.add(part.bundle(), steps);
    growth.add(&pod, history.finished_pods.saturating_sub(pods));
    let steps = steps.max(u64::from(growth.count() > 0));
    Some(Keeper {
        id: PodSetId::of(id, controller),
        namespace: controller.namespace,
        part,
        present,
        growth,
        steps,
        includes_update,
    })
}

/// Splits the name of Helm's Secret into that of the release and the revision.
fn release_of(secret: &Object) -> Option<(&str, u64)> {
    let (release, revision) = secret.meta.name.strip_prefix("sh.helm.release.v1.")?.rsplit_once(".v")?;
    (secret.kind == "Secret").then_some((release, revision.parse().ok()?))
}

fn of_releases(simulation: &Simulation, namespace: NamespaceId) -> Vec<Keeper> {
    let scenario = simulation.scenario;
    let mut releases: IndexMap<&str, Vec<(u64, ObjectId)>> = IndexMap::new();
    for &id in scenario.objects_in(namespace) {
        if let Some((release, revision)) = release_of(&scenario[id])
            && simulation.records[id].is_live
        {
            releases.entry(release).or_default().push((revision, id));
        }
    }
    let keeper = |revisions: &Vec<(u64, ObjectId)>| {
        let (&(newest, object), count) = (revisions.iter().max()?, revisions.len() as u64);
        let stated = scenario[object].meta.annotations.get(HISTORY_MAX_ANNOTATION).and_then(|most| most.parse().ok());
        // A release that lacks some of its revisions has reached its maximum, whatever that is.
        let most = stated.unwrap_or(if newest > count { count } else { DEFAULT_HISTORY_MAX });
        let steps = most.saturating_sub(count);
        let (mut present, mut growth) = (Lots::default(), Lots::default());
        present.add(RELEASE_SECRET.bundle(), count);
        growth.add(RELEASE_SECRET.bundle(), steps);
        let id = PodSetId { object, position: 0 };
        Some(Keeper { id, namespace, part: &RELEASE_SECRET, present, growth, steps, includes_update: true })
    };
    releases.values().filter_map(keeper).collect()
}

/// Those whose history some quota counts.
pub(in crate::simulation) fn all(simulation: &Simulation) -> Vec<Keeper> {
    let controllers: Vec<_> = simulation.controllers().collect();
    let keeper = |(id, controller)| of_workload(simulation, id, controller);
    let mut keepers: Vec<Keeper> = if simulation.scenario.is_large() {
        controllers.into_par_iter().filter_map(keeper).collect()
    } else {
        controllers.into_iter().filter_map(keeper).collect()
    };
    for namespace in simulation.scenario.namespace_ids() {
        if simulation.books.counts(namespace, RELEASE_SECRET.bundle()) {
            keepers.extend(of_releases(simulation, namespace));
        }
    }
    keepers
}

/// The books once every history is full, whether or not the quotas have room for that.
pub fn with_full_history<'a>(books: &Books<'a>, keepers: &[Keeper]) -> Books<'a> {
    let mut books = books.clone();
    for keeper in keepers {
        for lot in keeper.growth.iter() {
            books.charge(keeper.namespace, &lot.bundle, lot.count);
        }
    }
    books
}
