//! The rule `quota-nearly-full`.

use crate::rules::context::Context;
use crate::rules::fullness::FullQuota;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "quota-nearly-full",
    severity: Severity::Note,
    summary: "More than 85% of a quota is in use",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
All fits, with little to spare for a debugging pod or one more replica. `nearly-full` under
`[thresholds]` sets the percentage. It is reported when the input changes the quota, or has objects
that the key counts, and not where a refusal by that quota is reported already.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "10"}
+  hard: {pods: "12"}
 ---
 apiVersion: apps/v1
 kind: StatefulSet
 metadata: {name: web}
 spec:
   replicas: 9
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** raise the quota, or lower requests that are far above real use. `quotum top` shows
those.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for full in FullQuota::all(context) {
        let quota = full.quota;
        let has_refused = quota.spec.hard.names().any(|key| context.has_refused(quota.id, key));
        if !has_refused && !full.is_overdrawn() {
            let keys = full.describe(full.keys.iter().copied());
            let message = format!("{} is above {}%: {keys}", quota.title(), full.threshold);
            findings.push(full.finding(Rule::QuotaNearlyFull, message));
        }
    }
    findings
}
