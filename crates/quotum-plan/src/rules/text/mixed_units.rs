//! The rule `mixed-units`.

use quotum_engine::{Limit, Notation, Quantity, ResourceList, names};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rules::amounts::{Amount, Location, MEGA, for_each_amount, rewrite};
use crate::rules::context::{Context, Quota, located};
use crate::rules::silencing::Groups;
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "mixed-units",
    severity: Severity::Note,
    summary: "`256M` stands beside `256Mi`",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
`256M` is 256 million bytes, about 5% less than `256Mi`. A request in one and a limit in the other
is not Guaranteed, and sums in a quota's status turn into long numbers. It is reported where one
namespace has both kinds of unit for one resource.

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
       resources:
-        requests: {memory: 256M}
+        requests: {memory: 256Mi}
         limits: {memory: 256Mi}
```

**To mend it,** use binary units throughout.
"#;

/// In per cent. `1Ti` is a tenth more than `1T`.
const MOST_GROWTH: u64 = 110;

/// An amount in decimal units, in a namespace that has binary ones for the same resource.
struct Mixed<'a> {
    amount: Amount<'a>,
    meant: Quantity,
    binary_beside: Amount<'a>,
}

fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut decimal = Vec::new();
    for id in context.written() {
        for_each_amount(scenario, id, |amount| {
            if let Some(meant) = in_binary_unit(amount) {
                decimal.push((amount, meant));
            }
        });
    }
    let namespaces: FxHashSet<_> = decimal.iter().map(|(amount, _)| scenario.namespace_of(amount.object)).collect();
    let mut first_binary = FxHashMap::default();
    for id in context.written().filter(|id| namespaces.contains(&scenario.namespace_of(*id))) {
        for_each_amount(scenario, id, |amount| {
            if amount.value.notation() == Notation::Binary && amount.in_meant_unit().is_none() {
                first_binary.entry((scenario.namespace_of(id), amount.resource())).or_insert(amount);
            }
        });
    }
    let mut by_namespace = Groups::new(scenario);
    for (amount, meant) in decimal {
        let namespace = scenario.namespace_of(amount.object);
        if let Some(&binary_beside) = first_binary.get(&(namespace, amount.resource())) {
            by_namespace.of(Rule::MixedUnits, namespace, amount.object).push(Mixed { amount, meant, binary_beside });
        }
    }
    by_namespace.into_groups().map(|(_, mixed)| finding(context, mixed)).collect()
}

/// `256M` of memory or storage as `256Mi`.
fn in_binary_unit(amount: Amount) -> Option<Quantity> {
    let value = amount.value;
    let is_decimal_bytes = value.notation() == Notation::Decimal && names::is_bytes(amount.key);
    if is_decimal_bytes && value.is_positive() && value.is_multiple_of(&Quantity::from(MEGA)) {
        return format!("{value}i").parse().ok();
    }
    None
}

/// Whether nothing that bounds an amount is so near that the binary unit would pass it.
fn has_room_for(context: &Context, amount: Amount, meant: &Quantity) -> bool {
    let (scenario, resource) = (context.scenario, amount.resource());
    let Some(namespace) = scenario.namespace_of(amount.object) else { return true };
    if matches!(amount.location, Location::Quota) {
        return true;
    }
    let is_passed = |bound: &Quantity| amount.value < bound && bound < meant;
    let passes = |bounds: &ResourceList| bounds.get(resource).is_some_and(is_passed);
    let mut passes_own = false;
    for_each_amount(scenario, amount.object, |other| passes_own |= other.key == resource && is_passed(other.value));
    // A ratio, a pod's sum and a raised minimum also depend on other amounts.
    let may_refuse = |limit: &Limit| {
        passes(&limit.max)
            || passes(&limit.default)
            || limit.max_limit_request_ratio.contains(resource)
            || (limit.r#type == Limit::POD && limit.max.contains(resource))
    };
    let is_nearly_full = |quota: Quota| {
        let mut keys = quota.spec.hard.iter().filter(|(key, _)| key.ends_with(resource));
        keys.any(|(key, hard)| quota.account.used.amount(key).scaled(MOST_GROWTH, 100) > *hard)
    };
    let mut limits = context.resting.limit_ranges(namespace).named.iter().flat_map(|(_, range)| &range.limits);
    !passes_own && amount.field != "min" && !limits.any(may_refuse) && !context.governing(namespace).any(is_nearly_full)
}

fn finding(context: &Context, mixed: Vec<Mixed>) -> Finding {
    let scenario = context.scenario;
    let Mixed { amount: first, ref meant, binary_beside: mut beside } = mixed[0];
    // A binary amount in the same object is the more telling one to quote.
    for_each_amount(scenario, first.object, |other| {
        if other.key == first.key && other.value.notation() == Notation::Binary {
            beside = other;
        }
    });
    let mut affected: Vec<_> = mixed.iter().map(|mixed| mixed.amount.object).collect();
    affected.dedup();
    let titles = list_of(affected.iter().map(|id| title(&scenario[*id])), 3);
    let message = format!("`{}` stands beside `{}`: decimal units in {titles}", first.value, beside.value);
    let less = 100 - first.value.percent_of(meant).unwrap_or(100);
    let place = first.place(scenario, format!("is {less}% less than {meant}"));
    let mut finding = Finding::new(Rule::MixedUnits, place, message);
    finding.affected = affected;
    let amounts: Vec<_> = mixed.into_iter().map(|mixed| (mixed.amount, mixed.meant)).collect();
    if amounts.iter().all(|(amount, meant)| has_room_for(context, *amount, meant)) {
        finding.fixes.push(rewrite(scenario, &amounts));
    }
    finding.with_note(format!("{} has its {} in binary units", located(&scenario[beside.object]), beside.resource()))
}
