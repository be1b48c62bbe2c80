//! CloudNativePG: a pod with its claims for each instance of a Cluster, and a Deployment for a Pooler.

use super::pod_builder::{PodBuilder, field, new_item};
use super::{Context, Dependent, Operation, Software, Unknown};
use crate::model::{Affinity, Claim, ClaimSpec, Ordinals, PodSpec, Role, Scheduling, StrategySpec, Template};
use crate::wire::Present;
use crate::{FieldPath, Meta, Name, Quantity, Requirements};

pub const SOFTWARE: Software =
    Software { id: "cloudnative-pg", name: "CloudNativePG", release: "1.30.0", defaults: &[] };

const BOOTSTRAP: &str = "bootstrap-controller";

wire_struct! {
    struct Cluster {
        instances: Option<u32>,
        resources: Requirements,
        storage: Storage,
        wal_storage: Option<Storage>,
        tablespaces: Vec<Tablespace>,
        priority_class_name: Name,
        inherited_metadata: Meta,
        managed: Managed,
        plugins: Vec<Present>,
        affinity: ClusterAffinity,
    }

    struct ClusterAffinity {
        #[serde(flatten)]
        scheduling: Scheduling,
        #[serde(flatten)]
        nodes: Affinity,
    }

    struct Storage {
        size: Option<Quantity>,
        storage_class: Option<Name>,
        pvc_template: ClaimSpec,
    }

    struct Tablespace {
        name: Name,
        storage: Storage,
    }

    struct Managed {
        services: ManagedServices,
    }

    struct ManagedServices {
        disabled_default_services: Vec<Name>,
        additional: Vec<AdditionalService>,
    }

    struct AdditionalService {
        service_template: ServiceTemplate,
    }

    struct ServiceTemplate {
        metadata: Meta,
        spec: ServiceSpec,
    }

    struct ServiceSpec {
        r#type: Name,
    }

    struct Pooler {
        instances: Option<u32>,
        template: Template,
        deployment_strategy: StrategySpec,
        service_template: ServiceTemplate,
    }
}

impl Storage {
    fn claim(&self, name: &str) -> Claim {
        let mut spec = self.pvc_template.clone();
        if let Some(size) = &self.size {
            spec.resources.requests.insert("storage", size.clone());
        }
        spec.storage_class_name = self.storage_class.clone().or(spec.storage_class_name);
        Claim { spec, ..Claim::default() }.named(name)
    }
}

pub fn cluster(context: &Context) -> Result<Operation, Unknown> {
    let (cluster, name) = (context.spec::<Cluster>()?, context.name());
    let mut operation = Operation {
        uncounted: &["secrets", "configmaps", "jobs.batch"],
        grows_claims: true,
        ..Operation::of(&SOFTWARE)
    };
    let services = &cluster.managed.services;
    for end in ["r", "ro", "rw"] {
        if !services.disabled_default_services.iter().any(|disabled| disabled == end) {
            operation.dependents.push(Dependent::service(&format!("{name}-{end}"), "ClusterIP"));
        }
    }
    for AdditionalService { service_template: service } in &services.additional {
        operation.dependents.push(Dependent::service(&service.metadata.name, &service.spec.r#type));
    }
    operation.dependents.push(Dependent::counted("ServiceAccount", "serviceaccounts", &name));
    if !cluster.plugins.is_empty() {
        operation.unknown.push(Unknown("its plugins may add sidecars".into()));
    }

    let metadata = Some(FieldPath::of("spec.inheritedMetadata"));
    let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(&cluster.inherited_metadata, metadata);
    pod.template.spec.priority_class_name.clone_from(&cluster.priority_class_name);
    let ClusterAffinity { scheduling, nodes } = cluster.affinity.clone();
    pod.template.spec.schedule_by(&scheduling.with_affinity(nodes));
    pod.add(Role::Init, BOOTSTRAP, cluster.resources.clone(), field("spec.resources"));
    pod.add(Role::Container, "postgres", cluster.resources.clone(), field("spec.resources"));
    let mut claims = vec![cluster.storage.claim("pgdata")];
    claims.extend(cluster.wal_storage.iter().map(|storage| storage.claim("wal")));
    claims.extend(cluster.tablespaces.iter().map(|space| space.storage.claim(&format!("tbs-{}", space.name))));

    // The Job that prepares an instance has a pod of the same size, which has ended before the instance's own comes.
    let is_hibernated = context.object.meta.annotations.get("cnpg.io/hibernation") == Some("on");
    let instances = if is_hibernated { 0 } else { cluster.instances.unwrap_or(1) };
    let ordinals = Ordinals { start: 1, deletes_claims_when_scaled: !is_hibernated, ..Ordinals::default() };
    let pod = pod.with_count_at(FieldPath::of("spec.instances"));
    operation.pod_sets.push(pod.numbered(&name, instances, claims, ordinals));
    Ok(operation)
}

pub fn pooler(context: &Context) -> Result<Operation, Unknown> {
    let Pooler { instances, template, deployment_strategy, service_template } = context.spec()?;
    let (written, name) = (&template.spec, context.name());
    let metadata = Some(FieldPath::of("spec.template.metadata"));
    // The pod-level resources of the template go to the init container.
    let own = PodSpec { resources: None, ..written.clone() };
    let mut pod = PodBuilder::like(&SOFTWARE, &own).with_metadata(&template.metadata, metadata);
    let containers = FieldPath::of("spec.template.spec.containers");
    let init_containers = FieldPath::of("spec.template.spec.initContainers");
    pod.merge(Role::Init, &written.init_containers, &init_containers);
    pod.merge(Role::Container, &written.containers, &containers);
    if !written.has_container(BOOTSTRAP) {
        let resources = written.resources.clone().unwrap_or_default();
        pod.add(Role::Init, BOOTSTRAP, resources, new_item(init_containers, &written.init_containers));
    }
    if !written.has_container("pgbouncer") {
        pod.add(Role::Container, "pgbouncer", Requirements::default(), new_item(containers, &written.containers));
    }
    let strategy = deployment_strategy.of_deployment();
    let mut operation = Operation::of(&SOFTWARE);
    operation.dependents.push(Dependent::counted("ServiceAccount", "serviceaccounts", &name));
    let pod = pod.with_count_at(FieldPath::of("spec.instances"));
    operation.add_controlled(pod.deployment(&name, instances.unwrap_or(1), strategy));
    operation.dependents.push(Dependent::service(&name, &service_template.spec.r#type).beside_pods());
    Ok(operation)
}
