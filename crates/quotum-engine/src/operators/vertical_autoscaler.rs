//! The Vertical Pod Autoscaler's webhook, which writes a recommendation into each new pod.

use super::Software;
use super::amounts::{Unit, amount};
use super::context::{document_of, spec_of};
use crate::model::{Container, PodSpec};
use crate::{Limit, LimitRange, Name, Object, Quantity, Requirements, ResourceList};

/// Its webhook and its recommender.
pub const SOFTWARE: Software =
    Software { id: "vertical-pod-autoscaler", name: "the Vertical Pod Autoscaler", release: "1.6.0", defaults: &[] };

/// What it recommends, with the least that its recommender comes to for a pod.
const RESOURCES: [(&str, &str); 2] = [("cpu", "25m"), ("memory", "250Mi")];

wire_struct! {
    /// A VerticalPodAutoscaler.
    pub struct VerticalAutoscaler {
        /// The workload whose pods it sizes.
        pub target_ref: TargetReference,
        update_policy: UpdatePolicy,
        resource_policy: ResourcePolicy,
        #[serde(skip)]
        recommendations: Vec<Recommendation>,
    }

    /// Names a workload in the same namespace.
    pub struct TargetReference {
        /// Of the workload.
        pub kind: Name,
        /// Of the workload.
        pub name: Name,
    }

    struct UpdatePolicy {
        update_mode: Name,
    }

    struct ResourcePolicy {
        container_policies: Vec<Policy>,
    }

    struct Policy {
        container_name: Name,
        mode: Name,
        min_allowed: ResourceList,
        max_allowed: ResourceList,
        controlled_resources: Option<Vec<Name>>,
        controlled_values: Name,
    }

    struct Recommendation {
        container_name: Name,
        target: ResourceList,
    }
}

/// An end of the range within which recommendations stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    /// `minAllowed`
    Least,
    /// `maxAllowed`
    Most,
}

impl Extreme {
    /// Its field in a container's policy.
    pub fn field(self) -> &'static str {
        match self {
            Extreme::Least => "minAllowed",
            Extreme::Most => "maxAllowed",
        }
    }
}

impl VerticalAutoscaler {
    /// `None` for one that only recommends. The recommendation is that of the newest of its `versions` that has one.
    pub fn read(versions: &[&Object]) -> Option<VerticalAutoscaler> {
        let mut autoscaler: VerticalAutoscaler = spec_of(versions.first()?).ok()?;
        let mut lists =
            versions.iter().map(|it| &document_of(it)["status"]["recommendation"]["containerRecommendations"]);
        if let Some(list) = lists.find(|list| !list.is_null()) {
            autoscaler.recommendations = crate::wire::or_default(list).ok()?;
        }
        (autoscaler.update_policy.update_mode != "Off").then_some(autoscaler)
    }

    /// Whether its recommender has given it something to write.
    pub fn has_recommendation(&self) -> bool {
        !self.recommendations.is_empty()
    }

    fn policy(&self, container: &str) -> Option<&Policy> {
        let named = |name: &str| self.resource_policy.container_policies.iter().find(|it| it.container_name == name);
        named(container).or_else(|| named("*"))
    }

    /// The same autoscaler once it recommends one end of its range for a pod. `None` if it states no such end.
    pub fn recommending(&self, extreme: Extreme, pod: &PodSpec) -> Option<VerticalAutoscaler> {
        let mut recommendations = Vec::new();
        for container in &pod.containers {
            let Some(policy) = self.policy(&container.name).filter(|policy| policy.mode != "Off") else { continue };
            let mut target = ResourceList::new();
            for (resource, floor) in RESOURCES {
                let is_controlled =
                    policy.controlled_resources.as_ref().is_none_or(|all| all.iter().any(|it| it == resource));
                let bounds = if extreme == Extreme::Least { &policy.min_allowed } else { &policy.max_allowed };
                let Some(bound) = bounds.get(resource) else { continue };
                if !is_controlled {
                    continue;
                }
                let floor = Unit::of(resource).scale(&amount(floor), 1, pod.containers.len() as u64);
                target
                    .insert(resource, if extreme == Extreme::Least { floor.max(bound.clone()) } else { bound.clone() });
            }
            if !target.is_empty() {
                recommendations.push(Recommendation { container_name: container.name.clone(), target });
            }
        }
        (!recommendations.is_empty()).then(|| VerticalAutoscaler { recommendations, ..self.clone() })
    }

    /// Writes the recommendation into a pod that has its defaults, and returns the containers that it changed.
    pub fn resize(&self, pod: &mut PodSpec, ranges: &[(&str, &LimitRange)]) -> Vec<Name> {
        if !self.has_recommendation() {
            return Vec::new();
        }
        let recommended = |container: &Container| {
            let found = self.recommendations.iter().find(|it| it.container_name == container.name);
            found.map(|recommendation| recommendation.target.clone())
        };
        let mut targets: Vec<Option<ResourceList>> = pod.containers.iter().map(recommended).collect();
        if let Some(bounds) = tightest(ranges, Limit::POD) {
            for (target, container) in targets.iter_mut().zip(&pod.containers) {
                target.get_or_insert_with(|| container.resources.requests.clone());
            }
            for (resource, _) in RESOURCES {
                fit_into_pod(&mut targets, &pod.containers, &bounds, resource);
            }
        }
        let bounds = tightest(ranges, Limit::CONTAINER).unwrap_or_default();
        let mut changed = Vec::new();
        for (container, target) in pod.containers.iter_mut().zip(targets) {
            let before = container.resources.clone();
            let policy = self.policy(&container.name).cloned().unwrap_or_default();
            for (resource, target) in target.iter().flat_map(ResourceList::iter) {
                write(&mut container.resources, resource, target, &bounds, &policy);
            }
            container.resources.store();
            if container.resources != before {
                changed.push(container.name.clone());
            }
        }
        changed
    }
}

