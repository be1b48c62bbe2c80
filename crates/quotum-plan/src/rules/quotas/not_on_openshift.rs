//! The rule `not-on-openshift`.

use quotum_engine::{Body, FieldPath, Meta, Object};

use crate::rules::context::Context;
use crate::rules::silencing::Groups;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "not-on-openshift",
    severity: Severity::Note,
    summary: "The input uses what only `quotum serve` has, and OpenShift has not",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
`quotum serve` adds three things to OpenShift's API, and `check` predicts as if it were installed.
OpenShift refuses the scopes `NodeLabel` and `Toleration`, has no kind NamespaceDefaults, and enforces
a quota that is meant to be on trial. When `--live` finds that the cluster is OpenShift, the first two
are errors and the third is a warning.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata:
   name: shop
-  annotations: {quotum.internal/mode: warn}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {team: shop}}
```

**To mend it,** keep these out of what goes to OpenShift. If nothing does, turn the rule off in
`quotum.toml`.
"#;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Addition {
    PoolScope,
    Defaults,
    Trial,
}

fn additions_in(object: &Object) -> Vec<Addition> {
    match &object.body {
        Body::NamespaceDefaults(_) => vec![Addition::Defaults],
        Body::ClusterQuota(quota) => {
            let pool = quota.spec.is_for_a_pool().then_some(Addition::PoolScope);
            pool.into_iter().chain(object.is_on_trial().then_some(Addition::Trial)).collect()
        }
        _ => Vec::new(),
    }
}

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut groups = Groups::new(scenario);
    for id in scenario.input() {
        for addition in additions_in(&scenario[id]) {
            groups.of(Rule::NotOnOpenshift, addition, id).push(id);
        }
    }
    let mut findings = Vec::new();
    for (addition, affected) in groups.into_groups() {
        let names = list_of(affected.iter().map(|id| title(&scenario[*id])), 3);
        let (path, message, on_openshift) = match addition {
            Addition::PoolScope => (
                FieldPath::of("spec.quota.scopeSelector"),
                format!("OpenShift refuses {names}: it has no scope for a node pool"),
                Severity::Error,
            ),
            Addition::Defaults => {
                (FieldPath::of("kind"), format!("OpenShift refuses {names}: it has no such kind"), Severity::Error)
            }
            Addition::Trial => (
                FieldPath::of("metadata.annotations").key(Meta::MODE_ANNOTATION),
                format!("OpenShift enforces {names}: it has no trials"),
                Severity::Warning,
            ),
        };
        let mut finding =
            Finding::new(Rule::NotOnOpenshift, Place::new(affected[0], path, "needs `quotum serve`"), message);
        if context.resting.options().is_openshift {
            finding = Finding { severity: on_openshift, ..finding.with_note("this cluster is OpenShift") };
        }
        findings.push(Finding { affected, ..finding });
    }
    findings
}
