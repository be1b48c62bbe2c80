//! Quotas whose status, which is what the server enforces, has not caught up with their spec.

use quotum_engine::FieldPath;

use super::{Context, Quota};
use crate::{Finding, Place, Rule, list_of};

const CLEARED_BY: &str = "the quota controller in kube-controller-manager mends this within seconds; if it stays, see why \
                          that is not running";

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let governs_input = |quota: &Quota| {
        let mut objects = quota.account.members.iter().flat_map(|namespace| &scenario.namespaces[*namespace].objects);
        objects.any(|id| context.is_input(*id))
    };
    let is_stale = |quota: &Quota| {
        !quota.account.uncounted.is_empty() || quota.object.quota().is_some_and(|own| own.spec.hard != quota.spec.hard)
    };
    context.quotas().filter(is_stale).filter(governs_input).filter_map(finding).collect()
}

fn finding(quota: Quota) -> Option<Finding> {
    let (written, enforced) = (&quota.object.quota()?.spec.hard, &quota.spec.hard);
    let mut differences = Vec::new();
    for (key, hard) in enforced.iter().filter(|(key, hard)| written.get(key) != Some(hard)) {
        differences.push(match written.get(key) {
            Some(written) => format!("{key} at {hard} and not {written}"),
            None => format!("{key} at {hard} though the spec has dropped it"),
        });
    }
    differences.extend(written.names().filter(|key| !enforced.contains(key)).map(|key| format!("nothing for {key}")));
    let message = if enforced.is_empty() {
        format!("{} has an empty status, so it enforces nothing yet", quota.title())
    } else if differences.is_empty() {
        let keys = list_of(&quota.account.uncounted, 3);
        format!("{} lacks {keys} in `status.used`, so it refuses all that it would count there", quota.title())
    } else {
        format!("{} has a stale `status.hard`, and enforces {}", quota.title(), list_of(differences, 3))
    };
    let place = Place::new(quota.id, FieldPath::of("status"), "is what the server goes by");
    let mut finding = Finding::new(Rule::StaleStatus, place, message).with_note(CLEARED_BY);
    if written.iter().any(|(key, hard)| enforced.get(key).is_none_or(|enforced| enforced > hard)) {
        finding.left_out = Some(format!("the spec of {}", quota.title()));
    }
    Some(finding)
}
