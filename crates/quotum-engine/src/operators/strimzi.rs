//! Strimzi: a pod with its claims for each node of a pool, and the Deployments that come with a Kafka.

use super::context::{document_of, spec_of};
use super::pod_builder::{PodBuilder, ROLLING, field};
use super::{Context, Dependent, Operation, Setting, Software, Unknown};
use crate::model::{Claim, ClaimSpec, Ordinals, Role, Scheduling, Strategy};
use crate::wire::Present;
use crate::{FieldPath, Meta, Name, Object, Quantity, Requirements};

pub const SOFTWARE: Software = Software { id: "strimzi", name: "Strimzi", release: "1.2.0", defaults: &[] };

const GROUP: &str = "kafka.strimzi.io";
const PARALLEL: Ordinals = Ordinals { start: 0, is_parallel: true, deletes_claims_when_scaled: false };

wire_struct! {
    struct Kafka {
        kafka: Brokers,
        zookeeper: Option<Present>,
        entity_operator: EntityOperator,
        cruise_control: Option<Component>,
        kafka_exporter: Option<Component>,
    }

    struct Brokers {
        listeners: Vec<Listener>,
        rack: Option<Rack>,
        /// Releases before 1.0 let pools fall back on these.
        resources: Requirements,
        template: Templates,
    }

    struct Rack {
        topology_key: Name,
    }

    struct Listener {
        name: Name,
        r#type: Name,
        configuration: ListenerSettings,
    }

    struct ListenerSettings {
        create_bootstrap_service: Option<bool>,
    }

    struct EntityOperator {
        topic_operator: Option<Component>,
        user_operator: Option<Component>,
        template: Templates,
    }

    /// What pools, Connect, the bridge and a Kafka's helpers have in common.
    struct Component {
        replicas: Option<u32>,
        resources: Option<Requirements>,
        template: Templates,
        roles: Vec<Name>,
        storage: Storage,
        rack: Option<Rack>,
        build: Option<Present>,
    }

    struct Templates {
        pod: Option<PodTemplate>,
    }

    struct PodTemplate {
        metadata: Meta,
        priority_class_name: Name,
        #[serde(flatten)]
        scheduling: Scheduling,
    }

    struct Storage {
        r#type: Name,
        id: Option<u32>,
        size: Option<Quantity>,
        class: Option<Name>,
        volumes: Vec<Storage>,
    }
}

impl Storage {
    fn claims(&self) -> Vec<Claim> {
        let disks = if self.r#type == "jbod" { self.volumes.as_slice() } else { std::slice::from_ref(self) };
        let mut claims = Vec::new();
        for disk in disks.iter().filter(|disk| disk.r#type == "persistent-claim") {
            let mut spec = ClaimSpec { storage_class_name: disk.class.clone(), ..ClaimSpec::default() };
            spec.resources.requests = disk.size.iter().map(|size| ("storage", size.clone())).collect();
            let name = match disk.id {
                Some(id) if self.r#type == "jbod" => format!("data-{id}"),
                _ => "data".into(),
            };
            claims.push(Claim { spec, ..Claim::default() }.named(&name));
        }
        claims
    }
}

/// `path` leads to the mapping that has `template`.
fn new_pod(templates: &Templates, path: &FieldPath) -> PodBuilder {
    let template = templates.pod.clone().unwrap_or_default();
    let metadata = Some(path.key("template").key("pod").key("metadata"));
    let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(&template.metadata, metadata);
    pod.template.spec.priority_class_name = template.priority_class_name;
    pod.template.spec.schedule_by(&template.scheduling);
    pod
}

fn operation() -> Operation {
    Operation {
        uncounted: &["secrets", "configmaps", "serviceaccounts"],
        grows_claims: true,
        ..Operation::of(&SOFTWARE)
    }
}

fn cluster_of(pool: &Object) -> &str {
    document_of(pool)["metadata"]["labels"]["strimzi.io/cluster"].as_str().unwrap_or_default()
}

impl Listener {
    /// Of the Services that a listener gets for itself, if it gets any.
    fn service_type(&self) -> Option<&'static str> {
        match self.r#type.as_str() {
            "internal" => None,
            "nodeport" => Some("NodePort"),
            "loadbalancer" => Some("LoadBalancer"),
            _ => Some("ClusterIP"),
        }
    }
}

