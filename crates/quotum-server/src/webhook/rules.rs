//! The parts of a webhook that say which requests it gets.

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MutatingWebhook, RuleWithOperations, ValidatingWebhook,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use quotum_engine::{GroupResource, Meta, Name};

use crate::cache::scope::Scope;

/// For each resource that some quota counts.
pub fn create_rules(scope: &Scope) -> Vec<RuleWithOperations> {
    let mut rules = Vec::new();
    for resource in &scope.resources {
        let GroupResource { plural, group } = GroupResource::parse(resource);
        rules.push(RuleWithOperations { scope: Some("Namespaced".into()), ..rule(group, &[plural], &["CREATE"]) });
    }
    rules
}

/// For those of them whose usage an update can change.
pub fn update_rules(scope: &Scope) -> Vec<RuleWithOperations> {
    let mut rules = Vec::new();
    for resource in &scope.resources {
        match resource.as_str() {
            "pods" => rules.push(rule("", &["pods", "pods/resize", "pods/status"], &["UPDATE"])),
            plural @ ("services" | "persistentvolumeclaims") => rules.push(rule("", &[plural], &["UPDATE"])),
            _ => {}
        }
    }
    rules
}

/// The two kinds have the same fields, but share no type.
pub fn as_mutating(hook: ValidatingWebhook) -> MutatingWebhook {
    MutatingWebhook {
        name: hook.name,
        admission_review_versions: hook.admission_review_versions,
        client_config: hook.client_config,
        rules: hook.rules,
        namespace_selector: hook.namespace_selector,
        match_conditions: hook.match_conditions,
        failure_policy: hook.failure_policy,
        side_effects: hook.side_effects,
        timeout_seconds: hook.timeout_seconds,
        ..MutatingWebhook::default()
    }
}

/// Owned copies.
pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

/// For every version of these resources.
pub fn rule(group: &str, resources: &[&str], operations: &[&str]) -> RuleWithOperations {
    RuleWithOperations {
        api_groups: Some(strings(&[group])),
        api_versions: Some(strings(&["*"])),
        resources: Some(strings(resources)),
        operations: Some(strings(operations)),
        scope: None,
    }
}

/// Selects namespaces by name, with `In` or `NotIn`.
#[expect(clippy::unnecessary_wraps, reason = "it fills an optional field")]
pub fn namespaces<'a>(operator: &str, names: impl IntoIterator<Item = &'a Name>) -> Option<LabelSelector> {
    let values = Some(names.into_iter().map(Name::to_string).collect());
    let requirement = LabelSelectorRequirement { key: Meta::NAME_LABEL.into(), operator: operator.into(), values };
    Some(LabelSelector { match_expressions: Some(vec![requirement]), match_labels: None })
}

/// A webhook's only match condition.
#[expect(clippy::unnecessary_wraps, reason = "it fills an optional field")]
pub fn only_if(expression: String) -> Option<Vec<MatchCondition>> {
    Some(vec![MatchCondition { name: "relevant".into(), expression }])
}
