//! What operators, webhooks and other quota systems may do beyond what is counted. Each qualifies the verdict.

use quotum_engine::operators::quota_system;
use quotum_engine::{Body, FieldPath, Object, Usage};
use rustc_hash::FxHashSet;

use super::wording::title_beside;
use crate::cluster::operators::makes_pods;
use crate::rules::silencing::Groups;
use crate::simulation::RestingState;
use crate::simulation::controller::Controller;
use crate::simulation::injection::Answer;
use crate::{Finding, ObjectId, Place, Rule, count_of, list_of};

#[derive(PartialEq, Eq, Hash)]
enum Gap<'a> {
    /// With the reason, for an operator that is known.
    Pods {
        kind: &'a str,
        reason: Option<&'a str>,
    },
    Objects {
        resource: &'static str,
    },
    Injector {
        reason: &'a str,
    },
    QuotaSystem {
        system: &'static str,
    },
    DryRun {
        shown: DryRunShows,
        message: String,
    },
}

/// What a dry run that returned no pod says of the verdict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DryRunShows {
    /// Nothing speaks against what is known without it.
    Nothing,
    /// The pod has more than is known.
    More,
    /// The pod is refused for a reason that is not foreseen.
    Refusal,
}

impl Gap<'_> {
    fn rule(&self) -> Rule {
        match self {
            Gap::Pods { .. } | Gap::Objects { .. } | Gap::Injector { .. } => Rule::OperatorPods,
            Gap::QuotaSystem { .. } => Rule::OtherQuotaSystem,
            Gap::DryRun { shown: DryRunShows::Nothing, .. } => Rule::NoDryRun,
            Gap::DryRun { .. } => Rule::DryRunRefused,
        }
    }
}

pub fn findings(resting: &RestingState) -> Vec<Finding> {
    let scenario = resting.scenario();
    let mut owning_kinds = None;
    let mut gaps: Groups<Gap, ObjectId> = Groups::new(scenario);
    for id in scenario.input() {
        let (object, record) = (&scenario[id], resting.record(id));
        let mut found = Vec::new();
        found.extend(quota_system(object).map(|system| Gap::QuotaSystem { system }));
        if let Some(namespace) = scenario.namespace_of(id)
            && record.is_live
        {
            let is_custom =
                object.body == Body::Other && object.api_version.contains('.') && object.meta.document.is_none();
            let owns_pods = is_custom
                && owning_kinds
                    .get_or_insert_with(|| kinds_that_own_pods(resting))
                    .contains(&(object.group(), object.kind.as_str()));
            if owns_pods || makes_pods(object) {
                found.push(Gap::Pods { kind: &object.kind, reason: None });
            }
            if let Some(own) = scenario.operated.gaps.get(&id) {
                found.extend(own.unknown.iter().map(|it| Gap::Pods { kind: &object.kind, reason: Some(&it.0) }));
                let is_counted = |resource: &&str| resting.books().counts(namespace, &[Usage::of_counted(resource)]);
                found
                    .extend(own.uncounted.iter().copied().filter(is_counted).map(|resource| Gap::Objects { resource }));
            }
        }
        for controller in &record.controllers {
            found.extend(controller.blueprint.injected.unknown.iter().map(|reason| Gap::Injector { reason }));
            found.extend(of_dry_run(resting, id, controller));
        }
        for gap in found {
            let objects = gaps.of(gap.rule(), gap, id);
            if objects.last() != Some(&id) {
                objects.push(id);
            }
        }
    }
    gaps.into_groups().map(|(gap, objects)| finding(resting, &gap, objects)).collect()
}

/// The group and kind of whatever controls a pod or a workload in the cluster.
fn kinds_that_own_pods<'a>(resting: &RestingState<'a>) -> FxHashSet<(&'a str, &'a str)> {
    let scenario = resting.scenario();
    let with_pods = scenario.existing().map(|id| &scenario[id]).filter(|object| object.pod_spec().is_some());
    with_pods.filter_map(|object| object.meta.controller()).map(|owner| (owner.group(), owner.kind.as_str())).collect()
}

