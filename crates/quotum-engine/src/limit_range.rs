//! LimitRange: the defaults that it hands out, and its bounds.

use std::fmt;

use crate::model::{Bound, Claim, Limit, LimitRange, PodSpec};
use crate::{Name, Quantity, Requirements, Side};

/// One broken bound. Prints as the server says it.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The position in `spec.limits`.
    pub item: usize,
    /// `Container`, `Pod` or `PersistentVolumeClaim`.
    pub per: Name,
    /// Empty unless the bound is per container.
    pub container: Name,
    /// Which of the item's bounds is broken.
    pub bound: Bound,
    /// Such as `cpu`.
    pub resource: Name,
    /// The bound's value.
    pub allowed: Quantity,
    /// The side that breaks the bound, by its value or by having none.
    pub side: Side,
    /// The object's request for the resource, if it has one.
    pub request: Option<Quantity>,
    /// The object's limit for the resource, if it has one.
    pub limit: Option<Quantity>,
}

impl Violation {
    /// The value that breaks the bound, unless the lack of one does.
    pub fn found(&self) -> Option<&Quantity> {
        if self.side == Side::Requests { self.request.as_ref() } else { self.limit.as_ref() }
    }
}

/// The server works this out in floating point, and so refuses some ratios that are exactly at the bound.
fn ratio(request: &Quantity, limit: &Quantity) -> f64 {
    // Past 64 bits of thousandths it goes by whole units.
    let is_vast = *request.max(limit) > Quantity::from(i64::MAX.unsigned_abs() / 1000);
    let value =
        |amount: &Quantity| if is_vast { amount.clone().rounded_up_to_whole().to_f64() } else { amount.millis_f64() };
    value(limit) / value(request)
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Violation { per, resource, allowed, .. } = self;
        let side = if self.side == Side::Requests { "request" } else { "limit" };
        if self.bound == Bound::Ratio {
            write!(f, "{resource} max limit to request ratio per {per} is {allowed}, but ")?;
            return match (&self.request, &self.limit) {
                (Some(request), Some(limit)) if !request.is_zero() && !limit.is_zero() => {
                    write!(f, "provided ratio is {:.6}", ratio(request, limit))
                }
                _ => write!(f, "no {side} is specified or {side} is 0"),
            };
        }
        write!(
            f,
            "{} {resource} usage per {per} is {allowed}",
            if self.bound == Bound::Min { "minimum" } else { "maximum" }
        )?;
        match self.found() {
            Some(found) => write!(f, ", but {side} is {found}"),
            None => write!(f, ".  No {side} is specified"),
        }
    }
}

impl Limit {
    /// The side that breaks a bound, if one does.
    fn side_that_breaks(
        &self,
        bound: Bound,
        allowed: &Quantity,
        request: Option<&Quantity>,
        limit: Option<&Quantity>,
    ) -> Option<Side> {
        match bound {
            Bound::Min if request.is_none_or(|request| request < allowed) => Some(Side::Requests),
            Bound::Max if self.is_for_claims() && request.is_none_or(|request| request > allowed) => {
                Some(Side::Requests)
            }
            // Of a claim only the request is bounded.
            _ if self.is_for_claims() => None,
            Bound::Min if limit.is_some_and(|limit| limit < allowed) => Some(Side::Limits),
            Bound::Max if limit.is_none_or(|limit| limit > allowed) => Some(Side::Limits),
            Bound::Max if request.is_some_and(|request| request > allowed) => Some(Side::Requests),
            Bound::Min | Bound::Max => None,
            Bound::Ratio => match (request.filter(|q| !q.is_zero()), limit.filter(|q| !q.is_zero())) {
                (None, _) => Some(Side::Requests),
                (_, None) => Some(Side::Limits),
                (Some(request), Some(limit)) => {
                    (ratio(request, limit) * 1000.0 > allowed.millis_f64()).then_some(Side::Limits)
                }
            },
        }
    }

    fn is_for_claims(&self) -> bool {
        self.r#type == Limit::CLAIM
    }

    /// The bounds of this item, which stands at `item` in its range, that these values break.
    pub fn violations(&self, item: usize, container: &str, values: &Requirements) -> Vec<Violation> {
        let mut found = Vec::new();
        for bound in [Bound::Min, Bound::Max, Bound::Ratio] {
            for (resource, allowed) in self.bounds(bound).iter() {
                let (request, limit) = (values.requests.get(resource), values.limits.get(resource));
                let Some(side) = self.side_that_breaks(bound, allowed, request, limit) else { continue };
                found.push(Violation {
                    item,
                    per: self.r#type.clone(),
                    container: container.into(),
                    bound,
                    resource: resource.clone(),
                    allowed: allowed.clone(),
                    side,
                    request: request.cloned(),
                    limit: limit.cloned(),
                });
            }
        }
        found
    }
}

impl LimitRange {
    /// Where a field of one of its items stands, such as `max`.
    pub fn path(item: usize, field: &str) -> crate::FieldPath {
        crate::FieldPath::of("spec.limits").index(item).key(field)
    }

    pub(crate) fn apply_defaults(&self, spec: &mut PodSpec) {
        let Some(limit) = self.for_containers() else { return };
        for container in spec.all_containers_mut() {
            container.resources.limits.fill_from(&limit.default);
            container.resources.requests.fill_from(&limit.default_request);
        }
    }

    pub(crate) fn pod_violations(&self, spec: &PodSpec) -> Vec<Violation> {
        let mut found = Vec::new();
        for (item, limit) in self.limits.iter().enumerate() {
            if limit.r#type == Limit::CONTAINER {
                for container in spec.containers.iter().chain(&spec.init_containers) {
                    found.extend(limit.violations(item, &container.name, &container.resources));
                }
            } else if limit.r#type == Limit::POD {
                let [requests, limits] = Side::BOTH.map(|side| spec.total_for_ranges(side));
                found.extend(limit.violations(item, "", &Requirements { requests, limits }));
            }
        }
        found
    }

    pub(crate) fn claim_violations(&self, claim: &Claim) -> Vec<Violation> {
        let for_claims = self.limits.iter().enumerate().filter(|(_, limit)| limit.is_for_claims());
        for_claims.flat_map(|(item, limit)| limit.violations(item, "", &claim.spec.resources)).collect()
    }
}
