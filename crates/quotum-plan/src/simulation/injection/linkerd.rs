//! Linkerd: `linkerd-proxy`, and `linkerd-init` with the same values.

use quotum_engine::model::Role;
use quotum_engine::operators::{ContainerDefault, Setting, Software, ValueAnnotation};
use quotum_engine::{Meta, Requirements, Side};

use super::{Injection, KnownInjector, Position, Request, annotate, parse_bool};

const PROXY: &str = "linkerd-proxy";

pub(super) const INJECTOR: KnownInjector = KnownInjector {
    software: &Software {
        id: "linkerd",
        name: "Linkerd",
        release: "edge-26.8.3",
        defaults: &[ContainerDefault::new(PROXY, "", "")],
    },
    owns: |container| container.starts_with("linkerd-"),
    annotation_prefixes: &[
        "config.linkerd.io/proxy-cpu",
        "config.linkerd.io/proxy-memory",
        "config.linkerd.io/proxy-ephemeral-storage",
        "config.linkerd.io/proxy-enable-native-sidecar",
    ],
    is_asked_for,
    inject,
};

pub(super) const ANNOTATIONS: [ValueAnnotation; 6] = [
    ("config.linkerd.io/proxy-cpu-request", Side::Requests, "cpu"),
    ("config.linkerd.io/proxy-memory-request", Side::Requests, "memory"),
    ("config.linkerd.io/proxy-ephemeral-storage-request", Side::Requests, "ephemeral-storage"),
    ("config.linkerd.io/proxy-cpu-limit", Side::Limits, "cpu"),
    ("config.linkerd.io/proxy-memory-limit", Side::Limits, "memory"),
    ("config.linkerd.io/proxy-ephemeral-storage-limit", Side::Limits, "ephemeral-storage"),
];

/// The current name first, which wins.
const NATIVE_SWITCHES: [&str; 3] = [
    "config.linkerd.io/proxy-enable-native-sidecar",
    "config.beta.linkerd.io/proxy-enable-native-sidecar",
    "config.alpha.linkerd.io/proxy-enable-native-sidecar",
];

const SWITCH: &str = "linkerd.io/inject";

pub(super) fn is_declined(pod: &Meta) -> bool {
    pod.annotations.get(SWITCH) == Some("disabled")
}

fn is_asked_for(request: Request) -> bool {
    matches!(request.annotation(SWITCH).or_else(|| request.namespace_annotation(SWITCH)), Some("enabled" | "ingress"))
        && request.namespace_label("config.linkerd.io/admission-webhooks") != Some("disabled")
        && !matches!(request.namespace_name, "kube-system" | "cert-manager")
}

fn inject(injection: &mut Injection) {
    let (request, spec) = (injection.request, &*injection.spec);
    if spec.host_network || spec.has_container(PROXY) || spec.has_container("linkerd-init") {
        return;
    }
    let annotation = |key: &str| request.annotation(key).or_else(|| request.namespace_annotation(key));
    let mut values = injection.defaults(PROXY);
    annotate(&mut values, &ANNOTATIONS, annotation);
    let role = match NATIVE_SWITCHES.into_iter().find_map(annotation).and_then(parse_bool) {
        Some(true) => Role::Sidecar,
        Some(false) => Role::Container,
        None => injection.installed_role(PROXY).unwrap_or(Role::Sidecar),
    };
    injection.add(role, Position::First, PROXY, values.clone(), Setting::Annotations(&ANNOTATIONS));
    let position = if role == Role::Sidecar { Position::First } else { Position::Last };
    injection.add(Role::Init, position, "linkerd-init", values, Setting::Annotations(&ANNOTATIONS));
    if annotation("config.linkerd.io/enable-debug-sidecar").and_then(parse_bool) == Some(true) {
        let setting = Setting::Elsewhere("a LimitRange's defaults, since it has no annotations".into());
        injection.add(Role::Container, Position::Last, "linkerd-debug", Requirements::default(), setting);
    }
}
