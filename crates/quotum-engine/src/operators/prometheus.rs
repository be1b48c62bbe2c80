//! prometheus-operator: a StatefulSet for each shard, with a config reloader beside the server.

use super::amounts::amount;
use super::context::spec_of;
use super::pod_builder::{PodBuilder, field, new_item};
use super::{ContainerDefault, Context, Dependent, Operation, Software, Unknown};
use crate::model::{Claim, Count, EphemeralVolume, PodSet, PodSpec, Portion, Role, Strategy, Volume};
use crate::wire::Present;
use crate::{FieldPath, Meta, Name, Requirements};

pub const SOFTWARE: Software = Software {
    id: "prometheus-operator",
    name: "prometheus-operator",
    release: "0.87.1",
    defaults: &[ContainerDefault::new(RELOADER, "cpu=10m memory=50Mi", "cpu=10m memory=50Mi")],
};

const RELOADER: &str = "config-reloader";
/// Each shard is a pod set of its own.
const MOST_SHARDS: u32 = 1000;

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        shards: i32,
        paused: bool,
        mode: Name,
        resources: Requirements,
        thanos: Option<Thanos>,
        storage: Option<Storage>,
        pod_metadata: Meta,
        service_name: Option<Name>,
        persistent_volume_claim_retention_policy: Retention,
    }

    struct Thanos {
        resources: Requirements,
    }

    struct Storage {
        empty_dir: Option<Present>,
        ephemeral: Option<Box<EphemeralVolume>>,
        volume_claim_template: Claim,
    }

    struct Retention {
        when_scaled: Name,
    }
}

/// In what the operator's four kinds differ.
struct Product {
    prefix: &'static str,
    container: &'static str,
    volume: &'static str,
    service: &'static str,
    /// How the names of its Secrets end.
    secrets: &'static [&'static str],
    has_rules: bool,
}

fn product(kind: &str) -> Product {
    let prometheus = Product {
        prefix: "prometheus",
        container: "prometheus",
        volume: "db",
        service: "prometheus-operated",
        secrets: &["", "-tls-assets-0", "-web-config", "-thanos-prometheus-http-client-file"],
        has_rules: true,
    };
    match kind {
        "PrometheusAgent" => Product {
            prefix: "prom-agent",
            service: "prometheus-agent-operated",
            secrets: &["", "-tls-assets-0", "-web-config"],
            has_rules: false,
            ..prometheus
        },
        "Alertmanager" => Product {
            prefix: "alertmanager",
            container: "alertmanager",
            volume: "db",
            service: "alertmanager-operated",
            secrets: &["-generated", "-tls-assets-0", "-web-config", "-cluster-tls-config"],
            has_rules: false,
        },
        "ThanosRuler" => Product {
            prefix: "thanos-ruler",
            container: "thanos-ruler",
            volume: "data",
            service: "thanos-ruler-operated",
            secrets: &["-config", "-tls-assets-0", "-web-config"],
            has_rules: true,
        },
        _ => prometheus,
    }
}

