//! The rule `invalid`. `explain` reports it, for what the simulation refuses.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "invalid",
    severity: Severity::Error,
    summary: "The server's validation refuses an object, or the pods of a workload",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
The server's validation refuses the object or its pods. Often a LimitRange is behind it: a container
with a request and no limit gets the default limit, and a request above its limit is invalid. quotum
validates only the fields that quotas depend on.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       default: {cpu: 500m}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
-      resources: {requests: {cpu: "1"}}
+      resources: {requests: {cpu: "1"}, limits: {cpu: "1"}}
```

**To mend it,** change the field that the server's message names. Give a limit beside any request
that is above the default limit.
"#;
