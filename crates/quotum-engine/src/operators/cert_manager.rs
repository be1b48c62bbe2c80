//! cert-manager: the pod, Service and Ingress that answer an ACME HTTP-01 challenge, at each issuance and renewal.

use super::context::document_of;
use super::pod_builder::PodBuilder;
use super::{ContainerDefault, Context, Dependent, LaterPods, Operation, Setting, Software, Unknown};
use crate::model::{Role, Scheduling};
use crate::wire::Present;
use crate::{Labels, Meta, Name, Requirements};

pub const SOFTWARE: Software = Software {
    id: "cert-manager",
    name: "cert-manager",
    release: "1.21.1",
    defaults: &[ContainerDefault::new(SOLVER, "cpu=10m memory=64Mi", "cpu=100m memory=64Mi")],
};

const GROUP: &str = "cert-manager.io";
const SOLVER: &str = "acmesolver";
const SOLVER_NAME: &str = "cm-acme-http-solver";

wire_struct! {
    struct Certificate {
        secret_name: Name,
        common_name: Name,
        dns_names: Vec<Name>,
        issuer_ref: IssuerReference,
    }

    pub(super) struct IssuerReference {
        group: Name,
        kind: Name,
        name: Name,
    }

    struct Ingress {
        tls: Vec<IngressTls>,
    }

    struct IngressTls {
        hosts: Vec<Name>,
        secret_name: Name,
    }

    struct Issuer {
        acme: Acme,
    }

    struct Acme {
        solvers: Vec<Solver>,
    }

    struct Solver {
        selector: Selector,
        http01: Option<Http01>,
        dns01: Option<Present>,
    }

    struct Selector {
        dns_names: Vec<Name>,
        dns_zones: Vec<Name>,
        match_labels: Labels,
    }

    struct Http01 {
        ingress: Option<Route>,
        #[serde(rename = "gatewayHTTPRoute")]
        gateway_http_route: Option<Route>,
    }

    struct Route {
        /// Of an Ingress that is edited, so that none is made.
        name: Name,
        service_type: Name,
        pod_template: PodTemplate,
    }

    struct PodTemplate {
        metadata: Meta,
        spec: PodSettings,
    }

    struct PodSettings {
        resources: Requirements,
        priority_class_name: Name,
        #[serde(flatten)]
        scheduling: Scheduling,
    }
}

/// An Ingress asks for certificates by an annotation.
pub(super) fn issuer_of_ingress(meta: &Meta) -> Option<IssuerReference> {
    let annotation = |key| meta.annotations.get(key).map(Name::from);
    let (kind, name) = match annotation("cert-manager.io/cluster-issuer") {
        Some(name) => ("ClusterIssuer".into(), name),
        None => (annotation("cert-manager.io/issuer-kind").unwrap_or_default(), annotation("cert-manager.io/issuer")?),
    };
    Some(IssuerReference { group: annotation("cert-manager.io/issuer-group").unwrap_or_default(), kind, name })
}

pub fn ingress(context: &Context) -> Result<Operation, Unknown> {
    let issuer_ref = issuer_of_ingress(&context.object.meta).unwrap_or_default();
    let mut operation = Operation::of(&SOFTWARE);
    for IngressTls { hosts, secret_name } in context.spec::<Ingress>()?.tls {
        let own = Dependent::counted("Certificate", "certificates.cert-manager.io", &secret_name);
        operation.dependents.push(own);
        let issuer_ref = issuer_ref.clone();
        issue(
            context,
            &Certificate { secret_name, dns_names: hosts, issuer_ref, ..Certificate::default() },
            &mut operation,
        );
    }
    Ok(operation)
}

pub fn certificate(context: &Context) -> Result<Operation, Unknown> {
    let mut operation = Operation::of(&SOFTWARE);
    issue(context, &context.spec()?, &mut operation);
    Ok(operation)
}

