//! What exists now, arranged for people: how full each quota is, who holds it, and what pods and nodes carry.
//!
//! A quota's status is what the server enforces, so it comes first. Objects are only counted where it is silent, and
//! only if all of their kind were read.

mod coverage;
mod holdings;
mod layers;
mod nodes;
mod notices;
mod owners;
mod pods;
pub(crate) mod promises;
mod quotas;
mod review;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use quotum_engine::{Body, Catalog, Evaluator, Object, Quota, Release};

use crate::selection::NamespaceIndex;

pub use coverage::Coverage;
pub use layers::{Bottleneck, Layers, RangeView};
pub use nodes::{Commitment, NodeLoad, NodeLoads};
pub use notices::Notice;
pub use owners::ObjectRef;
pub(crate) use owners::Owners;
pub(crate) use pods::was_oom_killed;
pub use pods::{ContainerLoad, Eviction, Load, PodLoad, rank_for_eviction};
pub(crate) use quotas::scope_texts;
pub use quotas::{Consumer, QuotaView, Share};
pub use review::{Capacity, Footprint, Group, Part, Review};

pub struct Survey<'a> {
    namespaces: BTreeMap<&'a str, Contents<'a>>,
    cluster_wide: Vec<&'a Object>,
    /// An applied copy stands in for a quota that is not there itself.
    cluster_quotas: BTreeMap<&'a str, ClusterQuota<'a>>,
    coverage: &'a Coverage,
    catalog: Catalog,
    evaluator: Evaluator,
    now: Option<Timestamp>,
}

#[derive(Default)]
struct Contents<'a> {
    namespace: Option<&'a Object>,
    objects: Vec<&'a Object>,
    cluster_quotas: Vec<&'a str>,
    holdings: OnceLock<Vec<holdings::Holding<'a>>>,
    usage_groups: OnceLock<Vec<holdings::UsageGroup>>,
}

struct ClusterQuota<'a> {
    object: &'a Object,
    /// The known namespaces that it governs, sorted.
    members: Vec<&'a str>,
}

impl<'a> Survey<'a> {
    pub fn new(objects: &'a [Object], coverage: &'a Coverage, release: Release, now: Option<Timestamp>) -> Self {
        let (namespaces, cluster_wide, cluster_quotas) = Default::default();
        let mut survey = Survey {
            namespaces,
            cluster_wide,
            cluster_quotas,
            coverage,
            catalog: Catalog::default(),
            evaluator: Evaluator::new(release),
            now,
        };
        for object in objects {
            survey.add(object);
        }
        survey.find_members();
        survey
    }

    fn find_members(&mut self) {
        if self.cluster_quotas.is_empty() {
            return;
        }
        let names: Vec<&str> = self.namespaces().collect();
        let metas = self.namespaces.values().map(|contents| contents.namespace.map(|namespace| &namespace.meta));
        let index = NamespaceIndex::new(names.iter().copied().zip(metas).collect());
        for (name, ClusterQuota { object, members }) in &mut self.cluster_quotas {
            let Some(quota @ Quota { selector: Some(selector), .. }) = object.quota() else { continue };
            let published = quota.shares.iter().map(|(member, _)| member.as_str()).chain(members.iter().copied());
            let found = index.members(selector, published.filter_map(|member| names.binary_search(&member).ok()));
            *members = found.into_iter().map(|position| names[position]).collect();
            for member in members {
                self.namespaces.entry(member).or_default().cluster_quotas.push(name);
            }
        }
    }

    fn add(&mut self, object: &'a Object) {
        let (name, namespace) = (object.meta.name.as_str(), object.meta.namespace.as_str());
        let cluster_quota = || ClusterQuota { object, members: Vec::new() };
        match &object.body {
            Body::Namespace => self.namespaces.entry(name).or_default().namespace = Some(object),
            Body::Definition(definition) => self.catalog.define(definition),
            Body::DeviceClass(_) => self.evaluator.learn(object),
            Body::ClusterQuota(_) => self.cluster_quotas.entry(name).or_insert_with(cluster_quota).object = object,
            _ if namespace.is_empty() => self.cluster_wide.push(object),
            body => {
                if matches!(body, Body::AppliedQuota(_)) {
                    self.cluster_quotas.entry(name).or_insert_with(cluster_quota).members.push(namespace);
                }
                self.catalog.assume(object.group(), &object.kind, true);
                self.namespaces.entry(namespace).or_default().objects.push(object);
            }
        }
    }

    pub(crate) fn evaluator(&self) -> &Evaluator {
        &self.evaluator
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
    pub(crate) fn unknown_layers(&self, namespace: &str) -> Vec<&'static str> {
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
