//! Amounts in a unit that their author cannot have meant.

use indexmap::{IndexMap, IndexSet};
use quotum_engine::model::PodSpec;
use quotum_engine::{
    Body, FieldPath, Limit, Name, Notation, Object, Quantity, Requirements, ResourceList, Side, names,
};
use rustc_hash::FxHashMap;

use super::{Context, Quota};
use crate::settings::silences;
use crate::{Edit, Finding, Fix, ObjectId, Place, Rule, list_of, title};

const MEGA: u64 = 1_000_000;
const MEBI: u64 = 1 << 20;
const GIBI: u64 = 1 << 30;
/// No container, claim or quota means as few bytes as this.
const FEWEST_BYTES: u64 = 1 << 16;
/// In a quota or a claim, a smaller number alone stands for gibibytes.
const FEWEST_BULK_MEBIBYTES: u64 = 256;
/// In per cent. `1Ti` is a tenth more than `1T`.
const MOST_GROWTH: u64 = 110;

/// What holds a list of amounts in an object.
#[derive(Clone, Copy)]
enum Holder<'a> {
    /// In the pod or the pod template at this path.
    Container(&'a FieldPath, &'static str, usize),
    Pod(&'a FieldPath),
    Claim,
    /// In the list at this path.
    ClaimTemplate(&'a FieldPath, usize),
    Limit(usize),
    Quota,
}

#[derive(Clone, Copy)]
struct Amount<'a> {
    object: ObjectId,
    holder: Holder<'a>,
    field: &'static str,
    key: &'a Name,
    value: &'a Quantity,
}

type Visit<'v, 'a> = &'v mut dyn FnMut(Holder<'a>, &'static str, &'a ResourceList);

fn visit_requirements<'a>(holder: Holder<'a>, values: &'a Requirements, visit: Visit<'_, 'a>) {
    for side in Side::BOTH {
        visit(holder, side.as_str(), values.side(side));
    }
}

fn visit_pod<'a>(path: &'a FieldPath, spec: &'a PodSpec, visit: Visit<'_, 'a>) {
    for (list, containers) in [("initContainers", &spec.init_containers), ("containers", &spec.containers)] {
        for (index, container) in containers.iter().enumerate() {
            visit_requirements(Holder::Container(path, list, index), &container.resources, visit);
        }
    }
    if let Some(values) = &spec.resources {
        visit_requirements(Holder::Pod(path), values, visit);
    }
}

fn visit_lists<'a>(object: &'a Object, visit: Visit<'_, 'a>) {
    static ROOT: FieldPath = FieldPath::ROOT;
    for set in object.pod_sets() {
        if let Some(path) = &set.source.template {
            visit_pod(path, &set.template.spec, visit);
        }
        let Some(path) = &set.source.claim_templates else { continue };
        for (index, claim) in set.claim_templates.iter().enumerate() {
            visit_requirements(Holder::ClaimTemplate(path, index), &claim.spec.resources, visit);
        }
    }
    match &object.body {
        Body::Pod(pod) => visit_pod(&ROOT, &pod.spec, visit),
        Body::Claim(claim) => visit_requirements(Holder::Claim, &claim.spec.resources, visit),
        // In the order in which the server fills one in from another, so that the first is one that was written.
        Body::LimitRange(range) => range.limits.iter().enumerate().for_each(|(index, limit)| {
            let lists = [
                ("max", &limit.max),
                ("default", &limit.default),
                ("min", &limit.min),
                ("defaultRequest", &limit.default_request),
            ];
            for (field, list) in lists {
                visit(Holder::Limit(index), field, list);
            }
        }),
        Body::Quota(quota) | Body::ClusterQuota(quota) => visit(Holder::Quota, "hard", &quota.spec.hard),
        _ => {}
    }
}

