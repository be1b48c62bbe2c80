//! The rule `unknown-nodes`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "unknown-nodes",
    severity: Severity::Warning,
    summary: "A DaemonSet is not counted, for want of nodes",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
A DaemonSet has one pod for each node that it may run on. With no Node objects and no count, its
pods are left out of the verdict.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: apps/v1
 kind: DaemonSet
 metadata: {name: logs}
 spec:
   selector: {matchLabels: {app: logs}}
   template:
     metadata: {labels: {app: logs}}
     spec: {containers: [{name: app, image: app}]}
```

```diff
 # quotum.toml
+nodes = 5
```

**To mend it,** pass `--nodes N`, set `nodes` in quotum.toml, or bring the Nodes with `--state` or
`--live`.
"#;
