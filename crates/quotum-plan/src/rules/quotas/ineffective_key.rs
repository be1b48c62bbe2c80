//! The rule `ineffective-key`.

use quotum_engine::{Body, Name};
use rustc_hash::FxHashMap;

use crate::cluster::quota_keys::{KeyMistake, mistake_in};
use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Fix, Severity};

pub const DEFINITION: Definition = Definition {
    id: "ineffective-key",
    severity: Severity::Warning,
    summary: "A quota's key is accepted, and enforces nothing",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The server accepts any key with a `/` in it. If nothing is counted under that key, it is missing
from the quota's `used`, and limits nothing.

| Written                       | Meant                        |
| ----------------------------- | ---------------------------- |
| `count/services.loadbalancers`| `services.loadbalancers`     |
| `count/deployments`           | `count/deployments.apps`     |
| `count/job.batch`             | `count/jobs.batch`           |
| `limits.nvidia.com/gpu`       | `requests.nvidia.com/gpu`    |
| `nvidia.com/gpu`              | `requests.nvidia.com/gpu`    |

A custom resource that the input does not define is taken to exist, unless its name is a slip for a
known one. Beside a right key that is as strict, the wrong one does no harm and is only a note.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {count/deployments: "10"}
+  hard: {count/deployments.apps: "10"}
```

**To mend it,** write the key that the finding names. What was unlimited is then limited, so the fix
is tried out, and includes the raise that it calls for.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let (catalog, release) = (context.scenario.catalog(), context.resting.options().release);
    // A fleet repeats its keys, and looking for the nearest is slow.
    let mut mistakes: FxHashMap<&Name, Option<KeyMistake>> = FxHashMap::default();
    let mut findings = Vec::new();
    for quota in context.input_quotas() {
        for key in quota.spec.hard.names() {
            if quota.account.used.contains(key) || catalog.counts(key, release) {
                continue;
            }
            if let Some(mistake) = mistakes.entry(key).or_insert_with(|| mistake_in(key, catalog, release)) {
                findings.push(finding(context, quota, key, mistake));
            }
        }
    }
    findings
}

fn finding(context: &Context, quota: Quota, key: &str, mistake: &KeyMistake) -> Finding {
    let hard = quota.spec.hard.amount(key);
    let right = mistake.meant.as_ref().map_or_else(String::new, |meant| format!("; the key is `{meant}`"));
    let message = format!("`{key}` enforces nothing in {}{right}", quota.title());
    let place = quota.place(key, "is accepted, and never counted");
    let mut finding = Finding::new(Rule::IneffectiveKey, place, message).with_note(mistake.reason);
    let Some(meant) = &mistake.meant else { return finding };
    if quota.spec.hard.get(meant).is_some_and(|beside| beside <= hard) {
        finding.severity = Severity::Note;
        let summary = format!("remove `{key}`, since `{meant}` does its work already");
        finding.fixes.push(Fix { summary, edits: vec![quota.remove(key)] });
        return finding;
    }
    let mut renamed = quotum_engine::Quota { spec: quota.spec.clone(), ..Default::default() };
    renamed.spec.hard.insert(meant, hard.clone());
    if context.resting.is_valid_with(quota.id, Body::Quota(Box::new(renamed))) {
        let edits = vec![quota.remove(key), quota.set(meant, hard)];
        finding.fixes.push(Fix { summary: format!("write `{meant}: {hard}` in its place"), edits });
    }
    finding
}
