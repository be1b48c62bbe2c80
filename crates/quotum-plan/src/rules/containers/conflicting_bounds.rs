//! The rule `conflicting-bounds`.

use indexmap::IndexMap;
use quotum_engine::{Bound, Limit, Name};

use crate::cluster::NamespaceId;
use crate::limit_ranges::edit::{Item, RangeEdit};
use crate::rules::context::Context;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity, title};

pub const DEFINITION: Definition = Definition {
    id: "conflicting-bounds",
    severity: Severity::Warning,
    summary: "The `min` of one LimitRange is above the `max` of another",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r"
Every LimitRange of a namespace applies to everything in it. They are not classes to choose from,
so when the `min` of one is above the `max` of another, every pod or claim is refused.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: large}
 spec:
   limits:
-  - {type: Container, min: {memory: 512Mi}, max: {memory: 2Gi}}
----
-apiVersion: v1
-kind: LimitRange
-metadata: {name: small}
-spec:
-  limits:
-  - {type: Container, min: {memory: 32Mi}, max: {memory: 256Mi}}
+  - {type: Container, min: {memory: 32Mi}, max: {memory: 2Gi}}
```

**To mend it,** keep one LimitRange that spans both, or give all of them the same bounds and defaults.
";

fn findings(context: &Context) -> Vec<Finding> {
    let with_new_ranges = context.defaults().iter().filter(|defaults| defaults.has_input_range);
    with_new_ranges.filter_map(|defaults| finding(context, defaults.namespace)).collect()
}

/// A `min` that is above a `max`.
struct Conflict<'a> {
    resource: &'a Name,
    floor: Item<'a>,
    ceiling: Item<'a>,
}

/// For each type of item and each resource, the item with the tightest bound of this kind.
fn tightest<'a>(items: &[Item<'a>], bound: Bound) -> IndexMap<(&'a str, &'a Name), Item<'a>> {
    let mut tightest: IndexMap<(&str, &Name), Item> = IndexMap::new();
    for item in items {
        for (resource, value) in item.limit.bounds(bound).iter() {
            let known = tightest.entry((&item.limit.r#type, resource)).or_insert(*item);
            let other = known.limit.bounds(bound).amount(resource);
            let is_tighter = if bound == Bound::Min { value > other } else { value < other };
            if is_tighter {
                *known = *item;
            }
        }
    }
    tightest
}

fn conflicts<'a>(items: &[Item<'a>]) -> Vec<Conflict<'a>> {
    let (ceilings, mut conflicts) = (tightest(items, Bound::Max), Vec::new());
    for ((kind, resource), floor) in tightest(items, Bound::Min) {
        // A pod takes at least what one of its containers does.
        let enclosing = (kind == Limit::CONTAINER).then_some(Limit::POD);
        for ceiling in std::iter::once(kind).chain(enclosing).filter_map(|kind| ceilings.get(&(kind, resource))) {
            if floor.limit.min.amount(resource) > ceiling.limit.max.amount(resource) {
                conflicts.push(Conflict { resource, floor, ceiling: *ceiling });
            }
        }
    }
    conflicts
}

pub(super) fn finding(context: &Context, namespace: NamespaceId) -> Option<Finding> {
    let scenario = context.scenario;
    let conflicts = conflicts(&Item::all_in(context.resting, namespace));
    let &Conflict { resource, floor, ceiling } =
        conflicts.iter().find(|it| context.is_input(it.floor.id) || context.is_input(it.ceiling.id))?;
    let (min, max) = (floor.limit.min.amount(resource), ceiling.limit.max.amount(resource));
    let subject = if resource == "storage" { "claim" } else { "pod" };
    let message = format!(
        "no {subject} in {} can meet both {}, with a `min` of {min} {resource}, and {}, with a `max` of {max}",
        scenario.namespace_name(namespace),
        title(&scenario[floor.id]),
        title(&scenario[ceiling.id]),
    );
    let mut finding =
        Finding::new(Rule::ConflictingBounds, ceiling.place("max", resource, "is below the `min`"), message);
    finding.places.push(floor.place("min", resource, "is above the `max`"));
    let mut edit = RangeEdit::new(context.resting, namespace);
    for Conflict { resource, floor, ceiling } in &conflicts {
        // Both move, so that what either range was written for passes.
        let highest = floor.limit.max.get(resource).or(floor.limit.default.get(resource));
        edit.widen(*ceiling, Bound::Max, resource, highest.unwrap_or(floor.limit.min.amount(resource)));
        let lowest = ceiling.limit.min.get(resource).or(ceiling.limit.default_request.get(resource));
        edit.widen(*floor, Bound::Min, resource, lowest.unwrap_or(ceiling.limit.max.amount(resource)));
        edit.agree_on_defaults(resource);
    }
    let summary = edit.summary();
    finding.fixes.extend(edit.into_fix(summary));
    Some(finding.with_note("every LimitRange of a namespace applies to everything in it"))
}
