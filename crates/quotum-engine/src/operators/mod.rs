//! What well-known operators make of their resources. Each has a file here, and a line in [`KINDS`].
//!
//! A resource alone often does not tell: a TaskRun needs its Task and the namespace's LimitRanges. So reading an object
//! only keeps its document, and [`operate`] turns that into pod sets once all objects are known.

pub mod amounts;
mod argo_rollouts;
mod argo_workflows;
mod cert_manager;
mod cloudnative_pg;
mod context;
mod elastic;
mod graph;
mod installed;
mod knative;
mod kubevirt;
pub mod opentelemetry;
mod operation;
mod prometheus;
mod quota_systems;
mod strimzi;
mod tekton;
pub mod vertical_autoscaler;

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::context::{Context, Resources};
pub use self::installed::{Installed, Override};
pub use self::operation::{Operation, Unknown};
pub use self::quota_systems::quota_system;
use crate::model::pod_builder;
pub use crate::model::{ContainerDefault, ContainerSource, Dependent, LaterPods, Setting, Software, ValueAnnotation};
use crate::{Meta, Object};

/// Works out what an operator makes of one resource.
type Reconcile = fn(&Context) -> Result<Operation, Unknown>;

/// API group, kind, and what its operator does. Kinds without that are only referred to by others.
const KINDS: &[(&str, &str, Option<Reconcile>)] = &[
    ("argoproj.io", "ClusterWorkflowTemplate", None),
    ("argoproj.io", "CronWorkflow", Some(argo_workflows::cron_workflow)),
    ("argoproj.io", "Rollout", Some(argo_rollouts::follow_reference)),
    ("argoproj.io", "Workflow", Some(argo_workflows::workflow)),
    ("argoproj.io", "WorkflowTemplate", None),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler", None),
    ("cert-manager.io", "Certificate", Some(cert_manager::certificate)),
    ("cert-manager.io", "ClusterIssuer", None),
    ("cert-manager.io", "Issuer", None),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch", Some(elastic::elasticsearch)),
    ("instancetype.kubevirt.io", "VirtualMachineClusterInstancetype", None),
    ("instancetype.kubevirt.io", "VirtualMachineClusterPreference", None),
    ("instancetype.kubevirt.io", "VirtualMachineInstancetype", None),
    ("instancetype.kubevirt.io", "VirtualMachinePreference", None),
    ("kafka.strimzi.io", "Kafka", Some(strimzi::kafka)),
    ("kafka.strimzi.io", "KafkaBridge", Some(strimzi::bridge)),
    ("kafka.strimzi.io", "KafkaConnect", Some(strimzi::connect)),
    ("kafka.strimzi.io", "KafkaMirrorMaker2", Some(strimzi::connect)),
    ("kafka.strimzi.io", "KafkaNodePool", Some(strimzi::node_pool)),
    ("kibana.k8s.elastic.co", "Kibana", Some(elastic::kibana)),
    ("kubevirt.io", "VirtualMachine", Some(kubevirt::machine)),
    ("kubevirt.io", "VirtualMachineInstance", Some(kubevirt::instance)),
    ("kubevirt.io", "VirtualMachineInstanceReplicaSet", Some(kubevirt::replica_set)),
    ("monitoring.coreos.com", "Alertmanager", Some(prometheus::reconcile)),
    ("monitoring.coreos.com", "Prometheus", Some(prometheus::reconcile)),
    ("monitoring.coreos.com", "PrometheusAgent", Some(prometheus::reconcile)),
    ("monitoring.coreos.com", "ThanosRuler", Some(prometheus::reconcile)),
    ("networking.k8s.io", "Ingress", Some(cert_manager::ingress)),
    ("opentelemetry.io", "Instrumentation", None),
    ("opentelemetry.io", "OpenTelemetryCollector", Some(opentelemetry::collector)),
    ("pool.kubevirt.io", "VirtualMachinePool", Some(kubevirt::pool)),
    ("postgresql.cnpg.io", "Cluster", Some(cloudnative_pg::cluster)),
    ("postgresql.cnpg.io", "Pooler", Some(cloudnative_pg::pooler)),
    ("serving.knative.dev", "Configuration", Some(knative::reconcile)),
    ("serving.knative.dev", "Service", Some(knative::reconcile)),
    ("tekton.dev", "Pipeline", None),
    ("tekton.dev", "PipelineRun", Some(tekton::pipeline_run)),
    ("tekton.dev", "StepAction", None),
    ("tekton.dev", "Task", None),
    ("tekton.dev", "TaskRun", Some(tekton::task_run)),
];

/// The operators that are known.
pub const OPERATORS: [&Software; 9] = [
    &argo_workflows::SOFTWARE,
    &cert_manager::SOFTWARE,
    &cloudnative_pg::SOFTWARE,
    &elastic::SOFTWARE,
    &knative::SOFTWARE,
    &kubevirt::SOFTWARE,
    &prometheus::SOFTWARE,
    &strimzi::SOFTWARE,
    &tekton::SOFTWARE,
];

fn entry(group: &str, kind: &str) -> Option<&'static (&'static str, &'static str, Option<Reconcile>)> {
    KINDS.iter().find(|entry| entry.1 == kind && entry.0 == group)
}

/// The group and kind of the resources that others refer to, or that bear on other objects' pods.
pub fn referenced_kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_referenced = |kind: &str| matches!(kind, "Kafka" | "KafkaNodePool" | "OpenTelemetryCollector");
    KINDS.iter().filter(move |entry| entry.2.is_none() || is_referenced(entry.1)).map(|entry| (entry.0, entry.1))
}

/// Keeps the document of an object that an operator acts on, and of no other.
pub(crate) fn document_of<'de, D: Deserializer<'de> + Copy>(
    group: &str,
    kind: &str,
    meta: &Meta,
    document: D,
) -> Option<Arc<Value>> {
    let is_operated = match (kind, group) {
        ("Ingress", "networking.k8s.io") => cert_manager::issuer_of_ingress(meta).is_some(),
        ("Rollout", "argoproj.io") => argo_rollouts::has_reference(document),
        (_, "" | "apps" | "batch") => false,
        _ => entry(group, kind).is_some() || quota_systems::needs_document(group, kind),
    };
    if !is_operated {
        return None;
    }
    let mut value = Value::deserialize(document).ok()?;
    // These can be many times the size of the rest.
    for (block, field) in [("metadata", "managedFields"), ("metadata", "annotations"), ("status", "nodes")] {
        if let Some(block) = value.get_mut(block).and_then(Value::as_object_mut) {
            block.remove(field);
        }
    }
    Some(Arc::new(value))
}

/// What its operator makes of the context's object. `None` for one that no known operator acts on.
pub fn operate(context: &Context) -> Option<Result<Operation, Unknown>> {
    let Object { kind, meta, .. } = context.object;
    meta.document.as_ref()?;
    let reconcile = entry(context.object.group(), kind)?.2;
    // What a VirtualMachine or a Knative Service makes on the way to its pods is counted with it.
    let is_counted_by_owner = meta.controller().is_some_and(|owner| {
        matches!(kind.as_str(), "VirtualMachineInstance" | "VirtualMachine" | "Configuration" | "Certificate")
            && context.find(owner.group(), &owner.kind, &owner.name).is_some()
    });
    match reconcile {
        Some(reconcile) if !is_counted_by_owner => Some(reconcile(context)),
        _ => Some(Ok(Operation::default())),
    }
}
