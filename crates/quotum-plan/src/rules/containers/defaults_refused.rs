//! The rule `defaults-refused`.

use indexmap::IndexSet;
use quotum_engine::{Cause, Violation};

use super::{conflicting_bounds, conflicting_defaults};
use crate::limit_ranges::edit::{Item, RangeEdit, widened};
use crate::rules::context::{Context, located};
use crate::rules::defaults::Defaults;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "defaults-refused",
    severity: Severity::Warning,
    summary: "A LimitRange's defaults break a bound or a ratio",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The server checks a LimitRange's defaults against its `min` and `max`, but not against its
`maxLimitRequestRatio`, its bounds for a whole pod, or another range. It then hands out values that
it refuses, to each container that relies on them.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       default: {cpu: 500m}
-      defaultRequest: {cpu: 100m}
+      defaultRequest: {cpu: 250m}
       maxLimitRequestRatio: {cpu: "2"}
```

**To mend it,** move the defaults within the bound, or widen it.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for defaults in context.defaults().iter().filter(|defaults| defaults.has_input_range) {
        // A conflict between LimitRanges is the cause, and this only its effect.
        if let Some(finding) = finding(context, defaults)
            && conflicting_bounds::finding(context, defaults.namespace).is_none()
            && conflicting_defaults::finding(context, defaults).is_none()
        {
            findings.push(finding);
        }
    }
    findings
}

fn finding(context: &Context, defaults: &Defaults) -> Option<Finding> {
    let Some(Cause::OutOfBounds { range, violations }) = &defaults.refusal else { return None };
    let ranges = context.resting.limit_ranges(defaults.namespace);
    let position = ranges.named.iter().position(|(name, _)| name == range)?;
    let (id, limits) = (ranges.objects[position]?, &ranges.named[position].1.limits);
    let item_of = |violation: &Violation| Item { id, position, index: violation.item, limit: &limits[violation.item] };
    // A bound that a pod breaks by having no value at all asks for one, and says nothing about the defaults.
    let broken: Vec<&Violation> = violations.iter().filter(|violation| violation.found().is_some()).collect();
    if broken.iter().any(|violation| context.has_refused(id, &violation.resource)) {
        return None;
    }
    let first = *broken.first()?;
    let defaulting = *defaults.items.iter().find(|item| item.defaults(first.side).contains(&first.resource))?;
    let bounding = title(&context.scenario[id]);
    let whose = if defaulting.id == id { "its own".into() } else { format!("{bounding}'s") };
    let message = format!(
        "the defaults of {} break {whose} `{}`, so a container that relies on them is refused",
        located(&context.scenario[defaulting.id]),
        first.bound.field()
    );
    let place = defaulting.place_of_default(first.side, &first.resource);
    let mut finding = Finding::new(Rule::DefaultsRefused, place, message);
    finding.places.push(item_of(first).place(first.bound.field(), &first.resource, "refuses it"));
    finding.notes.extend(broken.iter().map(ToString::to_string));

    let resources: IndexSet<&str> = broken.iter().map(|violation| violation.resource.as_str()).collect();
    finding.fixes.extend(defaults.move_within_bounds(&Vec::from_iter(resources)));
    let (mut edit, mut phrases) = (RangeEdit::new(context.resting, defaults.namespace), Vec::new());
    for violation in broken {
        if let Some(wider) = widened(violation) {
            edit.set_bound(item_of(violation), violation.bound, &violation.resource, &wider);
            phrases.push(format!("`{}.{}: {wider}`", violation.bound.field(), violation.resource));
        }
    }
    finding.fixes.extend(edit.into_fix(format!("set {} in {bounding}", list_of(phrases, 6))));
    Some(finding)
}