fn of_dry_run<'a>(resting: &RestingState, id: ObjectId, controller: &Controller) -> Option<Gap<'a>> {
    let message = match &**resting.options().dry_runs.get(&(id, controller.position))? {
        Answer::Admitted(_) => return None,
        Answer::Missing(reason) => return Some(Gap::DryRun { shown: DryRunShows::Nothing, message: reason.clone() }),
        // The name of the pod is made up, and would keep like refusals apart.
        Answer::Refused(message) => message.split_once("\" is ").map_or(&**message, |(_, reason)| reason),
    };
    let is_by_a_quota = message.contains("exceeded quota: ") || message.contains("failed quota: ");
    let shown = if resting.has_dry_run(id, controller) {
        DryRunShows::More
    } else if is_by_a_quota
        || controller.blueprint.pod.is_refused_before_quota()
        || resting.is_refused_today(id, controller)
    {
        DryRunShows::Nothing
    } else {
        DryRunShows::Refusal
    };
    Some(Gap::DryRun { shown, message: format!("the cluster answered: {message}") })
}

fn finding(resting: &RestingState, gap: &Gap, affected: Vec<ObjectId>) -> Finding {
    let first: &Object = &resting.scenario()[affected[0]];
    let names = list_of(affected.iter().map(|id| title_beside(&resting.scenario()[*id], first)), 3);
    let whose = |noun: &str| if affected.len() == 1 { names.clone() } else { count_of(affected.len(), noun) };
    let (label, message, advice, left_out) = match gap {
        Gap::Pods { kind, reason } => (
            "its operator makes pods",
            match reason {
                None => format!("the pods that an operator makes for {names} are not counted"),
                Some(reason) => format!("pods that an operator makes for {names} are not counted: {reason}"),
            },
            match reason {
                Some(reason) if reason.contains(" unknown") => {
                    "add that to the input, or pass it with `--state`".into()
                }
                _ => "declare them in quotum.toml".into(),
            },
            Some(format!(
                "{}pods of {}",
                if reason.is_some() { "some " } else { "the " },
                whose(&format!("{kind} object"))
            )),
        ),
        Gap::Objects { resource } => (
            "its operator makes more objects",
            format!("a quota counts {resource}, and those that an operator makes for {names} are not counted"),
            "leave room for them".into(),
            Some(format!("the {resource} of {}", whose("resource"))),
        ),
        Gap::Injector { reason } => (
            "asks for an injection",
            format!("a webhook may add more to the pods of {names}: {reason}"),
            "add that to the input, or pass `--live`".into(),
            Some(format!("what is injected into {}", whose("workload"))),
        ),
        Gap::QuotaSystem { system } => (
            "sets bounds of its own",
            format!("{system} are not judged, and the input has {names}"),
            "the ResourceQuotas and LimitRanges that such a system has made are judged with `--live` or `--state`"
                .into(),
            Some((*system).into()),
        ),
        Gap::DryRun { shown: DryRunShows::Nothing, message } => (
            "was not tried in the cluster",
            format!("no dry run shows what webhooks add to the pods of {names}, so only known ones are counted"),
            message.clone(),
            None,
        ),
        Gap::DryRun { shown, message } => (
            "has its pod refused in a dry run",
            if *shown == DryRunShows::More {
                format!("the refusal of a dry run shows only some of what webhooks add to the pods of {names}")
            } else {
                format!("the cluster refuses a dry run of the pods of {names}, for a reason that is not foreseen")
            },
            message.clone(),
            Some(format!("what webhooks do to {}", whose("workload"))),
        ),
    };
    let place = Place::new(affected[0], FieldPath::ROOT, label);
    Finding { affected, left_out, ..Finding::new(gap.rule(), place, message).with_note(advice) }
}
