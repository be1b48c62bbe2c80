//! Injectors that a project declares, since no manifest shows what they add.

use quotum_engine::Labels;
use quotum_engine::model::{AddedContainer, PodSpec};
use quotum_engine::operators::{ContainerSource, Setting};

use super::{Injected, NewPod, Request, Source, istio, linkerd};

/// Adds one container to the pods that have all of these labels and annotations.
#[derive(Clone, Debug)]
pub struct Injector {
    /// Of the pod's Namespace.
    pub namespace_labels: Labels,
    /// Of the pod.
    pub pod_labels: Labels,
    /// Of the pod.
    pub pod_annotations: Labels,
    /// What it adds.
    pub added: AddedContainer,
}

impl Injector {
    fn is_asked_for(&self, Request { pod, namespace, .. }: Request) -> bool {
        let name = &self.added.container.name;
        let is_declined = ((istio::INJECTOR.owns)(name) && istio::is_declined(pod))
            || ((linkerd::INJECTOR.owns)(name) && linkerd::is_declined(pod));
        namespace
            .map_or(self.namespace_labels.is_empty(), |namespace| namespace.labels.includes(&self.namespace_labels))
            && pod.labels.includes(&self.pod_labels)
            && pod.annotations.includes(&self.pod_annotations)
            && !is_declined
    }
}

pub(super) fn inject(spec: &mut PodSpec, pod: &NewPod, injected: &mut Injected) {
    for (index, injector) in pod.declared.iter().enumerate().filter(|(_, it)| it.is_asked_for(pod.request)) {
        let container = &injector.added.container;
        if !spec.has_container(&container.name) {
            spec.add(injector.added.clone());
        } else if container.name == istio::PROXY && pod.learned.is_none() && istio::injects_into(pod.request.pod) {
            istio::complete(spec, &container.name, &container.resources);
        } else {
            continue;
        }
        injected.sources.push(Source::Declared(index));
        let setting = Setting::Elsewhere("its injector, which quotum.toml declares".into());
        injected.containers.push(ContainerSource { container: container.name.clone(), added_by: None, setting });
    }
}
