//! The report for programs. docs/checking.md describes its keys.

use std::fmt::Display;
use std::io::{self, Write};

use quotum_engine::model::PodSpec;
use quotum_engine::{FieldPath, Object, Qos, Requirements, ResourceList};
use quotum_plan::{Edit, Finding, Fix, ObjectId, Pace, PolicyRefusal, QuotaUse, Replicas, Scenario, Severity};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::summary::grouping;
use super::{Position, Report};
use crate::ClusterReport;

/// A list that is written as it is walked.
struct Stream<I>(std::cell::Cell<Option<I>>);

fn stream<I>(items: I) -> Stream<I> {
    Stream(Some(items).into())
}

impl<I: Iterator<Item: Serialize>> Serialize for Stream<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.take().into_iter().flatten())
    }
}

struct Text<T>(T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self.0)
    }
}

fn message(refusal: Option<&PolicyRefusal>) -> Option<Text<&quotum_engine::Refusal>> {
    refusal.map(|refusal| Text(&*refusal.answer))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity<'a> {
    api_version: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    name: &'a str,
}

impl<'a> From<&'a Object> for Identity<'a> {
    fn from(object: &'a Object) -> Identity<'a> {
        Identity {
            api_version: &object.api_version,
            kind: &object.kind,
            namespace: &object.meta.namespace,
            name: object.meta.display_name(),
        }
    }
}

fn pod(spec: &PodSpec) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Pod<'a, C> {
        qos_class: Qos,
        containers: C,
        #[serde(skip_serializing_if = "Option::is_none")]
        resources: Option<&'a Requirements>,
    }
    #[derive(Serialize)]
    struct Container<'a> {
        name: &'a str,
        requests: &'a ResourceList,
        limits: &'a ResourceList,
    }
    let containers = spec.all_containers().map(|c| Container {
        name: &c.name,
        requests: &c.resources.requests,
        limits: &c.resources.limits,
    });
    Pod { qos_class: spec.qos(), containers: stream(containers), resources: spec.resources.as_ref() }
}

fn replicas(replicas: Replicas<'_>) -> impl Serialize {
    #[derive(Serialize)]
    struct Counts<M> {
        wanted: u64,
        admitted: u64,
        message: M,
    }
    Counts { wanted: replicas.wanted, admitted: replicas.admitted, message: message(replicas.refusal) }
}

fn object<'a>(cluster: &'a ClusterReport, id: ObjectId) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Entry<'a, M, P, R> {
        cluster: &'a str,
        #[serde(flatten)]
        identity: Identity<'a>,
        admitted: bool,
        message: M,
        #[serde(skip_serializing_if = "Option::is_none")]
        pod: Option<P>,
        #[serde(skip_serializing_if = "Option::is_none")]
        replicas: Option<R>,
        #[serde(skip_serializing_if = "Option::is_none")]
        rollout: Option<Pace>,
        #[serde(skip_serializing_if = "Option::is_none")]
        autoscale: Option<R>,
    }
    let verdict = cluster.outcome.verdict(id);
    Entry {
        cluster: cluster.name,
        identity: (&cluster.outcome.scenario[id]).into(),
        admitted: verdict.refusal.is_none(),
        message: message(verdict.refusal),
        pod: verdict.pod.map(pod),
        replicas: verdict.replicas.map(replicas),
        rollout: verdict.rollout,
        autoscale: verdict.autoscale.map(replicas),
    }
}

fn quota<'a>(cluster: &'a ClusterReport, quota: QuotaUse<'a>) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<'a> {
        cluster: &'a str,
        kind: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        namespace: Option<&'a str>,
        name: &'a str,
        hard: &'a ResourceList,
        used: &'a ResourceList,
        #[serde(skip_serializing_if = "Option::is_none")]
        namespaces: Option<Vec<NamespaceUse<'a>>>,
    }
    #[derive(Serialize)]
    struct NamespaceUse<'a> {
        namespace: &'a str,
        used: ResourceList,
    }
    let (meta, is_cluster_wide) = (&cluster.outcome.scenario[quota.object].meta, quota.is_cluster_wide());
    Entry {
        cluster: cluster.name,
        kind: if is_cluster_wide { "ClusterResourceQuota" } else { "ResourceQuota" },
        namespace: (!is_cluster_wide).then_some(&meta.namespace),
        name: &meta.name,
        hard: &quota.spec().hard,
        used: quota.used(),
        namespaces: is_cluster_wide
            .then(|| quota.shares().into_iter().map(|(namespace, used)| NamespaceUse { namespace, used }).collect()),
    }
}