fn issue(context: &Context, certificate: &Certificate, operation: &mut Operation) {
    operation.dependents.push(Dependent::secret(&certificate.secret_name));
    operation.uncounted =
        &["certificaterequests.cert-manager.io", "orders.acme.cert-manager.io", "challenges.acme.cert-manager.io"];
    let IssuerReference { group, kind, name } = &certificate.issuer_ref;
    let names = certificate.dns_names.iter().chain([&certificate.common_name]);
    // A wildcard can only be proved through DNS.
    let names: Vec<_> = names.filter(|name| !name.is_empty() && !name.starts_with('*')).collect();
    if names.is_empty() || !matches!(group.as_str(), "" | GROUP) {
        return;
    }
    let kind = if kind.is_empty() { "Issuer" } else { kind };
    let solvers = match context.referred::<Issuer>(GROUP, kind, name) {
        Ok(issuer) => issuer.acme.solvers,
        Err(Unknown(reason)) => return operation.unknown.push(Unknown(format!("{reason}, and may start solver pods"))),
    };
    let labels: Labels =
        crate::wire::or_default(&document_of(context.object)["metadata"]["labels"]).unwrap_or_default();
    let mut chosen: Vec<usize> = names.iter().filter_map(|name| choose(&solvers, name, &labels)).collect();
    chosen.sort_unstable();
    chosen.dedup();
    // Challenges that are refused are tried again, so room for one at a time is enough.
    for http01 in chosen.into_iter().filter_map(|position| solvers[position].http01.as_ref()) {
        operation.later.push(solver_pod(context, http01, &format!("{kind} {name}")));
    }
}

/// The most specific solver for a DNS name: by name, then by the longest zone, then by the most labels.
fn choose(solvers: &[Solver], name: &str, labels: &Labels) -> Option<usize> {
    let mut best = None;
    for (position, Solver { selector, .. }) in solvers.iter().enumerate() {
        let is_named = selector.dns_names.iter().any(|listed| listed == name);
        let is_in_zone = |zone: &&Name| name == zone.as_str() || name.ends_with(&format!(".{zone}"));
        let zone = selector.dns_zones.iter().filter(is_in_zone).map(Name::len).max();
        let matches = (is_named || selector.dns_names.is_empty())
            && (zone.is_some() || selector.dns_zones.is_empty())
            && labels.includes(&selector.match_labels);
        let rank = (is_named, zone, selector.match_labels.iter().count());
        if matches && best.is_none_or(|(best_rank, _)| rank > best_rank) {
            best = Some((rank, position));
        }
    }
    best.map(|(_, position)| position)
}

fn solver_pod(context: &Context, http01: &Http01, issuer: &str) -> LaterPods {
    let route = http01.ingress.clone().or(http01.gateway_http_route.clone()).unwrap_or_default();
    let PodTemplate { metadata, spec } = &route.pod_template;
    let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(metadata, None);
    if metadata.annotations.get("sidecar.istio.io/inject").is_none() {
        pod.template.metadata.annotations.insert("sidecar.istio.io/inject", "false");
    }
    pod.template.spec.priority_class_name.clone_from(&spec.priority_class_name);
    pod.template.spec.schedule_by(&spec.scheduling);
    let mut resources = context.installed.values(&SOFTWARE, SOLVER);
    resources.overlay(&spec.resources);
    let setting = Setting::Elsewhere(format!("`podTemplate.spec.resources` of the HTTP-01 solver in {issuer}"));
    pod.add(Role::Container, SOLVER, resources, setting);

    let name = format!("{SOLVER_NAME}-*");
    let service_type = if route.service_type.is_empty() { "NodePort" } else { &route.service_type };
    let mut dependents = vec![Dependent::service(&name, service_type)];
    if http01.ingress.is_none() {
        dependents.push(Dependent::counted("HTTPRoute", "httproutes.gateway.networking.k8s.io", &name));
    } else if route.name.is_empty() {
        dependents.push(Dependent::counted("Ingress", "ingresses.networking.k8s.io", &name));
    }
    let occasion = "when its certificate is issued or renewed".into();
    LaterPods { occasion, pod_sets: vec![pod.passing(SOLVER_NAME, 1)], dependents }
}
