//! Sized quotas that the nodes cannot hold.

use quotum_engine::{FieldPath, Side, names};

use super::{SizedQuota, Stage};
use crate::simulation::RestingState;
use crate::survey::promises;
use crate::{Finding, Place, Rule, Severity, count_of, list_of, units};

/// A warning when the pods request more than there is, and a note when only the headroom does.
pub fn finding(resting: &RestingState, quota: &SizedQuota, adds_defaults: bool) -> Option<Finding> {
    let namespace = quota.namespace.as_ref()?;
    let allocatable = promises::allocatable(resting.nodes().iter().map(|id| &resting.scenario()[*id]));
    let (mut needed, mut promised) = (Vec::new(), Vec::new());
    for line in &quota.lines {
        let (Side::Requests, resource) = names::split_key(&line.key) else { continue };
        let Some(available) = allocatable.get(resource) else { continue };
        let available = units::exact(resource, available);
        if line.need > available {
            needed.push(format!("{} of {resource} where there is {available}", line.need));
        } else if line.suggested > available && line.in_place.as_ref() != Some(&line.suggested) {
            promised.push(format!("{} of {resource} where there is {available}", line.suggested));
        }
    }
    let nodes = count_of(resting.nodes().len(), "node");
    let defaults = if adds_defaults { "with the defaults that are added, " } else { "" };
    let (severity, message) = if !needed.is_empty() {
        let needed = list_of(needed, 3);
        (
            Severity::Warning,
            format!("{defaults}pods in {namespace} will not be schedulable on {nodes}: they request {needed}"),
        )
    } else if !promised.is_empty() {
        let promised = list_of(promised, 3);
        (Severity::Note, format!("{defaults}the quota for {namespace} is more than fits on {nodes}: {promised}"))
    } else {
        return None;
    };
    let at_rest = quota.terms.iter().filter(|term| term.stage == Stage::AtRest);
    let largest = at_rest.max_by_key(|term| term.amounts.amount("requests.cpu")).or(quota.terms.first())?;
    let finding =
        Finding::new(Rule::QuotasExceedNodes, Place::new(largest.object, FieldPath::ROOT, "requests most"), message);
    let note = if adds_defaults {
        "pods without requests fit on any node, so set smaller values on the containers or in the LimitRange first"
    } else {
        "a quota reserves nothing: pods that it admits stay Pending once the nodes are full"
    };
    Some(Finding { severity, ..finding.with_note(note) })
}