impl<'a> Amount<'a> {
    fn path(&self, object: &Object) -> FieldPath {
        let values = match self.holder {
            Holder::Container(pod, list, index) => pod.key("spec").key(list).index(index).key("resources"),
            Holder::Pod(pod) => pod.key("spec").key("resources"),
            Holder::Claim => FieldPath::of("spec.resources"),
            Holder::ClaimTemplate(list, index) => list.index(index).key("spec").key("resources"),
            Holder::Limit(index) => FieldPath::of("spec.limits").index(index),
            Holder::Quota => object.quota_spec_path(),
        };
        values.key(self.field).key(self.key)
    }

    fn place(&self, context: &Context, label: String) -> Place {
        Place::new(self.object, self.path(&context.scenario[self.object]), label)
    }

    fn resource(&self) -> &'a str {
        let start = self.key.bytes().rposition(|byte| matches!(byte, b'.' | b'/')).map_or(0, |at| at + 1);
        &self.key[start..]
    }

    /// The amount in the unit that was most likely meant, if its own makes no sense.
    fn in_meant_unit(&self) -> Option<Quantity> {
        let value = self.value;
        if self.key == "cpu" && !matches!(self.holder, Holder::Quota) {
            let unit = Quantity::from(if value.notation() == Notation::Binary { MEBI } else { MEGA });
            return (*value >= unit).then(|| Quantity::from_millis(1).times(value.holds(&unit)));
        }
        // One byte is how people write "as little as is allowed".
        let is_token = *value == Quantity::from(1) && matches!(self.field, "requests" | "min");
        let is_tiny =
            value.notation() != Notation::Binary && value.is_positive() && *value < Quantity::from(FEWEST_BYTES);
        (is_tiny && !is_token && names::is_bytes(self.key)).then(|| {
            // `2000m` is stored as 2.
            let was_in_millis = !value.is_whole() || *value < Quantity::from(16);
            let count = value.holds(&Quantity::from_millis(if was_in_millis { 1 } else { 1000 }));
            let is_bulk = matches!(self.holder, Holder::Quota) || self.key == "storage";
            let unit = if is_bulk && !was_in_millis && count < FEWEST_BULK_MEBIBYTES { GIBI } else { MEBI };
            Quantity::from(unit).times(count).in_notation(Notation::Binary)
        })
    }

    /// Whether nothing that bounds this amount is so near that a binary unit would pass it.
    fn has_room_for(&self, meant: &Quantity, context: &Context) -> bool {
        let (scenario, resource) = (context.scenario, self.resource());
        let Some(namespace) = scenario.namespace_of(self.object).filter(|_| !matches!(self.holder, Holder::Quota))
        else {
            return true;
        };
        let is_passed =
            |list: &ResourceList| list.get(resource).is_some_and(|bound| self.value < bound && bound < meant);
        let mut passes_own = false;
        visit_lists(&scenario[self.object], &mut |_, _, list| passes_own |= is_passed(list));
        let mut limits = context.simulation.ranges[namespace].named.iter().flat_map(|(_, range)| &range.limits);
        let is_nearly_full = |quota: Quota| {
            let mut keys = quota.spec.hard.iter().filter(|(key, _)| key.ends_with(resource));
            keys.any(|(key, hard)| quota.account.used.amount(key).scaled(MOST_GROWTH, 100) > *hard)
        };
        // A ratio, a pod's sum and a raised minimum also depend on other amounts.
        let may_refuse = |limit: &Limit| {
            is_passed(&limit.max)
                || is_passed(&limit.default)
                || limit.max_limit_request_ratio.contains(resource)
                || (limit.r#type == Limit::POD && limit.max.contains(resource))
        };
        !passes_own
            && self.field != "min"
            && !limits.any(may_refuse)
            && !context.governing(namespace).any(is_nearly_full)
    }

    /// `256M` as `256Mi`.
    fn in_binary_unit(&self) -> Option<Quantity> {
        let is_decimal = self.value.notation() == Notation::Decimal && self.value.is_multiple_of(&Quantity::from(MEGA));
        (is_decimal && self.value.is_positive()).then(|| format!("{}i", self.value).parse().ok())?
    }
}

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut findings = Vec::new();
    // By namespace and resource, the first amount in binary units.
    let mut binary: FxHashMap<_, Amount> = FxHashMap::default();
    let mut decimal = Vec::new();
    for object in context.written() {
        let mut wrong = Vec::new();
        visit_lists(&scenario[object], &mut |holder, field, list| {
            for (key, value) in list.iter() {
                let amount = Amount { object, holder, field, key, value };
                if let Some(meant) = amount.in_meant_unit() {
                    wrong.push((amount, meant));
                } else if value.notation() == Notation::Binary {
                    binary.entry((scenario.namespace_of(object), amount.resource())).or_insert(amount);
                } else if names::is_bytes(key) {
                    decimal.extend(amount.in_binary_unit().map(|meant| (amount, meant)));
                }
            }
        });
        findings.extend((!wrong.is_empty()).then(|| wrong_unit(context, &wrong)));
    }
    let mut mixed: IndexMap<_, (Amount, Vec<_>)> = IndexMap::new();
    for (amount, meant) in decimal {
        let (namespace, object) = (scenario.namespace_of(amount.object), &scenario[amount.object]);
        if let Some(beside) = binary.get(&(namespace, amount.resource())) {
            let group = mixed.entry((namespace, silences(object, Rule::MixedUnits))).or_insert((*beside, Vec::new()));
            group.1.push((amount, meant));
        }
    }
    findings.extend(mixed.values().map(|(beside, amounts)| mixed_units(context, *beside, amounts)));
    findings
}

