//! Changes to a namespace's LimitRanges, tried out before they are offered.

use quotum_engine::model::{Container, PodSpec};
use quotum_engine::{Admission, Body, Bound, Cause, Limit, LimitRange, Quantity, ResourceList, Side, Violation};

use crate::cluster::NamespaceId;
use crate::simulation::RestingState;
use crate::{Edit, Fix, ObjectId, Place, list_of, title};

/// What becomes of a pod whose one container sets no values.
pub fn bare_pod(admission: Admission) -> (PodSpec, Result<(), Cause>) {
    let mut spec = PodSpec::default();
    spec.containers.push(Container { name: "app".into(), ..Container::default() });
    let verdict = admission.admit_pod(&mut spec);
    (spec, verdict)
}

pub fn default_field(side: Side) -> &'static str {
    if side == Side::Requests { "defaultRequest" } else { "default" }
}

fn defaults(limit: &Limit, side: Side) -> &ResourceList {
    if side == Side::Requests { &limit.default_request } else { &limit.default }
}

/// The nearest bound that lets these values pass.
pub fn widened(violation: &Violation) -> Option<Quantity> {
    violation.found().filter(|found| found.is_positive())?;
    let values = violation.request.iter().chain(&violation.limit);
    match violation.bound {
        Bound::Min => values.min().cloned(),
        Bound::Max => values.max().cloned(),
        Bound::Ratio => {
            let (request, limit) = violation.request.as_ref().zip(violation.limit.clone())?;
            Some(limit.rounded_up_to(request).holds(request).into())
        }
    }
}

/// An item of one of a namespace's LimitRanges.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub id: ObjectId,
    /// Of the range, among the namespace's.
    pub position: usize,
    pub index: usize,
    pub limit: &'a Limit,
}

impl<'a> Item<'a> {
    /// Of every type, oldest first.
    pub fn all_in(resting: &RestingState<'a>, namespace: NamespaceId) -> Vec<Item<'a>> {
        let (ranges, mut items) = (resting.limit_ranges(namespace), Vec::new());
        for (position, (id, (_, range))) in ranges.objects.iter().zip(&ranges.named).enumerate() {
            let Some(id) = *id else { continue };
            items.extend(range.limits.iter().enumerate().map(|(index, limit)| Item { id, position, index, limit }));
        }
        items
    }

    /// Those that give defaults, oldest first.
    pub fn for_containers(resting: &RestingState<'a>, namespace: NamespaceId) -> Vec<Item<'a>> {
        let mut items = Item::all_in(resting, namespace);
        items.retain(|item| item.limit.r#type == Limit::CONTAINER);
        items
    }

    pub fn defaults(&self, side: Side) -> &'a ResourceList {
        defaults(self.limit, side)
    }

    pub fn place(&self, field: &str, resource: &str, label: impl Into<String>) -> Place {
        Place::new(self.id, LimitRange::path(self.index, field).key(resource), label)
    }

    /// The line that a default comes from. The server fills in a missing one from the next field.
    pub fn place_of_default(&self, side: Side, resource: &str) -> Place {
        let (value, limit) = (self.defaults(side).amount(resource), self.limit);
        let sources = [("max", &limit.max), ("default", &limit.default), ("min", &limit.min)];
        let is_source = |(field, values): &(&str, &ResourceList)| {
            values.get(resource) == Some(value) && (*field != "min" || !limit.default.contains(resource))
        };
        let field = sources.into_iter().find(is_source).map_or(default_field(side), |(field, _)| field);
        let noun = if side == Side::Requests { "request" } else { "limit" };
        self.place(field, resource, format!("gives a default {noun} of {value}"))
    }
}

/// One field that is set.
struct Change<'a> {
    item: Item<'a>,
    field: &'static str,
    resource: String,
    value: Quantity,
}

/// A namespace's LimitRanges, with the changes that have been made to them.
pub struct RangeEdit<'s, 'a> {
    resting: &'s RestingState<'a>,
    namespace: NamespaceId,
    ranges: Vec<LimitRange>,
    changes: Vec<Change<'a>>,
}

impl<'s, 'a> RangeEdit<'s, 'a> {
    pub fn new(resting: &'s RestingState<'a>, namespace: NamespaceId) -> Self {
        let ranges = resting.limit_ranges(namespace).named.iter().map(|(_, range)| (*range).clone()).collect();
        RangeEdit { resting, namespace, ranges, changes: Vec::new() }
    }

    fn edited(&mut self, item: Item) -> &mut Limit {
        &mut self.ranges[item.position].limits[item.index]
    }

    /// A later value for a field takes the place of an earlier one.
    fn record(&mut self, item: Item<'a>, field: &'static str, resource: &str, value: &Quantity) {
        let is_same = |change: &&mut Change| {
            (change.item.id, change.item.index, change.field, change.resource.as_str())
                == (item.id, item.index, field, resource)
        };
        match self.changes.iter_mut().find(is_same) {
            Some(change) => change.value = value.clone(),
            None => self.changes.push(Change { item, field, resource: resource.into(), value: value.clone() }),
        }
    }

