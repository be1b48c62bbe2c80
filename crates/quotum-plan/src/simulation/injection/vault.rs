//! The Vault Agent injector: `vault-agent-init`, and `vault-agent` with the same values.

use quotum_engine::Side;
use quotum_engine::model::Role;
use quotum_engine::operators::{ContainerDefault, Setting, Software, ValueAnnotation};

use super::{Injection, KnownInjector, Position, Request, annotate, parse_bool};

const AGENT: &str = "vault-agent";

pub(super) const INJECTOR: KnownInjector = KnownInjector {
    software: &Software {
        id: "vault",
        name: "Vault's injector",
        release: "1.7.6",
        defaults: &[ContainerDefault::new(AGENT, "cpu=250m memory=64Mi", "cpu=500m memory=128Mi")],
    },
    owns: |container| container.starts_with(AGENT),
    annotation_prefixes: &[
        "vault.hashicorp.com/agent-requests-",
        "vault.hashicorp.com/agent-limits-",
        "vault.hashicorp.com/agent-pre-populate",
    ],
    is_asked_for,
    inject,
};

pub(super) const ANNOTATIONS: [ValueAnnotation; 6] = [
    ("vault.hashicorp.com/agent-requests-cpu", Side::Requests, "cpu"),
    ("vault.hashicorp.com/agent-requests-mem", Side::Requests, "memory"),
    ("vault.hashicorp.com/agent-requests-ephemeral", Side::Requests, "ephemeral-storage"),
    ("vault.hashicorp.com/agent-limits-cpu", Side::Limits, "cpu"),
    ("vault.hashicorp.com/agent-limits-mem", Side::Limits, "memory"),
    ("vault.hashicorp.com/agent-limits-ephemeral", Side::Limits, "ephemeral-storage"),
];

fn is_asked_for(request: Request) -> bool {
    request.annotation("vault.hashicorp.com/agent-inject").and_then(parse_bool) == Some(true)
        && request.annotation("vault.hashicorp.com/agent-inject-status") != Some("injected")
        && !matches!(request.namespace_name, "kube-system" | "kube-public")
}

fn inject(injection: &mut Injection) {
    let request = injection.request;
    if injection.spec.has_container(AGENT) {
        return;
    }
    let switch = |key| request.annotation(key).and_then(parse_bool);
    let mut values = injection.defaults(AGENT);
    annotate(&mut values, &ANNOTATIONS, |key| request.annotation(key));
    if switch("vault.hashicorp.com/agent-pre-populate") != Some(false) {
        let is_first = switch("vault.hashicorp.com/agent-init-first") == Some(true);
        let position = if is_first { Position::First } else { Position::Last };
        injection.add(Role::Init, position, "vault-agent-init", values.clone(), Setting::Annotations(&ANNOTATIONS));
    }
    if switch("vault.hashicorp.com/agent-pre-populate-only") != Some(true) {
        injection.add(Role::Container, Position::Last, AGENT, values, Setting::Annotations(&ANNOTATIONS));
    }
}
