//! Autoscalers that cannot scale, by their own account or for want of quota.

use quotum_engine::Body;
use quotum_engine::model::Condition;

use super::outlook::Outlook;
use super::subject::{Cluster, Subject};
use super::{Evidence, Headline, Problem, Question, State};
use crate::ObjectId;

/// Its target goes on running, so an inactive autoscaler blocks only when the question is about it.
pub(super) fn inactive<'a>(cluster: &Cluster<'a>, chosen: &[&Subject<'a>], question: &Question) -> Vec<Problem<'a>> {
    let is_subject = |id: &ObjectId| chosen.binary_search_by_key(id, |subject| subject.id).is_ok();
    let mut problems = Vec::new();
    for id in cluster.scenario.existing() {
        let object = &cluster.scenario[id];
        let Body::Autoscaler(autoscaler) = &object.body else { continue };
        let faults: Vec<_> = autoscaler.conditions.iter().filter(|it| is_fault(it)).map(Evidence::Autoscaler).collect();
        if faults.is_empty() {
            continue;
        }
        let state = match question {
            Question::About(named) if *named == id => State::Blocked,
            Question::Among(is_chosen) if is_chosen(object) => State::Warning,
            _ if cluster.scenario.scale_targets(id).iter().any(is_subject) => State::Warning,
            _ => continue,
        };
        problems.push(Problem { evidence: faults, ..Problem::new(state, Headline::AutoscalerInactive(object)) });
    }
    problems
}

/// `ScalingDisabled` only says that the target was scaled to zero.
fn is_fault(condition: &Condition) -> bool {
    matches!(condition.r#type.as_str(), "AbleToScale" | "ScalingActive")
        && condition.status == "False"
        && condition.reason != "ScalingDisabled"
}

/// How far a workload's autoscaler can take it. `desired` is set if it asks for more than that already.
pub(super) fn stall<'a>(outlook: &Outlook<'_, 'a>, workload: ObjectId) -> Option<Evidence<'a>> {
    let (id, body) = outlook.present.resting.autoscaler_of(workload)?;
    let fitting = outlook.present.verdict(workload).autoscale?.admitted;
    let desired = body.desired.filter(|desired| u64::from(*desired) > fitting);
    Some(Evidence::AutoscalerStalled { autoscaler: &outlook.cluster.scenario[id], fitting, desired, max: body.max })
}
