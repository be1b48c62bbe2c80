//! What exists now, arranged for people: how full each quota is, who holds it, and what pods and nodes carry.
//!
//! A quota's status is what the server enforces, so it comes first. Objects are only counted where it is silent, and
//! only if all of their kind were read.

mod coverage;
mod holdings;
mod layers;
mod nodes;
mod pods;
mod quotas;
mod review;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use quotum_engine::{Body, Catalog, Object};

pub use coverage::Coverage;
pub use holdings::Holder;
pub use layers::{Bottleneck, Layers, RangeView};
pub use nodes::{Commitment, NodeLoad, NodeLoads};
pub use pods::{ContainerLoad, Eviction, Load, PodLoad, rank_for_eviction};
pub use quotas::{Consumer, Gauge, Level, QuotaView, Share};
pub use review::{Capacity, Footprint, Group, Part, Review};

pub struct Survey<'a> {
    namespaces: BTreeMap<&'a str, Contents<'a>>,
    cluster_wide: Vec<&'a Object>,
    /// An applied copy stands in for a quota that is not there itself.
    cluster_quotas: BTreeMap<&'a str, ClusterQuota<'a>>,
    coverage: &'a Coverage,
    catalog: Catalog,
    now: Option<Timestamp>,
}

#[derive(Default)]
struct Contents<'a> {
    namespace: Option<&'a Object>,
    objects: Vec<&'a Object>,
    cluster_quotas: Vec<&'a str>,
    holdings: OnceLock<Vec<holdings::Holding<'a>>>,
}

struct ClusterQuota<'a> {
    object: &'a Object,
    /// The known namespaces that it governs, sorted.
    members: Vec<&'a str>,
}

impl<'a> Survey<'a> {
    pub fn new(objects: &'a [Object], coverage: &'a Coverage, now: Option<Timestamp>) -> Self {
        let (namespaces, cluster_wide, cluster_quotas) = Default::default();
        let mut survey =
            Survey { namespaces, cluster_wide, cluster_quotas, coverage, catalog: Catalog::default(), now };
        for object in objects {
            survey.add(object);
        }
        for (name, contents) in &mut survey.namespaces {
            let applied = contents.objects.iter().filter(|object| matches!(object.body, Body::AppliedQuota(_)));
            let applied: Vec<_> = applied.map(|object| object.meta.name.as_str()).collect();
            for (quota_name, quota) in &mut survey.cluster_quotas {
                if governs(quota.object, name, contents.namespace, applied.contains(quota_name)) {
                    quota.members.push(name);
                    contents.cluster_quotas.push(quota_name);
                }
            }
        }
        survey
    }

    fn add(&mut self, object: &'a Object) {
        let (name, namespace) = (object.meta.name.as_str(), object.meta.namespace.as_str());
        let cluster_quota = || ClusterQuota { object, members: Vec::new() };
        match &object.body {
            Body::Namespace => self.namespaces.entry(name).or_default().namespace = Some(object),
            Body::Definition(definition) => self.catalog.define(definition),
            Body::ClusterQuota(_) => drop(self.cluster_quotas.insert(name, cluster_quota())),
            _ if namespace.is_empty() => self.cluster_wide.push(object),
            body => {
                if matches!(body, Body::AppliedQuota(_)) {
                    self.cluster_quotas.entry(name).or_insert_with(cluster_quota);
                }
                self.catalog.assume(object.group(), &object.kind, true);
                self.namespaces.entry(namespace).or_default().objects.push(object);
            }
        }
    }

    /// Every namespace that exists or holds something, sorted.
    pub fn namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.namespaces.keys().copied()
    }

    /// Cluster quotas, then each namespace's own.
    pub fn all_quotas(&self) -> impl Iterator<Item = &'a Object> {
        self.cluster_quotas().map(|(quota, _)| quota).chain(self.namespaces().flat_map(|name| self.quotas_in(name)))
    }

    /// The layers that could not be read for this namespace.
    fn unknown_layers(&self, namespace: &str) -> Vec<&'static str> {
        let is_read = |resource| self.coverage.has(resource, Some(namespace));
        let knows_cluster_quotas = is_read("clusterresourcequotas.quota.openshift.io")
            || is_read("appliedclusterresourcequotas.quota.openshift.io");
        let layers = [
            ("LimitRange", is_read("limitranges")),
            ("ResourceQuota", is_read("resourcequotas")),
            ("ClusterResourceQuota", knows_cluster_quotas),
        ];
        layers.into_iter().filter(|(_, is_known)| !is_known).map(|(kind, _)| kind).collect()
    }

    /// The cluster quotas by name, each with the known namespaces that it governs.
    pub fn cluster_quotas(&self) -> impl Iterator<Item = (&'a Object, &[&'a str])> {
        self.cluster_quotas.values().map(|quota| (quota.object, quota.members.as_slice()))
    }

    pub fn cluster_quotas_over(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        let names = self.namespaces.get(namespace).into_iter().flat_map(|contents| &contents.cluster_quotas);
        names.map(|name| self.cluster_quotas[name].object)
    }

    pub fn quotas_in(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        self.objects_in(namespace).filter(|object| matches!(object.body, Body::Quota(_)))
    }

    pub fn objects_in(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        self.namespaces.get(namespace).into_iter().flat_map(|contents| contents.objects.iter().copied())
    }
}

/// By the namespace's labels and annotations when they are known, else by what the enforcer has published.
fn governs(quota: &Object, name: &str, namespace: Option<&Object>, is_applied_there: bool) -> bool {
    let Some(quota) = quota.quota() else { return false };
    match (namespace, &quota.selector) {
        (Some(namespace), Some(selector)) => selector.selects(&namespace.meta.labels, &namespace.meta.annotations),
        _ => is_applied_there || quota.shares.iter().any(|(member, _)| member == name),
    }
}
