//! The rule `injected-sidecar`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "injected-sidecar",
    severity: Severity::Note,
    summary: "Pods are counted with a container that a webhook adds",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r#"
The pods are counted with what a webhook does to them: a well-known injector or vertical autoscaler,
one that quotum.toml declares, or one that shows in a dry run or in the existing pods. Istio's
default proxy has limits of 2 CPUs and 1Gi, which is often more than the application's.

```diff
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {istio-injection: enabled}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata:
   name: web
+  labels: {sidecar.istio.io/inject: "false"}
 spec:
   containers:
     - name: app
       image: app
```

**To mend it,** do nothing if the assumption holds. Otherwise size the proxy by its annotations or
under `[installed]`, or opt the pod out.
"#;
