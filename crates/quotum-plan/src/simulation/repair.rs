//! The nearest container values that a namespace's LimitRanges accept.

use std::collections::BTreeSet;

use quotum_engine::model::PodSpec;
use quotum_engine::{Admission, Limit, Name, Quantity, Requirements, Side, names};

use crate::limit_ranges::defaults;

/// `spec` has its defaults already. `None` when values alone cannot mend it.
pub fn within_bounds(spec: &PodSpec, admission: Admission) -> Option<PodSpec> {
    let bounds: Vec<&Limit> = admission.ranges.iter().filter_map(|(_, range)| range.for_containers()).collect();
    let mut mended = spec.clone();
    for container in mended.all_containers_mut() {
        let with_ratio = bounds.iter().flat_map(|limit| limit.max_limit_request_ratio.names());
        let resources: BTreeSet<Name> = container.resources.requests.names().chain(with_ratio).cloned().collect();
        for resource in resources {
            mend(&mut container.resources, &resource, &bounds)?;
        }
    }
    admission.admit_pod(&mut mended).ok().map(|()| mended)
}

fn mend(values: &mut Requirements, resource: &str, bounds: &[&Limit]) -> Option<()> {
    let min = bounds.iter().filter_map(|limit| limit.min.get(resource)).max();
    let max = bounds.iter().filter_map(|limit| limit.max.get(resource)).min();
    let ratio = bounds.iter().filter_map(|limit| limit.max_limit_request_ratio.get(resource)).min();
    let clamp = |amount: &Quantity| {
        amount.max(min.unwrap_or(amount)).min(max.unwrap_or(amount.max(min.unwrap_or(amount)))).clone()
    };

    let stated = values.requests.get(resource).filter(|request| ratio.is_none() || request.is_positive());
    let mut request = clamp(&stated.cloned().or_else(|| defaults::starter(resource, Side::Requests))?);
    let limit = match values.limits.get(resource) {
        _ if !names::may_overcommit(resource) => Some(request.clone()),
        Some(limit) => Some(clamp(limit).max(request.clone())),
        None => ratio.map(|_| request.clone()),
    };
    if let Some((limit, ratio)) = limit.as_ref().zip(ratio) {
        let step = if names::is_bytes(resource) { Quantity::from(1 << 20) } else { Quantity::from_millis(1) };
        let least = limit.scaled(1000, ratio.holds(&Quantity::from_millis(1)).max(1));
        if request < least {
            request = least.rounded_up_to(&step).min(limit.clone());
        }
    }
    values.requests.insert(resource, request);
    if let Some(limit) = limit {
        values.limits.insert(resource, limit);
    }
    Some(())
}
