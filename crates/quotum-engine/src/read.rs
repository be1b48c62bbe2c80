//! From any document that can be read more than once to an [`Object`].

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::groups::group_of;
use crate::model::salvage::{self, Schema};
use crate::model::{
    AddedContainer, Autoscaler, Body, ContainerList, Meta, Object, Patches, Pod, PodSet, PodSpec, Workload, devices,
    kinds, pod_hints, revision,
};
use crate::namespace_defaults::NamespaceDefaults;
use crate::wire::spec;
use crate::{Catalog, FieldPath, Quota, Requirements};

wire_struct! {
    struct Header {
        metadata: Meta,
    }

    struct Revision {
        data: Value,
    }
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
            hash_templates(workload, document)?;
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
        let written = self.first_pod_set().and_then(|set| set.source.template.as_ref());
        let own = written.and_then(|path| PodSpec::deserialize(manifest.pointer(&path.key("spec").pointer())?).ok());
        if let Some((patches, spec)) = self.meta.patches.as_ref().zip(manifest.get_mut("spec")) {
            patches.keep_in(spec);
        }
        let mut body = Object::read(&self.api_version, &self.kind, &manifest)?.body;
        if let Body::Workload(workload) = &mut body
            && let ([set], Some(own)) = (workload.pod_sets.as_mut_slice(), own)
        {
            // Findings and fixes point at a container by its place in the manifest, so the template keeps only those.
            let spec = &mut set.template.spec;
            for (containers, list) in [
                (&mut spec.containers, ContainerList::Containers),
                (&mut spec.init_containers, ContainerList::InitContainers),
            ] {
                let added = containers.extract_if(.., |it| own.all_containers().all(|own| own.name != it.name));
                set.patched_in.extend(added.map(|container| AddedContainer { container, list }));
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
        meta.document = crate::operators::document_of(group_of(api_version), kind, &meta, document);
        Ok(Object { api_version: api_version.into(), kind: kind.into(), meta, body })
    }
}

fn read_body<'de, D: Deserializer<'de> + Copy>(group: &str, kind: &str, document: D) -> Result<Body, D::Error> {
    Ok(match (group, kind) {
        ("", "Pod") => Body::Pod(read_pod(document)?),
        ("", "PersistentVolumeClaim") => Body::Claim(Deserialize::deserialize(document)?),
        ("", "Service") => Body::Service(spec(document)?),
        ("", "LimitRange") => Body::LimitRange(spec::<crate::LimitRange, D>(document)?.filled_in()),
        ("", "ResourceQuota") => Body::Quota(Box::new(Quota::read_namespaced(document)?)),
        ("", "Event") => Body::Event(Deserialize::deserialize(document)?),
        ("", "Namespace") => Body::Namespace,
        ("", "Node") => Body::Node(Deserialize::deserialize(document)?),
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
        ("quotum.internal", "NamespaceDefaults") => {
            Body::NamespaceDefaults(Box::new(NamespaceDefaults::read(document)?))
        }
        ("resource.k8s.io", "ResourceClaim") => Body::DeviceClaim(devices::read_claim(document)?),
        ("resource.k8s.io", "ResourceClaimTemplate") => Body::DeviceClaimTemplate(devices::read_template(document)?),
        ("resource.k8s.io", "DeviceClass") => Body::DeviceClass(spec(document)?),
        ("scheduling.k8s.io", "PriorityClass") => Body::PriorityClass(Deserialize::deserialize(document)?),
        ("node.k8s.io", "RuntimeClass") => Body::RuntimeClass(Deserialize::deserialize(document)?),
        ("storage.k8s.io", "StorageClass") => Body::StorageClass(Deserialize::deserialize(document)?),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Body::Definition(spec(document)?),
        _ if !Catalog::is_built_in_group(group) => read_custom(group, kind, document),
        _ if kinds::is_known(group, kind) => Body::Workload(Box::new(kinds::read(group, kind, document)?)),
        _ => Body::Other,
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

/// Gives each pod set whose template stands in the document the hash of that template.
fn hash_templates<'de, D: Deserializer<'de>>(workload: &mut Workload, document: D) -> Result<(), D::Error> {
    let mut document = Value::from_iter([("spec", spec::<Value, D>(document)?)]);
    for set in &mut workload.pod_sets {
        let written = set.source.template.as_ref().map(FieldPath::pointer);
        if let Some(template) = written.and_then(|pointer| document.pointer_mut(&pointer)) {
            set.template_hash = Some(revision::hash(template.take()));
        }
    }
    Ok(())
}

/// Any controller may keep anything in a revision's data, so data that is no template is no error.
fn read_revision<'de, D: Deserializer<'de>>(document: D) -> Option<PodSet> {
    let data = &Revision::deserialize(document).ok()?.data;
    let mut recalled = kinds::unlisted::read(data).ok()?;
    hash_templates(&mut recalled, data).ok()?;
    recalled.pod_sets.pop().filter(|set| !set.template.spec.containers.is_empty())
}

/// A custom resource may mean anything by a field, so one that does not read as a workload is no error.
fn read_custom<'de, D: Deserializer<'de> + Copy>(group: &str, kind: &str, document: D) -> Body {
    let is_known = kinds::is_known(group, kind);
    let workload = kinds::read(group, kind, document).ok().or_else(|| {
        let read = |value: &Value| kinds::read(group, kind, value).ok();
        read(&salvage::readable_part(document, Schema::Custom, &|value| read(value).is_some())?)
    });
    match workload.filter(|workload| !workload.pod_sets.is_empty()) {
        Some(workload) if workload.pod_sets.iter().all(|set| !set.template.spec.containers.is_empty()) => {
            let is_countable = is_known || workload.pod_sets[0].replicas().is_some();
            if is_countable { Body::Workload(Box::new(workload)) } else { Body::PodMaker }
        }
        _ if is_known || pod_hints::are_in(document) => Body::PodMaker,
        _ => Body::Other,
    }
}
