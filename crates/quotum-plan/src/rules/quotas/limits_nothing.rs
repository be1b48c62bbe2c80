//! The rule `limits-nothing`.

use quotum_engine::{Body, FieldPath, Limit};

use crate::rules::context::{Context, located};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity};

pub const DEFINITION: Definition = Definition {
    id: "limits-nothing",
    severity: Severity::Warning,
    summary: "A quota or LimitRange has no bound in it",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The policy has no amount in it, so everything fits. Most often a field is misspelt, or indented
under the wrong parent. A server drops such a field, or with strict validation refuses the object.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  limits: {pods: "10"}
+  hard: {pods: "10"}
```

**To mend it,** put a quota's amounts under `spec.hard`, a cluster quota's under `spec.quota.hard`,
and a LimitRange's under `min`, `max`, `default`, `defaultRequest` or `maxLimitRequestRatio`.
"#;

/// A policy with no bound in it is what a misspelt or misplaced field leaves.
fn findings(context: &Context) -> Vec<Finding> {
    let is_blank = |limit: &Limit| *limit == Limit { r#type: limit.r#type.clone(), ..Limit::default() };
    let mut findings = Vec::new();
    for id in context.written() {
        let object = &context.scenario[id];
        let expected = match &object.body {
            Body::Quota(quota) if quota.spec.hard.is_empty() => "`spec.hard`",
            Body::ClusterQuota(quota) if quota.spec.hard.is_empty() => "`spec.quota.hard`",
            Body::LimitRange(range) if range.limits.iter().all(is_blank) => {
                "`min`, `max`, `default`, `defaultRequest` or `maxLimitRequestRatio` in an item of `spec.limits`"
            }
            _ => continue,
        };
        let place = Place::new(id, FieldPath::of("spec"), "has no bound");
        let message = format!("{} limits nothing", located(object));
        let note = format!("amounts belong under {expected}; check the spelling and the indentation");
        findings.push(Finding::new(Rule::LimitsNothing, place, message).with_note(note));
    }
    findings
}