fn fix<'a>(scenario: &'a Scenario, fix: &'a Fix) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<'a> {
        summary: &'a str,
        edits: Vec<Change<'a>>,
    }
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Change<'a> {
        Set { object: Identity<'a>, path: &'a FieldPath, value: &'a Value },
        Remove { object: Identity<'a>, remove: &'a FieldPath },
        Add { add: &'a Value },
    }
    let change = |edit: &'a Edit| match edit {
        Edit::Set { object, path, value } => Change::Set { object: (&scenario[*object]).into(), path, value },
        Edit::Remove { object, path } => Change::Remove { object: (&scenario[*object]).into(), remove: path },
        Edit::Add(add) => Change::Add { add },
    };
    Entry { summary: &fix.summary, edits: fix.edits.iter().map(change).collect() }
}

fn finding<'a>(cluster: &'a ClusterReport, finding: &'a Finding, position: Position<'a>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry<'a, O, F> {
        cluster: &'a str,
        rule: &'a str,
        severity: Severity,
        message: &'a str,
        #[serde(flatten)]
        position: Position<'a>,
        objects: O,
        server_message: Option<&'a str>,
        notes: &'a [String],
        fixes: F,
    }
    let scenario = cluster.outcome.scenario;
    Entry {
        cluster: cluster.name,
        rule: finding.rule.id(),
        severity: finding.severity,
        message: &finding.message,
        position,
        objects: stream(finding.affected.iter().map(|id| Identity::from(&scenario[*id]))),
        server_message: finding.server_message.as_deref(),
        notes: &finding.notes,
        fixes: stream(finding.fixes.iter().map(|own| fix(scenario, own))),
    }
}

fn cluster(report: &Report, cluster: &ClusterReport) -> Value {
    let all = &report.checked().repository.current.applications;
    let applications = || cluster.model.cluster.applications.iter().map(|position| &all[*position]);
    let left_out = applications()
        .flat_map(|it| it.left_out.iter().map(|reason| json!({"application": it.title, "reason": reason})));
    json!({
        "name": cluster.name,
        "groupedBy": grouping(cluster),
        "applications": applications().filter(|it| !it.is_plain_file()).map(|it| it.title.as_str()).collect::<Value>(),
        "leftOut": left_out.collect::<Value>(),
    })
}

/// What the working tree changes, if there is a base.
fn change(report: &Report) -> Option<Value> {
    let (mut quotas, mut removed) = (Vec::new(), Vec::new());
    for cluster in report.clusters() {
        for change in &cluster.quota_changes {
            let mut entry = json!(change);
            entry["cluster"] = cluster.name.into();
            quotas.push(entry);
        }
        for object in &cluster.model.change.as_ref()?.removed {
            let quotum_gitops::Identity { kind, namespace, name, .. } = &object.identity;
            removed.push(json!({"cluster": cluster.name, "kind": kind, "namespace": namespace, "name": name, "removal": object.removal}));
        }
    }
    Some(json!({
        "base": report.checked().base,
        "quotas": quotas,
        "removed": removed,
        "knownFindings": report.clusters().iter().map(|cluster| cluster.known.len()).sum::<usize>(),
        "knownFailures": report.known_failures(),
    }))
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a, O, Q, F> {
        verdict: &'a str,
        left_out: Vec<String>,
        skipped_files: Vec<&'a str>,
        failures: &'a [crate::Failure],
        clusters: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        change: Option<Value>,
        objects: O,
        quotas: Q,
        findings: F,
    }
    let clusters = report.clusters();
    let findings = report.map_entries(|entry| {
        let position = Position::of(entry.cluster.files(), &entry.finding.places[0]);
        (entry, Position { template: position.template.or_else(|| entry.template()), ..position })
    });
    let document = Document {
        verdict: report.verdict(),
        left_out: report.left_out(),
        skipped_files: report.skipped().into_keys().collect(),
        failures: report.failures(),
        clusters: clusters.iter().map(|own| cluster(report, own)).collect(),
        change: change(report),
        objects: stream(clusters.iter().flat_map(|own| own.outcome.scenario.input().map(move |id| object(own, id)))),
        quotas: stream(clusters.iter().flat_map(|own| own.outcome.quotas().map(move |used| quota(own, used)))),
        findings: stream(findings.into_iter().map(|(entry, position)| finding(entry.cluster, entry.finding, position))),
    };
    let mut out = crate::table::json_writer(out);
    serde_json::to_writer(&mut out, &document)?;
    writeln!(out).and_then(|()| out.flush())
}