pub fn reconcile(context: &Context) -> Result<Operation, Unknown> {
    let (spec, product) = (context.spec::<Spec>()?, product(&context.object.kind));
    let mut operation = Operation::of(&SOFTWARE);
    if spec.paused {
        return Ok(operation);
    }
    let name = format!("{}-{}", product.prefix, context.name());
    if product.has_rules {
        operation.dependents.push(Dependent::config_map(&format!("{name}-rulefiles-0")));
    }
    operation.dependents.extend(product.secrets.iter().map(|end| Dependent::secret(&format!("{name}{end}"))));

    let mut pod = pod(context, &spec, &product)?;
    if spec.mode == "DaemonSet" {
        let strategy = Strategy::Rolling { surge: Portion::Pods(0), unavailable: Portion::Pods(1) };
        operation.dependents.push(Dependent::counted("DaemonSet", "daemonsets.apps", &name));
        operation.pod_sets.push(PodSet { count: Count::PerNode, strategy, ..pod.plain(&name, 0) });
        return Ok(operation);
    }
    if makes_shared_service(context) {
        operation.dependents.push(Dependent::service(product.service, "ClusterIP"));
    }
    let claims = add_storage(&mut pod, spec.storage, &format!("{name}-{}", product.volume));
    let is_sharded = product.container == "prometheus";
    let shards = if is_sharded { spec.shards.max(1).unsigned_abs() } else { 1 };
    if shards > MOST_SHARDS {
        return Err(Unknown(format!("it has more than {MOST_SHARDS} shards")));
    }
    // The kinds disagree about a negative number.
    let replicas = u32::try_from(spec.replicas.unwrap_or(1)).unwrap_or(is_sharded.into());
    if shards == 1 {
        pod = pod.with_count_at(FieldPath::of("spec.replicas"));
    }
    for shard in 0..shards {
        let name = if shard == 0 { name.clone() } else { format!("{name}-shard-{shard}") };
        let mut set = pod.clone().stateful_set(&name, replicas, claims.clone());
        if let Some(ordinals) = &mut set.ordinals {
            ordinals.deletes_claims_when_scaled = spec.persistent_volume_claim_retention_policy.when_scaled == "Delete";
        }
        operation.add_controlled(set);
    }
    Ok(operation)
}

/// All resources of a kind in a namespace share one headless Service, unless they name their own.
fn makes_shared_service(context: &Context) -> bool {
    let mut alike = context.all("monitoring.coreos.com", &context.object.kind);
    let first = alike.find(|other| spec_of::<Spec>(other).is_ok_and(|spec| spec.service_name.is_none()));
    first.is_some_and(|first| first.meta.name == context.object.meta.name)
}

fn pod(context: &Context, spec: &Spec, product: &Product) -> Result<PodBuilder, Unknown> {
    // The resource has a pod's own fields under the same names, apart from `resources`.
    let written = PodSpec { resources: None, ..context.spec()? };
    let (containers, init_containers) = (FieldPath::of("spec.containers"), FieldPath::of("spec.initContainers"));
    let metadata = Some(FieldPath::of("spec.podMetadata"));
    let mut pod = PodBuilder::like(&SOFTWARE, &written).with_metadata(&spec.pod_metadata, metadata);

    let reloader = context.installed.values(&SOFTWARE, RELOADER);
    if product.container != "thanos-ruler" {
        let setting = new_item(init_containers.clone(), &written.init_containers);
        pod.add(Role::Init, "init-config-reloader", reloader.clone(), setting);
    }
    let mut resources = spec.resources.clone();
    if product.container != "prometheus" && !resources.requests.contains("memory") {
        resources.requests.insert("memory", amount("200Mi"));
    }
    pod.add(Role::Container, product.container, resources, field("spec.resources"));
    pod.add(Role::Container, RELOADER, reloader, new_item(containers.clone(), &written.containers));
    if let Some(thanos) = &spec.thanos {
        pod.add(Role::Container, "thanos-sidecar", thanos.resources.clone(), field("spec.thanos.resources"));
    }
    pod.merge(Role::Init, &written.init_containers, &init_containers);
    pod.merge(Role::Container, &written.containers, &containers);
    Ok(pod)
}

/// Gives the pod its ephemeral volume, or else returns its claim template.
fn add_storage(pod: &mut PodBuilder, storage: Option<Storage>, volume: &str) -> Vec<Claim> {
    let Some(storage) = storage.filter(|storage| storage.empty_dir.is_none()) else { return Vec::new() };
    if storage.ephemeral.is_some() {
        pod.template.spec.volumes.push(Volume { name: volume.into(), ephemeral: storage.ephemeral });
        return Vec::new();
    }
    let claim = storage.volume_claim_template;
    vec![if claim.name().is_empty() { claim.named(volume) } else { claim }]
}
