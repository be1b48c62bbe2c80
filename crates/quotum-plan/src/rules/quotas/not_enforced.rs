//! The rule `not-enforced`.

use quotum_engine::FieldPath;
use quotum_engine::namespace_defaults::NamespaceDefaults;

use crate::rules::context::Context;
use crate::rules::{Check, Definition, Rule};
use crate::survey::Notice;
use crate::{Finding, Place, Severity, title};

pub const DEFINITION: Definition = Definition {
    id: "not-enforced",
    severity: Severity::Warning,
    summary: "A cluster quota or a NamespaceDefaults has no enforcer, or one that only warns",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
Nothing refuses what exceeds a cluster quota: `quotum serve` is not installed, is not running, or only
warns. Its status may be frozen, so `check --live` counts the objects that it may read instead.
Or a NamespaceDefaults makes nothing, because `serve` is gone or may not write the objects.

```diff
 # state.yaml
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: team}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {services: "4"}}
 status:
   conditions:
-  - {type: Enforced, status: "False", reason: WarnMode}
+  - {type: Enforced, status: "True", reason: Enforcing}
```

```diff
 apiVersion: v1
 kind: Namespace
 metadata: {name: shop, labels: {team: shop}}
```

**To mend it,** install `quotum serve` in enforce mode, or see why it is not running.
"#;

const COUNTED: &str = "it is checked all the same, against the objects that could be read and not against its status";

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut findings = Vec::new();
    for quota in context.quotas() {
        if !quota.account.is_cluster_wide || quota.account.members.is_empty() {
            continue;
        }
        let stored = if scenario.exists(quota.id) { Some(quota.object) } else { scenario.stored(quota.id) };
        // A trial is meant, and has a rule of its own.
        if let Some(notice) = stored.and_then(Notice::of_unenforced).filter(|it| !matches!(it, Notice::OnTrial(_))) {
            let place = Place::new(quota.id, FieldPath::ROOT, "refuses nothing");
            let message = format!("{} {notice}", quota.title());
            findings.push(Finding::new(Rule::NotEnforced, place, message).with_note(COUNTED));
        }
    }
    for id in scenario.existing() {
        if let Some(condition) = scenario[id].namespace_defaults().and_then(NamespaceDefaults::makes_nothing) {
            let message = format!("{} makes nothing: {}", title(&scenario[id]), condition.message);
            findings.push(Finding::new(Rule::NotEnforced, Place::new(id, FieldPath::ROOT, "is not applied"), message));
        }
    }
    findings
}
