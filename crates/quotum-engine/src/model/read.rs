//! From any document that can be read more than once to an [`Object`].

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::patches::Patches;
use super::salvage::{self, Schema};
use super::{
    Autoscaler, Body, Controller, Meta, Object, Pod, PodSpec, Workload, devices, group_of, pod_hints, revision,
};
use crate::{Catalog, LabelSelector, Labels, Quota, Requirements};

wire_struct! {
    struct Header {
        metadata: Meta,
    }

    struct Revision {
        data: Value,
    }

    struct Selecting {
        selector: Option<LabelSelector>,
    }

    /// A ReplicationController's selector is plain labels, by default its template's.
    struct SelectingByLabels {
        selector: Labels,
    }
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de> + Default")]
struct Spec<T> {
    #[serde(default, deserialize_with = "crate::wire::or_default")]
    spec: T,
}

pub(super) fn spec<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(document: D) -> Result<T, D::Error> {
    Spec::deserialize(document).map(|found| found.spec)
}

impl Object {
    /// Reads an object of a known type from a `&RawValue`, a `&Value` or a manifest's node.
    pub fn read<'de, D: Deserializer<'de> + Copy>(
        api_version: &str,
        kind: &str,
        document: D,
    ) -> Result<Object, D::Error> {
        let mut object = Object::read_new(api_version, kind, document)?;
        if let Body::Workload(workload) = &mut object.body {
            workload.revision = Some(revision::of(document)?);
        }
        if (object.group(), kind) == ("apps", "ControllerRevision") && object.meta.controller().is_none() {
            object.body = read_revision(document).map_or(Body::Other, |recalled| Body::Revision(Box::new(recalled)));
        }
        // Custom resources are merged by other rules.
        if matches!(object.body, Body::Workload(_) | Body::Service(_)) && Catalog::is_built_in_group(object.group()) {
            object.meta.patches = Patches::read(document).map(Arc::new);
        }
        Ok(object)
    }

    /// What applying a manifest of this stored object leaves: fields that others patched in stay, unless it states them.
    pub fn read_update(&self, mut manifest: Value) -> serde_json::Result<Body> {
        let template = self.workload().map_or("", Workload::template_path).replace('.', "/");
        let own = manifest.pointer(&format!("/{template}/spec")).and_then(|spec| PodSpec::deserialize(spec).ok());
        if let Some((patches, spec)) = self.meta.patches.as_ref().zip(manifest.get_mut("spec")) {
            patches.keep_in(spec);
        }
        let mut body = Object::read(&self.api_version, &self.kind, &manifest)?.body;
        if let Body::Workload(workload) = &mut body {
            // Findings and fixes point at a container by its place in the manifest, so the template keeps only those.
            let (own, spec) = (own.unwrap_or_default(), &mut workload.template.spec);
            for (containers, is_init) in [(&mut spec.containers, false), (&mut spec.init_containers, true)] {
                let added = containers.extract_if(.., |it| own.all_containers().all(|own| own.name != it.name));
                workload.patched_in.extend(added.map(|container| (container, is_init)));
            }
        }
        Ok(body)
    }

    /// Like [`Object::read`] but quicker, for an object that is never compared with another version of itself.
    pub fn read_new<'de, D: Deserializer<'de> + Copy>(
        api_version: &str,
        kind: &str,
        document: D,
    ) -> Result<Object, D::Error> {
        Object::read_every_field(api_version, kind, document).or_else(|error| {
            let read = |value: &Value| Object::read_every_field(api_version, kind, value).ok();
            let part = salvage::readable_part(document, Schema::BuiltIn, &|value| read(value).is_some());
            part.as_ref().and_then(read).ok_or(error)
        })
    }

    fn read_every_field<'de, D: Deserializer<'de> + Copy>(
        api_version: &str,
        kind: &str,
        document: D,
    ) -> Result<Object, D::Error> {
        let mut meta = Header::deserialize(document)?.metadata;
        let body = read_body(group_of(api_version), kind, document)?;
        if body == Body::Namespace {
            meta.labels.insert(Meta::NAME_LABEL, &meta.name);
        }
        Ok(Object { api_version: api_version.into(), kind: kind.into(), meta, body })
    }
}

fn read_body<'de, D: Deserializer<'de> + Copy>(group: &str, kind: &str, document: D) -> Result<Body, D::Error> {
    let workload = |controller| Ok(Body::Workload(Box::new(Workload::read(controller, document)?)));
    let adopting = |controller| {
        let selector = spec::<Selecting, D>(document)?.selector;
        Ok(Body::Workload(Box::new(Workload { selector, ..Workload::read(controller, document)? })))
    };
    Ok(match (group, kind) {
        ("", "Pod") => Body::Pod(read_pod(document)?),
        ("", "PersistentVolumeClaim") => Body::Claim(Deserialize::deserialize(document)?),
        ("", "Service") => Body::Service(spec(document)?),
        ("", "LimitRange") => Body::LimitRange(spec::<crate::LimitRange, D>(document)?.filled_in()),
        ("", "ResourceQuota") => Body::Quota(Box::new(Quota::read_namespaced(document)?)),
        ("", "Event") => Body::Event(Deserialize::deserialize(document)?),
        ("", "Namespace") => Body::Namespace,
        ("", "Node") => Body::Node(Deserialize::deserialize(document)?),
        ("", "ReplicationController") => Body::Workload(Box::new(read_replication_controller(document)?)),
        ("apps", "ReplicaSet") => return adopting(Controller::ReplicaSet),
        ("apps", "Deployment") => return adopting(Controller::Deployment),
        ("apps", "StatefulSet") => return adopting(Controller::StatefulSet),
        ("apps", "DaemonSet") => return adopting(Controller::DaemonSet),
        ("batch", "Job") => return workload(Controller::Job),
        ("batch", "CronJob") => return workload(Controller::CronJob),
        ("autoscaling", "HorizontalPodAutoscaler") => {
            Body::Autoscaler(Box::new(Autoscaler::read_horizontal(document)?))
        }
        ("keda.sh", "ScaledObject") => Body::Autoscaler(Box::new(Autoscaler::read_keda(document)?)),
        ("quota.openshift.io", "ClusterResourceQuota") => {
            Body::ClusterQuota(Box::new(Quota::read_cluster_wide(document)?))
        }
        ("quota.openshift.io", "AppliedClusterResourceQuota") => {
            Body::AppliedQuota(Box::new(Quota::read_cluster_wide(document)?))
        }
        ("resource.k8s.io", "ResourceClaim") => Body::DeviceClaim(devices::read_claim(document)?),
        ("resource.k8s.io", "ResourceClaimTemplate") => Body::DeviceClaimTemplate(devices::read_template(document)?),
        ("resource.k8s.io", "DeviceClass") => Body::DeviceClass(spec(document)?),
        ("scheduling.k8s.io", "PriorityClass") => Body::PriorityClass(Deserialize::deserialize(document)?),
        ("node.k8s.io", "RuntimeClass") => Body::RuntimeClass(Deserialize::deserialize(document)?),
        ("storage.k8s.io", "StorageClass") => Body::StorageClass(Deserialize::deserialize(document)?),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Body::Definition(spec(document)?),
        _ if Catalog::is_built_in_group(group) => Body::Other,
        _ => read_custom(group, kind, document),
    })
}

fn read_pod<'de, D: Deserializer<'de>>(document: D) -> Result<Box<Pod>, D::Error> {
    let mut pod = Box::<Pod>::deserialize(document)?;
    let Pod { spec, status } = &mut *pod;
    let mut values: Vec<_> = spec.all_containers_mut().map(|container| &mut container.resources).collect();
    for container in status.container_statuses.iter_mut().chain(&mut status.init_container_statuses) {
        container.allocated_resources.share();
        values.extend(&mut container.resources);
    }
    for Requirements { requests, limits } in values {
        requests.share();
        limits.share();
    }
    Ok(pod)
}

/// Any controller may keep anything in a revision's data, so data that is no template is no error.
fn read_revision<'de, D: Deserializer<'de>>(document: D) -> Option<Workload> {
    let data = &Revision::deserialize(document).ok()?.data;
    let recalled = Workload { revision: revision::of(data).ok(), ..Workload::read(Controller::Custom, data).ok()? };
    (!recalled.template.spec.containers.is_empty()).then_some(recalled)
}

fn read_replication_controller<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
    let workload = Workload::read(Controller::ReplicaSet, document)?;
    let stated = spec::<SelectingByLabels, D>(document)?.selector;
    let match_labels = if stated.is_empty() { workload.template.metadata.labels.clone() } else { stated };
    Ok(Workload { selector: Some(LabelSelector { match_labels, match_expressions: Vec::new() }), ..workload })
}

/// A custom resource may mean anything by a field, so one that does not read as a workload is no error.
fn read_custom<'de, D: Deserializer<'de> + Copy>(group: &str, kind: &str, document: D) -> Body {
    let controller = match (group, kind) {
        ("argoproj.io", "Rollout") => Controller::Rollout,
        ("apps.openshift.io", "DeploymentConfig") => Controller::DeploymentConfig,
        _ => Controller::Custom,
    };
    let workload = Workload::read(controller, document).ok().or_else(|| {
        let read = |value: &Value| Workload::read(controller, value).ok();
        read(&salvage::readable_part(document, Schema::Custom, &|value| read(value).is_some())?)
    });
    match workload {
        Some(workload) if !workload.template.spec.containers.is_empty() => {
            let countable = workload.replicas.is_some() || controller != Controller::Custom;
            if countable { Body::Workload(Box::new(workload)) } else { Body::PodMaker }
        }
        _ if controller != Controller::Custom => Body::PodMaker,
        _ if pod_hints::are_in(document) => Body::PodMaker,
        _ => Body::Other,
    }
}
