//! The rule `default-devices`.

use quotum_engine::{Quantity, Side, names};

use crate::cluster::NamespaceId;
use crate::limit_ranges::edit::{Item, RangeEdit};
use crate::rules::context::{Context, located};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "default-devices",
    severity: Severity::Warning,
    summary: "A maximum on GPUs or huge pages hands them to every container",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A LimitRange without a `default` uses its `max` as one. For GPUs and huge pages that gives the
maximum to every container that asks for none, sidecars too. They use up the quota, or stay Pending.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       max: {nvidia.com/gpu: "2"}
+      default: {nvidia.com/gpu: "0"}
```

**To mend it,** set a default of zero.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for defaults in context.defaults() {
        for item in defaults.items.iter().filter(|item| context.is_input(item.id)) {
            for (resource, max) in item.limit.max.iter() {
                let is_default = item.limit.default.get(resource) == Some(max);
                if is_default && max.is_positive() && !names::may_overcommit(resource) {
                    findings.push(finding(context, defaults.namespace, *item, resource));
                }
            }
        }
    }
    findings
}

fn finding(context: &Context, namespace: NamespaceId, item: Item, resource: &str) -> Finding {
    let (range, max) = (located(&context.scenario[item.id]), item.limit.max.amount(resource));
    let message = format!("{range} hands {max} {resource} to every container that asks for none");
    let mut finding =
        Finding::new(Rule::DefaultDevices, item.place("max", resource, "is the default as well"), message);
    let mut edit = RangeEdit::new(context.resting, namespace);
    for side in Side::BOTH {
        edit.set_default(item, side, resource, &Quantity::ZERO);
    }
    finding.fixes.extend(edit.into_fix(format!("set `{resource}: 0` under `default` and `defaultRequest`")));
    finding
}