/// The bounds of all LimitRanges for one type, as one item.
fn tightest(ranges: &[(&str, &LimitRange)], limit_type: &str) -> Option<Limit> {
    let mut items = ranges.iter().flat_map(|(_, range)| &range.limits).filter(|item| item.r#type == limit_type);
    let mut merged = items.next()?.clone();
    for item in items {
        if !item.default.is_empty() {
            merged.default = item.default.clone();
        }
        merged.min.raise_to(&item.min);
        for (resource, maximum) in item.max.iter() {
            let lowest = merged.max.get(resource).map_or(maximum, |other| other.min(maximum)).clone();
            merged.max.insert(resource, lowest);
        }
    }
    Some(merged)
}

/// The container's limit, or else the default. `None` for zero.
fn limit_of<'a>(values: &'a Requirements, bounds: &'a Limit, resource: &str) -> Option<&'a Quantity> {
    [&values.limits, &bounds.default].into_iter().filter_map(|list| list.get(resource)).find(|limit| !limit.is_zero())
}

/// The limit that keeps its ratio to the request when that becomes `target`.
fn proportional_limit(values: &Requirements, bounds: &Limit, resource: &str, target: &Quantity) -> Option<Quantity> {
    let (limit, request, unit) =
        (limit_of(values, bounds, resource)?, values.requests.amount(resource), Unit::of(resource));
    if target.is_zero() {
        return None;
    }
    let is_proportional = !request.is_zero() && request != limit;
    Some(if is_proportional { unit.scale(limit, unit.count(target), unit.count(request)) } else { target.clone() })
}

/// The request at which the limit would be `bound`. Zero without a limit.
fn request_for_limit(values: &Requirements, bounds: &Limit, resource: &str, bound: &Quantity) -> Quantity {
    let (request, unit) = (values.requests.amount(resource), Unit::of(resource));
    match limit_of(values, bounds, resource) {
        None => Quantity::ZERO,
        Some(_) if request.is_zero() => bound.clone(),
        Some(limit) => unit.scale(request, unit.count(bound), unit.count(limit)),
    }
}

/// The maximum wins, and a bound of zero is none.
fn within(amount: Quantity, least: &Quantity, most: &Quantity) -> Quantity {
    let raised = if amount < *least { least.clone() } else { amount };
    if !most.is_zero() && raised > *most { most.clone() } else { raised }
}

fn write(values: &mut Requirements, resource: &str, target: &Quantity, bounds: &Limit, policy: &Policy) {
    let is_known = RESOURCES.iter().any(|(known, _)| *known == resource);
    let mut target = target.clone();
    if is_known {
        let minimum = bounds.min.amount(resource);
        let least = request_for_limit(values, bounds, resource, minimum).max(minimum.clone());
        target = within(target, &least, &request_for_limit(values, bounds, resource, bounds.max.amount(resource)));
    }
    // The autoscaler's own bounds come last, and so can lead outside the LimitRange's.
    target = within(target, policy.min_allowed.amount(resource), policy.max_allowed.amount(resource));
    if policy.controlled_values == "RequestsOnly" {
        target = within(target, &Quantity::ZERO, values.limits.amount(resource));
    } else if is_known && let Some(limit) = proportional_limit(values, bounds, resource, &target) {
        values.limits.insert(resource, limit);
    }
    values.requests.insert(resource, target.rounded_up_to_milli());
}

/// Scales all targets alike, so that the pod stays within a LimitRange's bounds for pods.
fn fit_into_pod(targets: &mut [Option<ResourceList>], containers: &[Container], bounds: &Limit, resource: &str) {
    let (mut requests, mut limits) = (Quantity::ZERO, Quantity::ZERO);
    for (target, container) in targets.iter().flatten().zip(containers) {
        requests += target.amount(resource);
        limits +=
            &proportional_limit(&container.resources, bounds, resource, target.amount(resource)).unwrap_or_default();
    }
    let (least, most, unit) = (bounds.min.amount(resource), bounds.max.amount(resource), Unit::of(resource));
    let is_too_small = *least > requests;
    if limits.is_zero() || !(is_too_small || *least > limits || (!most.is_zero() && *most < limits)) {
        return;
    }
    for target in targets.iter_mut().flatten().filter_map(|target| target.get_mut(resource)) {
        *target = if is_too_small && resource == "cpu" && !requests.is_zero() {
            target.scaled(unit.count(least), unit.count(&requests))
        } else if is_too_small {
            unit.scale(target, unit.count(least), unit.count(&requests))
        } else {
            unit.scale(target, unit.count(&within(limits.clone(), least, most)), unit.count(&limits))
        };
    }
}
