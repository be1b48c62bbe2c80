//! What an operator makes of one resource.

use super::Software;
use crate::model::{Claim, Count, Later, PodSet, Service, ServicePort, Template, Workload};
use crate::{Body, Meta, Object};

/// Why pods cannot be counted, as a clause such as `Task build is unknown`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unknown(pub String);

impl Unknown {
    pub(crate) fn missing(kind: &str, name: &str) -> Unknown {
        Unknown(format!("{kind} {name} is unknown"))
    }
}

/// All that an operator makes for one resource.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// Whose behaviour this is.
    pub software: Option<&'static Software>,
    /// The pods that come at once.
    pub pod_sets: Vec<PodSet>,
    /// The other objects that come at once, in order.
    pub dependents: Vec<Dependent>,
    /// What lies ahead.
    pub later: Vec<LaterPods>,
    /// Why there are more pods than these.
    pub unknown: Vec<Unknown>,
    /// Resources of which it makes an unknown number, such as `secrets`.
    pub uncounted: &'static [&'static str],
    /// Whether the claims that are there grow with their template.
    pub grows_claims: bool,
}

/// Pods that run together at some later time, when those that run until they complete have ended.
#[derive(Clone, Debug)]
pub struct LaterPods {
    /// Such as `when its certificate is issued or renewed`.
    pub occasion: String,
    /// The pods.
    pub pod_sets: Vec<PodSet>,
    /// What is made before them.
    pub dependents: Vec<Dependent>,
}

/// Like objects that an operator makes beside its pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependent {
    /// The first of them.
    pub object: Object,
    /// As in `kind`.
    pub kind: &'static str,
    /// The plural with its group.
    pub resource: &'static str,
    /// How many there are.
    pub count: u64,
    /// Whether the operator gets to its pods only once these are made.
    pub holds_up_pods: bool,
    /// Whether each new template gets its own.
    pub is_per_revision: bool,
    /// For claims that are there and grow, what they were.
    pub grown_from: Option<Box<Claim>>,
}

impl Operation {
    pub(crate) fn of(software: &'static Software) -> Operation {
        Operation { software: Some(software), ..Operation::default() }
    }

    /// Adds pods together with the StatefulSet or Deployment that keeps them, which the server validates.
    pub(super) fn add_controlled(&mut self, set: PodSet) {
        let (kind, resource) = match set.ordinals {
            Some(_) => ("StatefulSet", "statefulsets.apps"),
            None => ("Deployment", "deployments.apps"),
        };
        let body = Body::Workload(Box::new(Workload::new(vec![set.clone()])));
        self.dependents.push(Dependent::new(kind, resource, &set.name, body));
        self.pod_sets.push(set);
    }

    /// Its pod sets with their dependents, then those that come later. `None` if it makes nothing at all.
    pub fn workload(&self) -> Option<Workload> {
        let mut sets = self.pod_sets.clone();
        if sets.is_empty() {
            if self.dependents.is_empty() && self.later.is_empty() {
                return None;
            }
            // A set without pods carries the other objects.
            sets.push(PodSet::new(Count::Replicas(Some(0)), Template::default()));
        }
        for dependent in self.dependents.iter().filter(|dependent| dependent.count > 0) {
            let is_its_controller = |set: &PodSet| dependent.is_controller() && set.name == dependent.object.meta.name;
            let otherwise = if dependent.holds_up_pods { 0 } else { sets.len() - 1 };
            let position = sets.iter().position(is_its_controller).unwrap_or(otherwise);
            sets[position].dependents.push(dependent.clone());
        }
        for later in &self.later {
            later.append_to(&mut sets);
        }
        Some(Workload::new(sets))
    }
}

impl LaterPods {
    pub(crate) fn append_to(&self, sets: &mut Vec<PodSet>) {
        let together = sets.len()..sets.len() + self.pod_sets.len();
        for (index, set) in self.pod_sets.iter().enumerate() {
            let later = Some(Box::new(Later { occasion: self.occasion.clone(), together: together.clone() }));
            let dependents = if index == 0 { self.dependents.clone() } else { Vec::new() };
            sets.push(PodSet { dependents, later, ..set.clone() });
        }
    }
}

impl Dependent {
    fn new(kind: &'static str, resource: &'static str, name: &str, body: Body) -> Dependent {
        let api_version = resource.split_once('.').map_or("v1".into(), |(_, group)| format!("{group}/v1").into());
        let object =
            Object { api_version, kind: kind.into(), meta: Meta { name: name.into(), ..Meta::default() }, body };
        Dependent { object, kind, resource, count: 1, holds_up_pods: true, is_per_revision: false, grown_from: None }
    }

    pub(super) fn counted(kind: &'static str, resource: &'static str, name: &str) -> Dependent {
        Dependent::new(kind, resource, name, Body::Other)
    }

    pub(super) fn secret(name: &str) -> Dependent {
        Dependent::counted("Secret", "secrets", name)
    }

    pub(super) fn config_map(name: &str) -> Dependent {
        Dependent::counted("ConfigMap", "configmaps", name)
    }

    /// With one port.
    pub(super) fn service(name: &str, service_type: &str) -> Dependent {
        let service =
            Service { r#type: service_type.into(), ports: vec![ServicePort::default()], ..Service::default() };
        Dependent::new("Service", "services", name, Body::Service(Box::new(service)))
    }

    pub(super) fn claim(name: &str, claim: Claim) -> Dependent {
        Dependent::new("PersistentVolumeClaim", "persistentvolumeclaims", name, Body::Claim(Box::new(claim)))
    }

    /// The growth of `count` claims that were made from an earlier template.
    pub fn growth(name: &str, before: &Claim, after: &Claim, count: u64) -> Dependent {
        let grown_from = Some(Box::new(before.clone()));
        Dependent { grown_from, ..Dependent::claim(name, after.clone()).times(count).beside_pods() }
    }

    /// Whether it is the StatefulSet or Deployment that keeps a set's pods.
    pub fn is_controller(&self) -> bool {
        self.object.workload().is_some()
    }

    pub(super) fn times(self, count: u64) -> Dependent {
        Dependent { count, ..self }
    }

    pub(super) fn beside_pods(self) -> Dependent {
        Dependent { holds_up_pods: false, ..self }
    }
}
