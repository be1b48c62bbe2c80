//! Validation of ResourceQuota and ClusterResourceQuota.

use std::collections::BTreeSet;

use serde_json::json;

use super::Errors;
use crate::{
    LabelSelector, Meta, Name, NamespaceSelector, Quota, QuotaSpec, Release, Scope, ScopeExpression, ScopeSelector,
    counted_by, names, pools,
};

/// Which kind of quota a spec is of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Namespace,
    Cluster,
}

const ONLY_EXISTS: &str = "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, \
    ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or \
    ResourceQuotaScopeCrossNamespacePodAffinity";

/// Whether a standard quota key may stand in a quota of this scope.
fn allows(scope: Scope, key: &str) -> bool {
    match scope {
        Scope::BestEffort => key == "pods",
        Scope::VolumeAttributesClass => matches!(key, "persistentvolumeclaims" | "requests.storage"),
        Scope::NodeLabel | Scope::Toleration => counted_by(key) == Some("pods"),
        _ => key == "pods" || names::COMPULSORY.contains(&key),
    }
}

fn show_list(go_type: &str, items: Option<&[Name]>, release: Release) -> String {
    if release.shows_values_as_json() {
        return json!(items).to_string();
    }
    let quoted = |items: &[Name]| items.iter().map(|item| format!("{item:?}")).collect::<Vec<_>>().join(", ");
    items.map_or_else(|| format!("[]{go_type}(nil)"), |items| format!("[]{go_type}{{{}}}", quoted(items)))
}

fn show_scopes(spec: &QuotaSpec, release: Release) -> String {
    show_list("core.ResourceQuotaScope", Some(spec.scopes.as_slice()).filter(|scopes| !scopes.is_empty()), release)
}

