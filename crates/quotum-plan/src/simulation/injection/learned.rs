//! What webhooks did to a workload's pods, told from the difference between a pod and its template.

use quotum_engine::model::{AddedContainer, Container, ContainerList, PodSpec, Scheduling, Template};
use quotum_engine::operators::vertical_autoscaler::VerticalAutoscaler;
use quotum_engine::operators::{ContainerSource, Setting};
use quotum_engine::{Admission, Labels, Meta, Name, Quantity, ResourceList, Side};

use super::{Injected, KNOWN, KnownInjector, NewPod, Request, Source, dapr, istio, linkerd, vault};

#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub(super) containers: Vec<AddedContainer>,
    values: Vec<Value>,
    /// What was added to its node selector and its tolerations.
    scheduling: Scheduling,
    /// A vertical autoscaler sets its values whatever the template says.
    is_autoscaled: bool,
    /// The annotations of the template that the pod was made from, if that is known.
    annotations: Option<Labels>,
    /// Set when the pod is a dry run's.
    pub(super) dry_run: Option<DryRunFacts>,
}

/// What a dry run shows beyond containers and their values.
#[derive(Clone, Debug, Default)]
pub(super) struct DryRunFacts {
    /// Whether the pod came back, and not only a refusal.
    pub is_admitted: bool,
    /// Whether it came back as it was sent, so that all that is known is from existing pods.
    pub changes_nothing: bool,
    /// The namespace as the webhooks saw it.
    pub namespace: Option<Meta>,
    pub priority_class: Name,
    pub runtime_class: Name,
    /// By a quota's keys, how much a refusal says that the pod asks for beyond what is known of it.
    pub surplus: ResourceList,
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
    /// From a pod that exists. `expected` is the template after today's defaults.
    pub fn from_pod(meta: &Meta, pod: &PodSpec, template: &Template, expected: &PodSpec) -> Learned {
        let is_autoscaled = meta.annotations.get("vpaUpdates").is_some();
        let mut learned = Learned { is_autoscaled, ..Learned::from_difference(meta, pod, template, expected) };
        // Another value where a LimitRange gives one is most likely that range's earlier default.
        let is_defaulted = |value: &Value| {
            let container = expected.all_containers().find(|container| container.name == value.container);
            value.stated.is_none()
                && container.is_some_and(|it| it.resources.side(value.side).contains(&value.resource))
        };
        learned.values.retain(|value| is_autoscaled || !is_defaulted(value));
        learned
    }

    pub(super) fn from_difference(meta: &Meta, pod: &PodSpec, template: &Template, expected: &PodSpec) -> Learned {
        let mut learned = Learned { annotations: Some(template.metadata.annotations.clone()), ..Learned::default() };
        learned.scheduling = pod.scheduling_beyond(&template.spec);
        let init_containers =
            pod.init_containers.iter().rev().map(|container| (container, ContainerList::InitContainers));
        let containers = pod.containers.iter().map(|container| (container, ContainerList::Containers));
        for (container, list) in init_containers.chain(containers) {
            let mut pairs = template.spec.all_containers().zip(expected.all_containers());
            match pairs.find(|(stated, _)| stated.name == container.name) {
                Some((stated, expected)) => learned.compare(container, stated, expected),
                None => learned.containers.push(AddedContainer { container: without_defaults(container, meta), list }),
            }
        }
        if learned.containers.is_empty() {
            learned.annotations = None;
        }
        learned
    }

    /// Forgets the values that are some LimitRange's default. Of several ranges the server may take any.
    pub(super) fn without_defaults_of(mut self, admission: Admission) -> Learned {
        let is_default = |value: &Value| {
            let mut limits = admission.ranges.iter().filter_map(|(_, range)| range.for_containers());
            limits.any(|limit| {
                let defaults = if value.side == Side::Limits { &limit.default } else { &limit.default_request };
                defaults.get(&value.resource) == Some(&value.actual)
            })
        };
        self.values.retain(|value| value.stated.is_some() || !is_default(value));
        self
    }

