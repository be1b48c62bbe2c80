//! The rule `empty-scope`.

use quotum_engine::{Body, Name, Placement, QuotaSpec, Scope, Traits, counted_by};

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::survey::scope_texts;
use crate::{Finding, Place, Severity, list_of};

pub const DEFINITION: Definition = Definition {
    id: "empty-scope",
    severity: Severity::Warning,
    summary: "A quota's scopes match nothing that it counts",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
An object counts only if it is in every scope of a quota. The server refuses opposite scopes in one
list, but accepts them split over `scopes` and `scopeSelector`. It also accepts a key such as
`count/jobs.batch` in a scoped quota, though scopes match only pods and claims. With `--live`, a
scope that names only PriorityClasses which do not exist is reported as well.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
   scopes: [Terminating]
-  scopeSelector:
-    matchExpressions: [{scopeName: NotTerminating, operator: Exists}]
```

**To mend it,** write a quota for each scope, and put the counts of other kinds in a quota without
scopes.
"#;

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.input_quotas().filter(Quota::is_scoped) {
        findings.extend(contradiction(quota).or_else(|| unknown_class(context, quota)).or_else(|| foreign_keys(quota)));
    }
    findings
}

/// Every class that the scopes can tell apart: none, one that they do not name, and each that they name.
fn classes(spec: &QuotaSpec) -> impl Iterator<Item = Name> {
    let named = spec.scope_terms().flat_map(|(_, _, values)| values).cloned();
    ["", " "].into_iter().map(Name::from).chain(named)
}

fn covers_some(spec: &QuotaSpec, resource: &str) -> bool {
    let pod = |class: &Name, flags: u8| Traits::Pod {
        terminating: flags & 1 != 0,
        best_effort: flags & 2 != 0,
        cross_namespace_affinity: flags & 4 != 0,
        priority_class: class.clone(),
        placement: Placement::anywhere(),
    };
    let claim = |classes: Vec<Name>| spec.covers(&Traits::Claim { attributes_classes: classes });
    match resource {
        "pods" => classes(spec).any(|class| (0..8).any(|flags| spec.covers(&pod(&class, flags)))),
        // A claim that is moving has several classes at once.
        "persistentvolumeclaims" => claim(Vec::new()) || claim(classes(spec).collect()),
        _ => false,
    }
}

fn scope_place(quota: Quota, label: &str) -> Place {
    let field = if quota.spec.scope_selector.is_some() { "scopeSelector" } else { "scopes" };
    Place::new(quota.id, quota.object.quota_spec_path().key(field), label)
}

fn in_words(spec: &QuotaSpec) -> String {
    list_of(scope_texts(spec).iter().map(|term| format!("`{term}`")), 4)
}

fn contradiction(quota: Quota) -> Option<Finding> {
    if covers_some(quota.spec, "pods") || covers_some(quota.spec, "persistentvolumeclaims") {
        return None;
    }
    let message = format!("{} enforces nothing: no object is {} at once", quota.title(), in_words(quota.spec));
    let finding = Finding::new(Rule::EmptyScope, scope_place(quota, "matches nothing"), message);
    Some(finding.with_note("an object has to be in every scope; to cover either of two, write a quota for each"))
}

fn unknown_class(context: &Context, quota: Quota) -> Option<Finding> {
    let classes = context.resting.classes();
    // Every cluster has some, so that none at all means that they were not read.
    let are_read = || context.scenario.existing().any(|id| matches!(context.scenario[id].body, Body::PriorityClass(_)));
    let (_, _, values) = quota.spec.scope_terms().find(|(scope, operator, values)| {
        classes.complete
            && Scope::named(scope) == Some(Scope::PriorityClass)
            && *operator == "In"
            && !values.iter().any(|class| classes.has_priority_class(class))
            && are_read()
    })?;
    let message =
        format!("{} enforces nothing: the cluster has no PriorityClass {}", quota.title(), values.join(" or "));
    Some(Finding::new(Rule::EmptyScope, scope_place(quota, "matches nothing"), message))
}

/// The server refuses a key that does not go with the scope, unless the key has a `/` in it.
fn foreign_keys(quota: Quota) -> Option<Finding> {
    let is_foreign = |key: &&Name| {
        quota.account.used.contains(key) && counted_by(key).is_some_and(|resource| !covers_some(quota.spec, resource))
    };
    let keys: Vec<&Name> = quota.spec.hard.names().filter(is_foreign).collect();
    let place = quota.place(keys.first()?, "counts objects that are outside the scope");
    let named = list_of(keys.iter().map(|key| format!("`{key}`")), 4);
    let message =
        format!("the scope {} of {} matches nothing that is counted by {named}", in_words(quota.spec), quota.title());
    let mut finding = Finding::new(Rule::EmptyScope, place, message);
    finding.places.push(scope_place(quota, "narrows every key of the quota"));
    Some(finding.with_note(format!("move {named} to a quota without scopes")))
}