pub fn kafka(context: &Context) -> Result<Operation, Unknown> {
    let (kafka, name, mut operation) = (context.spec::<Kafka>()?, context.name(), operation());
    if kafka.zookeeper.is_some() {
        return Err(Unknown("it has ZooKeeper, and so is for an earlier release of Strimzi".into()));
    }
    if !context.all(GROUP, "KafkaNodePool").any(|pool| cluster_of(pool) == name) {
        operation.unknown.push(Unknown("its KafkaNodePools are unknown".into()));
    }
    for end in ["bootstrap", "brokers"] {
        operation.dependents.push(Dependent::service(&format!("{name}-kafka-{end}"), "ClusterIP"));
    }
    for listener in kafka.kafka.listeners.iter().filter(|it| it.configuration.create_bootstrap_service != Some(false)) {
        let service = format!("{name}-kafka-{}-bootstrap", listener.name);
        operation.dependents.extend(listener.service_type().map(|kind| Dependent::service(&service, kind)));
    }

    let EntityOperator { topic_operator, user_operator, template } = kafka.entity_operator;
    let mut pod = new_pod(&template, &FieldPath::of("spec.entityOperator"));
    for (component, container, path) in [
        (topic_operator, "topic-operator", "spec.entityOperator.topicOperator.resources"),
        (user_operator, "user-operator", "spec.entityOperator.userOperator.resources"),
    ] {
        if let Some(component) = component {
            pod.add(Role::Container, container, component.resources.unwrap_or_default(), field(path));
        }
    }
    if !pod.template.spec.containers.is_empty() {
        operation.add_controlled(pod.deployment(&format!("{name}-entity-operator"), 1, Strategy::Recreate));
    }
    if let Some(component) = kafka.cruise_control {
        let name = format!("{name}-cruise-control");
        let pod = component.pod("cruise-control", &FieldPath::of("spec.cruiseControl"));
        operation.dependents.push(Dependent::service(&name, "ClusterIP"));
        operation.add_controlled(pod.deployment(&name, 1, ROLLING));
    }
    if let Some(component) = kafka.kafka_exporter {
        let name = format!("{name}-kafka-exporter");
        let pod = component.pod(&name, &FieldPath::of("spec.kafkaExporter"));
        operation.add_controlled(pod.deployment(&name, 1, ROLLING));
    }
    Ok(operation)
}

impl Component {
    /// A rack is looked up by an init container, which has the same values as the main one.
    fn pod(&self, container: &str, path: &FieldPath) -> PodBuilder {
        let (mut pod, resources) = (new_pod(&self.template, path), self.resources.clone().unwrap_or_default());
        if self.rack.as_ref().is_some_and(|rack| !rack.topology_key.is_empty()) {
            pod.add(Role::Init, "kafka-init", resources.clone(), Setting::Field(path.key("resources")));
        }
        pod.add(Role::Container, container, resources, Setting::Field(path.key("resources")));
        pod
    }
}

pub fn node_pool(context: &Context) -> Result<Operation, Unknown> {
    let (mut pool, cluster, mut operation) = (context.spec::<Component>()?, cluster_of(context.object), operation());
    let Kafka { kafka: brokers, .. } =
        spec_of(context.find(GROUP, "Kafka", cluster).ok_or_else(|| Unknown::missing("Kafka", cluster))?)?;
    let (name, replicas) = (format!("{cluster}-{}", context.name()), pool.replicas.unwrap_or(0));
    pool.resources = pool.resources.or(Some(brokers.resources));
    pool.template.pod = pool.template.pod.or(brokers.template.pod);
    pool.rack = brokers.rack;
    // A node port is announced with the address of the node, which the same init container looks up.
    if brokers.listeners.iter().any(|listener| listener.r#type == "nodeport") {
        pool.rack = Some(Rack { topology_key: "kubernetes.io/hostname".into() });
    }
    if pool.roles.iter().any(|role| role == "broker") {
        for listener in &brokers.listeners {
            let service =
                listener.service_type().map(|kind| Dependent::service(&format!("{name}-{}-*", listener.name), kind));
            operation.dependents.extend(service.map(|service| service.times(replicas.into())));
        }
    }
    let pod = pool.pod("kafka", &FieldPath::of("spec")).with_count_at(FieldPath::of("spec.replicas"));
    operation.pod_sets.push(pod.numbered(&name, replicas, pool.storage.claims(), PARALLEL));
    Ok(operation)
}

/// A KafkaConnect, or a KafkaMirrorMaker2, which runs on Connect.
pub fn connect(context: &Context) -> Result<Operation, Unknown> {
    let (component, mut operation) = (context.spec::<Component>()?, operation());
    let end = if context.object.kind == "KafkaConnect" { "connect" } else { "mirrormaker2" };
    let name = format!("{}-{end}", context.name());
    operation
        .dependents
        .extend([format!("{name}-api"), name.clone()].map(|name| Dependent::service(&name, "ClusterIP")));
    if component.build.is_some() {
        operation.unknown.push(Unknown("its image is built by a pod that is not known".into()));
    }
    let pod = component.pod(&name, &FieldPath::of("spec")).with_count_at(FieldPath::of("spec.replicas"));
    operation.pod_sets.push(pod.numbered(&name, component.replicas.unwrap_or(3), Vec::new(), PARALLEL));
    Ok(operation)
}

pub fn bridge(context: &Context) -> Result<Operation, Unknown> {
    let (component, name, mut operation) =
        (context.spec::<Component>()?, format!("{}-bridge", context.name()), operation());
    operation.dependents.push(Dependent::service(&format!("{name}-service"), "ClusterIP"));
    let pod = component.pod(&name, &FieldPath::of("spec")).with_count_at(FieldPath::of("spec.replicas"));
    operation.add_controlled(pod.deployment(&name, component.replicas.unwrap_or(1), ROLLING));
    Ok(operation)
}