    /// Without the pod's own template, an amount that differs may as well be the template's.
    pub fn only_containers(self) -> Learned {
        Learned { values: Vec::new(), scheduling: Scheduling::default(), ..self }
    }

    /// Forgets the values that an operator takes from its resource, whose pods may be from before an update.
    pub fn apart_from(mut self, sources: &[ContainerSource]) -> Learned {
        let is_written = |name: &Name| {
            sources.iter().any(|source| source.container == *name && matches!(source.setting, Setting::Field(_)))
        };
        self.values.retain(|value| self.is_autoscaled || !is_written(&value.container));
        self
    }

    fn compare(&mut self, actual: &Container, stated: &Container, expected: &Container) {
        for side in Side::BOTH {
            for (resource, amount) in actual.resources.side(side).iter() {
                if expected.resources.side(side).get(resource) != Some(amount) {
                    let (container, resource) = (actual.name.clone(), resource.clone());
                    let stated = stated.resources.side(side).get(&resource).cloned();
                    self.values.push(Value { container, side, resource, stated, actual: amount.clone() });
                }
            }
        }
    }

    /// Adds to a dry run's answer what only the existing pods have, since a webhook may go by a pod's owner or sender.
    /// The well-known injectors do not, so for their containers the answer stands.
    pub fn completed_by(mut self, from_pods: Learned) -> Learned {
        if let Some(facts) = &mut self.dry_run {
            facts.changes_nothing = self.containers.is_empty() && self.values.is_empty();
        }
        for added in from_pods.containers {
            let name = &added.container.name;
            let is_answered = self.containers.iter().any(|own| own.container.name == *name);
            if !is_answered && !KNOWN.iter().any(|injector| (injector.owns)(name)) {
                self.containers.push(added);
            }
        }
        if self.values.is_empty() {
            (self.values, self.is_autoscaled) = (from_pods.values, from_pods.is_autoscaled);
        }
        self
    }

    /// Whether a dry run returned the pod, and not only a refusal.
    pub fn is_whole_answer(&self) -> bool {
        self.dry_run.as_ref().is_some_and(|facts| facts.is_admitted)
    }

    /// What to add to the pod's charge.
    pub fn surplus(&self) -> Option<&ResourceList> {
        Some(&self.dry_run.as_ref()?.surplus).filter(|surplus| !surplus.is_empty())
    }

    /// Whether this already shows what a well-known injector does to the pod, even if that is nothing.
    pub(super) fn covers(&self, injector: &KnownInjector, pod: &NewPod) -> bool {
        match &self.dry_run {
            Some(facts) if facts.is_admitted => {
                (injector.is_asked_for)(Request { namespace: facts.namespace.as_ref(), ..pod.request })
            }
            _ => self.values.iter().any(|value| (injector.owns)(&value.container)),
        }
    }

    /// Whether an update asks something else of the injector than the pod got from it.
    fn is_outdated(&self, injector: &KnownInjector, pod: &NewPod) -> bool {
        let (request, is_asked_for) = (pod.request, injector.is_asked_for);
        if let Some(facts) = self.dry_run.as_ref().filter(|facts| facts.is_admitted) {
            return is_asked_for(Request { namespace: facts.namespace.as_ref(), ..request }) && !is_asked_for(request);
        }
        let is_declined = match injector.software.id {
            "istio" => istio::is_declined(request.pod),
            "linkerd" => linkerd::is_declined(request.pod),
            _ => false,
        };
        let Some(before) = &self.annotations else { return is_declined };
        let is_relevant = |(key, _): &(&str, &str)| injector.annotation_prefixes.iter().any(|it| key.starts_with(it));
        let is_resized = !before.iter().filter(is_relevant).eq(request.pod.annotations.iter().filter(is_relevant));
        let earlier = Meta { annotations: before.clone(), ..request.pod.clone() };
        let was_asked_for = is_asked_for(Request { pod: &earlier, ..request });
        is_declined || if is_asked_for(request) { is_resized } else { was_asked_for }
    }

