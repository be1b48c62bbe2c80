//! The scopes `NodeLabel` and `Toleration`, which give a node pool a budget. No Node is consulted: a pod is in scope
//! unless its own spec rules the place out.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::labels::satisfies;
use crate::model::{PodSpec, Toleration};
use crate::{Expression, Labels, Name, QuotaSpec, Scope, Traits, label_keys};

/// Taints with this prefix tell of a node's health. Nearly every pod tolerates some, so they are not kept.
const CONDITION_TAINTS: &str = "node.kubernetes.io/";

/// What a pod's spec says of the nodes that it may run on. The default says nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement(Option<Arc<Constraints>>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Constraints {
    node_selector: Labels,
    /// The required node affinity, of which one term must hold. Empty if it rules no label out.
    terms: Vec<Vec<Expression>>,
    tolerations: Vec<Toleration>,
    /// Whether it is created with a `nodeName`, so that no scheduler looks at taints for it.
    skips_scheduler: bool,
}

/// What a node might have under one label key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LabelValue<'a> {
    Absent,
    Named(&'a str),
    /// A value that neither the pod nor the quota mentions.
    Other,
}

/// A value of the scope `NodeLabel`: `KEY=VALUE`, or `KEY` for any value.
#[derive(Clone, Copy)]
struct PoolLabel<'a> {
    key: &'a str,
    value: Option<&'a str>,
}

/// A value of the scope `Toleration`: `KEY[=VALUE][:EFFECT]`, where a part that is left out stands for any.
#[derive(Clone, Copy)]
struct PoolTaint<'a> {
    label: PoolLabel<'a>,
    effect: Option<&'a str>,
}

impl Placement {
    /// Of a pod that is about to be created.
    pub(crate) fn of_new(spec: &PodSpec) -> Placement {
        Placement::of(Constraints { skips_scheduler: !spec.node_name.is_empty(), ..Constraints::of(spec) })
    }

    /// Of a pod that a server has stored, whose `nodeName` may be a scheduler's.
    pub(crate) fn of_stored(spec: &PodSpec) -> Placement {
        Placement::of(Constraints::of(spec))
    }

    /// Of a pod that may run anywhere, whatever the taints.
    pub fn anywhere() -> Placement {
        let tolerations = vec![Toleration { operator: "Exists".into(), ..Toleration::default() }];
        Placement::of(Constraints { tolerations, ..Constraints::default() })
    }

    fn of(constraints: Constraints) -> Placement {
        if constraints == Constraints::default() { Placement(None) } else { Placement(Some(Arc::new(constraints))) }
    }

    /// Whether the pod could run on a node that has one of these labels or, with `NotIn`, none of them.
    pub(crate) fn allows_labels(&self, operator: &str, values: &[Name]) -> bool {
        let Some(constraints) = &self.0 else { return true };
        let labels = || values.iter().map(|value| PoolLabel::parse(value));
        let holds = |term: &[Expression]| {
            if operator == "NotIn" {
                let is_outside = |key, value| !labels().any(|label| label.key == key && label.matches(value));
                labels().all(|label| constraints.possible(term, label).any(|value| is_outside(label.key, value)))
            } else {
                labels().any(|label| constraints.possible(term, label).any(|value| label.matches(value)))
            }
        };
        if constraints.terms.is_empty() { holds(&[]) } else { constraints.terms.iter().any(|term| holds(term)) }
    }

    /// Whether the pod could run on a node that has one of these taints.
    pub(crate) fn allows_taints(&self, values: &[Name]) -> bool {
        let Some(constraints) = &self.0 else { return false };
        let mut taints = values.iter().map(|value| PoolTaint::parse(value));
        taints.any(|taint| constraints.tolerates(taint) || constraints.bypasses(taint))
    }
}

impl Constraints {
    fn of(spec: &PodSpec) -> Constraints {
        let terms = || spec.affinity.iter().flat_map(|affinity| affinity.required_label_terms());
        // An empty term matches no node, but a pod with a scheduling gate may still fill it in.
        let is_open = terms().any(<[Expression]>::is_empty);
        let tolerations = spec.tolerations.iter().filter(|toleration| !toleration.key.starts_with(CONDITION_TAINTS));
        Constraints {
            node_selector: spec.node_selector.clone(),
            terms: if is_open { Vec::new() } else { terms().map(<[Expression]>::to_vec).collect() },
            tolerations: tolerations.cloned().collect(),
            skips_scheduler: false,
        }
    }

    /// The values under a label's key that the node selector and one term of the affinity both allow.
    fn possible<'a>(&'a self, term: &'a [Expression], label: PoolLabel<'a>) -> impl Iterator<Item = LabelValue<'a>> {
        let selected = self.node_selector.get(label.key);
        let expressions = move || term.iter().filter(move |expression| expression.key == label.key);
        let mentioned = expressions().flat_map(|expression| &expression.values).map(Name::as_str);
        let named = mentioned.chain(selected).chain(label.value).map(LabelValue::Named);
        named.chain([LabelValue::Absent, LabelValue::Other]).filter(move |value| {
            selected.is_none_or(|selected| *value == LabelValue::Named(selected))
                && expressions().all(|expression| value.meets(expression))
        })
    }

    fn tolerates(&self, PoolTaint { label, effect }: PoolTaint) -> bool {
        self.tolerations.iter().any(|toleration| {
            let compares_value = matches!(toleration.operator.as_str(), "" | "Equal");
            (toleration.key.is_empty() || toleration.key == label.key)
                && (toleration.effect.is_empty() || effect.is_none_or(|effect| toleration.effect == effect))
                && (!compares_value || label.value.is_none_or(|value| toleration.value == value))
        })
    }

    /// A kubelet turns away a pod that does not tolerate a `NoExecute` taint, but only schedulers heed `NoSchedule`.
    fn bypasses(&self, taint: PoolTaint) -> bool {
        self.skips_scheduler && taint.effect != Some("NoExecute")
    }
}

