//! The OpenTelemetry operator: a collector as a sidecar, and an init container for each language's agent.

use quotum_engine::Object;
use quotum_engine::model::Role;
use quotum_engine::operators::Setting;
use quotum_engine::operators::opentelemetry::{Collector, LANGUAGES, SOFTWARE};

use super::{Injection, KnownInjector, Position, Request};

const COLLECTOR: &str = "otc-container";
const SIDECAR_SWITCH: &str = "sidecar.opentelemetry.io/inject";
const LANGUAGE_SWITCH: &str = "instrumentation.opentelemetry.io/inject-";

pub(super) const INJECTOR: KnownInjector = KnownInjector {
    software: &SOFTWARE,
    owns: |name| name == COLLECTOR || name.starts_with("opentelemetry-auto-") || name.starts_with("otel-agent-"),
    annotation_prefixes: &[SIDECAR_SWITCH, LANGUAGE_SWITCH],
    is_asked_for,
    inject,
};

fn is_asked_for(request: Request) -> bool {
    let mut annotations = request.namespace.into_iter().chain([request.pod]).flat_map(|meta| meta.annotations.iter());
    annotations
        .any(|(key, _)| (key == SIDECAR_SWITCH || key.starts_with(LANGUAGE_SWITCH)) && choice(request, key).is_some())
}

/// `true`, or the name of a resource. A pod's `true` leaves the choice to its namespace.
fn choice<'a>(request: Request<'a>, key: &str) -> Option<&'a str> {
    let is_off = |value: &str| value.is_empty() || value.eq_ignore_ascii_case("false");
    let inherited = request.namespace_annotation(key).filter(|value| !is_off(value));
    match request.annotation(key).filter(|value| !value.is_empty()) {
        Some(own) if own.eq_ignore_ascii_case("true") => inherited.or(Some(own)),
        Some(own) => Some(own).filter(|own| !is_off(own)),
        None => inherited,
    }
}

/// The resource that a choice names. `true` means the only one in the pod's namespace.
fn chosen<'a>(choice: &str, home: &str, candidates: impl Iterator<Item = &'a Object>) -> Option<&'a Object> {
    let (namespace, name) = choice.split_once('/').unwrap_or((home, choice));
    let is_any = choice.eq_ignore_ascii_case("true");
    let mut matching = candidates.filter(|it| it.meta.namespace == namespace && (is_any || it.meta.name == name));
    matching.next().filter(|_only| matching.next().is_none())
}

fn inject(injection: &mut Injection) {
    let (request, webhooks) = (injection.request, injection.webhooks);
    if injection.spec.all_containers().any(|container| (INJECTOR.owns)(&container.name)) {
        return;
    }
    if let Some(choice) = choice(request, SIDECAR_SWITCH) {
        let sidecars = webhooks.collectors.iter().filter(|object| Collector::sidecar(object).is_some());
        match chosen(choice, request.namespace_name, sidecars) {
            Some(object) => add_collector(injection, object),
            None => injection.injected.unknown.push("the OpenTelemetryCollector that it asks for is unknown".into()),
        }
    }
    for language in &LANGUAGES {
        let Some(choice) = choice(request, &format!("{LANGUAGE_SWITCH}{}", language.annotation)) else { continue };
        let instrumentation = chosen(choice, request.namespace_name, webhooks.instrumentations.iter());
        if instrumentation.is_none() {
            injection.injected.unknown.push("the Instrumentation that it asks for is unknown".into());
        }
        for container in language.init_containers(instrumentation) {
            let setting = Setting::Elsewhere(format!("`spec.{}` of its Instrumentation", language.field));
            injection.add(Role::Init, Position::Last, &container.name, container.resources, setting);
        }
    }
    for language in ["go", "nginx"] {
        if choice(request, &format!("{LANGUAGE_SWITCH}{language}")).is_some() {
            injection.injected.unknown.push(format!("OpenTelemetry's agent for {language} is not known"));
        }
    }
}

fn add_collector(injection: &mut Injection, object: &Object) {
    let collector = Collector::sidecar(object).unwrap_or_default();
    let setting = Setting::Elsewhere(format!("OpenTelemetryCollector {}", object.meta.name));
    for container in collector.init_containers {
        injection.add(Role::Init, Position::Last, &container.name, container.resources, setting.clone());
    }
    injection.add(Role::Sidecar, Position::Last, COLLECTOR, collector.resources, setting);
}
