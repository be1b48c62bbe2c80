//! The rule `cron-job-refused`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "cron-job-refused",
    severity: Severity::Warning,
    summary: "The Job or the pods of a CronJob will be refused when it fires",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The CronJob is admitted, since it makes nothing yet. When it fires, its Job or that Job's pods will
be refused. A backup that never runs is noticed late.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {pods: "1"}
+  hard: {pods: "2"}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
 ---
 apiVersion: batch/v1
 kind: CronJob
 metadata: {name: backup}
 spec:
   schedule: "0 3 * * *"
   jobTemplate:
     spec:
       template:
         spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
```

**To mend it,** leave room for its pods beside what runs all the time, and give its containers the
values that the namespace needs.
"#;
