//! Injectors that a project declares, since no manifest shows what they add.

use quotum_engine::model::AddedContainer;
use quotum_engine::{Labels, Meta};

/// Adds one container to the pods that have all of these labels and annotations.
#[derive(Clone, Debug)]
pub struct Injector {
    pub namespace_labels: Labels,
    pub pod_labels: Labels,
    pub pod_annotations: Labels,
    pub added: AddedContainer,
}

impl Injector {
    pub(super) fn is_asked_for(&self, pod: &Meta, namespace: Option<&Meta>) -> bool {
        namespace
            .map_or(self.namespace_labels.is_empty(), |namespace| namespace.labels.includes(&self.namespace_labels))
            && pod.labels.includes(&self.pod_labels)
            && pod.annotations.includes(&self.pod_annotations)
    }
}