    /// Set both sides or neither: a default request that the range leaves out follows the default limit.
    pub fn set_default(&mut self, item: Item<'a>, side: Side, resource: &str, value: &Quantity) {
        self.record(item, default_field(side), resource, value);
        let limit = self.edited(item);
        let defaults = if side == Side::Requests { &mut limit.default_request } else { &mut limit.default };
        defaults.insert(resource, value.clone());
    }

    pub fn set_bound(&mut self, item: Item<'a>, bound: Bound, resource: &str, value: &Quantity) {
        self.record(item, bound.field(), resource, value);
        self.edited(item).bounds_mut(bound).insert(resource, value.clone());
    }

    /// Moves a bound out to `value`, unless it is there already. A default that was filled in from it stays as it is.
    pub fn widen(&mut self, item: Item<'a>, bound: Bound, resource: &str, value: &Quantity) {
        let current = self.edited(item).bounds(bound).amount(resource);
        let is_wider = if bound == Bound::Min { value < current } else { value > current };
        if !is_wider {
            return;
        }
        self.set_bound(item, bound, resource, value);
        for side in [Side::Limits, Side::Requests] {
            if let Some(default) = item.defaults(side).get(resource)
                && bound != Bound::Ratio
                && default == item.limit.bounds(bound).amount(resource)
            {
                self.set_default(item, side, resource, default);
            }
        }
    }

    /// Gives every range the oldest one's defaults for a resource, since the server goes through them in any order.
    pub fn agree_on_defaults(&mut self, resource: &str) {
        let items = Item::for_containers(self.resting, self.namespace);
        let mut oldest = Vec::new();
        for side in [Side::Limits, Side::Requests] {
            let value = items.iter().find_map(|item| defaults(self.edited(*item), side).get(resource).cloned());
            oldest.extend(value.map(|value| (side, value)));
        }
        for item in items {
            let limit = self.edited(item);
            let differs =
                |(side, value): &(Side, Quantity)| defaults(limit, *side).get(resource).is_some_and(|own| own != value);
            if oldest.iter().any(differs) {
                for (side, value) in &oldest {
                    self.set_default(item, *side, resource, value);
                }
            }
        }
    }

    /// Whether the ranges are still valid, and pass a test of what they admit.
    pub fn admits(&self, test: impl FnOnce(Admission) -> bool) -> bool {
        let (resting, before) = (self.resting, self.resting.limit_ranges(self.namespace));
        let is_valid = |(id, range): (&Option<ObjectId>, &LimitRange)| {
            id.is_none_or(|id| resting.is_valid_with(id, Body::LimitRange(range.clone())))
        };
        let named: Vec<_> = before.named.iter().map(|(name, _)| *name).zip(&self.ranges).collect();
        before.objects.iter().zip(&self.ranges).all(is_valid)
            && test(Admission { ranges: &named, ..resting.admission(self.namespace) })
    }

    /// Whether the ranges admit a pod without values, and every pod that they admit now.
    pub fn harms_nobody(&self) -> bool {
        let controllers = self.resting.controllers_in(self.namespace).map(|(_, controller)| controller);
        let sound = controllers.filter(|controller| !controller.blueprint.pod.is_refused_before_quota());
        let mut pods =
            sound.flat_map(|controller| controller.template().into_iter().chain([&controller.blueprint.spec]));
        self.admits(|admission| {
            bare_pod(admission).1.is_ok() && pods.all(|pod| admission.admit_pod(&mut pod.clone()).is_ok())
        })
    }

    /// ``set `max.cpu` to 2 in LimitRange limits``
    pub fn summary(&self) -> String {
        let mut changes: Vec<&Change> = self.changes.iter().collect();
        changes.sort_by_key(|change| (change.item.position, change.item.index));
        let by_range = changes.chunk_by(|a, b| a.item.id == b.item.id).map(|own| {
            let phrases = own.iter().map(|it| format!("`{}.{}` to {}", it.field, it.resource, it.value));
            format!("{} in {}", list_of(phrases, 6), title(&self.resting.scenario()[own[0].item.id]))
        });
        format!("set {}", by_range.collect::<Vec<_>>().join(", and "))
    }

    pub fn edits(&self) -> Vec<Edit> {
        let edit = |Change { item, field, resource, value }: &Change| {
            Edit::set(item.id, LimitRange::path(item.index, field).key(resource), value)
        };
        self.changes.iter().map(edit).collect()
    }

    /// A fix, if there are changes and they harm nobody.
    pub fn into_fix(self, summary: String) -> Option<Fix> {
        (!self.changes.is_empty() && self.harms_nobody()).then(|| Fix { summary, edits: self.edits() })
    }
}
