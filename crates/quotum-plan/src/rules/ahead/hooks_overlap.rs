//! The rule `hooks-overlap`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "hooks-overlap",
    severity: Severity::Warning,
    summary: "A chart fits only because its hooks never run together",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The quota is exceeded only by counting Helm hooks of different events together. Helm never runs
those at once, but a tool that applies the rendered chart whole does.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "1"}
+  hard: {pods: "2"}
 ---
 apiVersion: batch/v1
 kind: Job
 metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
 spec:
   template:
     spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
 ---
 apiVersion: batch/v1
 kind: Job
 metadata: {name: clean-up, annotations: {helm.sh/hook: post-delete}}
 spec:
   template:
     spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
```

**To mend it,** raise the quota if you apply the output of `helm template`. If Helm installs the
chart, silence it.
"#;
