//! The rule `uncapped-limits`.

use quotum_engine::{Quantity, Side, Usage};

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Fix, Severity, list_of, units};

pub const DEFINITION: Definition = Definition {
    id: "uncapped-limits",
    severity: Severity::Note,
    summary: "A quota caps requests, but not limits",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r"
Requests decide where pods are placed, and limits how much they may use. With only requests capped,
a namespace can ask for little and burst into the memory that its neighbours count on. A cap on
`limits.memory` alone is a common choice, and is not reported.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       default: {memory: 256Mi}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {requests.memory: 8Gi}
+  hard: {requests.memory: 8Gi, limits.memory: 16Gi}
```

**To mend it,** add `limits.memory`, and `limits.cpu` if you like. Each makes its limit compulsory,
so give it a default.
";

const RESOURCES: [&str; 2] = ["cpu", "memory"];

/// A cap on the requests of a resource whose limits have none.
struct RequestCap<'a> {
    resource: &'static str,
    key: &'a str,
    hard: &'a Quantity,
}

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.input_quotas().filter(|quota| quota.account.is_cluster_wide) {
        findings.extend(finding(context, quota, &[quota]));
    }
    let caps_requests = |quota: &Quota| RESOURCES.iter().any(|resource| quota.cap(Side::Requests, resource).is_some());
    for namespace in context.read_namespaces() {
        if let Some(quota) = context.own_quotas(namespace).find(|own| context.is_input(own.id) && caps_requests(own)) {
            let governing: Vec<Quota> = context.governing(namespace).collect();
            findings.extend(finding(context, quota, &governing));
        }
    }
    findings
}

fn finding(context: &Context, quota: Quota, governing: &[Quota]) -> Option<Finding> {
    let has_capped_limits = |resource| governing.iter().any(|other| other.cap(Side::Limits, resource).is_some());
    // Leaving CPU without limits while memory has them is a common choice.
    if has_capped_limits("memory") {
        return None;
    }
    let mut caps = Vec::new();
    for resource in RESOURCES {
        if let Some((key, hard)) = quota.cap(Side::Requests, resource)
            && hard.is_positive()
            && !has_capped_limits(resource)
        {
            caps.push(RequestCap { resource, key, hard });
        }
    }
    let place = quota.place(caps.last()?.key, "has no `limits.` beside it");
    let resources = list_of(caps.iter().map(|cap| cap.resource), 2);
    let message = format!("{} caps the requests for {resources}, but not the limits", quota.title());
    let mut finding = Finding::new(Rule::UncappedLimits, place, message);
    finding.fixes.extend(cap_limits(context, quota, &caps));
    Some(finding.with_note("pods with small requests and large limits can use far more than the quota says"))
}

fn cap_limits(context: &Context, quota: Quota, caps: &[RequestCap]) -> Option<Fix> {
    let (mut phrases, mut edits) = (Vec::new(), Vec::new());
    for cap in caps {
        let key = format!("limits.{}", cap.resource);
        let hard = units::readable(&key, &cap.hard.times(widest_ratio(context, quota, cap.resource)?));
        phrases.push(format!("`{key}: {hard}`"));
        edits.push(quota.set(&key, &hard));
    }
    Some(Fix { summary: format!("add {}", list_of(phrases, 2)), edits })
}

/// Limits over requests, so wide that whatever fits the cap on requests fits the one on limits. `None` when a pod has no
/// limit, or when the quota counts pods that are unknown.
fn widest_ratio(context: &Context, quota: Quota, resource: &str) -> Option<u64> {
    let [requests, limits] = Side::BOTH.map(|side| format!("{}.{resource}", side.as_str()));
    let ratio = |usage: &Usage| {
        let (request, limit) = (usage.amounts.amount(&requests), usage.amounts.amount(&limits));
        limit.is_positive().then(|| limit.clone().rounded_up_to(request).holds(request))
    };
    let mut widest = 2;
    for namespace in &quota.account.members {
        for (_, controller) in context.resting.controllers_in(*namespace) {
            let request = &controller.blueprint.pod.request;
            if request.unspecified.iter().any(|(key, _)| *key == limits) {
                return None;
            }
            widest = widest.max(ratio(&request.usage)?);
        }
        let present = context.resting.lots_in(*namespace).flat_map(|lot| lot.bundle.iter());
        widest = present.filter_map(ratio).fold(widest, u64::max);
    }
    let is_explained =
        quota.account.unexplained.iter().all(|(_, used)| used.iter().all(|(_, amount)| amount.is_zero()));
    (widest < u64::MAX && is_explained).then_some(widest)
}