fn show_selector(selector: &ScopeSelector, release: Release) -> String {
    let show = |ScopeExpression { scope_name, operator, values }: &ScopeExpression| {
        let values = show_list("string", values.as_deref(), release);
        if release.shows_values_as_json() {
            format!(r#"{{"ScopeName":{scope_name:?},"Operator":{operator:?},"Values":{values}}}"#)
        } else {
            format!(
                "core.ScopedResourceSelectorRequirement{{ScopeName:{scope_name:?}, Operator:{operator:?}, Values:{values}}}"
            )
        }
    };
    let expressions: Vec<_> = selector.match_expressions.iter().map(show).collect();
    if release.shows_values_as_json() {
        format!(r#"{{"MatchExpressions":[{}]}}"#, expressions.join(","))
    } else {
        format!(
            "core.ScopeSelector{{MatchExpressions:[]core.ScopedResourceSelectorRequirement{{{}}}}}",
            expressions.join(", ")
        )
    }
}

/// Of those that Kubernetes itself has.
fn known_scope(name: &str, release: Release) -> Option<Scope> {
    Scope::named(name).filter(|scope| match scope {
        Scope::VolumeAttributesClass => release.has_volume_attributes_scope(),
        Scope::NodeLabel | Scope::Toleration => false,
        _ => true,
    })
}

fn has_foreign_key(spec: &QuotaSpec, scope: Scope) -> bool {
    spec.hard.names().any(|key| names::is_standard_key(key) && !allows(scope, key))
}

fn has_opposites(scopes: &BTreeSet<&str>) -> bool {
    Scope::OPPOSITES.iter().any(|pair| pair.iter().all(|scope| scopes.contains(scope)))
}

fn listed_scopes(spec: &QuotaSpec) -> BTreeSet<&str> {
    spec.scopes.iter().map(Name::as_str).collect()
}

impl Errors {
    pub(super) fn check_quota(&mut self, quota: &Quota, before: Option<&Quota>) {
        let release = self.release;
        self.check_quota_spec("spec", &quota.spec, Layer::Namespace);
        if before.is_some_and(|before| listed_scopes(&before.spec) != listed_scopes(&quota.spec)) {
            self.invalid_as("spec.scopes", show_scopes(&quota.spec, release), "field is immutable");
        }
    }

    pub(super) fn check_cluster_quota(&mut self, meta: &Meta, quota: &Quota) {
        if let Some(mode) = meta.annotations.get(Meta::MODE_ANNOTATION)
            && !matches!(mode, "warn" | "enforce")
        {
            let field = format_args!("metadata.annotations[{}]", Meta::MODE_ANNOTATION);
            self.invalid(field, mode, "must be `warn` or `enforce`");
        }
        self.check_namespace_selector(quota.selector.as_ref());
        self.check_quota_spec("spec.quota", &quota.spec, Layer::Cluster);
    }

    pub(super) fn check_namespace_selector(&mut self, selector: Option<&NamespaceSelector>) {
        match selector.filter(|selector| !selector.is_empty()) {
            None => self.add("spec.selector", "Required value: must restrict the selected projects"),
            Some(NamespaceSelector { labels: Some(labels), .. }) => self.check_label_selector(labels),
            Some(_) => {}
        }
    }

    fn check_label_selector(&mut self, selector: &LabelSelector) {
        let path = "spec.selector.labels";
        if selector.match_labels.is_empty() && selector.match_expressions.is_empty() {
            self.invalid_as(path, "{}", "must restrict the selected projects");
        }
        for (index, expression) in selector.match_expressions.iter().enumerate() {
            let values = format_args!("{path}.matchExpressions[{index}].values");
            match (expression.operator.as_str(), expression.values.is_empty()) {
                ("In" | "NotIn", true) => {
                    self.add(values, "Required value: must be specified when `operator` is 'In' or 'NotIn'");
                }
                ("Exists" | "DoesNotExist", false) => {
                    self.add(values, "Forbidden: may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
                }
                ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
                (other, _) => self.invalid(
                    format_args!("{path}.matchExpressions[{index}].operator"),
                    other,
                    "not a valid selector operator",
                ),
            }
        }
    }

    pub(super) fn check_quota_spec(&mut self, path: &str, spec: &QuotaSpec, layer: Layer) {
        let release = self.release;
        for (key, amount) in spec.hard.iter() {
            let field = format_args!("{path}.hard[{key}]");
            self.check_resource_name(field, key);
            if !key.contains('/') && !names::is_standard_key(key) {
                self.invalid_name(field, key, "must be a standard resource for quota");
            }
            self.check_amount(field, key, amount);
        }
        let mut invalid = |detail| self.invalid_as(format_args!("{path}.scopes"), show_scopes(spec, release), detail);
        for name in &spec.scopes {
            match known_scope(name, release) {
                None => invalid("unsupported scope"),
                Some(scope) if has_foreign_key(spec, scope) => invalid("unsupported scope applied to resource"),
                Some(_) => {}
            }
        }
        if has_opposites(&listed_scopes(spec)) {
            invalid("conflicting scopes");
        }
        if let Some(selector) = &spec.scope_selector {
            self.check_scope_selector(&format!("{path}.scopeSelector.matchExpressions"), spec, selector, layer);
        }
    }

    fn check_pool_term(&mut self, path: &str, scope: Scope, term: &ScopeExpression) {
        match (scope, term.operator.as_str()) {
            (_, "In") | (Scope::NodeLabel, "NotIn") => {}
            (Scope::NodeLabel, other) => {
                self.invalid(format_args!("{path}.operator"), other, "must be 'In' or 'NotIn' when scope is NodeLabel");
            }
            (_, other) => self.invalid(format_args!("{path}.operator"), other, "must be 'In' when scope is Toleration"),
        }
        for value in term.values.iter().flatten() {
            if let Some(fault) = pools::fault_in_value(scope, value) {
                self.invalid(format_args!("{path}.values"), value, fault);
            }
        }
    }

    fn check_scope_selector(&mut self, path: &str, spec: &QuotaSpec, selector: &ScopeSelector, layer: Layer) {
        let release = self.release;
        for term @ ScopeExpression { scope_name, operator, values } in &selector.match_expressions {
            let operator_field = format_args!("{path}.operator");
            let pool_scope = match (layer, Scope::named(scope_name)) {
                (Layer::Cluster, Some(scope @ (Scope::NodeLabel | Scope::Toleration))) => Some(scope),
                _ => None,
            };
            match pool_scope.or(known_scope(scope_name, release)) {
                None => self.invalid(format_args!("{path}.scopeName"), scope_name, "unsupported scope"),
                Some(scope) => {
                    if has_foreign_key(spec, scope) {
                        self.invalid_as(
                            path,
                            show_selector(selector, release),
                            "unsupported scope applied to resource",
                        );
                    }
                    if pool_scope.is_some() {
                        self.check_pool_term(path, scope, term);
                    } else if !matches!(scope, Scope::PriorityClass | Scope::VolumeAttributesClass)
                        && operator != "Exists"
                    {
                        self.invalid(operator_field, operator, ONLY_EXISTS);
                    }
                }
            }
            let field = format_args!("{path}.values");
            match (operator.as_str(), values.as_ref().is_none_or(Vec::is_empty)) {
                ("In" | "NotIn", true) => {
                    self.add(field, "Required value: must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
                }
                ("Exists" | "DoesNotExist", false) => {
                    let detail = "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector";
                    self.invalid_as(field, show_list("string", values.as_deref(), release), detail);
                }
                ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
                _ => self.invalid(operator_field, operator, "not a valid selector operator"),
            }
        }
        if has_opposites(&selector.match_expressions.iter().map(|expression| expression.scope_name.as_str()).collect())
        {
            self.invalid_as(path, show_scopes(spec, release), "conflicting scopes");
        }
    }
}
