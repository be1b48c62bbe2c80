//! What a pod's containers add up to, and its QoS class.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use crate::model::{Container, ContainerStatus, Pod, PodSpec};
use crate::{Release, Requirements, ResourceList, Side, names};

/// A pod's quality of service class, from the first to be evicted to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Qos {
    /// No request or limit for cpu or memory.
    BestEffort,
    /// Neither of the other two.
    Burstable,
    /// Requests equal limits, for both cpu and memory.
    Guaranteed,
}

impl fmt::Display for Qos {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl PodSpec {
    /// The most that the containers need at one time: all that keep running, or an init container and the sidecars
    /// before it. `values_of` gives each container's amounts.
    fn sum_containers<'a>(&'a self, values_of: impl Fn(&'a Container) -> Cow<'a, ResourceList>) -> ResourceList {
        let mut running = ResourceList::new();
        for container in &self.containers {
            running.add(&values_of(container));
        }
        let (mut sidecars, mut starting) = (ResourceList::new(), ResourceList::new());
        for container in &self.init_containers {
            let values = values_of(container);
            if container.is_sidecar() {
                running.add(&values);
                sidecars.add(&values);
                starting.raise_to(&sidecars);
            } else {
                let mut with_sidecars = values.into_owned();
                with_sidecars.add(&sidecars);
                starting.raise_to(&with_sidecars);
            }
        }
        running.raise_to(&starting);
        running
    }

    /// What the containers ask for together.
    pub(crate) fn container_total(&self, side: Side) -> ResourceList {
        self.sum_containers(|container| Cow::Borrowed(container.resources.side(side)))
    }

    /// What a LimitRange of type Pod sees: no overhead, and of the pod's own values no huge pages.
    pub(crate) fn total_for_ranges(&self, side: Side) -> ResourceList {
        self.with_own_values(self.container_total(side), side, |name| matches!(name, "cpu" | "memory"))
    }

    /// The pod's own values take the place of its containers', for the resources that `counts` accepts.
    fn with_own_values(&self, mut total: ResourceList, side: Side, counts: fn(&str) -> bool) -> ResourceList {
        for (name, amount) in self.resources.iter().flat_map(|own| own.side(side).iter()) {
            if counts(name) {
                total.insert(name, amount.clone());
            }
        }
        total
    }

    fn with_own_values_and_overhead(&self, containers: ResourceList, side: Side) -> ResourceList {
        let mut total = self.with_own_values(containers, side, names::is_pod_level);
        for (name, amount) in self.overhead.iter() {
            if side == Side::Requests || !total.amount(name).is_zero() {
                *total.entry(name) += amount;
            }
        }
        total
    }

    /// The requests or limits that quotas and the scheduler go by, for a new pod.
    pub fn total(&self, side: Side) -> ResourceList {
        self.with_own_values_and_overhead(self.container_total(side), side)
    }

    /// Whether `spec.resources` sets a resource that it may set.
    pub fn has_pod_level_values(&self) -> bool {
        self.resources
            .iter()
            .any(|own| own.requests.names().chain(own.limits.names()).any(|name| names::is_pod_level(name)))
    }

    /// The class of a new pod whose spec has passed [`crate::Admission`].
    pub fn qos(&self) -> Qos {
        match &self.resources {
            Some(own) => qos_of(&[own].into_iter()),
            None => self.qos_of_containers(),
        }
    }

    fn qos_of_containers(&self) -> Qos {
        qos_of(&self.all_containers().map(|container| &container.resources))
    }
}

impl Pod {
    /// The requests or limits that quotas and the scheduler go by. During a resize that is the larger of what the pod
    /// wants and what it has.
    pub fn total(&self, side: Side, release: Release) -> ResourceList {
        let containers = if release.charges_the_largest_sum_in_a_resize() {
            self.largest_sum(side)
        } else {
            self.sum_of_largest(side)
        };
        self.spec.with_own_values_and_overhead(containers, side)
    }

    /// The class that the server gave the pod when it was created, which an upgrade does not change.
    pub fn qos(&self, release: Release) -> Qos {
        match self.status.qos_class.as_str() {
            "BestEffort" => Qos::BestEffort,
            "Burstable" => Qos::Burstable,
            "Guaranteed" => Qos::Guaranteed,
            _ if release.ignores_empty_pod_level_resources() && !self.spec.has_pod_level_values() => {
                self.spec.qos_of_containers()
            }
            _ => self.spec.qos(),
        }
    }

    /// What the spec asks for, unless the kubelet has said that the node can never give it.
    fn wanted<'a>(&self, container: &'a Container, side: Side) -> Cow<'a, ResourceList> {
        if self.status.infeasible_resize().is_some() {
            Cow::Owned(ResourceList::new())
        } else {
            Cow::Borrowed(container.resources.side(side))
        }
    }

    fn sum_of_largest(&self, side: Side) -> ResourceList {
        let is_init = |container: &Container| self.spec.init_containers.iter().any(|it| it.name == container.name);
        self.spec.sum_containers(|container| {
            let Some(ContainerStatus { resources: Some(actual), allocated_resources, .. }) =
                self.status.container(&container.name)
            else {
                return Cow::Borrowed(container.resources.side(side));
            };
            if is_init(container) && !container.is_sidecar() {
                return Cow::Borrowed(container.resources.side(side));
            }
            let mut largest = self.wanted(container, side).into_owned();
            largest.raise_to(actual.side(side));
            if side == Side::Requests {
                largest.raise_to(allocated_resources);
            }
            Cow::Owned(largest)
        })
    }

    fn largest_sum(&self, side: Side) -> ResourceList {
        let allocated = |container: &Container| match self.status.container(&container.name) {
            Some(status) if side == Side::Requests && !status.allocated_resources.is_empty() => {
                status.allocated_resources.clone()
            }
            _ => self.wanted(container, side).into_owned(),
        };
        let actual = |container: &Container| match self.status.container(&container.name) {
            Some(ContainerStatus { resources: Some(actual), .. }) if !actual.side(side).is_empty() => {
                actual.side(side).clone()
            }
            _ => allocated(container),
        };
        let mut largest = self.spec.sum_containers(|container| self.wanted(container, side));
        largest.raise_to(&self.spec.sum_containers(|container| Cow::Owned(actual(container))));
        largest.raise_to(&self.spec.sum_containers(|container| Cow::Owned(allocated(container))));
        largest
    }
}

fn qos_of<'a>(parts: &(impl Iterator<Item = &'a Requirements> + Clone)) -> Qos {
    let values = || {
        parts
            .clone()
            .flat_map(|part| ["cpu", "memory"].map(|name| (part.requests.amount(name), part.limits.amount(name))))
    };
    if values().all(|(request, limit)| !request.is_positive() && !limit.is_positive()) {
        Qos::BestEffort
    } else if values().all(|(request, limit)| limit.is_positive() && request == limit) {
        Qos::Guaranteed
    } else {
        Qos::Burstable
    }
}
