//! Dapr: `daprd`, which has no values unless annotations give it some.

use quotum_engine::model::Role;
use quotum_engine::operators::{ContainerDefault, Dependent, Setting, Software, ValueAnnotation};
use quotum_engine::{Meta, Side};

use super::{Injection, KnownInjector, Position, Request, annotate};

const SIDECAR: &str = "daprd";

pub(super) const INJECTOR: KnownInjector = KnownInjector {
    software: &Software {
        id: "dapr",
        name: "Dapr",
        release: "1.18",
        defaults: &[ContainerDefault::new(SIDECAR, "", "")],
    },
    owns: |container| container == SIDECAR,
    annotation_prefixes: &["dapr.io/sidecar-cpu-", "dapr.io/sidecar-memory-", "dapr.io/enable-native-sidecar"],
    is_asked_for,
    inject,
};

pub(super) const ANNOTATIONS: [ValueAnnotation; 4] = [
    ("dapr.io/sidecar-cpu-request", Side::Requests, "cpu"),
    ("dapr.io/sidecar-memory-request", Side::Requests, "memory"),
    ("dapr.io/sidecar-cpu-limit", Side::Limits, "cpu"),
    ("dapr.io/sidecar-memory-limit", Side::Limits, "memory"),
];

fn is_truthy(text: &str) -> bool {
    ["y", "yes", "true", "t", "on", "1"].iter().any(|word| text.trim().eq_ignore_ascii_case(word))
}

fn is_asked_for(request: Request) -> bool {
    request.annotation("dapr.io/enabled").is_some_and(is_truthy)
}

/// The headless Service that Dapr's operator makes for a workload of this kind, whose pods have this metadata.
pub fn service(kind: &str, pod: &Meta) -> Option<Dependent> {
    let app = pod.annotations.get("dapr.io/app-id")?;
    let is_enabled = pod.annotations.get("dapr.io/enabled").is_some_and(is_truthy);
    (is_enabled && matches!(kind, "Deployment" | "StatefulSet"))
        .then(|| Dependent::service(&format!("{app}-dapr"), "ClusterIP").beside_pods())
}

fn inject(injection: &mut Injection) {
    let request = injection.request;
    if injection.spec.has_container(SIDECAR) {
        return;
    }
    let mut values = injection.defaults(SIDECAR);
    annotate(&mut values, &ANNOTATIONS, |key| request.annotation(key));
    let role = match request.annotation("dapr.io/enable-native-sidecar").map(is_truthy) {
        Some(true) => Role::Sidecar,
        Some(false) => Role::Container,
        None => injection.installed_role(SIDECAR).unwrap_or(Role::Container),
    };
    injection.add(role, Position::Last, SIDECAR, values, Setting::Annotations(&ANNOTATIONS));
}
