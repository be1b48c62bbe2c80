//! What mutating webhooks do to a new pod. Each well-known one has a file here, and a line in [`KNOWN`].
//!
//! The better the evidence, the earlier it counts: a dry run, then the pods that exist, then what a project declares,
//! and last the defaults of the well-known injectors.

mod dapr;
mod declared;
mod dry_run;
mod istio;
mod learned;
mod linkerd;
mod opentelemetry;
mod vault;
mod webhooks;

use quotum_engine::model::{Container, PodSpec, Role};
use quotum_engine::operators::vertical_autoscaler::{self, VerticalAutoscaler};
use quotum_engine::operators::{ContainerSource, Setting, Software, ValueAnnotation};
use quotum_engine::{Admission, Cause, Meta, Quantity, Release, Requirements};

pub use dapr::service as dapr_service;
pub use declared::Injector;
pub use dry_run::{Answer, DryRun, DryRuns};
pub use learned::Learned;
pub use webhooks::Webhooks;

/// In the order of their webhook configurations' names, which is the one that the server calls them in.
const KNOWN: [KnownInjector; 5] =
    [dapr::INJECTOR, istio::INJECTOR, linkerd::INJECTOR, opentelemetry::INJECTOR, vault::INJECTOR];

/// The injectors that are known.
pub fn known_injectors() -> impl Iterator<Item = &'static Software> {
    KNOWN.iter().map(|injector| injector.software)
}

struct KnownInjector {
    software: &'static Software,
    /// Whether it adds a container of this name.
    owns: fn(&str) -> bool,
    /// How the keys of the annotations start that say what it adds.
    annotation_prefixes: &'static [&'static str],
    is_asked_for: fn(Request) -> bool,
    inject: fn(&mut Injection),
}

/// What an injector goes by.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub pod: &'a Meta,
    pub namespace_name: &'a str,
    pub namespace: Option<&'a Meta>,
}

impl<'a> Request<'a> {
    fn annotation(self, key: &str) -> Option<&'a str> {
        self.pod.annotations.get(key)
    }

    fn namespace_annotation(self, key: &str) -> Option<&'a str> {
        self.namespace?.annotations.get(key)
    }

    fn namespace_label(self, key: &str) -> Option<&'a str> {
        self.namespace?.labels.get(key)
    }
}

/// Why a pod is taken to differ from its template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Known(&'static Software),
    /// By its position among the declared injectors.
    Declared(usize),
    /// The workload's existing pods have it.
    ExistingPods,
    /// The cluster answered so to a dry run.
    DryRun,
}

/// What webhooks did to a pod.
#[derive(Clone, Debug, Default)]
pub struct Injected {
    pub sources: Vec<Source>,
    /// Those that were added or resized.
    pub containers: Vec<ContainerSource>,
    /// Why an injector may add more than is known.
    pub unknown: Vec<String>,
}

/// A pod on its way through admission, and what webhooks go by besides its spec.
pub struct NewPod<'a> {
    pub request: Request<'a>,
    /// Its spec as it was written.
    pub template: &'a PodSpec,
    pub learned: Option<&'a Learned>,
    pub autoscaler: Option<&'a VerticalAutoscaler>,
    pub webhooks: &'a Webhooks,
    pub declared: &'a [Injector],
}

/// One injector at work on one pod.
struct Injection<'a> {
    software: &'static Software,
    spec: &'a mut PodSpec,
    request: Request<'a>,
    webhooks: &'a Webhooks,
    release: Release,
    injected: &'a mut Injected,
}

/// Where in its list a container goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    First,
    Last,
}

impl Injection<'_> {
    fn add(&mut self, role: Role, position: Position, name: &str, resources: Requirements, setting: Setting) {
        let list = if role == Role::Container { &mut self.spec.containers } else { &mut self.spec.init_containers };
        let container: Container = role.container(name, resources).container;
        list.insert(if position == Position::First { 0 } else { list.len() }, container);
        self.note(name, setting);
    }

    fn note(&mut self, container: &str, setting: Setting) {
        let source = Source::Known(self.software);
        if !self.injected.sources.contains(&source) {
            self.injected.sources.push(source);
        }
        let added_by = Some(self.software);
        self.injected.containers.push(ContainerSource { container: container.into(), added_by, setting });
    }

    /// What the installation gives a container.
    fn defaults(&self, container: &str) -> Requirements {
        self.webhooks.installed.values(self.software, container)
    }

    fn installed_role(&self, container: &str) -> Option<Role> {
        self.webhooks.installed.role(self.software, container)
    }
}

/// Sets the values that annotations give. An empty one takes the value away.
fn annotate<'a>(values: &mut Requirements, annotations: &[ValueAnnotation], get: impl Fn(&str) -> Option<&'a str>) {
    for (key, side, resource) in annotations {
        match get(key).map(|text| (text, text.parse::<Quantity>())) {
            Some(("", _)) => values.side_mut(*side).retain(|name, _| name != resource),
            Some((_, Ok(amount))) => values.side_mut(*side).insert(resource, amount.rounded_up_to_milli()),
            _ => {}
        }
    }
}

/// As Go's `strconv.ParseBool` reads it.
fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Admits a pod in the server's order: defaults, LimitRanges, webhooks, and both kinds of defaults again.
pub fn admit(spec: &mut PodSpec, pod: &NewPod, admission: Admission) -> (Injected, Result<(), Cause>) {
    let mut injected = Injected::default();
    let verdict = admission.admit_pod_through(spec, |spec| {
        if let Some(learned) = pod.learned {
            learned.apply(spec, pod, admission, &mut injected);
        }
        declared::inject(spec, pod, &mut injected);
        inject_known(spec, pod, admission.release, &mut injected);
        if let Some(autoscaler) = pod.autoscaler {
            resize(spec, autoscaler, admission, &mut injected);
        }
        !injected.sources.is_empty()
    });
    (injected, verdict)
}

fn inject_known(spec: &mut PodSpec, pod: &NewPod, release: Release, injected: &mut Injected) {
    for injector in &KNOWN {
        if !(injector.is_asked_for)(pod.request) {
            continue;
        }
        let is_known_better = injected.containers.iter().any(|source| (injector.owns)(&source.container))
            || pod.learned.is_some_and(|learned| learned.covers(injector, pod));
        if !is_known_better {
            let (software, request, webhooks) = (injector.software, pod.request, pod.webhooks);
            (injector.inject)(&mut Injection { software, spec, request, webhooks, release, injected });
        }
    }
}

fn resize(spec: &mut PodSpec, autoscaler: &VerticalAutoscaler, admission: Admission, injected: &mut Injected) {
    let resized = autoscaler.resize(spec, admission.ranges);
    if !resized.is_empty() {
        injected.sources.push(Source::Known(&vertical_autoscaler::SOFTWARE));
    }
    for container in resized {
        injected.containers.retain(|source| source.container != container);
        let setting = Setting::Elsewhere("the `resourcePolicy` of its VerticalPodAutoscaler".into());
        injected.containers.push(ContainerSource {
            container,
            added_by: Some(&vertical_autoscaler::SOFTWARE),
            setting,
        });
    }
}
