//! The rule `conflicting-defaults`.

use indexmap::IndexMap;
use quotum_engine::Side;

use super::conflicting_bounds;
use crate::limit_ranges::edit::Item;
use crate::rules::context::Context;
use crate::rules::defaults::Defaults;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "conflicting-defaults",
    severity: Severity::Warning,
    summary: "Several LimitRanges give different defaults",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r"
With several LimitRanges in a namespace, the server takes a default from whichever it meets first,
and the order varies from request to request. Replicas of one workload can get different values. A
range that has only `max` or `min` takes part, since those become its defaults.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: defaults}
 spec:
   limits:
     - type: Container
       default: {memory: 512Mi}
 ---
 apiVersion: v1
 kind: LimitRange
 metadata: {name: bounds}
 spec:
   limits:
     - type: Container
       max: {memory: 4Gi}
+      default: {memory: 512Mi}
```

**To mend it,** merge them into one LimitRange, or give all of them the same defaults.
";

/// Two items that give different defaults for one resource.
#[derive(Clone, Copy)]
struct Conflict<'a> {
    side: Side,
    older: Item<'a>,
    newer: Item<'a>,
}

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for defaults in context.defaults().iter().filter(|defaults| defaults.has_input_range) {
        // Where no pod can meet the bounds, no default helps.
        if let Some(finding) = finding(context, defaults)
            && conflicting_bounds::finding(context, defaults.namespace).is_none()
        {
            findings.push(finding);
        }
    }
    findings
}

/// By resource, the first conflict in which the input has a part.
fn conflicts<'a>(context: &Context, items: &[Item<'a>]) -> IndexMap<&'a str, Conflict<'a>> {
    let mut oldest: IndexMap<(Side, &str), Item> = IndexMap::new();
    let mut conflicts = IndexMap::new();
    for &newer in items {
        for side in [Side::Limits, Side::Requests] {
            for (resource, value) in newer.defaults(side).iter() {
                let older = *oldest.entry((side, resource)).or_insert(newer);
                let is_input = context.is_input(newer.id) || context.is_input(older.id);
                if is_input && older.defaults(side).amount(resource) != value {
                    conflicts.entry(resource.as_str()).or_insert(Conflict { side, older, newer });
                }
            }
        }
    }
    conflicts
}

pub(super) fn finding(context: &Context, defaults: &Defaults) -> Option<Finding> {
    let scenario = context.scenario;
    let conflicts = conflicts(context, &defaults.items);
    let (resource, &Conflict { side, older, newer }) = conflicts.first()?;
    let resources: Vec<&str> = conflicts.keys().copied().collect();
    let message = format!(
        "{} and {} in {} give different defaults for {}",
        title(&scenario[older.id]),
        title(&scenario[newer.id]),
        scenario.namespace_name(defaults.namespace),
        list_of(&resources, 3)
    );
    let mut finding = Finding::new(Rule::ConflictingDefaults, newer.place_of_default(side, resource), message);
    finding.places.push(older.place_of_default(side, resource));
    finding.fixes.extend(defaults.move_within_bounds(&resources));
    Some(finding.with_note("which one a pod gets varies from request to request; this check goes by the oldest"))
}
