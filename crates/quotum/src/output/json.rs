//! The report for programs. docs/checking.md describes its keys.

use std::fmt::Display;
use std::io::{self, Write};

use quotum_engine::model::PodSpec;
use quotum_engine::{FieldPath, Object, Qos, Requirements, ResourceList};
use quotum_plan::{Denial, Edit, Finding, Fix, ObjectId, Pace, QuotaUse, Replicas, Scenario, Severity};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Position, Report};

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

fn message(denial: Option<&Denial>) -> Option<Text<&quotum_engine::Refusal>> {
    denial.map(|denial| Text(&*denial.refusal))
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
    Counts { wanted: replicas.wanted, admitted: replicas.admitted, message: message(replicas.denial) }
}

fn object<'a>(report: &'a Report, id: ObjectId) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Entry<'a, M, P, R> {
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
    let verdict = report.outcome.verdict(id);
    Entry {
        identity: (&report.outcome.scenario[id]).into(),
        admitted: verdict.denial.is_none(),
        message: message(verdict.denial),
        pod: verdict.pod.map(pod),
        replicas: verdict.replicas.map(replicas),
        rollout: verdict.rollout,
        autoscale: verdict.autoscale.map(replicas),
    }
}

fn quota<'a>(scenario: &'a Scenario, quota: QuotaUse<'a>) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<'a> {
        kind: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        namespace: Option<&'a str>,
        name: &'a str,
        hard: &'a ResourceList,
        used: &'a ResourceList,
        #[serde(skip_serializing_if = "Option::is_none")]
        namespaces: Option<Vec<Share<'a>>>,
    }
    #[derive(Serialize)]
    struct Share<'a> {
        namespace: &'a str,
        used: ResourceList,
    }
    let (meta, is_cluster_wide) = (&scenario[quota.object].meta, quota.is_cluster_wide());
    Entry {
        kind: if is_cluster_wide { "ClusterResourceQuota" } else { "ResourceQuota" },
        namespace: (!is_cluster_wide).then_some(&meta.namespace),
        name: &meta.name,
        hard: &quota.spec().hard,
        used: quota.used(),
        namespaces: is_cluster_wide
            .then(|| quota.shares().into_iter().map(|(namespace, used)| Share { namespace, used }).collect()),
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

fn finding<'a>(report: &'a Report, finding: &'a Finding, position: Position<'a>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry<'a, O, F> {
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
    let scenario = report.outcome.scenario;
    Entry {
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

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a, O, Q, F> {
        verdict: &'a str,
        left_out: &'a [String],
        skipped_files: Vec<&'a str>,
        objects: O,
        quotas: Q,
        findings: F,
    }
    let outcome = report.outcome;
    let positions = report.map_findings(|files, finding| Position::of(files, &finding.places[0]));
    let document = Document {
        verdict: report.verdict().0,
        left_out: &outcome.left_out,
        skipped_files: report.files.skipped.iter().map(|file| file.path.as_str()).collect(),
        objects: stream(outcome.scenario.input().map(|id| object(report, id))),
        quotas: stream(outcome.quotas().map(|own| quota(outcome.scenario, own))),
        findings: stream(outcome.findings.iter().zip(positions).map(|(own, position)| finding(report, own, position))),
    };
    let mut out = crate::table::json_writer(out);
    serde_json::to_writer(&mut out, &document)?;
    writeln!(out).and_then(|()| out.flush())
}
