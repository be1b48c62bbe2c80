//! The rule `leaves-quota`.

use quotum_engine::{FieldPath, Meta};

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "leaves-quota",
    severity: Severity::Warning,
    summary: "The input takes a namespace out of a cluster quota",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A cluster quota selects the namespace now, and will not with its new labels or annotations.
`quotum serve` refuses that change, unless whoever applies it may update the quota.

```diff
 # state.yaml
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
 apiVersion: v1
 kind: Namespace
 metadata: {name: shop, labels: {team: shop}}
```

```diff
 apiVersion: v1
 kind: Namespace
-metadata: {name: shop, labels: {team: store}}
+metadata: {name: shop, labels: {team: shop}}
```

**To mend it,** keep the label, or have the change applied by somebody who may update the quota.
"#;

const REFUSED: &str = "`quotum serve` allows that only to a user who may update the quota";

fn findings(context: &Context) -> Vec<Finding> {
    let (scenario, mut findings) = (context.scenario, Vec::new());
    for namespace in context.namespaces() {
        let Some(id) = scenario.namespace_object(namespace) else { continue };
        let (Some(stored), Some(applied)) = (scenario.stored(id), scenario.namespace_meta(namespace)) else { continue };
        if stored.meta.labels == applied.labels && stored.meta.annotations == applied.annotations {
            continue;
        }
        let left: Vec<Quota> =
            context.quotas().filter(|quota| selects(*quota, &stored.meta) && !selects(*quota, applied)).collect();
        if !left.is_empty() {
            let quotas = list_of(left.iter().map(|quota| title(quota.object)), 3);
            let place = Place::new(id, FieldPath::of("metadata"), "is no longer selected");
            let message = format!("{} leaves {quotas}", title(stored));
            findings.push(Finding::new(Rule::LeavesQuota, place, message).with_note(REFUSED));
        }
    }
    findings
}

fn selects(quota: Quota, namespace: &Meta) -> bool {
    let selector = quota.object.quota().and_then(|quota| quota.selector.as_ref());
    selector.is_some_and(|selector| selector.selects(&namespace.labels, &namespace.annotations))
}
