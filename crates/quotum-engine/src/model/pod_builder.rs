//! Putting an operator's pod together, with a record of where each container's values come from.

use super::{
    Claim, Container, ContainerSource, Count, JobSettings, Lifetime, Ordinals, PodSet, PodSpec, Portion, RevisionKind,
    Revisions, Role, Setting, Software, Source, Strategy, Template,
};
use crate::{FieldPath, Meta, Requirements, ResourceList};

#[derive(Clone)]
pub(crate) struct PodBuilder {
    software: &'static Software,
    pub template: Template,
    pub source: Source,
    pub limits_under_quota: ResourceList,
}

/// A Deployment's default.
pub(crate) const ROLLING: Strategy = Strategy::Rolling { surge: Portion::QUARTER, unavailable: Portion::QUARTER };

impl PodBuilder {
    pub fn new(software: &'static Software) -> PodBuilder {
        PodBuilder {
            software,
            template: Template::default(),
            source: Source::default(),
            limits_under_quota: ResourceList::new(),
        }
    }

    /// Starts from what a resource says of its pods, apart from containers.
    pub fn like(software: &'static Software, written: &PodSpec) -> PodBuilder {
        let mut builder = PodBuilder::new(software);
        builder.template.spec = PodSpec { containers: Vec::new(), init_containers: Vec::new(), ..written.clone() };
        builder
    }

    /// Gives the pod the labels and annotations that are written at `path`, which injectors go by.
    pub fn with_metadata(mut self, metadata: &Meta, path: Option<FieldPath>) -> PodBuilder {
        self.template.metadata.labels = metadata.labels.clone();
        self.template.metadata.annotations = metadata.annotations.clone();
        self.source.metadata = path;
        self
    }

    fn push(&mut self, role: Role, container: Container, added_by: Option<&'static Software>, setting: Setting) {
        self.source.containers.push(ContainerSource { container: container.name.clone(), added_by, setting });
        match role {
            Role::Container => self.template.spec.containers.push(container),
            Role::Init | Role::Sidecar => self.template.spec.init_containers.push(container),
        }
    }

    /// Appends a container of the operator's own.
    pub fn add(&mut self, role: Role, name: &str, resources: Requirements, setting: Setting) {
        self.push(role, role.container(name, resources).container, Some(self.software), setting);
    }

    /// Appends a container that the user asked for.
    pub fn add_written(&mut self, role: Role, container: Container, setting: Setting) {
        self.push(role, container, None, setting);
    }

    /// Merges the list of containers at `path` into the pod's by name, value by value. The others are appended.
    pub fn merge(&mut self, role: Role, written: &[Container], path: &FieldPath) {
        for (index, container) in written.iter().enumerate() {
            self.merge_one(role, container, Setting::Field(path.index(index).key("resources")));
        }
    }

    /// Merges a patch, which is written in the `place` that the words name.
    pub fn patch(&mut self, patch: &PodSpec, place: &str) {
        for (role, containers) in [(Role::Init, &patch.init_containers), (Role::Container, &patch.containers)] {
            for container in containers {
                self.merge_one(role, container, Setting::Elsewhere(place.into()));
            }
        }
        let spec = &mut self.template.spec;
        if let Some(resources) = &patch.resources {
            spec.resources.get_or_insert_default().overlay(resources);
        }
        spec.resource_claims.retain(|own| patch.resource_claims.iter().all(|claim| claim.name != own.name));
        spec.resource_claims.extend_from_slice(&patch.resource_claims);
        spec.active_deadline_seconds = patch.active_deadline_seconds.or(spec.active_deadline_seconds);
        if !patch.priority_class_name.is_empty() {
            spec.priority_class_name.clone_from(&patch.priority_class_name);
        }
        if !patch.runtime_class_name.is_empty() {
            spec.runtime_class_name.clone_from(&patch.runtime_class_name);
        }
    }

    fn merge_one(&mut self, role: Role, container: &Container, setting: Setting) {
        let Some(own) = self.template.spec.all_containers_mut().find(|own| own.name == container.name) else {
            return self.add_written(role, container.clone(), setting);
        };
        own.resources.overlay(&container.resources);
        let source = self.source.containers.iter_mut().find(|source| source.container == container.name);
        source.expect("every container has a source").setting = setting;
    }

    /// Where the resource says how many pods there are.
    pub fn with_count_at(mut self, path: FieldPath) -> PodBuilder {
        self.source.count = Some(path);
        self
    }

    /// Pods that are not replaced when the template changes.
    pub fn plain(self, name: &str, count: u32) -> PodSet {
        let count = Count::Replicas(Some(i32::try_from(count).unwrap_or(i32::MAX)));
        PodSet {
            name: name.into(),
            source: self.source,
            limits_under_quota: self.limits_under_quota,
            ..PodSet::new(count, self.template)
        }
    }

    /// Pods that end by themselves.
    pub fn passing(self, name: &str, count: u32) -> PodSet {
        let set = self.plain(name, count);
        let job = JobSettings { parallelism: set.replicas(), ..JobSettings::default() };
        PodSet { count: Count::Parallelism, lifetime: Lifetime::UntilComplete(Box::new(job)), ..set }
    }

    /// Numbered pods that the operator makes and replaces itself.
    pub fn numbered(self, name: &str, count: u32, claim_templates: Vec<Claim>, ordinals: Ordinals) -> PodSet {
        let strategy = Strategy::OneByOne { partition: 0, unavailable: Portion::Pods(1) };
        PodSet { claim_templates, ordinals: Some(ordinals), strategy, ..self.plain(name, count) }
    }

    /// The pods of a StatefulSet with `podManagementPolicy: Parallel`.
    pub fn stateful_set(self, name: &str, count: u32, claim_templates: Vec<Claim>) -> PodSet {
        let revisions = Revisions { kind: RevisionKind::ControllerRevision, history_limit: None, mark: None };
        let ordinals = Ordinals { is_parallel: true, ..Ordinals::default() };
        PodSet { revisions: Some(revisions), ..self.numbered(name, count, claim_templates, ordinals) }
    }

    /// The pods of a Deployment.
    pub fn deployment(self, name: &str, count: u32, strategy: Strategy) -> PodSet {
        let revisions = Revisions { kind: RevisionKind::ReplicaSet, history_limit: None, mark: None };
        PodSet { strategy, revisions: Some(revisions), ..self.plain(name, count) }
    }
}

/// For a container whose values stand in one field of the resource.
pub(crate) fn field(path: &'static str) -> Setting {
    Setting::Field(FieldPath::of(path))
}

/// For a container that can be overridden by adding it to the list at `path`.
pub(crate) fn new_item(list: FieldPath, written: &[Container]) -> Setting {
    Setting::NewItem { list, length: written.len() }
}