impl LabelValue<'_> {
    fn meets(self, Expression { operator, values, .. }: &Expression) -> bool {
        match self {
            LabelValue::Absent => satisfies(operator, values, None),
            LabelValue::Named(value) => satisfies(operator, values, Some(value)),
            LabelValue::Other => !matches!(operator.as_str(), "In" | "DoesNotExist"),
        }
    }
}

impl<'a> PoolLabel<'a> {
    fn parse(text: &'a str) -> PoolLabel<'a> {
        match text.split_once('=') {
            Some((key, value)) => PoolLabel { key, value: Some(value) },
            None => PoolLabel { key: text, value: None },
        }
    }

    fn matches(self, actual: LabelValue) -> bool {
        match self.value {
            Some(value) => actual == LabelValue::Named(value),
            None => actual != LabelValue::Absent,
        }
    }

    fn is_valid(self) -> bool {
        let is_value = |value: &str| value.is_empty() || (!value.contains('/') && label_keys::is_qualified(value));
        label_keys::is_qualified(self.key) && self.value.is_none_or(is_value)
    }
}

impl<'a> PoolTaint<'a> {
    fn parse(text: &'a str) -> PoolTaint<'a> {
        match text.split_once(':') {
            Some((label, effect)) => PoolTaint { label: PoolLabel::parse(label), effect: Some(effect) },
            None => PoolTaint { label: PoolLabel::parse(text), effect: None },
        }
    }
}

/// What is wrong with a value of `NodeLabel` or `Toleration`.
pub(crate) fn fault_in_value(scope: Scope, text: &str) -> Option<&'static str> {
    if scope == Scope::NodeLabel {
        return if PoolLabel::parse(text).is_valid() {
            None
        } else {
            Some("must be a node label, as KEY=VALUE or KEY")
        };
    }
    let PoolTaint { label, effect } = PoolTaint::parse(text);
    if !label.is_valid() || !matches!(effect, None | Some("NoSchedule" | "NoExecute")) {
        return Some("must be a taint, as KEY[=VALUE][:EFFECT] with the effect NoSchedule or NoExecute");
    }
    label.key.starts_with(CONDITION_TAINTS).then_some("a taint that tells of a node's health marks no pool")
}

impl QuotaSpec {
    /// Whether one of its terms has this scope.
    pub fn has_scope(&self, scope: Scope) -> bool {
        self.scope_terms().any(|(name, ..)| Scope::named(name) == Some(scope))
    }

    /// Whether it is the budget of a node pool, which OpenShift does not know.
    pub fn is_for_a_pool(&self) -> bool {
        self.has_scope(Scope::NodeLabel) || self.has_scope(Scope::Toleration)
    }

    /// For the budget of a node pool: why a pod counts, and how to pin it elsewhere.
    pub fn way_out_of_pool(&self) -> Option<String> {
        self.scope_terms().find_map(|(scope, operator, values)| {
            let (listed, PoolLabel { key, value }) = (values.join(" or "), PoolLabel::parse(values.first()?));
            Some(match (Scope::named(scope)?, operator, value) {
                (Scope::Toleration, ..) => format!(
                    "the pod counts because it could run on a node with the taint {listed}: to keep it elsewhere, \
                     give it no toleration of that taint and no nodeName"
                ),
                (Scope::NodeLabel, "NotIn", _) => format!(
                    "the pod counts because it could run on a node without {listed}: to pin it elsewhere, give it a \
                     nodeSelector or a required node affinity for {listed}"
                ),
                (Scope::NodeLabel, _, Some(_)) => format!(
                    "the pod counts because it could run on a node with {listed}: to pin it elsewhere, give it a \
                     nodeSelector with another value of {key}, or a required node affinity with NotIn"
                ),
                (Scope::NodeLabel, _, None) => format!(
                    "the pod counts because it could run on a node with {listed}: to pin it elsewhere, give it a \
                     required node affinity in which {key} DoesNotExist"
                ),
                _ => return None,
            })
        })
    }

    /// The tolerations that keep a pod which skips the scheduler in this quota's scope once it is stored, when its
    /// `nodeName` looks like any other. They change nothing else, since only a scheduler reads them.
    pub fn tolerations_to_record(&self, pod: &Traits) -> Vec<Value> {
        let Traits::Pod { placement: Placement(Some(constraints)), .. } = pod else { return Vec::new() };
        let terms = self.scope_terms().filter(|(scope, ..)| Scope::named(scope) == Some(Scope::Toleration));
        let taints = terms.flat_map(|(.., values)| values).map(|value| PoolTaint::parse(value));
        let bypassed = taints.filter(|taint| constraints.bypasses(*taint) && !constraints.tolerates(*taint));
        let toleration = |PoolTaint { label, .. }| match label.value {
            Some(value) => json!({"key": label.key, "operator": "Equal", "value": value, "effect": "NoSchedule"}),
            None => json!({"key": label.key, "operator": "Exists", "effect": "NoSchedule"}),
        };
        bypassed.map(toleration).collect()
    }

    /// Whether a pod would have counted here, had it been created with a `nodeName`, but does not as it is.
    pub fn is_escaped_by_binding(&self, pod: &Traits) -> bool {
        let mut bound = pod.clone();
        if let Traits::Pod { placement, .. } = &mut bound {
            let constraints = placement.0.as_deref().cloned().unwrap_or_default();
            *placement = Placement::of(Constraints { skips_scheduler: true, ..constraints });
        }
        self.covers(&bound) && !self.covers(pod)
    }
}
