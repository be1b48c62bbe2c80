//! The values that the API server fills into a new pod by itself.

use crate::model::PodSpec;
use crate::{Release, Requirements, Side, names};

/// A container's limit stands in for a request that it lacks.
pub(crate) fn default_containers(spec: &mut PodSpec) {
    for container in spec.all_containers_mut() {
        container.resources.requests.fill_from(&container.resources.limits);
    }
}

/// Completes `spec.resources` from the containers' values.
pub(crate) fn default_pod_level(spec: &mut PodSpec, release: Release) {
    let Some(mut own) = spec.resources.take_if(|own| !own.is_empty()) else { return };
    let mut huge_pages = spec.container_total(Side::Limits);
    huge_pages.retain(|name, _| names::is_huge_pages(name) && !own.requests.contains(name));
    own.limits.fill_from(&huge_pages);
    if release.defaults_pod_level_resources_last() {
        default_requests(spec, &mut own);
        default_limits(spec, &mut own);
    } else if !own.limits.is_empty() {
        default_requests(spec, &mut own);
    }
    spec.resources = Some(own);
}

/// A missing request is what the containers ask for together, or else the pod's limit.
fn default_requests(spec: &PodSpec, own: &mut Requirements) {
    let mut requests = spec.container_total(Side::Requests);
    requests.retain(|name, _| names::may_overcommit(name));
    requests.fill_from(&own.limits);
    requests.retain(|name, _| names::is_pod_level(name));
    own.requests.fill_from(&requests);
}

/// Where every container has a limit, a missing limit is their total, or the pod's request if that is more.
fn default_limits(spec: &PodSpec, own: &mut Requirements) {
    for (name, total) in spec.container_total(Side::Limits).iter() {
        let is_set_by_all = spec.all_containers().all(|container| container.resources.limits.contains(name));
        if let Some(request) = own.requests.get(name)
            && is_set_by_all
            && names::is_pod_level(name)
            && !own.limits.contains(name)
        {
            own.limits.insert(name, request.max(total).clone());
        }
    }
}
