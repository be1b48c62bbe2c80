//! The rule `stale-status`.

use quotum_engine::FieldPath;

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity, list_of};

pub const DEFINITION: Definition = Definition {
    id: "stale-status",
    severity: Severity::Warning,
    summary: "A quota's status, which the server enforces, has not caught up with its spec",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The server enforces a ResourceQuota's `status`, which the quota controller copies from the spec and
counts. Until it has, an empty status enforces nothing, a stale `status.hard` enforces the old
values, and a key that `status.used` lacks refuses every object of its kind. `check` goes by the
status of a stored quota, and by the spec of a manifest.

```diff
 # state.yaml
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {services: "4"}
 status:
-  hard: {services: "2"}
+  hard: {services: "4"}
   used: {services: "0"}
```

```diff
 apiVersion: v1
 kind: Service
 metadata: {name: web}
 spec:
   ports: [{port: 80}]
```

**To mend it,** wait a few seconds. If the status stays as it is, see why kube-controller-manager is
not running its quota controller.
"#;

const CLEARED_BY: &str = "the quota controller in kube-controller-manager mends this within seconds; if it stays, see why \
                          that is not running";

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let governs_input = |quota: &Quota| {
        let mut objects = quota.account.members.iter().flat_map(|namespace| scenario.objects_in(*namespace));
        objects.any(|id| context.is_input(*id))
    };
    let is_stale = |quota: &Quota| {
        !quota.account.uncounted.is_empty() || quota.object.quota().is_some_and(|own| own.spec.hard != quota.spec.hard)
    };
    context.quotas().filter(is_stale).filter(governs_input).filter_map(finding).collect()
}

fn finding(quota: Quota) -> Option<Finding> {
    let (written, enforced) = (&quota.object.quota()?.spec.hard, &quota.spec.hard);
    let mut differences = Vec::new();
    for (key, hard) in enforced.iter().filter(|(key, hard)| written.get(key) != Some(hard)) {
        differences.push(match written.get(key) {
            Some(written) => format!("{key} at {hard} and not {written}"),
            None => format!("{key} at {hard} though the spec has dropped it"),
        });
    }
    differences.extend(written.names().filter(|key| !enforced.contains(key)).map(|key| format!("nothing for {key}")));
    let message = if enforced.is_empty() {
        format!("{} has an empty status, so it enforces nothing yet", quota.title())
    } else if differences.is_empty() {
        let keys = list_of(&quota.account.uncounted, 3);
        format!("{} lacks {keys} in `status.used`, so it refuses all that it would count there", quota.title())
    } else {
        format!("{} has a stale `status.hard`, and enforces {}", quota.title(), list_of(differences, 3))
    };
    let place = Place::new(quota.id, FieldPath::of("status"), "is what the server goes by");
    let mut finding = Finding::new(Rule::StaleStatus, place, message).with_note(CLEARED_BY);
    if written.iter().any(|(key, hard)| enforced.get(key).is_none_or(|enforced| enforced > hard)) {
        finding.left_out = Some(format!("the spec of {}", quota.title()));
    }
    Some(finding)
}
