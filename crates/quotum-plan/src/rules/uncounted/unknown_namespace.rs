//! The rule `unknown-namespace`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "unknown-namespace",
    severity: Severity::Warning,
    summary: "A cluster quota may select a namespace whose labels are not known",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
Cluster quotas select namespaces by their labels and annotations. Without the Namespace object there
is no telling whether one applies, so the objects in it are checked against none.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
   quota: {hard: {pods: "20"}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
+---
+apiVersion: v1
+kind: Namespace
+metadata: {name: default, labels: {team: shop}}
```

**To mend it,** add the Namespace to the input, or bring it with `--state` or `--live`.
"#;