fn rewrite(context: &Context, amounts: &[(Amount, Quantity)]) -> Fix {
    let phrases: IndexSet<_> =
        amounts.iter().map(|(amount, meant)| format!("`{meant}` for `{}`", amount.value)).collect();
    let edit = |(amount, meant): &(Amount, Quantity)| {
        Edit::set(amount.object, amount.path(&context.scenario[amount.object]), meant)
    };
    Fix { summary: format!("write {}", list_of(phrases, 4)), edits: amounts.iter().map(edit).collect() }
}

fn wrong_unit(context: &Context, amounts: &[(Amount, Quantity)]) -> Finding {
    let (first, meant) = &amounts[0];
    let (unit, note) = match first.key.as_str() {
        "cpu" => ("cores", "`M` is a million; thousandths of a core are `m`"),
        _ => ("bytes", "a number alone is bytes, and `m` is thousandths of a byte"),
    };
    let object = super::located(&context.scenario[first.object]);
    let message = format!("`{}: {}` is {} {unit}, in {object}", first.key, first.value, first.value.to_f64());
    let finding = Finding::new(Rule::WrongUnit, first.place(context, format!("probably means {meant}")), message);
    Finding { fixes: vec![rewrite(context, amounts)], ..finding.with_note(note) }
}

/// `beside` is some amount of the namespace in binary units. One in the same object is quoted in its place.
fn mixed_units<'a>(context: &Context<'a>, mut beside: Amount<'a>, amounts: &[(Amount<'a>, Quantity)]) -> Finding {
    let (scenario, (first, meant)) = (context.scenario, &amounts[0]);
    visit_lists(&scenario[first.object], &mut |_, _, list| {
        if let Some(value) = list.get(first.key).filter(|value| value.notation() == Notation::Binary) {
            beside = Amount { value, ..*first };
        }
    });
    let mut affected: Vec<ObjectId> = amounts.iter().map(|(amount, _)| amount.object).collect();
    affected.dedup();
    let message = format!(
        "`{}` stands beside `{}`: decimal units in {}",
        first.value,
        beside.value,
        list_of(affected.iter().map(|id| title(&scenario[*id])), 3)
    );
    let less = 100 - first.value.percent_of(meant).unwrap_or(100);
    let place = first.place(context, format!("is {less}% less than {meant}"));
    let note = format!("{} has its {} in binary units", super::located(&scenario[beside.object]), beside.resource());
    let is_true = amounts.iter().all(|(amount, meant)| amount.has_room_for(meant, context));
    Finding {
        affected,
        fixes: is_true.then(|| rewrite(context, amounts)).into_iter().collect(),
        ..Finding::new(Rule::MixedUnits, place, message).with_note(note)
    }
}
