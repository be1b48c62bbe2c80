//! The rule `unreachable-quota`.

use quotum_engine::Unreachable;

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Fix, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "unreachable-quota",
    severity: Severity::Warning,
    summary: "A quota can never be reached, because the one above it is smaller",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A namespace's quota, or a cluster quota over some of a team's namespaces, promises more than the
cluster quota above it allows all of them together. Its users plan with room that they will never get.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {team: shop}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "50"}
+  hard: {pods: "20"}
```

**To mend it,** lower the quota, or ask for a larger budget. Several quotas may add up to more than
the one above them: only a single one that is larger is reported.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.quotas() {
        let Some(namespace) = quota.account.members.first() else { continue };
        for above in context.governing(*namespace).filter(|above| is_above(*above, quota)) {
            let unreachable = quota.spec.unreachable_under(above.spec);
            if !unreachable.is_empty() && (context.changes(quota.id) || context.changes(above.id)) {
                findings.push(finding(quota, above, &unreachable));
            }
        }
    }
    findings
}

/// One cluster quota is above another only if that follows from their selectors, whichever namespaces there are today.
fn is_above(above: Quota, quota: Quota) -> bool {
    if !above.account.is_cluster_wide || above.account.is_on_trial || above.id == quota.id {
        return false;
    }
    match [above, quota].map(|it| it.object.quota().and_then(|quota| quota.selector.as_ref())) {
        [Some(wider), Some(narrower)] => wider.covers(narrower),
        _ => true,
    }
}

fn finding(quota: Quota, above: Quota, unreachable: &[Unreachable]) -> Finding {
    let (first, keys) = (unreachable[0], list_of(unreachable, 3));
    let message =
        format!("{} can never be reached, because {} allows less: {keys}", quota.title(), title(above.object));
    let mut finding = Finding::new(Rule::UnreachableQuota, quota.place(first.key, "is never reached"), message);
    finding.places.push(above.place(first.key_above, "binds first"));
    let lowered = list_of(unreachable.iter().map(|it| format!("`{}` to {}", it.key, it.most)), 6);
    let edits = unreachable.iter().map(|it| quota.set(it.key, it.most)).collect();
    finding.fixes.push(Fix { summary: format!("lower {lowered} in {}", title(quota.object)), edits });
    finding
}
