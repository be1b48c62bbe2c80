//! A finding of the plan, told as the answer to why pods are missing.

use quotum_engine::{Body, Cause, Name, Object, Overrun, Quantity};
use serde::Serialize;

use super::{Headcount, Problem, Remedy};
use crate::{Finding, ObjectId, Outcome, Rule, Scenario, Severity, title};

#[derive(Debug, Serialize)]
pub struct Layer<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shortage {
    pub resource: Name,
    pub requested: Quantity,
    pub used: Quantity,
    pub hard: Quantity,
    pub short_by: Quantity,
}

impl<'a> Layer<'a> {
    fn of(policy: &'a Object) -> Self {
        Layer { kind: policy.kind.trim_start_matches("Applied"), name: &policy.meta.name }
    }
}

impl Shortage {
    fn of(overrun: &Overrun) -> Self {
        let Overrun { key, requested, used, hard } = overrun.clone();
        Shortage { resource: key, short_by: &(&requested + &used) - &hard, requested, used, hard }
    }
}

/// What only slows a workload down, or needs every autoscaler at its maximum, is told of a named workload alone.
pub(super) fn explain<'a>(
    scenario: &'a Scenario,
    outcome: &Outcome,
    finding: &Finding,
    is_named: bool,
) -> Option<Problem<'a>> {
    let is_minor = matches!(finding.rule, Rule::RolloutSlowed | Rule::AutoscalersCompete);
    let denial = finding.denial.as_ref().filter(|_| is_named || !is_minor)?;
    let is_refused_now = finding.severity == Severity::Error;
    let mut problem = Problem {
        blocked: is_refused_now,
        summary: finding.message.clone(),
        workloads: finding.affected.iter().map(|id| Headcount::of(scenario, outcome, *id)).collect(),
        layer: denial.by.map(|id| Layer::of(&scenario[id])),
        message: finding.server_message.clone(),
        notes: finding.notes.clone(),
        remedies: finding.fixes.iter().filter_map(|fix| Remedy::of(scenario, fix)).collect(),
        backing_off: finding.affected.iter().filter(|_| is_refused_now).map(|id| &scenario[*id]).collect(),
        ..Problem::default()
    };
    if let Cause::Exceeded { overruns, .. } = &denial.refusal.cause {
        problem.shortages = overruns.iter().map(Shortage::of).collect();
    }
    if is_refused_now || finding.rule == Rule::AutoscalerStalls {
        finding.affected.iter().for_each(|id| add_autoscaler(&mut problem, outcome, *id));
    }
    Some(problem)
}

/// An autoscaler that already asks for more than fits is stalled now, and not only at its maximum.
fn add_autoscaler(problem: &mut Problem, outcome: &Outcome, id: ObjectId) {
    let Some(object) = outcome.simulation.records[id].autoscaler.map(|id| &outcome.scenario[id]) else { return };
    let (Body::Autoscaler(autoscaler), Some(at_most)) = (&object.body, outcome.verdict(id).autoscale) else { return };
    let asks = autoscaler.desired.filter(|desired| u64::from(*desired) > at_most.admitted);
    problem.blocked |= asks.is_some();
    if problem.blocked {
        let now = asks.map(|desired| format!("asks for {desired} pods and ")).unwrap_or_default();
        let (name, fitting) = (title(object), at_most.admitted);
        problem.notes.push(format!("{name} is stalled at {fitting}: it {now}may ask for up to {}", autoscaler.max));
    }
}
