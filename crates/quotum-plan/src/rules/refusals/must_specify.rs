//! The rule `must-specify`. `explain` reports it, for what the simulation refuses.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "must-specify",
    severity: Severity::Error,
    summary: "A container lacks a request or limit that a quota makes compulsory",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
A quota with a key for cpu or memory makes that value compulsory for every container, init
containers and injected ones too. A pod that lacks it is refused, however empty the quota is. No
other key does this.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {limits.memory: 4Gi}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
+      resources: {limits: {memory: 256Mi}}
```

**To mend it,** set the value in the container, or add a LimitRange with `default` and
`defaultRequest`, which also covers charts that you cannot edit.
";
