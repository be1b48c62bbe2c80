//! The rule `later-pods-refused`. `explain` reports it, for what is refused in looking ahead.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "later-pods-refused",
    severity: Severity::Warning,
    summary: "Pods that an operator makes later, such as for a renewal, will be refused",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
The input fits now, but an operator makes further pods for it later: the solver of a certificate,
the next task of a pipeline, the pods of a Knative Service at its `max-scale`. Here cert-manager's
solver asks for less than the minimum, so the certificate never comes.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
-      min: {cpu: 100m}
+      min: {cpu: 10m}
 ---
 apiVersion: cert-manager.io/v1
 kind: Issuer
 metadata: {name: acme}
 spec:
   acme: {solvers: [{http01: {ingress: {}}}]}
 ---
 apiVersion: cert-manager.io/v1
 kind: Certificate
 metadata: {name: site}
 spec: {secretName: site, dnsNames: [example.com], issuerRef: {name: acme}}
```

**To mend it,** make room in the policy, or set the pod's values in the place that the finding names.
";
