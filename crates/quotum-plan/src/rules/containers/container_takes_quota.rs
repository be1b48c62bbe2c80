//! The rule `container-takes-quota`.

use quotum_engine::{Bound, Quantity, Side};

use crate::cluster::NamespaceId;
use crate::limit_ranges::edit::{Item, RangeEdit};
use crate::rules::context::{Context, Quota, located};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity, list_of, title, units};

pub const DEFINITION: Definition = Definition {
    id: "container-takes-quota",
    severity: Severity::Note,
    summary: "One container may take a whole quota",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r"
A LimitRange's `max` is there to keep one container from crowding out the rest. This one is as large
as a quota of the namespace, so it does not. `container-share` under `[thresholds]` sets the
percentage.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {limits.memory: 8Gi}
 ---
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       default: {memory: 512Mi}
-      max: {memory: 8Gi}
+      max: {memory: 2Gi}
```

**To mend it,** lower `max` to the largest container that you expect.
";

/// The lowest `max` of a resource in a namespace, and the lowest cap on it.
struct Ceilings<'a> {
    resource: &'static str,
    item: Item<'a>,
    max: &'a Quantity,
    quota: Quota<'a>,
    key: &'a str,
    hard: &'a Quantity,
}

fn findings(context: &Context) -> Vec<Finding> {
    context.read_namespaces().filter_map(|namespace| finding(context, namespace)).collect()
}

fn ceilings<'a>(
    context: &Context<'a>,
    namespace: NamespaceId,
    items: &[Item<'a>],
    resource: &'static str,
) -> Option<Ceilings<'a>> {
    let maxima = items.iter().filter_map(|item| Some((*item, item.limit.max.get(resource)?)));
    let (item, max) = maxima.min_by_key(|(_, max)| *max)?;
    let mut lowest: Option<Ceilings> = None;
    for quota in context.governing(namespace) {
        for (key, hard) in Side::BOTH.into_iter().filter_map(|side| quota.cap(side, resource)) {
            if lowest.as_ref().is_none_or(|lowest| hard < lowest.hard) {
                lowest = Some(Ceilings { resource, item, max, quota, key, hard });
            }
        }
    }
    lowest
}

fn finding(context: &Context, namespace: NamespaceId) -> Option<Finding> {
    let items = Item::for_containers(context.resting, namespace);
    let threshold = context.resting.options().settings.thresholds.container_share;
    let mut too_high = Vec::new();
    for resource in ["cpu", "memory"] {
        if let Some(found) = ceilings(context, namespace, &items, resource)
            && (context.is_input(found.item.id) || context.is_input(found.quota.id))
            && found.max.percent_of(found.hard).is_some_and(|percent| percent >= threshold)
        {
            too_high.push(found);
        }
    }
    let &Ceilings { resource, item, max, quota, key, hard } = too_high.first()?;
    let message = format!(
        "{} lets one container take {} of the {} in {}",
        located(&context.scenario[item.id]),
        if max >= hard { "all".into() } else { format!("{}%", max.percent_of(hard)?) },
        list_of(too_high.iter().map(|found| found.resource), 2),
        title(quota.object)
    );
    let place = item.place("max", resource, "for one container");
    let mut finding = Finding::new(Rule::ContainerTakesQuota, place, message);
    finding.places.push(quota.place(key, "for all of them"));
    let (mut edit, mut phrases) = (RangeEdit::new(context.resting, namespace), Vec::new());
    for Ceilings { resource, item, hard, .. } in too_high {
        let half_of_threshold = units::readable(resource, &hard.scaled(threshold, 200));
        edit.set_bound(item, Bound::Max, resource, &half_of_threshold);
        phrases.push(format!("`max.{resource}` to {half_of_threshold}"));
    }
    finding.fixes.extend(edit.into_fix(format!("lower {}", list_of(phrases, 2))));
    Some(finding)
}
