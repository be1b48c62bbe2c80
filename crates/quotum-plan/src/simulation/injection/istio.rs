//! Istio: `istio-proxy`, and `istio-init` with the same values.

use quotum_engine::model::{PodSpec, Role};
use quotum_engine::operators::{ContainerDefault, Setting, Software, ValueAnnotation};
use quotum_engine::{Meta, Requirements, Side};

use super::{Injection, KnownInjector, Position, Request, annotate};

pub(super) const PROXY: &str = "istio-proxy";
const INIT: &str = "istio-init";

pub(super) const INJECTOR: KnownInjector = KnownInjector {
    software: &Software {
        id: "istio",
        name: "Istio",
        release: "1.30",
        defaults: &[ContainerDefault::new(PROXY, "cpu=100m memory=128Mi", "cpu=2 memory=1Gi")],
    },
    owns: |container| container.starts_with("istio-"),
    annotation_prefixes: &[
        "sidecar.istio.io/proxyCPU",
        "sidecar.istio.io/proxyMemory",
        "sidecar.istio.io/nativeSidecar",
    ],
    is_asked_for,
    inject,
};

pub(super) const ANNOTATIONS: [ValueAnnotation; 4] = [
    ("sidecar.istio.io/proxyCPU", Side::Requests, "cpu"),
    ("sidecar.istio.io/proxyMemory", Side::Requests, "memory"),
    ("sidecar.istio.io/proxyCPULimit", Side::Limits, "cpu"),
    ("sidecar.istio.io/proxyMemoryLimit", Side::Limits, "memory"),
];

const SWITCH: &str = "sidecar.istio.io/inject";
const IGNORED_NAMESPACES: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"];

pub(super) fn is_declined(pod: &Meta) -> bool {
    pod.labels.get(SWITCH).or_else(|| pod.annotations.get(SWITCH)) == Some("false")
}

/// The webhook is chosen by labels alone, so an annotation can turn it off but not on.
fn is_asked_for(request: Request) -> bool {
    let labels = &request.pod.labels;
    let is_selected = match request.namespace_label("istio-injection") {
        Some(setting) => setting == "enabled",
        None => {
            request.namespace_label("istio.io/rev").or(labels.get("istio.io/rev")).is_some()
                || labels.get(SWITCH) == Some("true")
        }
    };
    is_selected && !is_declined(request.pod) && !IGNORED_NAMESPACES.contains(&request.namespace_name)
}

/// Not for a pod that Istio has injected already, or that names another of its templates, as gateways do.
pub(super) fn injects_into(pod: &Meta) -> bool {
    let templates = pod.annotations.get("inject.istio.io/templates");
    pod.annotations.get("sidecar.istio.io/status").is_none()
        && templates.is_none_or(|names| names.split(',').any(|name| name.trim() == "sidecar"))
}

/// Istio merges a container that the pod has over the one that it would inject.
pub(super) fn complete(spec: &mut PodSpec, name: &str, values: &Requirements) {
    for own in spec.all_containers_mut().filter(|container| container.name == name) {
        own.resources.requests.fill_from(&values.requests);
        own.resources.limits.fill_from(&values.limits);
    }
}

fn inject(injection: &mut Injection) {
    let request = injection.request;
    let templates = request.annotation("inject.istio.io/templates").into_iter().flat_map(|names| names.split(','));
    for name in templates.map(str::trim).filter(|name| !matches!(*name, "sidecar" | "gateway")) {
        injection.injected.unknown.push(format!("Istio's template `{name}` is not known"));
    }
    if injection.spec.host_network || !injects_into(request.pod) {
        return;
    }
    // One annotation is enough for Istio to drop all four of its defaults.
    let is_annotated = ANNOTATIONS.iter().any(|(key, ..)| request.annotation(key).is_some());
    let mut values = if is_annotated { Requirements::default() } else { injection.defaults(PROXY) };
    annotate(&mut values, &ANNOTATIONS, |key| request.annotation(key));
    let role = match request.annotation("sidecar.istio.io/nativeSidecar") {
        Some("false") => Role::Container,
        Some(_) => Role::Sidecar,
        None if injection.release.has_stable_sidecars() => injection.installed_role(PROXY).unwrap_or(Role::Sidecar),
        None => injection.installed_role(PROXY).unwrap_or(Role::Container),
    };

    let position = if role == Role::Sidecar { Position::First } else { Position::Last };
    put(injection, role, position, PROXY, &values);
    if request.annotation("sidecar.istio.io/interceptionMode") != Some("NONE") {
        put(injection, Role::Init, position, INIT, &values);
    }
}

/// A container of that name that the pod has moves to the same place, and keeps its own values.
fn put(injection: &mut Injection, role: Role, position: Position, name: &str, values: &Requirements) {
    let spec = &mut *injection.spec;
    let own = spec.all_containers().find(|container| container.name == name).map(|own| own.resources.clone());
    spec.containers.retain(|container| container.name != name);
    spec.init_containers.retain(|container| container.name != name);
    injection.add(role, position, name, own.unwrap_or_default(), Setting::Annotations(&ANNOTATIONS));
    complete(injection.spec, name, values);
}
