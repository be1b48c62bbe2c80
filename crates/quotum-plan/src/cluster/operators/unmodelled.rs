//! Custom resources whose operator makes pods that no template shows.

use quotum_engine::{Body, Object};

/// API group, and its kinds that run as pods.
const KNOWN: &[(&str, &str)] = &[
    ("acid.zalan.do", "postgresql"),
    ("actions.github.com", "AutoscalingRunnerSet"),
    ("actions.summerwind.dev", "Runner RunnerDeployment RunnerSet"),
    ("agent.k8s.elastic.co", "Agent"),
    ("apm.k8s.elastic.co", "ApmServer"),
    ("argoproj.io", "ArgoCD EventBus EventSource Experiment Sensor"),
    ("beat.k8s.elastic.co", "Beat"),
    ("cassandra.datastax.com", "CassandraDatacenter"),
    ("ceph.rook.io", "CephCluster CephFilesystem CephNFS CephObjectStore"),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("crdb.cockroachlabs.com", "CrdbCluster"),
    ("databases.spotahome.com", "RedisFailover"),
    ("datadoghq.com", "DatadogAgent"),
    ("flagger.app", "Canary"),
    ("flink.apache.org", "FlinkDeployment"),
    ("grafana.integreatly.org", "Grafana"),
    ("helm.cattle.io", "HelmChart"),
    ("jaegertracing.io", "Jaeger"),
    ("jobset.x-k8s.io", "JobSet"),
    ("k8s.keycloak.org", "Keycloak"),
    ("k8s.mariadb.com", "MariaDB MaxScale"),
    ("k8ssandra.io", "K8ssandraCluster"),
    ("keda.sh", "ScaledJob"),
    ("kubeflow.org", "MPIJob Notebook PyTorchJob TFJob XGBoostJob"),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"),
    ("logstash.k8s.elastic.co", "Logstash"),
    ("loki.grafana.com", "LokiStack"),
    ("minio.min.io", "Tenant"),
    ("mongodbcommunity.mongodb.com", "MongoDBCommunity"),
    ("mysql.oracle.com", "InnoDBCluster"),
    ("opensearch.opster.io", "OpenSearchCluster"),
    ("operator.victoriametrics.com", "VMAgent VMAlert VMAlertmanager VMAuth VMCluster VMSingle"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"),
    ("psmdb.percona.com", "PerconaServerMongoDB"),
    ("pxc.percona.com", "PerconaXtraDBCluster"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("ray.io", "RayCluster RayJob RayService"),
    ("redis.redis.opstreelabs.in", "Redis RedisCluster RedisReplication RedisSentinel"),
    ("serving.kserve.io", "InferenceService"),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication SparkApplication"),
    ("triggers.tekton.dev", "EventListener"),
];

/// Kinds that have a field such as `replicas` or `containers` and mean something else by it.
const LOOKALIKES: &[(&str, &str)] = &[
    ("cluster.redpanda.com", "Topic"),
    ("hypershift.openshift.io", "NodePool"),
    ("image.toolkit.fluxcd.io", "ImageRepository"),
    ("kafka.strimzi.io", "KafkaTopic"),
    ("longhorn.io", "Volume"),
    ("platform.confluent.io", "KafkaTopic"),
];

/// API groups, with those under them, in which `replicas`, `instances` and `image` are about machines, a cloud's
/// services, a broker's streams or other objects' pods.
const GROUPS_WITHOUT_PODS: &[&str] = &[
    "aws.crossplane.io",
    "azure.com",
    "cluster.k8s.io",
    "cluster.x-k8s.io",
    "cnrm.cloud.google.com",
    "mutations.gatekeeper.sh",
    "hive.openshift.io",
    "jetstream.nats.io",
    "karpenter.sh",
    "kops.k8s.io",
    "kyverno.io",
    "machine.openshift.io",
    "machine.sapcloud.io",
    "metal3.io",
    "services.k8s.aws",
    "upbound.io",
];

fn is_in_group_without_pods(object: &Object) -> bool {
    let is_under =
        |group: &&str| object.group().strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    GROUPS_WITHOUT_PODS.iter().any(is_under)
}

fn is_listed(table: &[(&str, &str)], object: &Object) -> bool {
    table.iter().any(|(group, kinds)| *group == object.group() && kinds.split(' ').any(|kind| kind == object.kind))
}

pub fn makes_pods(object: &Object) -> bool {
    match object.body {
        Body::PodMaker => !is_listed(LOOKALIKES, object) && !is_in_group_without_pods(object),
        Body::Other => object.api_version.contains('.') && is_listed(KNOWN, object),
        _ => false,
    }
}
