//! The rule `unknown-rule`.

use quotum_engine::FieldPath;

use crate::rules::context::Context;
use crate::rules::silencing::{Groups, IGNORE_ANNOTATION, ignored_ids};
use crate::rules::{Check, Definition, Rule};
use crate::{Edit, Finding, Fix, ObjectId, Place, Scenario, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "unknown-rule",
    severity: Severity::Warning,
    summary: "An annotation silences a rule that does not exist",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
The annotation `quotum/ignore` holds an id that is no rule's, and so silences nothing.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata:
   name: team
-  annotations: {quotum/ignore: quota-nearly-ful}
+  annotations: {quotum/ignore: quota-nearly-full}
 spec:
   hard: {pods: "10"}
```

**To mend it,** write an id that `quotum explain` lists.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut unknown = Groups::new(scenario);
    for id in context.written() {
        for written in ignored_ids(&scenario[id]) {
            if Rule::named(written).is_none() {
                unknown.of(Rule::UnknownRule, written, id).push(id);
            }
        }
    }
    unknown.into_groups().map(|(written, objects)| finding(scenario, written, objects)).collect()
}

fn finding(scenario: &Scenario, written: &str, objects: Vec<ObjectId>) -> Finding {
    let path = FieldPath::of("metadata.annotations").key(IGNORE_ANNOTATION);
    let titles = list_of(objects.iter().map(|id| title(&scenario[*id])), 3);
    let message = format!("there is no rule `{written}` to silence on {titles}");
    let mut finding =
        Finding::new(Rule::UnknownRule, Place::new(objects[0], path.clone(), "silences nothing"), message);
    if let Some(meant) = Rule::nearest(written) {
        let mut edits = Vec::new();
        for id in &objects {
            let mended: Vec<_> =
                ignored_ids(&scenario[*id]).map(|rule| if rule == written { meant.id() } else { rule }).collect();
            edits.push(Edit::set(*id, path.clone(), mended.join(", ")));
        }
        finding.fixes.push(Fix { summary: format!("write `{}`", meant.id()), edits });
    }
    finding.affected = objects;
    finding.with_note("`quotum explain` lists the rules")
}
