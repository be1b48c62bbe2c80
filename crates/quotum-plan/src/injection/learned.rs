//! What webhooks did to a workload's pods, told from the difference between a pod and its template.

use quotum_engine::model::{AddedContainer, Container, ContainerList, PodSpec};
use quotum_engine::{Meta, Name, Quantity, Side};

use super::Mesh;

#[derive(Clone, Debug, Default)]
pub struct Learned {
    containers: Vec<AddedContainer>,
    values: Vec<Value>,
    /// A vertical autoscaler sets its values whatever the template says.
    is_autoscaled: bool,
}

#[derive(Clone, Debug)]
struct Value {
    container: Name,
    side: Side,
    resource: Name,
    stated: Option<Quantity>,
    actual: Quantity,
}

impl Learned {
    /// `expected` is the template after today's defaults.
    pub fn from_pod(meta: &Meta, pod: &PodSpec, template: &PodSpec, expected: &PodSpec) -> Learned {
        let mut learned = Learned { is_autoscaled: meta.annotations.get("vpaUpdates").is_some(), ..Learned::default() };
        let init_containers =
            pod.init_containers.iter().rev().map(|container| (container, ContainerList::InitContainers));
        let containers = pod.containers.iter().map(|container| (container, ContainerList::Containers));
        for (container, list) in init_containers.chain(containers) {
            let mut pairs = template.all_containers().zip(expected.all_containers());
            match pairs.find(|(stated, _)| stated.name == container.name) {
                Some((stated, expected)) => learned.compare(container, stated, expected),
                None => learned.containers.push(AddedContainer { container: container.clone(), list }),
            }
        }
        learned
    }

    /// Without the pod's own template, an amount that differs may as well be the template's.
    pub fn only_containers(self) -> Learned {
        Learned { values: Vec::new(), ..self }
    }

    fn compare(&mut self, actual: &Container, stated: &Container, expected: &Container) {
        for side in Side::BOTH {
            for (resource, amount) in actual.resources.side(side).iter() {
                let [stated, expected] =
                    [stated, expected].map(|container| container.resources.side(side).get(resource));
                // Another value where a LimitRange gives one is most likely that range's earlier default.
                let is_old_default = stated.is_none() && expected.is_some() && !self.is_autoscaled;
                if expected != Some(amount) && !is_old_default {
                    let (container, resource) = (actual.name.clone(), resource.clone());
                    self.values.push(Value {
                        container,
                        side,
                        resource,
                        stated: stated.cloned(),
                        actual: amount.clone(),
                    });
                }
            }
        }
    }

    /// Says whether it changed anything.
    pub(super) fn apply(&self, spec: &mut PodSpec, template: &PodSpec, declined: &[Mesh]) -> bool {
        let mut changed = false;
        for Value { container, side, resource, stated, actual } in &self.values {
            let Some(container) = spec.all_containers_mut().find(|candidate| candidate.name == *container) else {
                continue;
            };
            let written = template.all_containers().find(|written| written.name == container.name);
            let written = written.and_then(|written| written.resources.side(*side).get(resource));
            if self.is_autoscaled || written == stated.as_ref() {
                container.resources.side_mut(*side).insert(resource, actual.clone());
                changed = true;
            }
        }
        for added in &self.containers {
            let name = &added.container.name;
            if !spec.has_container(name) && !declined.iter().any(|mesh| mesh.owns(name)) {
                spec.add(added.clone());
                changed = true;
            }
        }
        changed
    }
}
