//! The rule `other-quota-system`. `explain` reports it.

use crate::Severity;
use crate::rules::Definition;

pub const DEFINITION: Definition = Definition {
    id: "other-quota-system",
    severity: Severity::Warning,
    summary: "The input has quotas of another system, which are not judged",
    page: PAGE,
    findings: None,
};

const PAGE: &str = r"
Capsule, hierarchical namespaces, Kueue and Rancher's projects set bounds of their own, and Kyverno
can generate quotas and LimitRanges. What they would refuse or hold back is left out of the verdict.

```diff
 apiVersion: kueue.x-k8s.io/v1beta2
 kind: LocalQueue
 metadata:
   name: batch
+  annotations: {quotum/ignore: other-quota-system}
 spec: {clusterQueue: shared}
```

**To mend it,** check with `--live` or `--state`, which judges the ResourceQuotas and LimitRanges
that such a system has made, and silence the rule for the rest.
";
