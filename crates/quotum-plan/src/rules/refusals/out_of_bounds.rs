//! The rule `out-of-bounds`. `explain` reports it, for what the simulation refuses.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "out-of-bounds",
    severity: Severity::Error,
    summary: "A pod or claim is outside the bounds of a LimitRange",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r"
A container, a pod or a claim breaks the `min`, `max` or `maxLimitRequestRatio` of a LimitRange. The
bounds apply after defaults, so a small request under a large default limit can break a ratio
without naming a limit at all.

```diff
 apiVersion: v1
 kind: LimitRange
 metadata: {name: containers}
 spec:
   limits:
     - type: Container
       max: {memory: 1Gi}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
-      resources: {limits: {memory: 2Gi}}
+      resources: {limits: {memory: 1Gi}}
```

**To mend it,** bring the values within the bounds, or widen the bounds.
";
