//! Knative Serving: a Deployment for each Revision, with `queue-proxy` beside the user's containers.

use super::amounts::{Unit, amount};
use super::pod_builder::PodBuilder;
use super::{ContainerDefault, Context, Dependent, LaterPods, Operation, Setting, Software, Unknown, ValueAnnotation};
use crate::model::{Container, Count, Role, Strategy, Template};
use crate::wire::Present;
use crate::{FieldPath, Labels, Notation, Quantity, Requirements, Side};

pub const SOFTWARE: Software = Software {
    id: "knative",
    name: "Knative Serving",
    release: "1.23.0",
    defaults: &[ContainerDefault::new(PROXY, "cpu=25m", "")],
};

const PROXY: &str = "queue-proxy";

const ANNOTATIONS: [ValueAnnotation; 6] = [
    ("queue.sidecar.serving.knative.dev/cpu-resource-request", Side::Requests, "cpu"),
    ("queue.sidecar.serving.knative.dev/cpu-resource-limit", Side::Limits, "cpu"),
    ("queue.sidecar.serving.knative.dev/memory-resource-request", Side::Requests, "memory"),
    ("queue.sidecar.serving.knative.dev/memory-resource-limit", Side::Limits, "memory"),
    ("queue.sidecar.serving.knative.dev/ephemeral-storage-resource-request", Side::Requests, "ephemeral-storage"),
    ("queue.sidecar.serving.knative.dev/ephemeral-storage-resource-limit", Side::Limits, "ephemeral-storage"),
];

/// The least and the most that a percentage of the serving container's value comes to.
const PERCENTAGE_BOUNDS: [(Side, &str, &str, &str); 4] = [
    (Side::Requests, "cpu", "25m", "100m"),
    (Side::Limits, "cpu", "40m", "500m"),
    (Side::Requests, "memory", "50Mi", "200Mi"),
    (Side::Limits, "memory", "200Mi", "500Mi"),
];

wire_struct! {
    struct Spec {
        template: Template,
    }

    /// The same spec again, for what the engine's containers do not keep.
    struct PortsSpec {
        template: PortsTemplate,
    }

    struct PortsTemplate {
        spec: PortsPod,
    }

    struct PortsPod {
        containers: Vec<Ports>,
    }

    struct Ports {
        ports: Vec<Present>,
    }
}

pub fn reconcile(context: &Context) -> Result<Operation, Unknown> {
    let Spec { template } = context.spec()?;
    let pod = pod(context, &template)?;
    let annotations = &template.metadata.annotations;
    let minimum = scale(annotations, "min").unwrap_or(0);
    let initial = scale(annotations, "initial").unwrap_or(1).max(minimum);

    let name = context.name();
    let revision = match template.metadata.name.as_str() {
        "" => {
            context.status("latestCreatedRevisionName").as_str().map_or_else(|| format!("{name}-00001"), String::from)
        }
        named => named.into(),
    };
    let mut operation = Operation::of(&SOFTWARE);
    let mut set = pod.clone().deployment(&format!("{revision}-deployment"), initial, Strategy::SideBySide);
    // A Revision that is there has been scaled by its traffic, and no longer has its initial size.
    let stored = context.stored.and_then(|stored| super::context::spec_of::<Spec>(stored).ok());
    if stored.is_some_and(|stored| stored.template == template) {
        set.count = Count::Replicas(None);
    }
    if context.object.kind == "Service" {
        let own = [("Configuration", "configurations.serving.knative.dev"), ("Route", "routes.serving.knative.dev")];
        operation.dependents.extend(own.map(|(kind, resource)| Dependent::counted(kind, resource, &name)));
    }
    let first_of_revision = operation.dependents.len();
    operation.dependents.push(Dependent::counted("Revision", "revisions.serving.knative.dev", &revision));
    operation.add_controlled(set);
    for service in [format!("{revision}-private"), revision.clone()] {
        operation.dependents.push(Dependent::service(&service, "ClusterIP").beside_pods());
    }
    for dependent in &mut operation.dependents[first_of_revision..] {
        dependent.is_per_revision = true;
    }
    if context.object.kind == "Service" {
        operation.dependents.push(Dependent::service(&name, "ExternalName").beside_pods());
    }
    if let Some(maximum) = scale(annotations, "max").filter(|maximum| *maximum > initial) {
        let pod_sets = vec![pod.plain(&format!("{revision}-deployment"), maximum - initial)];
        let occasion = format!("when it scales from {initial} to its maximum of {maximum}");
        operation.later.push(LaterPods { occasion, pod_sets, dependents: Vec::new() });
    }
    Ok(operation)
}

/// The annotation `min-scale`, which may still be written `minScale`, and its like.
fn scale(annotations: &Labels, which: &str) -> Option<u32> {
    let spellings = ["-scale", "Scale"].map(|end| format!("autoscaling.knative.dev/{which}{end}"));
    spellings.iter().find_map(|key| annotations.get(key))?.parse().ok()
}

fn pod(context: &Context, template: &Template) -> Result<PodBuilder, Unknown> {
    let metadata = Some(FieldPath::of("spec.template.metadata"));
    let mut pod = PodBuilder::like(&SOFTWARE, &template.spec).with_metadata(&template.metadata, metadata);
    let init_containers = with_names(&template.spec.init_containers, "init-container");
    pod.merge(Role::Init, &init_containers, &FieldPath::of("spec.template.spec.initContainers"));
    let containers = with_names(&template.spec.containers, "user-container");
    pod.merge(Role::Container, &containers, &FieldPath::of("spec.template.spec.containers"));

    let ports = context.spec::<PortsSpec>()?.template.spec.containers;
    let serving = ports.iter().position(|container| !container.ports.is_empty()).unwrap_or(0);
    let serving = containers.get(serving).ok_or_else(|| Unknown("it has no container".into()))?;
    let resources = proxy_values(context, &template.metadata.annotations, &serving.resources);
    pod.add(Role::Container, PROXY, resources, Setting::Annotations(&ANNOTATIONS));
    Ok(pod)
}

fn with_names(written: &[Container], default: &str) -> Vec<Container> {
    let mut numbered = (0..).map(|number| format!("{default}-{number}"));
    let mut containers = written.to_vec();
    for container in containers.iter_mut().filter(|container| container.name.is_empty()) {
        let free = numbered.find(|name| written.iter().all(|other| other.name != *name));
        container.name = if written.len() == 1 { default.into() } else { free.unwrap_or_default().into() };
    }
    containers
}

fn proxy_values(context: &Context, annotations: &Labels, serving: &Requirements) -> Requirements {
    let mut values = context.installed.values(&SOFTWARE, PROXY);
    let percentage = annotations
        .get("queue.sidecar.serving.knative.dev/resource-percentage")
        .or_else(|| annotations.get("queue.sidecar.serving.knative.dev/resourcePercentage"));
    if let Some(Ok(percentage)) = percentage.map(str::parse::<f64>) {
        for (side, resource, least, most) in PERCENTAGE_BOUNDS {
            if let Some(whole) = serving.side(side).get(resource).filter(|whole| !whole.is_zero()) {
                let share = Unit::Thousandth.scale_roughly(whole, percentage / 100.0).in_notation(Notation::Binary);
                values.side_mut(side).insert(resource, share.clamp(amount(least), amount(most)));
            }
        }
    }
    for (key, side, resource) in ANNOTATIONS {
        if let Some(Ok(value)) = annotations.get(key).map(str::parse::<Quantity>) {
            values.side_mut(side).insert(resource, value.rounded_up_to_milli());
        }
    }
    values
}
