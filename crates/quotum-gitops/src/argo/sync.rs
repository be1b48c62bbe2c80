//! The order of an Argo CD sync: by phase, then by wave, with pruning first in each wave.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Labels, Object};
use quotum_plan::{ObjectId, Schedule, Step};

use crate::{Delivery, Pruning};

const HOOK: &str = "argocd.argoproj.io/hook";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Those kinds in Argo CD's order of applying that can take quota from each other. Others come before or after them.
const KINDS: [&str; 14] = [
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "PersistentVolumeClaim",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Before,
    Main,
    After,
}

#[derive(Default)]
struct Wave<'a> {
    pruned: Vec<ObjectId>,
    applied: Vec<(ObjectId, &'a Object)>,
}

fn listed<'a>(annotations: &'a Labels, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    annotations.get(name).into_iter().flat_map(|list| list.split(',')).map(str::trim)
}

pub(crate) fn has_option(annotations: &Labels, option: &str) -> bool {
    listed(annotations, OPTIONS).any(|given| given == option)
}

/// Whether the object was written to be one of Argo CD's hooks.
pub(crate) fn is_own_hook(object: &Object) -> bool {
    object.meta.annotations.get(HOOK).is_some()
}

pub(crate) fn has_wave(object: &Object) -> bool {
    object.meta.annotations.get(WAVE).is_some()
}

/// Argo CD runs Helm's hooks too.
pub(crate) fn is_hook(object: &Object) -> bool {
    is_own_hook(object) || object.meta.annotations.get("helm.sh/hook").is_some_and(|events| events != "crd-install")
}

/// The phases of a successful sync in which the object is applied. Argo CD cannot tell an install from an upgrade.
fn phases(object: &Object) -> BTreeSet<Phase> {
    if !is_hook(object) {
        return [Phase::Main].into();
    }
    let events = listed(&object.meta.annotations, if is_own_hook(object) { HOOK } else { "helm.sh/hook" });
    let phase = |event| match event {
        "PreSync" | "pre-install" | "pre-upgrade" => Some(Phase::Before),
        "Sync" => Some(Phase::Main),
        "PostSync" | "post-install" | "post-upgrade" => Some(Phase::After),
        _ => None,
    };
    events.filter_map(phase).collect()
}

/// Whether a sync that succeeds applies the object at all.
pub(crate) fn applies(object: &Object) -> bool {
    !phases(object).is_empty()
}

pub(crate) fn is_deleted_after_sync(object: &Object) -> bool {
    let annotations = &object.meta.annotations;
    let mut policies = listed(annotations, "argocd.argoproj.io/hook-delete-policy")
        .chain(listed(annotations, "helm.sh/hook-delete-policy"));
    is_hook(object) && policies.any(|policy| matches!(policy, "HookSucceeded" | "hook-succeeded"))
}

fn wave_of(object: &Object) -> i64 {
    let number = |name| object.meta.annotations.get(name)?.trim().parse::<i32>().ok();
    number(WAVE).or_else(|| number("helm.sh/hook-weight")).unwrap_or(0).into()
}

fn waves<'a>(delivery: &Delivery<'a>) -> BTreeMap<(Phase, i64), Wave<'a>> {
    let mut waves: BTreeMap<_, Wave> = BTreeMap::new();
    for &(id, object) in &delivery.applied {
        for phase in phases(object) {
            waves.entry((phase, wave_of(object))).or_default().applied.push((id, object));
        }
    }
    // What was made last is pruned first: the waves of the pruned objects change places.
    let numbers: BTreeSet<i64> = delivery.pruned.iter().map(|(_, object)| wave_of(object)).collect();
    let mirrored: BTreeMap<i64, i64> = numbers.iter().copied().zip(numbers.iter().rev().copied()).collect();
    for &(id, object) in &delivery.pruned {
        let is_last = delivery.pruning == Pruning::Last || has_option(&object.meta.annotations, "PruneLast=true");
        let number = if is_last { i64::MAX } else { mirrored[&wave_of(object)] };
        waves.entry((Phase::Main, number)).or_default().pruned.push(id);
    }
    waves
}

pub(crate) fn schedule(delivery: &Delivery) -> Schedule {
    let waves = waves(delivery);
    let mut steps = Vec::new();
    let mut later_waves = waves.len();
    for mut wave in waves.into_values() {
        later_waves -= 1;
        let rank = |object: &Object| KINDS.iter().position(|kind| object.kind == *kind).unwrap_or(KINDS.len());
        wave.applied.sort_by_key(|(_, object)| (rank(object), object.meta.display_name()));
        steps.extend(wave.pruned.into_iter().map(Step::Delete));
        steps.extend(wave.applied.iter().map(|(id, _)| Step::Apply(*id)));
        if later_waves == 0 && !wave.applied.iter().any(|(_, object)| is_hook(object)) {
            continue;
        }
        // A hook or a Job is healthy only once it has ended, so it frees its pods for the others of its wave too.
        for (id, object) in wave.applied {
            if object.kind == "Job" || (object.pod().is_some() && is_hook(object)) {
                steps.push(Step::EndPods(id));
            }
        }
        steps.push(Step::AwaitHealth);
    }
    let deleted = delivery.applied.iter().filter(|(_, object)| is_deleted_after_sync(object));
    steps.extend(deleted.map(|(id, _)| Step::Delete(*id)));
    steps
}
