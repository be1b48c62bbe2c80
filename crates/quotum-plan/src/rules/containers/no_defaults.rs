//! The rule `no-defaults`.

use quotum_engine::{Cause, Limit, LimitRange, Requirements, Side, Standing, names};

use crate::limit_ranges::defaults as starter;
use crate::rules::context::Context;
use crate::rules::defaults::Defaults;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Fix, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "no-defaults",
    severity: Severity::Note,
    summary: "A quota makes values compulsory, and no LimitRange gives defaults",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r"
A quota on cpu or memory refuses every container that does not set that value. Everything in the
input does, but pods from `kubectl run`, from operators and from the hooks of charts often do not.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {limits.memory: 16Gi}
+---
+apiVersion: v1
+kind: LimitRange
+metadata: {name: containers}
+spec:
+  limits:
+    - type: Container
+      defaultRequest: {memory: 128Mi}
+      default: {memory: 512Mi}
```

**To mend it,** add a LimitRange with defaults. Turn it off if you want every author to choose their
values.
";

const EFFECT: &str = "a pod from `kubectl run`, an operator or a chart's hook is refused unless it sets them";

fn findings(context: &Context) -> Vec<Finding> {
    context.defaults().iter().filter_map(|defaults| finding(context, defaults)).collect()
}

fn finding(context: &Context, defaults: &Defaults) -> Option<Finding> {
    let namespace = defaults.namespace;
    let request = context.resting.evaluator().pod_request(&defaults.bare_pod);
    // Of a namespace that only a cluster quota's selector brings in, the LimitRanges may not have been given.
    let is_known = !context.scenario.objects_in(namespace).is_empty();
    if !is_known || request.unspecified.is_empty() || context.has_refused_missing_values(namespace) {
        return None;
    }
    let (mut first, mut keys) = (None, Vec::new());
    for quota in context.governing(namespace) {
        let standing = Standing { name: quota.account.name, spec: quota.spec, used: &quota.account.used };
        if let Err(Cause::MustSpecify { missing, .. }) = standing.check_specified(&request) {
            first.get_or_insert((quota, missing[0].0));
            keys.extend(missing.into_iter().map(|(key, _)| key));
        }
    }
    keys.sort_unstable();
    keys.dedup();
    let (quota, key) = first?;
    let message = format!(
        "{} needs every container in {} to set {}, and no LimitRange gives defaults",
        title(quota.object),
        context.scenario.namespace_name(namespace),
        list_of(&keys, 6)
    );
    let mut finding = Finding::new(Rule::NoDefaults, quota.place(key, "makes this value compulsory"), message);
    finding.fixes.extend(add_defaults(context, defaults, &keys));
    Some(finding.with_note(EFFECT))
}

fn add_defaults(context: &Context, defaults: &Defaults, keys: &[&str]) -> Option<Fix> {
    let namespace = defaults.namespace;
    // A pod outside the quota's scopes may do without these values, and would get them too.
    for (id, controller) in
        context.resting.controllers_in(namespace).filter(|(_, controller)| controller.has_containers())
    {
        let unspecified = &controller.blueprint.pod.request.unspecified;
        if !context.scenario.exists(id) && unspecified.iter().any(|(key, _)| keys.contains(key)) {
            return None;
        }
    }
    let mut values = defaults.bare_pod.containers[0].resources.clone();
    let mut resources = Vec::new();
    for (side, resource) in keys.iter().map(|key| names::split_key(key)) {
        if !values.requests.contains(resource) {
            values.requests.insert(resource, starter::starter(resource, Side::Requests)?);
        }
        if side == Side::Limits {
            let limit = starter::starter(resource, side)?.max(values.requests.amount(resource).clone());
            values.limits.insert(resource, limit);
        }
        if !resources.contains(&resource) {
            resources.push(resource);
        }
    }
    if !defaults.items.is_empty() {
        return defaults.set(&values, &resources);
    }
    if context.resting.books().room(namespace, &[starter::usage()]) == 0 {
        return None;
    }
    let Requirements { requests: default_request, limits: default } = values;
    let limit = Limit { r#type: Limit::CONTAINER.into(), default, default_request, ..Limit::default() };
    starter::fix(context.scenario, namespace, &LimitRange { limits: vec![limit] })
}
