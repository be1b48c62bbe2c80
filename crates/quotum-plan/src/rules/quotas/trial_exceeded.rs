//! The rule `trial-exceeded`.

use quotum_engine::{FieldPath, Standing};

use crate::rules::context::{Context, Quota, located};
use crate::rules::fullness::FullQuota;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Place, Severity};

pub const DEFINITION: Definition = Definition {
    id: "trial-exceeded",
    severity: Severity::Warning,
    summary: "A cluster quota on trial would refuse what it now admits",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A cluster quota with the annotation `quotum.internal/mode: warn` counts, and refuses nothing. This is
what it would refuse at rest: use beyond its limits, and pods that lack the values which it needs.

```diff
 apiVersion: quota.openshift.io/v1
 kind: ClusterResourceQuota
 metadata: {name: shop, annotations: {quotum.internal/mode: warn}}
 spec:
   selector: {labels: {matchLabels: {team: shop}}}
-  quota: {hard: {pods: "2"}}
+  quota: {hard: {pods: "6"}}
 ---
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {team: shop}}
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 3
   selector: {matchLabels: {app: web}}
   template:
     metadata: {labels: {app: web}}
     spec: {containers: [{name: app, image: app}]}
```

**To mend it,** raise the quota or change the workloads before the trial ends. Check once without
the annotation, which also shows the rollouts and autoscalers that it would hold up.
"#;

const EFFECT: &str = "nothing is refused until the annotation `quotum.internal/mode: warn` is removed";

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !context.quotas().any(|quota| quota.account.is_on_trial) {
        return findings;
    }
    for full in FullQuota::all(context).filter(|full| full.quota.account.is_on_trial && full.is_overdrawn()) {
        let beyond = full.describe(full.keys.iter().copied().filter(|key| full.is_beyond_hard(key)));
        let message = format!("{} is on trial, and is exceeded: {beyond}", full.quota.title());
        findings.push(full.finding(Rule::TrialExceeded, message).with_note(EFFECT));
    }
    for quota in context.quotas().filter(|quota| quota.account.is_on_trial) {
        findings.extend(missing_values(context, quota));
    }
    findings
}

fn missing_values(context: &Context, quota: Quota) -> Vec<Finding> {
    let standing = Standing { name: quota.account.name, spec: quota.spec, used: &quota.account.used };
    let mut findings = Vec::new();
    for (id, controller) in quota.account.members.iter().flat_map(|member| context.resting.controllers_in(*member)) {
        if (context.is_input(id) || context.changes(quota.id))
            && context.scenario[id].meta.controller().is_none()
            && let Err(cause) = standing.check_specified(&controller.blueprint.pod.request)
        {
            let (title, workload) = (quota.title(), located(&context.scenario[id]));
            let message = format!("{title} is on trial, and would refuse the pods of {workload}: {cause}");
            let place = Place::new(id, FieldPath::ROOT, "lacks values");
            findings.push(Finding::new(Rule::TrialExceeded, place, message).with_note(EFFECT));
        }
    }
    findings
}
