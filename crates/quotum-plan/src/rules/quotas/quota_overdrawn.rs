//! The rule `quota-overdrawn`.

use crate::rules::context::Context;
use crate::rules::fullness::FullQuota;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "quota-overdrawn",
    severity: Severity::Warning,
    summary: "More is in use than a quota allows",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A quota evicts nothing, so it can stand below what is in use. Until use falls, everything that adds
to that key is refused, the replacement for a dead pod too. It is reported when the input changes
the quota, or has objects that the key counts.

```diff
 # state.yaml
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: api}
 spec:
   containers:
     - name: app
       image: app
```

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "1"}
+  hard: {pods: "4"}
```

**To mend it,** raise the quota, or scale down before you lower it.
"#;

const EFFECT: &str = "what exists stays, but nothing that adds to it is admitted, not even in place of a pod that dies";

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for full in FullQuota::all(context).filter(|full| full.is_overdrawn() && !full.quota.account.is_on_trial) {
        let overdrawn = full.describe(full.keys.iter().copied().filter(|key| full.is_beyond_hard(key)));
        let message = format!("{} is exceeded already: {overdrawn}", full.quota.title());
        findings.push(full.finding(Rule::QuotaOverdrawn, message).with_note(EFFECT));
    }
    findings
}
