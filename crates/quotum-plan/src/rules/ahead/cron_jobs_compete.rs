//! The rule `cron-jobs-compete`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "cron-jobs-compete",
    severity: Severity::Warning,
    summary: "Each CronJob fits when it fires, but not those whose schedules meet",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
Each CronJob fits on its own, but some can run at the same time, and then a Job waits for another
to end. Schedules are compared in their time zones, over the whole calendar. A Job is taken to run
until its `activeDeadlineSeconds`, so under `concurrencyPolicy: Allow` it can also meet the next one
of its own.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "1"}
 ---
 apiVersion: batch/v1
 kind: CronJob
 metadata: {name: backup}
 spec:
   schedule: "0 2 * * *"
   jobTemplate:
     spec:
       template:
         spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
 ---
 apiVersion: batch/v1
 kind: CronJob
 metadata: {name: report}
 spec:
-  schedule: "0 3 * * *"
+  schedule: "0 6 * * *"
   timeZone: Europe/Berlin
   jobTemplate:
     spec:
       template:
         spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
```

**To mend it,** leave room for all of them, or move a schedule.
"#;
