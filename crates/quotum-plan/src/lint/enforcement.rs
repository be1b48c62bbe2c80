//! Cluster quotas that nothing enforces.

use quotum_engine::FieldPath;

use super::Context;
use crate::survey::Notice;
use crate::{Finding, Place, Rule};

const COUNTED: &str = "it is checked all the same, against the objects that could be read and not against its status";

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.quotas().filter(|quota| quota.account.is_cluster_wide) {
        let stored =
            if context.scenario.exists(quota.id) { Some(quota.object) } else { context.scenario.stored(quota.id) };
        if let Some(notice) = stored.and_then(Notice::of_unenforced)
            && !quota.account.members.is_empty()
        {
            let place = Place::new(quota.id, FieldPath::ROOT, "refuses nothing");
            findings
                .push(Finding::new(Rule::NotEnforced, place, format!("{} {notice}", quota.title())).with_note(COUNTED));
        }
    }
    findings
}
