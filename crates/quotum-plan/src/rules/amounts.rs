//! The amounts that are written in an object, for the rules about units.

use indexmap::IndexSet;
use quotum_engine::model::PodSpec;
use quotum_engine::{Body, FieldPath, Name, Notation, Object, Quantity, Requirements, ResourceList, Side, names};

use crate::{Edit, Fix, ObjectId, Place, Scenario, list_of};

pub const MEGA: u64 = 1_000_000;
const MEBI: u64 = 1 << 20;
const GIBI: u64 = 1 << 30;
/// No container, claim or quota means as few bytes as this.
const FEWEST_BYTES: u64 = 1 << 16;
/// In a quota or a claim, a smaller number alone stands for gibibytes.
const FEWEST_BULK_MEBIBYTES: u64 = 256;

/// Where in an object a list of amounts stands.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// In the pod or the pod template at this path.
    Container(&'a FieldPath, &'static str, usize),
    Pod(&'a FieldPath),
    Claim,
    /// In the list at this path.
    ClaimTemplate(&'a FieldPath, usize),
    Limit(usize),
    Quota,
}

/// One entry of such a list.
#[derive(Clone, Copy)]
pub struct Amount<'a> {
    pub object: ObjectId,
    pub location: Location<'a>,
    /// The name of the list, such as `requests` or `max`.
    pub field: &'static str,
    pub key: &'a Name,
    pub value: &'a Quantity,
}

/// Calls `visit` with every amount that is written in an object.
pub fn for_each_amount<'a>(scenario: &'a Scenario, object: ObjectId, mut visit: impl FnMut(Amount<'a>)) {
    visit_lists(&scenario[object], &mut |location, field, list| {
        for (key, value) in list.iter() {
            visit(Amount { object, location, field, key, value });
        }
    });
}

/// Writes each amount as what it was meant to be.
pub fn rewrite(scenario: &Scenario, amounts: &[(Amount, Quantity)]) -> Fix {
    let (mut phrases, mut edits) = (IndexSet::new(), Vec::new());
    for (amount, meant) in amounts {
        phrases.insert(format!("`{meant}` for `{}`", amount.value));
        edits.push(Edit::set(amount.object, amount.path(&scenario[amount.object]), meant));
    }
    Fix { summary: format!("write {}", list_of(phrases, 4)), edits }
}

type Visit<'v, 'a> = &'v mut dyn FnMut(Location<'a>, &'static str, &'a ResourceList);

fn visit_requirements<'a>(location: Location<'a>, values: &'a Requirements, visit: Visit<'_, 'a>) {
    for side in Side::BOTH {
        visit(location, side.as_str(), values.side(side));
    }
}

fn visit_pod<'a>(path: &'a FieldPath, spec: &'a PodSpec, visit: Visit<'_, 'a>) {
    for (list, containers) in [("initContainers", &spec.init_containers), ("containers", &spec.containers)] {
        for (index, container) in containers.iter().enumerate() {
            visit_requirements(Location::Container(path, list, index), &container.resources, visit);
        }
    }
    if let Some(values) = &spec.resources {
        visit_requirements(Location::Pod(path), values, visit);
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
            visit_requirements(Location::ClaimTemplate(path, index), &claim.spec.resources, visit);
        }
    }
    match &object.body {
        Body::Pod(pod) => visit_pod(&ROOT, &pod.spec, visit),
        Body::Claim(claim) => visit_requirements(Location::Claim, &claim.spec.resources, visit),
        // In the order in which the server fills one in from another, so that the first is one that was written.
        Body::LimitRange(range) => {
            for (index, limit) in range.limits.iter().enumerate() {
                let lists = [
                    ("max", &limit.max),
                    ("default", &limit.default),
                    ("min", &limit.min),
                    ("defaultRequest", &limit.default_request),
                ];
                for (field, list) in lists {
                    visit(Location::Limit(index), field, list);
                }
            }
        }
        Body::Quota(quota) | Body::ClusterQuota(quota) => visit(Location::Quota, "hard", &quota.spec.hard),
        _ => {}
    }
}

impl<'a> Amount<'a> {
    fn path(&self, object: &Object) -> FieldPath {
        let values = match self.location {
            Location::Container(pod, list, index) => pod.key("spec").key(list).index(index).key("resources"),
            Location::Pod(pod) => pod.key("spec").key("resources"),
            Location::Claim => FieldPath::of("spec.resources"),
            Location::ClaimTemplate(list, index) => list.index(index).key("spec").key("resources"),
            Location::Limit(index) => FieldPath::of("spec.limits").index(index),
            Location::Quota => object.quota_spec_path(),
        };
        values.key(self.field).key(self.key)
    }

    pub fn place(&self, scenario: &Scenario, label: String) -> Place {
        Place::new(self.object, self.path(&scenario[self.object]), label)
    }

    /// `memory`, for `requests.memory` too.
    pub fn resource(&self) -> &'a str {
        let start = self.key.bytes().rposition(|byte| matches!(byte, b'.' | b'/')).map_or(0, |at| at + 1);
        &self.key[start..]
    }

    /// The amount in the unit that was most likely meant, if its own makes no sense.
    pub fn in_meant_unit(&self) -> Option<Quantity> {
        let value = self.value;
        if self.key == "cpu" && !matches!(self.location, Location::Quota) {
            let unit = Quantity::from(if value.notation() == Notation::Binary { MEBI } else { MEGA });
            return (*value >= unit).then(|| Quantity::from_millis(1).times(value.holds(&unit)));
        }
        // One byte is how people write "as little as is allowed".
        let is_token = *value == Quantity::from(1) && matches!(self.field, "requests" | "min");
        let is_tiny =
            value.notation() != Notation::Binary && value.is_positive() && *value < Quantity::from(FEWEST_BYTES);
        if !is_tiny || is_token || !names::is_bytes(self.key) {
            return None;
        }
        // `2000m` is stored as 2.
        let was_in_millis = !value.is_whole() || *value < Quantity::from(16);
        let count = value.holds(&Quantity::from_millis(if was_in_millis { 1 } else { 1000 }));
        let is_bulk = matches!(self.location, Location::Quota) || self.key == "storage";
        let unit = if is_bulk && !was_in_millis && count < FEWEST_BULK_MEBIBYTES { GIBI } else { MEBI };
        Some(Quantity::from(unit).times(count).in_notation(Notation::Binary))
    }
}
