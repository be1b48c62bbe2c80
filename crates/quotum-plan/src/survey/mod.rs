//! What exists now, arranged for people: how full each quota is, who holds it, and what pods and nodes carry.
//!
//! A quota's status is what the server enforces, so it comes first. Objects are only counted where it is silent, and
//! only if all of their kind were read.

mod capacity;
mod coverage;
mod holdings;
mod layers;
mod nodes;
mod notices;

mod pods;
pub(crate) mod promises;
mod quotas;
mod review;
mod teams;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use quotum_engine::{Body, Evaluator, Object, Quota, Release};

use crate::cluster::NamespaceIndex;
use crate::{ClusterIndex, ObjectId, Options, Scenario};

pub use crate::cluster::ObjectRef;
pub use capacity::Capacity;
pub use coverage::Coverage;
pub use layers::{Bottleneck, Layers, RangeView};
pub use nodes::{Commitment, NodeLoad, NodeLoads};
pub use notices::Notice;
pub(crate) use pods::was_oom_killed;
pub use pods::{ContainerLoad, Eviction, Load, PodLoad, rank_for_eviction};
pub(crate) use quotas::scope_texts;
pub use quotas::{Consumer, FromDefaults, NamespaceUse, QuotaView};
pub use review::{Footprint, Group, Part, Review};
pub use teams::Team;

/// A view of the objects that exist, by the names of their namespaces.
pub struct Survey<'a> {
    objects: &'a [Object],
    index: Cow<'a, ClusterIndex>,
    namespaces: BTreeMap<&'a str, Contents<'a>>,
    cluster_wide: Vec<&'a Object>,
    /// An applied copy stands in for a quota that is not there itself.
    cluster_quotas: BTreeMap<&'a str, ClusterQuota<'a>>,
    coverage: &'a Coverage,

    evaluator: Evaluator,
    now: Option<Timestamp>,
}

#[derive(Default)]
struct Contents<'a> {
    namespace: Option<&'a Object>,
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
    /// Of objects as a server returns them, or as [`read_dump`](crate::read_dump) does.
    pub fn new(objects: &'a [Object], coverage: &'a Coverage, release: Release, now: Option<Timestamp>) -> Self {
        Survey::with_index(objects, Cow::Owned(ClusterIndex::of_existing(objects)), coverage, release, now)
    }

    /// Of a scenario without input, whose index it shares.
    pub fn of(scenario: &'a Scenario, coverage: &'a Coverage, options: &Options) -> Self {
        Survey::with_index(scenario.objects(), Cow::Borrowed(scenario), coverage, options.release, options.now)
    }

    fn with_index(
        objects: &'a [Object],
        index: Cow<'a, ClusterIndex>,
        coverage: &'a Coverage,
        release: Release,
        now: Option<Timestamp>,
    ) -> Self {
        let existing: Vec<ObjectId> = index.existing().collect();
        let (namespaces, cluster_wide, cluster_quotas) = Default::default();
        let evaluator = Evaluator::new(release);
        let mut survey = Survey { objects, index, namespaces, cluster_wide, cluster_quotas, coverage, evaluator, now };
        for id in existing {
            survey.add(&objects[id]);
        }
        survey.find_members();
        survey
    }

    fn find_members(&mut self) {
        if self.cluster_quotas.is_empty() {
            return;
        }
        let by_labels = NamespaceIndex::new(&self.index);
        for (name, ClusterQuota { object, members }) in &mut self.cluster_quotas {
            let Some(quota @ Quota { selector: Some(selector), .. }) = object.quota() else { continue };
            let published = quota.shares.iter().map(|(member, _)| member.as_str()).chain(members.iter().copied());
            let found = by_labels.members(selector, published.filter_map(|member| self.index.find_namespace(member)));
            let known =
                found.iter().filter_map(|id| self.namespaces.get_key_value(self.index.namespace_name(*id).as_str()));
            *members = known.map(|(member, _)| *member).collect();
            members.sort_unstable();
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
            Body::Definition(_) => {}
            Body::DeviceClass(_) => self.evaluator.learn(object),
            Body::ClusterQuota(_) => self.cluster_quotas.entry(name).or_insert_with(cluster_quota).object = object,
            _ if namespace.is_empty() => self.cluster_wide.push(object),
            body => {
                if matches!(body, Body::AppliedQuota(_)) {
                    self.cluster_quotas.entry(name).or_insert_with(cluster_quota).members.push(namespace);
                }
                self.namespaces.entry(namespace).or_default();
            }
        }
    }

    fn ids_in(&self, namespace: &str) -> &[ObjectId] {
        self.index.find_namespace(namespace).map_or(&[], |namespace| self.index.objects_in(namespace))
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

    /// Those that govern a namespace, by name.
    pub fn cluster_quotas_over(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        let names = self.namespaces.get(namespace).into_iter().flat_map(|contents| &contents.cluster_quotas);
        names.map(|name| self.cluster_quotas[name].object)
    }

    /// A namespace's ResourceQuotas.
    pub fn quotas_in(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        self.objects_in(namespace).filter(|object| matches!(object.body, Body::Quota(_)))
    }

    /// All that was read in a namespace.
    pub fn objects_in(&self, namespace: &str) -> impl Iterator<Item = &'a Object> {
        let objects = self.objects;
        self.ids_in(namespace).iter().map(move |id| &objects[*id])
    }
}
