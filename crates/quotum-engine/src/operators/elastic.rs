//! Elastic Cloud on Kubernetes: a StatefulSet for each node set of an Elasticsearch, and a Deployment for a Kibana.

use super::amounts::requirements;
use super::pod_builder::{PodBuilder, ROLLING, new_item};
use super::{Context, Dependent, Operation, Setting, Software, Unknown};
use crate::model::{Claim, ClaimSpec, Container, Role, Template};
use crate::wire::Present;
use crate::{FieldPath, Name, Requirements};

pub const SOFTWARE: Software = Software { id: "elastic", name: "Elastic's operator", release: "3.5.0", defaults: &[] };

const DATA: &str = "elasticsearch-data";

wire_struct! {
    struct Elasticsearch {
        node_sets: Vec<Nodes>,
        secure_settings: Vec<Present>,
        http: Endpoint,
        transport: Endpoint,
        monitoring: Option<Present>,
    }

    /// A node set, or the spec of a Kibana.
    struct Nodes {
        name: Name,
        count: u32,
        pod_template: Template,
        resources: Requirements,
        volume_claim_templates: Vec<Claim>,
    }

    struct Endpoint {
        service: ServiceTemplate,
    }

    struct ServiceTemplate {
        spec: ServiceSpec,
    }

    struct ServiceSpec {
        r#type: Name,
    }
}

/// One of the operator's init containers. Without values of its own it takes those of the main container.
type InitContainer = (&'static str, &'static str);

const KEYSTORE: &str = "elastic-internal-init-keystore";

fn new_operation(spec: &Elasticsearch) -> Operation {
    let mut operation =
        Operation { uncounted: &["secrets", "configmaps"], grows_claims: true, ..Operation::of(&SOFTWARE) };
    if spec.monitoring.is_some() {
        operation.unknown.push(Unknown("its stack monitoring adds sidecars that are not known".into()));
    }
    operation
}

pub fn elasticsearch(context: &Context) -> Result<Operation, Unknown> {
    let (spec, name) = (context.spec::<Elasticsearch>()?, format!("{}-es", context.name()));
    let mut operation = new_operation(&spec);
    for (end, service_type) in [
        ("transport", spec.transport.service.spec.r#type.as_str()),
        ("http", spec.http.service.spec.r#type.as_str()),
        ("internal-http", "ClusterIP"),
    ] {
        operation.dependents.push(Dependent::service(&format!("{name}-{end}"), service_type));
    }
    let mut init_containers = vec![("elastic-internal-init-filesystem", "cpu=100m memory=50Mi")];
    if !spec.secure_settings.is_empty() {
        init_containers.push((KEYSTORE, "cpu=500m memory=196Mi"));
    }
    init_containers.push(("elastic-internal-suspend", ""));
    for (index, nodes) in spec.node_sets.iter().enumerate() {
        let (name, path) = (format!("{name}-{}", nodes.name), FieldPath::of("spec.nodeSets").index(index));
        let mut claims = nodes.volume_claim_templates.clone();
        if claims.is_empty() && nodes.pod_template.spec.volumes.iter().all(|volume| volume.name != DATA) {
            let spec = ClaimSpec { resources: requirements("storage=1Gi", ""), ..ClaimSpec::default() };
            claims.push(Claim { spec, ..Claim::default() }.named(DATA));
        }
        let mut set = nodes.pod("elasticsearch", &init_containers, &path).stateful_set(&name, nodes.count, claims);
        if let Some(ordinals) = &mut set.ordinals {
            ordinals.deletes_claims_when_scaled = true;
        }
        operation.dependents.push(Dependent::service(&name, "ClusterIP"));
        operation.add_controlled(set);
    }
    Ok(operation)
}

pub fn kibana(context: &Context) -> Result<Operation, Unknown> {
    let (spec, nodes, name) =
        (context.spec::<Elasticsearch>()?, context.spec::<Nodes>()?, format!("{}-kb", context.name()));
    let mut operation = new_operation(&spec);
    operation.dependents.push(Dependent::service(&format!("{name}-http"), &spec.http.service.spec.r#type));
    let mut init_containers = vec![("elastic-internal-init", "cpu=100m memory=50Mi")];
    if !spec.secure_settings.is_empty() {
        init_containers.push((KEYSTORE, "cpu=100m memory=128Mi"));
    }
    let pod = nodes.pod("kibana", &init_containers, &FieldPath::of("spec"));
    operation.add_controlled(pod.deployment(&name, nodes.count, ROLLING));
    Ok(operation)
}

impl Nodes {
    /// A container keeps whatever values the template gives it, and gets the defaults only if it has none at all.
    fn pod(&self, main: &str, init_containers: &[InitContainer], path: &FieldPath) -> PodBuilder {
        let (written, template_path) = (&self.pod_template.spec, path.key("podTemplate"));
        let mut pod = PodBuilder::like(&SOFTWARE, written)
            .with_metadata(&self.pod_template.metadata, Some(template_path.key("metadata")))
            .with_count_at(path.key("count"));
        let find = |list: &[Container], list_name: &str, name: &str| {
            let list_path = template_path.key("spec").key(list_name);
            match list.iter().position(|container| container.name == name) {
                Some(at) => (list[at].resources.clone(), Setting::Field(list_path.index(at).key("resources"))),
                None => (Requirements::default(), new_item(list_path, list)),
            }
        };

        let (mut main_values, mut main_setting) = find(&written.containers, "containers", main);
        if !self.resources.is_empty() {
            main_values.overlay(&self.resources);
            main_setting = Setting::Field(path.key("resources"));
        } else if main_values.is_empty() {
            main_values = requirements("memory=2Gi", "memory=2Gi");
        }
        let or_main = |values: Requirements| if values.is_empty() { main_values.clone() } else { values };
        for (name, defaults) in init_containers {
            let (values, setting) = find(&written.init_containers, "initContainers", name);
            let values = if values.is_empty() { requirements(defaults, defaults) } else { values };
            pod.add(Role::Init, name, or_main(values), setting);
        }
        pod.add(Role::Container, main, main_values.clone(), main_setting);
        for (role, list, list_name) in [
            (Role::Init, &written.init_containers, "initContainers"),
            (Role::Container, &written.containers, "containers"),
        ] {
            for container in list {
                if !pod.template.spec.has_container(&container.name) {
                    let (values, setting) = find(list, list_name, &container.name);
                    let resources = if role == Role::Init { or_main(values) } else { values };
                    pod.add_written(role, Container { resources, ..container.clone() }, setting);
                }
            }
        }
        pod
    }
}