    pub(super) fn apply(&self, spec: &mut PodSpec, pod: &NewPod, admission: Admission, injected: &mut Injected) {
        spec.schedule_by(&self.scheduling);
        let mut is_changed = self.surplus().is_some();
        // A known autoscaler's recommendation is newer than what it once wrote into a pod.
        if !(self.is_autoscaled && pod.autoscaler.is_some_and(VerticalAutoscaler::has_recommendation)) {
            is_changed |= self.apply_values(spec, pod.template);
        }
        for added in &self.containers {
            let name = &added.container.name;
            let injector = KNOWN.iter().find(|injector| (injector.owns)(name));
            if spec.has_container(name) || injector.is_some_and(|injector| self.is_outdated(injector, pod)) {
                continue;
            }
            // A refusal only names containers, and a well-known injector says more of its own.
            let is_only_named =
                self.dry_run.as_ref().is_some_and(|facts| !facts.is_admitted && facts.surplus.is_empty());
            if is_only_named && injector.is_some_and(|injector| (injector.is_asked_for)(pod.request)) {
                continue;
            }
            spec.add(added.clone());
            injected.containers.push(ContainerSource {
                container: name.clone(),
                added_by: None,
                setting: setting_of(name),
            });
            is_changed = true;
        }
        if let Some(DryRunFacts { priority_class, runtime_class, .. }) = &self.dry_run {
            if admission.classes.has_priority_class(priority_class) {
                spec.priority_class_name.clone_from(priority_class);
            }
            if admission.classes.has_runtime_class(runtime_class) {
                spec.runtime_class_name.clone_from(runtime_class);
            }
        }
        if is_changed {
            let is_answered = self.dry_run.as_ref().is_some_and(|facts| !facts.changes_nothing);
            injected.sources.push(if is_answered { Source::DryRun } else { Source::ExistingPods });
        }
    }

    fn apply_values(&self, spec: &mut PodSpec, template: &PodSpec) -> bool {
        let mut is_changed = false;
        for Value { container, side, resource, stated, actual } in &self.values {
            let written = template.all_containers().find(|written| written.name == *container);
            let written = written.and_then(|written| written.resources.side(*side).get(resource));
            if let Some(container) = spec.all_containers_mut().find(|candidate| candidate.name == *container)
                && (self.is_autoscaled || written == stated.as_ref())
            {
                container.resources.side_mut(*side).insert(resource, actual.clone());
                is_changed = true;
            }
        }
        is_changed
    }
}

/// A container that has a well-known injector's name is sized by its annotations.
fn setting_of(container: &str) -> Setting {
    match container {
        "istio-proxy" | "istio-init" | "istio-validation" => Setting::Annotations(&istio::ANNOTATIONS),
        "linkerd-proxy" | "linkerd-init" => Setting::Annotations(&linkerd::ANNOTATIONS),
        "vault-agent" | "vault-agent-init" => Setting::Annotations(&vault::ANNOTATIONS),
        "daprd" => Setting::Annotations(&dapr::ANNOTATIONS),
        _ => Setting::Elsewhere("the settings of the webhook that adds it".into()),
    }
}

/// The container as its webhook added it. The server lists in an annotation what LimitRanges then filled in, as in
/// `LimitRanger plugin set: cpu, memory request for container agent; cpu limit for init container setup`.
fn without_defaults(container: &Container, pod: &Meta) -> Container {
    let mut container = container.clone();
    let list = pod.annotations.get("kubernetes.io/limit-ranger").unwrap_or_default();
    for entry in list.trim_start_matches("LimitRanger plugin set: ").split("; ") {
        for (side, separator) in [(Side::Requests, " request for "), (Side::Limits, " limit for ")] {
            if let Some((resources, whose)) = entry.split_once(separator)
                && whose.rsplit(' ').next() == Some(&container.name)
            {
                container.resources.side_mut(side).retain(|name, _| !resources.split(", ").any(|it| it == name));
            }
        }
    }
    container
}
