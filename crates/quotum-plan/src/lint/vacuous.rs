//! Policies with no bound in them, which is what a misspelt or misplaced field leaves.

use quotum_engine::{Body, FieldPath, Limit};

use super::{Context, located};
use crate::{Finding, Place, Rule};

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let is_blank = |limit: &Limit| *limit == Limit { r#type: limit.r#type.clone(), ..Limit::default() };
    let finding = |id| {
        let object = &context.scenario[id];
        let expected = match &object.body {
            Body::Quota(quota) if quota.spec.hard.is_empty() => "`spec.hard`",
            Body::ClusterQuota(quota) if quota.spec.hard.is_empty() => "`spec.quota.hard`",
            Body::LimitRange(range) if range.limits.iter().all(is_blank) => {
                "`min`, `max`, `default`, `defaultRequest` or `maxLimitRequestRatio` in an item of `spec.limits`"
            }
            _ => return None,
        };
        let message = format!("{} limits nothing", located(object));
        let finding = Finding::new(Rule::LimitsNothing, Place::new(id, FieldPath::of("spec"), "has no bound"), message);
        Some(finding.with_note(format!("amounts belong under {expected}; check the spelling and the indentation")))
    };
    context.written().filter_map(finding).collect()
}
