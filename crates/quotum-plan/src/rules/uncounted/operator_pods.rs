//! The rule `operator-pods`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "operator-pods",
    severity: Severity::Warning,
    summary: "The pods that an operator makes are not counted",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
A custom resource has an operator that makes pods, and no manifest shows them. They count against
the quota all the same, so the verdict leaves them out and says so. The same goes for a well-known
operator or injector when something that it goes by is unknown, such as the Task of a TaskRun.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: rabbitmq.com/v1beta1
 kind: RabbitmqCluster
 metadata: {name: main}
 spec:
   replicas: 2
   resources: {requests: {memory: 1Gi}}
```

```diff
 # quotum.toml
+[[operators]]
+group = "rabbitmq.com"
+kind = "RabbitmqCluster"
+replicas-from = "spec.replicas"
+containers = [{ name = "rabbitmq", resources-from = "spec.resources" }]
```

**To mend it,** declare the pods under `[[operators]]` in quotum.toml, or add what is unknown to the
input.
"#;
