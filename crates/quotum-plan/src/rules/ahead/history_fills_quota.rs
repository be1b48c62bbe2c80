//! The rule `history-fills-quota`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "history-fills-quota",
    severity: Severity::Warning,
    summary: "Old revisions, finished Jobs or Helm's Secrets will fill a count",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
Old ReplicaSets and ControllerRevisions, finished Jobs and their pods, and the Secrets of a Helm
release pile up to their history limits. An old one is deleted only after a new one is made, so once
they fill a count, updates and firings are refused for good.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {count/replicasets.apps: "5"}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
+  revisionHistoryLimit: 3
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** leave room for the whole history and one more, or lower `revisionHistoryLimit`,
`successfulJobsHistoryLimit`, `failedJobsHistoryLimit` or Helm's `--history-max`.
"#;
