//! The rule `wrong-unit`.

use quotum_engine::Quantity;

use crate::rules::amounts::{Amount, for_each_amount, rewrite};
use crate::rules::context::{Context, located};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity};

pub const DEFINITION: Definition = Definition {
    id: "wrong-unit",
    severity: Severity::Warning,
    summary: "Memory is in `m` or in bare bytes, or CPU is in `M`",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
`m` is a thousandth, and a number alone is bytes. `memory: 400m` is 0.4 bytes and `memory: 512` is
half a kilobyte: as a request it reserves nothing, as a limit it stops the container, and as a quota
it refuses every pod. `cpu: 500M` is 500 million cores.

```diff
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
-      resources: {limits: {memory: 400m}}
+      resources: {limits: {memory: 400Mi}}
```

**To mend it,** write `Mi` or `Gi` for bytes, and `m` for thousandths of a core. What was meant need
not fit, so the fix is tried out, and includes the raise that it calls for.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for id in context.written() {
        let mut wrong = Vec::new();
        for_each_amount(context.scenario, id, |amount| {
            if let Some(meant) = amount.in_meant_unit() {
                wrong.push((amount, meant));
            }
        });
        if !wrong.is_empty() {
            findings.push(finding(context, &wrong));
        }
    }
    findings
}

/// Each amount comes with what it probably means.
fn finding(context: &Context, amounts: &[(Amount, Quantity)]) -> Finding {
    let scenario = context.scenario;
    let (first, meant) = &amounts[0];
    let (unit, note) = match first.key.as_str() {
        "cpu" => ("cores", "`M` is a million; thousandths of a core are `m`"),
        _ => ("bytes", "a number alone is bytes, and `m` is thousandths of a byte"),
    };
    let object = located(&scenario[first.object]);
    let message = format!("`{}: {}` is {} {unit}, in {object}", first.key, first.value, first.value.to_f64());
    let mut finding = Finding::new(Rule::WrongUnit, first.place(scenario, format!("probably means {meant}")), message);
    finding.fixes.push(rewrite(scenario, amounts));
    finding.with_note(note)
}
